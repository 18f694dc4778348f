"""Crawling and extracting from Python."""

import os
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from crawler.api.background import Background, Give
from crawler.api.folders import Folder, Page
from crawler.config import Given, check
from crawler.config.files import over_config, read_config
from crawler.errors import ConfigError, CrawlerError
from crawler.fetch.body import content_of
from crawler.model import Body, Cause, Request, Settled
from crawler.runs.build import Mode, open_crawl
from crawler.runs.engine import Listener
from crawler.runs.plan import Plan, make_plan
from crawler.spider.scrapy import is_for_scrapy
from crawler.store.folder import Status

Config = str | os.PathLike[str] | None


def crawl(*urls: str | Iterable[str], config: Config = None, **settings: Any) -> "Crawl":
    """Loop over pages as they are fetched, with `for` or `async for`. Without `output`, nothing is kept.

    Keywords are the settings, by their config keys. Raises ConfigError or FolderError at once.
    """
    given = _given("crawl()", urls, config, settings)
    if (given.get("output") or "-") == "-":
        given = {"assets": False} | given | {"output": "-"}  # they would be neither kept nor shown
    return Crawl(make_plan(given), Mode.CRAWL)


def run(*urls: str | Iterable[str], config: Config = None, retry_failed: bool = False, **settings: Any) -> Folder:
    """Crawl into a folder as `crawler crawl` does, and return when that is over."""
    given = _given("run()", urls, config, settings)
    plan = make_plan(given, existing=retry_failed)
    if plan.folder is None:
        raise ConfigError("run() needs a folder; to keep nothing, loop over crawl()")
    _to_the_end(lambda _: _run(plan, Mode.RETRY_FAILED if retry_failed else Mode.CRAWL, None, lambda status: None))
    return Folder(plan.folder)


def extract(path: str | os.PathLike[str], *, config: Config = None, **settings: Any) -> Folder:
    """Make a folder's items anew from its saved pages, by `spider` or by the rules in `extract`."""
    from crawler.runs.extraction import replace_items

    folder, given = Folder(path), _given("extract()", (), config, settings)
    _to_the_end(lambda _: replace_items(Path(path).expanduser(), given))
    return folder


class Crawl:
    """Each loop over it is one run, which waits for the loop and ends when the loop does."""

    def __init__(self, plan: Plan, mode: Mode) -> None:
        self.status: Status | None = None  # set when a run is over
        self._plan = plan
        self._mode = mode

    def __iter__(self) -> Iterator[Page]:
        return _Pages(self._work)

    def __aiter__(self) -> AsyncIterator[Page]:
        return _Pages(self._work)

    async def _work(self, give: Give[Page]) -> None:
        async def listen(settled: Settled) -> None:
            target, visit, decision = settled
            items = visit.harvest.items if visit.harvest else []
            if items or (decision.new_copy and (target.call or settled.is_page)):
                # The saver takes a spooled body away, and the page may be read long after that.
                response = replace(visit.response, body=Body(content_of(visit.response.body)))
                request = Request(target.url, depth=target.depth, call=target.call)
                await give(Page.made_of(request, replace(visit, response=response), items))

        await _run(self._plan, self._mode, listen, lambda status: setattr(self, "status", status))


class _Pages:
    """Not a generator: an async one that is left by `break` is closed only later, with the folder still locked."""

    def __init__(self, work: Callable[[Give[Page]], Coroutine[Any, Any, None]]) -> None:
        self._background = Background(work)
        self.close = weakref.finalize(self, self._background.stop)

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __next__(self) -> Page:
        try:
            if page := self._background.take():
                return page
            raise StopIteration
        except BaseException:
            self.close()
            raise

    async def __anext__(self) -> Page:
        try:
            if page := await self._background.take_async():
                return page
            raise StopAsyncIteration
        except BaseException:
            self.close()
            raise

    async def aclose(self) -> None:
        self.close()


def _given(source: str, urls: tuple[Any, ...], config: Config, settings: dict[str, Any]) -> Given:
    if urls:
        several = (each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in urls)
        settings = settings | {"urls": [str(url) for each in several for url in each]}
    given = check(settings, source)
    given = over_config(read_config(os.fspath(config)), given) if config else given
    if is_for_scrapy(given.get("spider")):  # Twisted's reactor serves one loop, once in a process
        raise ConfigError(f"{source} cannot run a Scrapy spider; use the command: crawler crawl --spider NAME")
    return given


async def _run(plan: Plan, mode: Mode, listener: Listener | None, report: Callable[[Status], None]) -> None:
    with open_crawl(plan, mode) as running:
        try:
            await running.run(listener)
        finally:
            report(running.folder.status(running=False))
        stop = running.folder.stop
    if stop and stop.cause is not Cause.OUT_OF_TIME:
        raise CrawlerError(stop.text)


def _to_the_end(work: Callable[[Give[None]], Coroutine[Any, Any, Any]]) -> None:
    background = Background(work)
    try:
        background.take()
    finally:
        background.stop()
