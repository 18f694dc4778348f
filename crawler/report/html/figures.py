"""The report's numbers. They count the very rows that their links lead to, so the two cannot disagree."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from crawler.report.html.tables import DEEPEST, SPEEDS, UrlRow, clicks_label, records_with_rows
from crawler.store import lookup
from crawler.store.folder import CrawlFolder

Bar = tuple[str, int]

_RANKED = 10
_COUNTED = ("outcome", "answer", "type", "speed", "clicks", "reason", "change")


class Ranking:
    """The rows with the highest scores; of equals, the first added."""

    def __init__(self, score: Callable[[UrlRow], int | None]) -> None:
        self._score = score
        self._added = 0
        self._heap: list[tuple[int, int, UrlRow]] = []

    def add(self, row: UrlRow) -> None:
        self._added += 1
        push = heapq.heappush if len(self._heap) < _RANKED else heapq.heappushpop
        push(self._heap, (self._score(row) or 0, -self._added, row))

    @property
    def rows(self) -> list[UrlRow]:
        return [row for *_, row in sorted(self._heap, reverse=True)]


class Figures:
    def __init__(self, folder: CrawlFolder, behind: Mapping[str, int]) -> None:
        self.counts: dict[str, Counter[Any]] = {field: Counter() for field in _COUNTED}  # of each value of a field
        self.patterns: dict[str | None, Counter[str]] = defaultdict(Counter)  # of what was left out, by reason
        self.unvisited: Counter[str | None] = Counter()  # the site's own URLs that were left out, by reason
        self.slowest = Ranking(lambda row: row.time)
        self.largest = Ranking(lambda row: row.size)
        self.last_fetch = 0.0
        self.has_sitemap = False
        for record, row in records_with_rows(folder, behind):
            self._count(row)
            self.has_sitemap |= record.roles.listed
            self.last_fetch = max(self.last_fetch, record.fetched_at or 0)
            if row.reason and record.rule not in lookup.ON_OTHER_HOSTS:
                self.unvisited[row.reason] += 1

    def _count(self, row: UrlRow) -> None:
        for field, counts in self.counts.items():
            if value := getattr(row, field):
                counts[value] += 1
        if row.pattern:
            self.patterns[row.reason][row.pattern] += 1
        if row.outcome == "page":
            self.slowest.add(row)
            self.largest.add(row)

    @property
    def depths(self) -> list[Bar]:
        counts = self.counts["clicks"]
        return [(label, counts[label]) for label in map(clicks_label, [*range(DEEPEST + 1), None]) if counts[label]]

    @property
    def speeds(self) -> list[Bar]:
        counts = self.counts["speed"]
        return [(label, counts[label]) for label in SPEEDS if counts]
