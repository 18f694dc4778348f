"""Running rules or a spider over a folder's saved pages, with no network."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from crawler.config import Given, Settings
from crawler.config.settings import merge
from crawler.errors import ConfigError, CrawlerError, FolderError
from crawler.interrupts import interrupts_held_back
from crawler.model import Call, Reason, State, Visit
from crawler.runs.plan import remembered
from crawler.runs.saved_answers import SavedAnswers
from crawler.spider.loading import Loaded, load
from crawler.spider.pipelines import running_pipelines
from crawler.spider.scraper import Scraper
from crawler.spider.scrapy import is_for_scrapy, require_scrapy
from crawler.store import lock, replay
from crawler.store.answers import AnswerLog
from crawler.store.database import Database, translating_errors
from crawler.store.folder import CrawlFolder, Record
from crawler.store.history import History
from crawler.store.items import Replacement, write_items_file
from crawler.urls import parse_typed, request_key

Step = tuple[Record, Call | None]


@dataclass
class Extracted:
    pages: int = 0
    items: int = 0
    missing: int = 0  # requests for which the folder has no page
    first_missing: str = ""


async def replace_items(path: Path, given: Given) -> Extracted:
    """All or nothing: any error leaves the folder's items as they were."""
    if is_for_scrapy(given.get("spider")):
        return await _replay_scrapy(path, given)
    settings, loaded = _prepare(path, given)
    with lock.claim(path), translating_errors(path), contextlib.closing(Database(path)) as database:
        folder = CrawlFolder(path, database)
        rerun = _Rerun(folder, settings, loaded)
        replacement = Replacement(database)
        async with running_pipelines(settings) as pipelines:
            for record, call in rerun.visits():
                if not record.has_copy:
                    replacement.keep(record.id)
                    continue
                visit = await rerun.scrape(record, call)
                if pipelines:
                    visit = await pipelines(record.url, call, visit)
                replacement.add(record.id, _items_of(record, visit))
        if not rerun.counts.pages:
            raise CrawlerError(f"{path} has no saved page that the {'spider starts at' if loaded else 'rules match'}")
        replacement.finish()
        if "extract" in given:  # so that a refresh goes by the same rules
            database.set("settings", folder.settings | {"extract": settings.extract})
        _publish(folder)
        return replace(rerun.counts, items=folder.item_count())


async def _replay_scrapy(path: Path, given: Given) -> Extracted:
    """The replay that follows a kill, with no frontier behind it."""
    require_scrapy(given["spider"])
    from crawler.spider.scrapy.engine import Engine
    from crawler.spider.scrapy.project import Project, SpiderClass

    merged = merge(remembered(str(path), required=True)[0], given)
    project = Project(SpiderClass(given["spider"], given.get("scrapy_settings", {})), merged.get("spider_args", {}))
    with contextlib.ExitStack() as stack:
        stack.enter_context(lock.claim(path))
        stack.enter_context(translating_errors(path))
        folder = CrawlFolder(path, stack.enter_context(contextlib.closing(Database(path))))
        answers = SavedAnswers(folder, stack.enter_context(contextlib.closing(AnswerLog(path))))
        await Engine(project, Settings(**merged), answers).run()
        if not answers.answered:
            raise CrawlerError(f"{path} has no saved page that the spider starts at")
        History(folder.database).show_new_items()
        _publish(folder)
        return Extracted(answers.answered, folder.item_count(), answers.missing, answers.first_missing)


def _publish(folder: CrawlFolder) -> None:
    with interrupts_held_back():  # the file must not be left with the old items
        folder.database.commit()
        write_items_file(folder)


async def items_of_page(path: Path, given: Given, typed: str) -> list[bytes]:
    """Changes nothing. Pipelines are left out, as they may write somewhere."""
    if is_for_scrapy(given.get("spider")):
        raise ConfigError("--url is not for Scrapy spiders; `scrapy parse URL` tries one page")
    settings, loaded = _prepare(path, given)
    if loaded:
        loaded.spider.pipelines = ()
    with CrawlFolder(path) as folder:
        wanted = _find(folder, typed)
        rerun = _Rerun(folder, settings, loaded)
        call = wanted.call if loaded else None
        if loaded and not (call and hasattr(loaded.spider, call.callback or "parse")):
            call = await rerun.call_for(wanted)
        return _items_of(wanted, await rerun.scrape(wanted, call))


def _prepare(path: Path, given: Given) -> tuple[Settings, Loaded | None]:
    saved, needs = remembered(str(path), required=True)
    merged, loaded = merge(saved, given), None
    if given.get("spider"):
        loaded = load(given["spider"], merged.get("spider_args", {}), saved["urls"], False)
        merged = merge(merge(saved, loaded.settings), given) | {"spider": loaded.spider}
    elif "spider" in needs and not given.get("extract"):
        raise ConfigError(f"a folder does not keep the spider that made it; name it again: {needs['spider']}")
    elif not merged.get("extract"):
        raise ConfigError("nothing to extract with: give --spider FILE, or -c FILE with [[extract]] rules")
    return Settings(**merged), loaded


def _find(folder: CrawlFolder, typed: str) -> Record:
    found = [folder.find(parse_typed(typed, scheme)[0]) for scheme in ("https", "http")]
    for record in filter(None, found):
        if (landing := folder.follow(record)[-1]).has_copy:
            return landing
    raise FolderError(f"{folder.path} has no saved page for {typed}; `crawler why` says what became of it")


def _items_of(record: Record, visit: Visit) -> list[bytes]:
    if visit.response.problem == Reason.USER_CODE:
        raise CrawlerError(f"{record.url}: {visit.response.detail}\nThe folder's items are as they were.")
    return visit.harvest.items if visit.harvest else []


@dataclass
class _Rerun:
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
            record = self.folder.follow(record)[-1]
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
