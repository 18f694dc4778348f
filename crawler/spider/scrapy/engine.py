"""What stands in for Scrapy's engine: it passes each request through the project's parts, and asks `Answers` for it.

It keeps nothing across a stop. The next run begins at the start again, and is answered from the folder as far as that
goes, so state on the spider, lambdas and feeds all come out as if there had been no stop.
"""

import asyncio
import time
from collections.abc import Coroutine
from contextvars import ContextVar
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.core.engine import EngineState
from scrapy.exceptions import CloseSpider, DontCloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import _active_crawler
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from twisted.python.failure import Failure

from crawler.config import Settings
from crawler.errors import CrawlerError
from crawler.spider.answers import Answers, Refused, Unanswered
from crawler.spider.base import logger
from crawler.spider.mistakes import describe, stopping_with
from crawler.spider.scrapy.downloader import Downloader
from crawler.spider.scrapy.items import ItemEncoder
from crawler.spider.scrapy.links import LinkJudge
from crawler.spider.scrapy.messages import Questions, response_of
from crawler.spider.scrapy.project import Project
from crawler.spider.scrapy.queue import Queue, Waiting
from crawler.spider.scrapy.scraper import Scraper

_IDLE_SECONDS = 1  # between spider_idle signals, while a handler keeps the spider open
_MOST_FROM_START = 10_000  # waiting requests, past which start() waits too

_row: ContextVar[int] = ContextVar("row", default=0)  # of the answer that this task is dealing with


