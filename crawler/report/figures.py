"""The report's charts and lists. Each list keeps only its first entries, so memory does not grow with the site."""

import heapq
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from crawler.model import State
from crawler.store import analysis
from crawler.store.folder import CrawlFolder, Record

T = TypeVar("T")

_RANKED = 10
_LISTED = 200
MEMBERS = 20  # shown of one entry's pages
_BARS = 7
_DEEPEST = 8
_TIMES = {0.01: "10 ms", 0.03: "30 ms", 0.1: "100 ms", 0.3: "300 ms", 1: "1 s", 3: "3 s"}
_TIME_LIMITS = list(_TIMES)
_TIME_LABELS = [*(f"<{label}" for label in _TIMES.values()), "longer"]


class Bar(NamedTuple):
    label: str
    number: int


@dataclass
class Excerpt(Generic[T]):
    """The first entries of a list, and its full length."""

    shown: list[T] = field(default_factory=list)
    total: int = 0

    def add(self, entry: T) -> None:
        self.total += 1
        if self.total <= _LISTED:
            self.shown.append(entry)


def excerpt(entries: Iterable[T]) -> Excerpt[T]:
    found: Excerpt[T] = Excerpt()
    for entry in entries:
        found.add(entry)
    return found


class Ranking(Generic[T]):
    """The entries with the highest scores; of equals, the first added."""

    def __init__(self, size: int, score: Callable[[T], float]) -> None:
        self.total = 0
        self._size = size
        self._score = score
        self._heap: list[tuple[float, int, T]] = []

    def add(self, entry: T) -> None:
        self.total += 1
        push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
        push(self._heap, (self._score(entry), -self.total, entry))

    @property
    def shown(self) -> list[T]:
        return [entry for *_, entry in sorted(self._heap, reverse=True)]


def status_of(record: Record) -> int | None:
    """A refresh's 304 says only that the saved answer stands."""
    return record.saved_status if record.status == 304 and record.file else record.status


class Figures:
    def __init__(self, folder: CrawlFolder) -> None:
        self.slowest = Ranking[Record](_RANKED, lambda record: record.elapsed or 0)
        self.largest = Ranking[Record](_RANKED, lambda record: record.size or 0)
        self.redirects = Ranking[list[Record]](_LISTED, len)
        self.orphans = Excerpt[Record]()
        self.duplicates = excerpt(self._duplicates(folder))
        self.last_fetch = 0.0
        self._statuses: Counter[str] = Counter()
        self._types: Counter[str] = Counter()
        self._depths: Counter[int | None] = Counter()
        self._times: Counter[int] = Counter()
        for record in folder.records():
            self._count(record)
            if record.state == State.REDIRECTED and not _is_later_hop(folder, record):
                self.redirects.add(folder.follow(record))

    def _count(self, record: Record) -> None:
        self.last_fetch = max(self.last_fetch, record.fetched_at or 0)
        if status := status_of(record):
            self._statuses[str(status)] += 1
            self._times[bisect(_TIME_LIMITS, record.elapsed or 0)] += 1
        elif record.state == State.FAILED:
            self._statuses["no answer"] += 1
        if record.has_copy:
            self._types[record.content_type or "unknown"] += 1
        if record.is_page:
            self._depths[None if record.depth is None else min(record.depth, _DEEPEST)] += 1
            self.slowest.add(record)
            self.largest.add(record)
            if _is_orphan(record):
                self.orphans.add(record)

    @staticmethod
    def _duplicates(folder: CrawlFolder) -> Iterator[Excerpt[Record]]:
        for ids in analysis.duplicate_pages(folder):
            yield Excerpt(list(filter(None, map(folder.by_id, islice(ids, MEMBERS)))), len(ids))

    @property
    def statuses(self) -> list[Bar]:
        return sorted(_commonest(self._statuses))

    @property
    def types(self) -> list[Bar]:
        return _commonest(self._types)

    @property
    def depths(self) -> list[Bar]:
        deepest = max((depth for depth in self._depths if depth is not None), default=-1)
        bars = [Bar(f"{depth}{'+' * (depth == _DEEPEST)}", self._depths[depth]) for depth in range(deepest + 1)]
        return [*bars, Bar("unlinked", self._depths[None])] if None in self._depths else bars

    @property
    def times(self) -> list[Bar]:
        return [Bar(label, self._times[index]) for index, label in enumerate(_TIME_LABELS) if self._times]


def _commonest(counts: Counter[str]) -> list[Bar]:
    bars = list(map(Bar._make, counts.most_common()))
    if len(bars) <= _BARS:
        return bars
    return [*bars[: _BARS - 1], Bar("other", sum(bar.number for bar in bars[_BARS - 1 :]))]


def _is_orphan(record: Record) -> bool:
    """In a sitemap, but no clicks lead to it. What an entry sitemap lists has a depth all the same."""
    met = record.met
    if not met.listed or met.nofollow:
        return False
    return record.depth is None or not (met.entry or met.link or met.embedded)


def _is_later_hop(folder: CrawlFolder, record: Record) -> bool:
    source = folder.by_id(record.referrer) if record.referrer else None
    return source is not None and source.state == State.REDIRECTED
