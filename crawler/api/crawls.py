"""Crawling and extracting from Python."""

import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from crawler.api.background import Background, Give, finish, finish_async
from crawler.api.failures import FailedUrl, failures_in
from crawler.api.folders import Folder
from crawler.api.given import FilePath, Urls, given_to
from crawler.api.keywords import Keywords
from crawler.api.live_status import LiveStatus
from crawler.api.page_texts import PageTexts
from crawler.api.pages import Page, fetched_page
from crawler.api.running import Mode, open_run, plan_run
from crawler.config import Given
from crawler.errors import ConfigError
from crawler.model import Settled, State
from crawler.runs.plan import Plan
from crawler.spider.scrapy import is_for_scrapy
from crawler.store.folder import Status

T = TypeVar("T")


def crawl(*entries: Urls, **settings: Unpack[Keywords]) -> "Crawl":
    """Loop over pages as they are fetched, with `for` or `async for`. Without `output`, nothing is kept.

    Keywords are the settings, by their config keys. Raises ConfigError or FolderError at once.
    """
    given = _given("crawl()", settings, entries)
    if (given.get("output") or "-") == "-":
        given = {"assets": False} | given | {"output": "-"}  # they would be neither kept nor shown
    return Crawl(plan_run(given, Mode.CRAWL))


def run(*entries: Urls, retry_failed: bool = False, **settings: Unpack[Keywords]) -> Folder:
    """Crawl into a folder as `crawler crawl` does, and return when that is over."""
    given = _given("run()", settings, entries)
    return finish(_IntoFolder(given, Mode.RETRY_FAILED if retry_failed else Mode.CRAWL))


async def run_async(*entries: Urls, retry_failed: bool = False, **settings: Unpack[Keywords]) -> Folder:
    """As `run`. If it is cancelled, all that was fetched is saved first, and the same call continues from there."""
    given = _given("run_async()", settings, entries)
    return await finish_async(_IntoFolder(given, Mode.RETRY_FAILED if retry_failed else Mode.CRAWL))


def resume(path: FilePath, *, retry_failed: bool = False, repair: bool = False, **settings: Unpack[Keywords]) -> Folder:
    """Continue a crawl with the settings that its folder remembers, as `crawler resume` does. It never refreshes."""
    if retry_failed and repair:
        raise ConfigError("resume() takes either retry_failed or repair")
    mode = Mode.RETRY_FAILED if retry_failed else Mode.REPAIR if repair else Mode.RESUME
    return finish(_IntoFolder(_given("resume()", {**settings, "output": path}), mode))


def refresh(path: FilePath, **settings: Unpack[Keywords]) -> Folder:
    """Fetch what has changed, as `crawler refresh` does. The folder's `changes` then lists it."""
    return finish(_IntoFolder(_given("refresh()", {**settings, "output": path}), Mode.REFRESH))


def extract(path: FilePath, **settings: Unpack[Keywords]) -> Folder:
    """Make a folder's items anew from its saved pages, by `spider` or by the rules in `extract`."""
    from crawler.api.extraction import replace_items

    folder, given = Folder(path), _given("extract()", settings)
    finish(lambda: replace_items(Path(path).expanduser(), given))
    return folder


def _given(call: str, settings: Mapping[str, Any], entries: Iterable[Urls] = ()) -> Given:
    given = given_to(call, settings, entries)
    if is_for_scrapy(given.get("spider")):  # Twisted's reactor serves one loop, once in a process
        raise ConfigError(f"{call} cannot run a Scrapy spider; use the command: crawler crawl --spider NAME")
    return given


class _IntoFolder:
    """A run that is planned at once, in the caller's thread, and made when it is called."""

    def __init__(self, given: Given, mode: Mode) -> None:
        self._plan, self._mode = plan_run(given, mode), mode
        if self._plan.folder is None:
            raise ConfigError("this call needs a folder; to keep nothing, loop over crawl()")
        self._path = self._plan.folder

    async def __call__(self) -> Folder:
        with open_run(self._plan, self._mode) as running:
            await running.to_the_end()
            if error := running.error():
                raise error
        return Folder(self._path)


class Crawl:
    """Each loop over it is one run, which waits for the loop and ends when the loop does."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._background: Background[Page] | None = None
        self._live: LiveStatus | None = None  # only the background's thread may use it
        counts = {state.value: 0 for state in State if state != State.ABSENT}
        self._last_status = Status("stopped", plan.settings.urls, counts, {}, 0, 0, 0, 0, "", ["it has not begun"])
        self._last_failures: list[FailedUrl] = []

    @property
    def status(self) -> Status:
        """As it is at this moment, inside the loop or after it."""
        return self._ask(LiveStatus.now) or self._last_status

    @property
    def failures(self) -> list[FailedUrl]:
        """The URLs that could not be had, so far."""
        found = self._ask(lambda live: list(failures_in(live.folder)))
        return self._last_failures if found is None else found

    def __iter__(self) -> Iterator[Page]:
        return self._start()

    def __aiter__(self) -> AsyncIterator[Page]:
        return self._start()

    def _start(self) -> "_Pages":
        self._background = Background(self._work)
        return _Pages(self._background)

    def _ask(self, question: Callable[[LiveStatus], T]) -> T | None:
        """None unless a run is under way."""
        if not self._background:
            return None
        return self._background.ask(lambda: question(self._live) if self._live else None)

    async def _work(self, give: Give[Page]) -> None:
        texts = PageTexts(self._plan.kept, had_login=self._plan.signed_in)

        async def listen(settled: Settled) -> None:
            live.note(settled)
            if page := fetched_page(settled, texts):
                await give(page)

        with open_run(self._plan, Mode.CRAWL) as running:
            self._live = live = LiveStatus(running.folder)
            try:
                await running.to_the_end(listen)
            finally:
                self._live = None
                self._last_status, self._last_failures = running.status(), list(failures_in(running.folder))
            if error := running.error():
                raise error


class _Pages:
    """Not a generator: an async one that is left by `break` is closed only later, with the folder still locked."""

    def __init__(self, background: Background[Page]) -> None:
        self._background = background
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