class Engine:
    """Its public methods and attributes, are for `run`'s caller, for feeds, and what projects expect of an engine."""

    def __init__(self, project: Project, settings: Settings, answers: Answers, *, signed_in: bool) -> None:
        self.crawler = crawler = project.crawler
        self.spider = project.spider
        self.state = EngineState.SPIDER_OPENING
        self.start_time = time.time()
        self.paused = False
        self.writes_feeds = True  # a batch that is full is written at once
        self.answers = answers
        self._signals = crawler.signals
        self._window = max(crawler.settings.getint("CONCURRENT_REQUESTS"), settings.most_in_flight)
        left_to_us = {"Accept-Encoding", "Content-Length", *settings.headers}
        if settings.user_agent != project.settings.get("user_agent"):  # a flag or the config beats the project
            left_to_us.add("User-Agent")
        self._question_of = Questions(left_to_us).question_of
        has_jar = crawler.settings.getbool("COOKIES_ENABLED")
        self._judge = LinkJudge(settings.release, signed_in=signed_in, has_jar=has_jar)
        self._encode = ItemEncoder(crawler.settings).encode
        self._tasks: set[asyncio.Task[None]] = set()
        self._active = 0
        self._changed = asyncio.Event()
        self._closing: CloseSpider | None = None
        self._fatal: BaseException | None = None
        crawler.engine = self  # type: ignore[assignment]
        with stopping_with(CrawlerError):
            self.scheduler = self._queue = Queue(crawler)
            self.downloader = Downloader(crawler)
            self.scraper = Scraper(crawler, self._queue, self._judge, self._keep)
        self._signals.connect(self._blame, signals.spider_error)
        self._signals.connect(self._blame, signals.item_error)

    async def run(self) -> None:
        """Raises CrawlerError if the spider cannot go on, or closes with an error."""
        from twisted.internet import reactor

        threads: Any = reactor  # the loop is running already: this starts its thread pool and triggers
        threads.startRunning(installSignalHandlers=False)
        _active_crawler.set(self.crawler)
        try:
            await self._open()
            ending = CloseSpider("shutdown")  # unless the spider is seen to end
            try:
                ending = await self._crawl()
            finally:
                for task in self._tasks:
                    task.cancel()
                await self._close(ending)
            if self._fatal:
                raise self._fatal
            if ending.error:
                raise CrawlerError(f"the spider closed with an error: {ending.reason}")
        finally:
            threads.removeSystemEventTrigger(("shutdown", ("during", threads.crash, (), {})))  # it would stop our loop
            threads.fireSystemEvent("shutdown")

    async def _open(self) -> None:
        with stopping_with(CrawlerError):
            self._start: Any = await self.scraper.spidermw.process_start()
            await ensure_awaitable(self._queue.filter.open())
            try:
                await self.scraper.open_spider_async()
            except CloseSpider as closing:
                self._closing = closing
        self.crawler.stats.open_spider()
        opened = await self._signals.send_catch_log_async(
            signals.spider_opened, spider=self.spider, dont_log=CloseSpider
        )
        self._closing = next((each for _, each in opened if isinstance(each, CloseSpider)), self._closing)
        await self._signals.send_catch_log_async(signals.engine_started)
        self.state, self.crawler.crawling = EngineState.RUNNING, True
        self.scraper.look_for_onlookers()

    async def _crawl(self) -> CloseSpider:
        """Gives why the spider is to be closed."""
        starting = self._spawn(self._take_start())
        while not self._fatal:
            self._changed.clear()
            while self._queue and self._active < self._window and not (self._closing or self.paused):
                self._active += 1
                self._spawn(self._handle(self._queue.pop()))
            if self._closing:
                starting.cancel()
            elif not self._queue and not starting.done():
                self._signals.send_catch_log(signals.scheduler_empty)
            if self._tasks or (self._queue and not self._closing):
                await self._changed.wait()
            elif self._closing:
                return self._closing
            elif self._is_kept_open() and not self._queue:
                await asyncio.sleep(_IDLE_SECONDS)
        raise self._fatal

    def _is_kept_open(self) -> bool:
        expected = (DontCloseSpider, CloseSpider)
        results = self._signals.send_catch_log(signals.spider_idle, spider=self.spider, dont_log=expected)
        raised = [each.value for _, each in results if isinstance(each, Failure)]
        if self._queue or any(isinstance(each, DontCloseSpider) for each in raised):
            return True
        asked = (each for each in raised if isinstance(each, CloseSpider))
        self._closing = self._closing or next(asked, CloseSpider("finished"))
        return False

    async def _close(self, ending: CloseSpider) -> None:
        reason = ending.reason or "cancelled"
        has_ended = ending is self._closing and not ending.error
        closed_early = "" if reason == "finished" else reason
        if has_ended and closed_early:
            logger.info(f"The spider closed early, by its own code or settings: {reason}")
        self.writes_feeds = has_ended and self.answers.are_items_sound(closed_early)
        if not self.writes_feeds:
            reason = "shutdown" if reason == "finished" else reason
            if self.crawler.settings["FEEDS"]:
                logger.info("The local feeds are left as they were, as this run's items are not whole.")
        self.state, self.crawler.crawling = EngineState.SPIDER_CLOSING, False
        try:
            with stopping_with(CrawlerError):
                await self.scraper.itemproc.close_spider_async()
                await ensure_awaitable(self._queue.filter.close(reason))
        finally:
            await self._signals.send_catch_log_async(
                signals.spider_closed, spider=self.spider, reason=reason, error=ending.error
            )
            self.crawler.stats.close_spider(reason=reason)
            self.state = EngineState.STOPPED
            await self._signals.send_catch_log_async(signals.engine_stopped)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        self._fatal = self._fatal or error
        self._changed.set()

    async def _take_start(self) -> None:
        with stopping_with(CrawlerError):
            try:
                async for each in self._start:
                    await self.scraper.take(each, None)
                    await asyncio.sleep(0)
                    while len(self._queue) > _MOST_FROM_START:
                        await asyncio.sleep(_IDLE_SECONDS)
            except CloseSpider as closing:
                self._closing = self._closing or closing

    async def _handle(self, waiting: Waiting) -> None:
        _row.set(0)
        result: Request | Response | Failure
        try:
            result = await self._download(waiting)
        except CrawlerError:
            raise
        except Unanswered:
            return
        except Exception as error:
            result = Failure()  # type: ignore[no-untyped-call]
            is_expected = (
                isinstance(error, IgnoreRequest | CloseSpider) or type(error).__module__ == "scrapy.exceptions"
            )
            if not (is_expected or waiting.request.errback):  # a middleware's own fault
                self.answers.blame(_row.get() or waiting.source, describe(error))
        finally:
            self._active -= 1
        if isinstance(result, Request):
            self._schedule(Waiting(result, _row.get() or waiting.source, is_redirect=bool(_row.get())))
        else:
            await self.scraper._scrape(result, waiting.request)

    async def _download(self, waiting: Waiting) -> Request | Response:
        async def fetch(request: Request) -> Response:
            self._signals.send_catch_log(signals.request_reached_downloader, request=request, spider=self.spider)
            try:
                question = self._question_of(request, waiting.source, is_redirect=waiting.is_redirect)
                if self.downloader.is_throttled:
                    question = question._replace(turn=partial(self.downloader.wait_for_turn, request))
                self._judge.watch(request)
                answer = await self.answers.answer(question)
            except Refused as refusal:
                raise IgnoreRequest(str(refusal)) from None
            finally:
                self._signals.send_catch_log(signals.request_left_downloader, request=request, spider=self.spider)
            _row.set(answer.id)
            response = response_of(request, answer.visit)
            self._announce(signals.response_downloaded, response, request)
            return response

        result: Request | Response = await self.downloader.middleware.download_async(fetch, waiting.request)
        if isinstance(result, Response):
            result.request = result.request or waiting.request
            self._announce(signals.response_received, result, result.request)
        return result

    def _announce(self, signal: object, response: Response, request: Request) -> None:
        self._signals.send_catch_log(signal, response=response, request=request, spider=self.spider)

    def _schedule(self, waiting: Waiting) -> None:
        about = {"request": waiting.request, "spider": self.spider}
        for _, result in self._signals.send_catch_log(signals.request_scheduled, dont_log=IgnoreRequest, **about):
            if isinstance(result, Failure) and isinstance(result.value, IgnoreRequest):
                return
        if self._queue.push(waiting):
            self._changed.set()
        else:
            self._signals.send_catch_log(signals.request_dropped, **about)

    def _keep(self, item: Any) -> None:
        try:
            encoded = self._encode(item)
        except (TypeError, ValueError, RecursionError) as error:
            self._blame_page(f"the item cannot be written as JSON: {error}")
        else:
            self.answers.keep(_row.get(), encoded)

    def _blame(self, failure: Failure) -> None:
        assert failure.value
        self._blame_page(describe(failure.value))

    def _blame_page(self, mistake: str) -> None:
        """This runs in signal handlers, whose errors are only logged."""
        try:
            self.answers.blame(_row.get(), mistake)
        except CrawlerError as error:
            self.fail(error)

    def fail(self, error: CrawlerError) -> None:
        """Make `run` raise it, from a place where Scrapy would only log it."""
        self._fatal = self._fatal or error
        self._changed.set()

    # What projects call

    @property
    def running(self) -> bool:
        return self.state is EngineState.RUNNING

    def crawl(self, request: Request) -> None:
        self._schedule(Waiting(request, _row.get()))

    async def download_async(self, request: Request) -> Response:
        page = _row.get()  # the caller's items still come from there
        result: Request | Response = request
        try:
            while isinstance(result, Request):
                result = await self._download(Waiting(result, _row.get(), is_redirect=result is not request))
        except CrawlerError as error:  # the caller may well swallow it
            self.fail(error)
            raise
        finally:
            _row.set(page)
        return result

    def download(self, request: Request) -> Any:
        return deferred_from_coro(self.download_async(request))

    async def close_spider_async(self, *, reason: str = "cancelled", mode: str = "", error: bool = False) -> None:
        self.close_spider(self.spider, reason, error=error)

    def close_spider(self, spider: object = None, reason: str = "cancelled", *, error: bool = False) -> None:
        """The requests that are under way are finished first."""
        self._closing = self._closing or CloseSpider(reason, error=error)
        self._changed.set()

    async def stop_async(self, *, mode: str = "") -> None:
        self.close_spider(self.spider, "shutdown")

    def spider_is_idle(self) -> bool:
        return not (self._tasks or self._queue)

    def needs_backout(self) -> bool:
        return self._active >= self._window

    def pause(self) -> None:
        self.paused = True

    def unpause(self) -> None:
        self.paused = False
        self._changed.set()
