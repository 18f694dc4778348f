"""Searching the sections of a folder's pages and documents, with SQLite's FTS5."""

import contextlib
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from crawler.index import Notify, Track, ranking
from crawler.index.words import GAP, terms_of
from crawler.store.database import format_of
from crawler.store.text_index import IndexFile, Passage, stamp_of

_SNIPPET = 200  # characters
_BEFORE_A_MATCH = 40
_START, _END = "\x01", "\x02"  # no text holds a control character


class Hit(Struct):
    """A section that a search found."""

    url: str  # ends in the section's anchor
    title: str
    headings: list[str]
    snippet: str
    matches: list[tuple[int, int]] = []  # where each of the words starts and ends in the snippet
    score: float = 0  # higher is better; it compares the hits of one query


def search(folder: Path, query: str, limit: int, notify: Notify, track: Track) -> list[Hit]:
    """Best first. The index is first brought up to date, if a run has changed the folder."""
    format_of(folder)

    def work() -> list[Hit]:
        if file.get("stamp") != stamp_of(folder):
            from crawler.index.updating import update_search

            update_search(folder, file, notify, track)
        with file.transaction(writes=False):
            return list(islice(_hits(file, query, limit), limit))

    with contextlib.closing(IndexFile(folder)) as file:
        return file.healing(work)


def _hits(file: IndexFile, query: str, limit: int) -> Iterator[Hit]:
    """A long section has several passages, and several versions of a manual may have the same."""
    terms = terms_of(query)
    twins: dict[tuple[str, str], list[tuple[int, Passage, float]]] = {}
    for found in ranking.ranked(file, query, terms, limit):
        twins.setdefault((found[1].heading, found[1].body), []).append(found)
    seen = set()
    for alike in twins.values():
        row, passage, _ = min(alike, key=lambda found: found[1].demerit)
        if passage.url not in seen:
            seen.add(passage.url)
            headings = json.loads(passage.headings)
            marked = file.marked_body(ranking.any_of(terms), row, _START, _END) or passage.body
            yield Hit(passage.url, headings[0], headings, *_snippet(marked, headings[-1]), alike[0][2])


def _snippet(marked: str, heading: str) -> tuple[str, list[tuple[int, int]]]:
    """The stretch that shows the most different words of the query."""
    first_line, _, rest = marked.partition("\n")
    if rest.strip() and re.sub(r"[\W_]", "", first_line) == re.sub(r"[\W_]", "", heading):
        marked = rest
    text, matches = "", []
    for at, piece in enumerate(re.split(f"[{_START}{_END}]", " ".join(marked.replace(GAP, "").split()))):
        if at % 2:
            matches.append((len(text), len(text) + len(piece)))
        text += piece

    def different_words(start: int) -> int:
        shown = matches[bisect_left(matches, (start,)) : bisect_left(matches, (start + _SNIPPET - _BEFORE_A_MATCH,))]
        return len({text[begin:end].lower() for begin, end in shown})

    best = max([0, *(start for start, _ in matches)], key=different_words)
    start = 0 if best < _BEFORE_A_MATCH else text.find(" ", best - _BEFORE_A_MATCH, best) + 1 or best
    end = start + _SNIPPET
    if end < len(text):
        end = max(text.rfind(" ", end - _BEFORE_A_MATCH, end), 0) or end
    opening, closing = "…" * (start > 0), "…" * (end < len(text))
    shift = len(opening) - start
    shown = [(begin + shift, min(stop, end) + shift) for begin, stop in matches if start <= begin < end]
    return opening + text[start:end] + closing, shown
