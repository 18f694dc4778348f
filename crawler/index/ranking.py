"""Which passages answer a query best.

BM25 over any of the terms gives the candidates. Each then gains for every sign that it is about the whole query.
"""

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from crawler.index.words import GAP, Term, mention_token, name_token, terms_of, underscored
from crawler.store.text_index import IndexFile, Passage, Shortlist

_WEIGHTS = 0.0, 3.0, 1.0, 1.0  # of a passage's names, heading, context and body
_MOST_SCORED = 20_000  # passages; scoring takes about 2 µs for each, and this bounds the time in a large crawl
_LETTERS = re.compile(r"[^\W\d_]+").findall
_IS_IDENTIFIER = re.compile(r"[^\s._:]*+[._:]++\w\S*+").fullmatch
_STEM = 5  # letters

# What each sign adds to a BM25 score that is 1 at best. They are rounded from a fit to the indexes of three manuals.
_NAMED = 0.8  # the query is the name of the section
_IDENTIFIED = 2.0  # ...and is no word of prose, so that its definition is surely what is wanted
_MENTIONS_NAME = 0.5  # it has a name with underscores just as typed, which BM25 takes for separate words
_HEADING = 0.45  # the share of its heading's words that the query has
_NEAR = 0.25  # all the terms stand close together
_UNDER_HEADINGS = 0.2  # all the terms are in its own heading or those above it
_LITERAL = 0.2  # the share of the terms that it has as typed: to FTS5, C++ is C, and a plural is its singular
_LENGTH = 0.1  # times the logarithm of its length, since BM25 is too fond of a bare mention


def _any_of(terms: list[Term]) -> str:
    return " OR ".join(term.phrase for term in terms)


def _all_of(terms: list[Term]) -> str:
    return " AND ".join(term.phrase for term in terms)


class Found(NamedTuple):
    passage: Passage
    score: float
    marked: Callable[[str, str], str]  # its body, with each of the query's words between these two marks


@contextlib.contextmanager
def ranked(file: IndexFile, query: str, most: int) -> Iterator[list[Found]]:
    """About `most` passages for `query`, best first. Their `marked` works only within the `with` block."""
    if not (terms := terms_of(query)):
        yield []
        return
    exact = [(f"names : {name_token(query)}", _IDENTIFIED if _IS_IDENTIFIER(query.strip()) else _NAMED)]
    exact += [(f"names : {mention_token(name)}", _MENTIONS_NAME) for name in underscored(query)[:2]]
    boosted = [*(sign for sign, _ in exact), f"heading : ({_all_of(terms)})"]
    scores = _candidates(file, terms, boosted, most)
    passages = file.passages(scores)
    with contextlib.closing(Shortlist(passages)) as shortlist:

        def marked(row: int, start: str, end: str) -> str:
            return shortlist.marked_body(_any_of(terms), row, start, end) or passages[row].body

        near = f"NEAR({' '.join(term.phrase for term in terms)}, 6)"
        for sign, gain in *exact, (near, _NEAR), (f"{{heading context}} : ({_all_of(terms)})", _UNDER_HEADINGS):
            for row in shortlist.matching(sign):
                scores[row] += gain
        required = [term for term in terms if term.is_required]
        found = [
            Found(passages[row], scores[row] + _gain_by_text(passages[row], terms), partial(marked, row))
            for row in (shortlist.matching(_all_of(required)) if required else passages)
        ]
        yield sorted(found, key=lambda each: (-each.score, len(each.passage.url), each.passage.url))


def _gain_by_text(passage: Passage, terms: list[Term]) -> float:
    text, typed = f"{passage.heading} {passage.body}".replace(GAP, "").lower(), [term.text.lower() for term in terms]
    stems = {word[:_STEM] for each in typed for word in _LETTERS(each)}
    heading = _LETTERS(passage.heading.lower())
    return (
        _LITERAL * sum(each in text for each in typed) / len(typed)
        + _HEADING * sum(word[:_STEM] in stems for word in heading) / (len(heading) or 1)
        + _LENGTH * math.log(len(passage.body) + 20)
    )


def _candidates(file: IndexFile, terms: list[Term], boosted: list[str], most: int) -> dict[int, float]:
    """Passages by row, with BM25 scores of which the best is 1. Any that match a `boosted` query get in too."""
    wanted = _query_for(file, terms)
    scores = dict(file.best(wanted, _WEIGHTS, _MOST_SCORED, most))
    least = min(scores.values(), default=0)
    for query in boosted:
        for row, _ in file.best(query, _WEIGHTS, _MOST_SCORED // 10, most // 4):
            scores.setdefault(row, least)
    best = max(scores.values(), default=0) or 1
    return {row: score / best for row, score in scores.items()}


def _query_for(file: IndexFile, terms: list[Term]) -> str:
    """An FTS5 query for any of the terms, less the commonest. If every one is too common, it asks for them all."""
    if required := [term for term in terms if term.is_required]:
        return _all_of(required) if required == terms else f"{_all_of(required)} AND ({_any_of(terms)})"
    counts = {term: file.count(term.phrase, _MOST_SCORED) for term in terms}
    found = sorted(filter(counts.get, terms), key=counts.__getitem__)
    totals = accumulate(map(counts.__getitem__, found))
    if rare := [term for term, total in zip(found, totals, strict=True) if total < _MOST_SCORED]:
        return _any_of(rare)
    return _all_of(found) if found and file.count(_all_of(found), 1) else _any_of(found[:1] or terms)
