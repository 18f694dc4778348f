"""Which passages answer a query best.

BM25 over any of the terms gives the candidates. Each then gains for every sign that it is about the whole query.
"""

from collections.abc import Iterator
from itertools import accumulate

from crawler.index.words import Term, name_token
from crawler.store.text_index import IndexFile, Passage

_WEIGHTS = 0.0, 3.0, 1.0, 1.0  # of a passage's names, heading, context and body
_CANDIDATES = 60  # beyond what the limit asks for
_MOST_SCORED = 20_000  # passages; scoring takes about 2 µs for each, and this bounds the time in a large crawl
GAINS = [1.0, 0.3, 0.15, 0.15, 0.15, 0.15, 0.1]


def any_of(terms: list[Term]) -> str:
    return " OR ".join(term.phrase for term in terms)


def _all_of(terms: list[Term]) -> str:
    return " AND ".join(term.phrase for term in terms)


def ranked(file: IndexFile, query: str, terms: list[Term], limit: int) -> Iterator[tuple[int, Passage, float]]:
    """Each row, with its passage and its score. Best first."""
    if not terms:
        return
    named, headed = f"names : {name_token(query)}", f"heading : ({_all_of(terms)})"
    scores = _candidates(file, terms, [named, headed], 4 * limit + _CANDIDATES)
    whole = Term(" ".join(term.text for term in terms), False).phrase
    signs = [
        (named, GAINS[0]),
        (headed, GAINS[1]),
        (f"{{heading context}} : ({_all_of(terms)})", GAINS[2]),
        (_all_of(terms), GAINS[3]),
        (f"NEAR({' '.join(term.phrase for term in terms)}, 6)", GAINS[4]),
        (whole, GAINS[5]),
    ]
    for sign, gain in signs:
        for row in file.matching(sign, scores):
            scores[row] += gain
    passages = {row: file.passage(row) for row in scores}
    for row, passage in passages.items():
        # FTS5 sees neither signs nor endings, so to it C++ is C.
        shown = f"{passage.heading} {passage.body}".lower()
        scores[row] += GAINS[6] * sum(term.text.lower() in shown for term in terms) / len(terms)
    order = sorted(
        scores, key=lambda row: (-round(scores[row], 2), passages[row].demerit, -scores[row], passages[row].url)
    )
    yield from ((row, passages[row], scores[row]) for row in order)


def _candidates(file: IndexFile, terms: list[Term], musts: list[str], most: int) -> dict[int, float]:
    """With their BM25 scores, of which the best is 1. Those that match one of `musts` get in with a lower score too."""
    wanted = _wanted(file, terms)
    scores = dict(file.best(wanted, _WEIGHTS, _MOST_SCORED, most))
    required = _all_of([term for term in terms if term.is_required])
    least = min(scores.values(), default=0)
    for must in musts:
        for row, _ in file.best(
            f"{must} AND {required}" if required else must, _WEIGHTS, _MOST_SCORED // 10, most // 4
        ):
            scores.setdefault(row, least)
    best = max(scores.values(), default=0) or 1
    return {row: score / best for row, score in scores.items()}


def _wanted(file: IndexFile, terms: list[Term]) -> str:
    """Any of the terms, less the commonest if too many passages have those. If all are so common, all of them."""
    if required := [term for term in terms if term.is_required]:
        return f"{_all_of(required)} AND ({any_of(terms)})"
    counts = {term: file.count(term.phrase, _MOST_SCORED) for term in terms}
    found = sorted(filter(counts.get, terms), key=counts.__getitem__)
    totals = accumulate(map(counts.__getitem__, found))
    if rare := [term for term, total in zip(found, totals, strict=True) if total < _MOST_SCORED]:
        return any_of(rare)
    return _all_of(found) if found and file.count(_all_of(found), 1) else any_of(found[:1] or terms)
