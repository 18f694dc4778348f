"""Running rules or a spider over a folder's saved pages, with no network."""

import contextlib
from dataclasses import replace
from pathlib import Path

from crawler.config import Given, Settings
from crawler.config.settings import merge
from crawler.errors import ConfigError, CrawlerError, FolderError
from crawler.interrupts import interrupts_held_back
from crawler.model import Reason, Visit
from crawler.runs.plan import remembered
from crawler.runs.saved_answers import SavedAnswers
from crawler.runs.saved_crawl import Extracted, SavedCrawl
from crawler.spider.loading import Loaded, load
from crawler.spider.pipelines import running_pipelines
from crawler.spider.scrapy import is_for_scrapy, require_scrapy
from crawler.store import lock
from crawler.store.answers import AnswerLog
from crawler.store.database import Database, translating_errors
from crawler.store.folder import CrawlFolder, Record
from crawler.store.history import History
from crawler.store.items import Replacement, write_items_file
from crawler.urls import parse_typed


async def replace_items(path: Path, given: Given) -> Extracted:
    """All or nothing: any error leaves the folder's items as they were."""
    if is_for_scrapy(given.get("spider")):
        return await _replay_scrapy(path, given)
    settings, loaded = _prepare(path, given)
    with lock.claim(path), translating_errors(path), contextlib.closing(Database(path)) as database:
        folder = CrawlFolder(path, database)
        rerun = SavedCrawl(folder, settings, loaded)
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

    saved, needs = remembered(str(path), required=True)
    merged = merge(saved, given)
    signed_in = any(need.startswith(("auth", "cookies", "login", "headers.")) for need in needs)
    project = Project(SpiderClass(given["spider"], given.get("scrapy_settings", {})), merged.get("spider_args", {}))
    with contextlib.ExitStack() as stack:
        stack.enter_context(lock.claim(path))
        stack.enter_context(translating_errors(path))
        folder = CrawlFolder(path, stack.enter_context(contextlib.closing(Database(path))))
        answers = SavedAnswers(folder, stack.enter_context(contextlib.closing(AnswerLog(path))))
        await Engine(project, Settings(**merged), answers, signed_in=signed_in).run()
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
        rerun = SavedCrawl(folder, settings, loaded)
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
        if (landing := folder.end_of(record)).has_copy:
            return landing
    raise FolderError(f"{folder.path} has no saved page for {typed}; `crawler why` says what became of it")


def _items_of(record: Record, visit: Visit) -> list[bytes]:
    if visit.response.problem == Reason.USER_CODE:
        raise CrawlerError(f"{record.url}: {visit.response.detail}\nThe folder's items are as they were.")
    return visit.harvest.items if visit.harvest else []
