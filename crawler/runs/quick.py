"""A quick refresh, which takes the sitemaps' word for as much as a sample bears out.

It begins with the entries, the sitemaps, and whatever has no good copy. Each time that the queue has run dry, `go_on`
queues the next step. The steps so far are noted in the folder, so that it resumes like any refresh.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import NamedTuple

from crawler.errors import DamagedFile
from crawler.model import State
from crawler.read import OverLimit
from crawler.read.sitemap import dates as dates_in
from crawler.store import lookup, requeue
from crawler.store.folder import CrawlFolder, Record
from crawler.store.history import QUICK
from crawler.store.rows import Rows
from crawler.urls import resolve, site_of
from crawler.wording import count

# If a tenth of the pages have changed in silence, 25 of them show it 93 times in 100.
_SAMPLED_PAGES = 25
_SAMPLED_FILES = 5
_ONE_IN = 400  # of a group that is so large that this gives more

Group = tuple[str, bool]  # a site, and whether these are its pages or its other files


class _Unasked(NamedTuple):
    site: str
    is_page: bool
    fetched_at: float


class QuickRefresh:
    def __init__(
        self, folder: CrawlFolder, rows: Rows, queue: Callable[[int], None], dice: Random, notify: Callable[[str], None]
    ) -> None:
        self._folder = folder
        self._rows = rows
        self._queue = queue
        self._dice = dice
        self._notify = notify

    def go_on(self) -> None:
        database = self._folder.database
        noted = database.get(QUICK)
        while "trusted" not in noted and not self._rows.count(State.QUEUED):  # a site that is down leaves a queue
            unasked = self._records(requeue.not_yet_refreshed(self._rows))
            rest = {each.id: _Unasked(site_of(each.url), each.is_page, each.fetched_at or 0) for each in unasked}
            if "samples" not in noted:
                due, noted["samples"] = self._choose(rest)
            elif not (due := self._doubted(rest, noted["samples"]) or self._parts_of_the_changed(rest)):
                pages = sum(each.is_page for each in rest.values())
                noted["trusted"] = {"pages": pages, "files": len(rest) - pages}
            for id in due:
                self._queue(id)
            database.set(QUICK, noted)

    def _records(self, ids: Iterable[int]) -> Iterator[Record]:
        return filter(None, map(self._folder.by_id, ids))

    def _choose(self, rest: dict[int, _Unasked]) -> tuple[list[int], list[list[int]]]:
        """What the sitemaps do not vouch for, with the samples of the rest; and those samples."""
        before, now = self._dates()
        due: list[int] = []
        groups: dict[Group, list[int]] = defaultdict(list)
        for id, record in rest.items():
            # A date may be set back, as to that of a commit, so any other date than last time is news too.
            is_unchanged = id in now and before.get(id, now[id]) == now[id] < record.fetched_at
            if is_unchanged or not (record.is_page or id in now):
                groups[record.site, record.is_page].append(id)
            else:
                due.append(id)
        samples = []
        for (site, are_pages), ids in groups.items():
            size = max(_SAMPLED_PAGES if are_pages else _SAMPLED_FILES, len(ids) // _ONE_IN)
            is_vouched_for = (site, True) in groups  # other files are trusted only along with their site's pages
            samples.append(self._dice.sample(ids, size) if is_vouched_for and size < len(ids) else ids)
        return [*due, *(id for sample in samples for id in sample)], [each for each in samples if each]

    def _dates(self) -> tuple[dict[int, float], dict[int, float]]:
        """By row, the lastmod in the sitemaps that this refresh replaced, and in those that it has now."""
        before: dict[int, float] = {}
        now: dict[int, float] = {}
        for sitemap in self._records(self._rows.sitemaps()):
            with contextlib.suppress(DamagedFile, OverLimit):
                for dates, body in (before, self._folder.earlier_html(sitemap)[0]), (now, self._folder.body(sitemap)):
                    for address, date in dates_in(body):
                        if (url := resolve(sitemap.url, address)) and (record := self._folder.find(url)):
                            id = self._folder.end_of(record).id
                            dates[id] = max(date, dates.get(id, date))
        return before, now

    def _doubted(self, rest: dict[int, _Unasked], samples: list[list[int]]) -> list[int]:
        """The rest of each group whose sample was not as before. If that was of pages, all the rest of their site."""
        wrong = [
            each for sample in samples for each in self._records(sample) if each.change or each.state != State.SAVED
        ]
        groups = {(site_of(each.url), are_pages) for each in wrong for are_pages in (False, bool(each.page))}
        due = [id for id, each in rest.items() if (each.site, each.is_page) in groups]
        if due:
            self._notify(
                f"The sample has changes that no sitemap told of, so {count(len(due), 'more URL')} will be checked."
            )
        return due

    def _parts_of_the_changed(self, rest: dict[int, _Unasked]) -> list[int]:
        """The styles, pictures and downloads of the entry pages, and of all that has changed."""
        sources = (*self._folder.entries(), *self._folder.select("change IS NOT NULL"))
        led_to = {id for source in sources for id in lookup.targets(self._folder, source)}
        return [id for id in sorted(led_to) if id in rest and not rest[id].is_page]
