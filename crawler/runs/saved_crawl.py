"""Following our own spider, or rules, through a folder's saved pages."""

import asyncio
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from crawler.config import Settings
from crawler.model import Call, State, Visit
from crawler.spider.loading import Loaded
from crawler.spider.scraper import Scraper
from crawler.store import replay
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import parse_typed, request_key

Step = tuple[Record, Call | None]


@dataclass
class Extracted:
    pages: int = 0
    items: int = 0
    missing: int = 0  # requests for which the folder has no page
    first_missing: str = ""


@dataclass
class SavedCrawl:
    """The crawl once more, answered from the folder. A changed spider may send a page to another callback."""

    folder: CrawlFolder
    settings: Settings
    loaded: Loaded | None
    counts: Extracted = field(default_factory=Extracted)

    def __post_init__(self) -> None:
        self._scraper = Scraper(self.settings)
        self._queue: deque[tuple[int, Call | None]] = deque()
        self._asked: set[str] = set()
        self._reached: set[int] = set()

    def visits(self) -> Iterator[Step]:
        """Goes on to what `scrape` finds meanwhile. A record with no copy is one that went to an errback."""
        loaded = self.loaded
        if loaded and all(call for _, call in loaded.start):
            if loaded.borrowed_start and not any(entry.call for entry in self.folder.entries()):
                # It names no start, and no spider made this crawl: it is meant for every page.
                for record in (each for each in self.folder.records() if each.is_page):
                    self._reach(record, Call())
            else:
                for url, call in loaded.start:
                    self._ask(self._start_url(url, call), call)
        while self._queue:
            id, call = self._queue.popleft()
            if found := self.folder.by_id(id):
                yield found, call
        for record in self.folder.records():
            if (
                record.has_copy
                and record.id not in self._reached
                and self._scraper.has_rules_for(replay.request_of(record), record.content_type or "")
            ):
                yield record, None

    async def scrape(self, record: Record, call: Call | None) -> Visit:
        await asyncio.sleep(0)  # nothing else here need wait, so a cancellation would go unheard
        request = msgspec.structs.replace(replay.request_of(record), call=call)
        visit = await self._scraper.scrape(request, replay.visit_of(self.folder, record), record.saved_at)
        self.counts.pages += 1
        for followup in visit.harvest.requests if visit.harvest else ():
            self._ask(followup.url, followup.call)
        return visit

    async def call_for(self, wanted: Record) -> Call:
        """How the spider comes to a page; `parse` if it never does."""
        for record, call in self.visits():
            if record.id == wanted.id and call:
                return call
            if record.has_copy and call:
                await self.scrape(record, call)
        return Call()

    def _start_url(self, typed: str, call: Call | None) -> str:
        secure, plain = (parse_typed(typed, scheme)[0] for scheme in ("https", "http"))
        return secure if self.folder.by_key(request_key(secure, call)) else plain

    def _ask(self, url: str, call: Call | None) -> None:
        if (key := request_key(url, call)) in self._asked:
            return
        self._asked.add(key)
        record = self.folder.by_key(key)
        if record:
            record = self.folder.end_of(record)
        if record and (record.has_copy or record.state in (State.ERROR, State.FAILED, State.EMPTY)):
            self._reach(record, call)
        if not record or (record.state in (State.QUEUED, State.FAILED) and not record.has_copy):
            self.counts.missing += 1
            self.counts.first_missing = self.counts.first_missing or url

    def _reach(self, record: Record, call: Call | None) -> None:
        if record.id in self._reached:
            return
        self._reached.add(record.id)
        self._queue.append((record.id, call))
        if not record.has_copy:  # an error's body is not saved, so what its errback did then must stand
            for target in replay.targets(self.folder, record):
                self._ask(target.url, target.call)
