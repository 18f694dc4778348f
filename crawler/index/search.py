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
from crawler.index.words import GAP
from crawler.store.database import format_of
from crawler.store.text_index import IndexFile, stamp_of

_CANDIDATES = 60  # passages, beyond what the limit asks for
_MOST_CANDIDATES = 1000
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
    """The sections that match `query`, best first. If a run has changed the folder, the index is updated first."""
    format_of(folder)  # raises if it is no crawl folder that this release can read

    def work() -> list[Hit]:
        if file.get("stamp") != stamp_of(folder):
            from crawler.index.updating import update_search

            update_search(folder, file, notify, track)
        with file.transaction(writes=False):
            return _best(file, query, limit)

    with contextlib.closing(IndexFile(folder)) as file:
        return file.healing(work)


def _best(file: IndexFile, query: str, limit: int) -> list[Hit]:
    """Up to `limit` hits. If the passages found are mostly repeats, as in a manual of many versions, more are taken."""
    most = 4 * limit + _CANDIDATES
    while True:
        with ranking.ranked(file, query, most) as found:
            hits = list(islice(_hits(found), limit))
        if len(hits) == limit or len(found) < most or most >= _MOST_CANDIDATES:
            return hits
        most *= 4


def _hits(found: list[ranking.Found]) -> Iterator[Hit]:
    """One hit for each section, though it may have several passages, and other pages may have the same."""
    twins: dict[tuple[str, str], list[ranking.Found]] = {}
    for each in found:
        twins.setdefault((each.passage.heading, each.passage.body), []).append(each)
    seen = set()
    for alike in twins.values():
        passage, _, marked = min(alike, key=lambda each: each.passage.demerit)
        if passage.url not in seen:
            seen.add(passage.url)
            headings = json.loads(passage.headings)
            yield Hit(passage.url, headings[0], headings, *_snippet(marked(_START, _END), headings[-1]), alike[0].score)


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
