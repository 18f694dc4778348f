"""Scrapy's Scraper, which runs callbacks, spider middleware and pipelines, less the work that would change nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from scrapy import Request, signals
from scrapy.core import scraper
from scrapy.crawler import Crawler

from crawler.spider.scrapy.links import LinkJudge
from crawler.spider.scrapy.queue import Queue
from crawler.spider.scrapy.signals import Signals


class Scraper(scraper.Scraper):
    signals: Signals

    def __init__(self, crawler: Crawler, queue: Queue, judge: LinkJudge, keep: Callable[[Any], None]) -> None:
        super().__init__(crawler)
        self._queue = queue
        self._judge = judge
        self._keep = keep
        self._drops_early = False
        self.signals.connect(self._scraped, signals.item_scraped)

    def _scraped(self, item: Any) -> None:
        self._keep(item)

    def look_for_onlookers(self) -> None:
        """Most links lead to known pages. Those are dropped at once, unless the project's code would see them."""
        listeners = self.signals.receivers(signals.request_scheduled) + self.signals.receivers(signals.request_dropped)
        parts = [*self.spidermw.middlewares, *(getattr(each, "__self__", each) for each in listeners)]
        self._drops_early = all(type(each).__module__.startswith("scrapy.") for each in parts)

    async def call_spider_async(self, result: Any, request: Request) -> Iterable[Any] | AsyncIterator[Any]:
        output = await super().call_spider_async(result, request)
        if not self._drops_early:
            return output
        return self._news_async(output) if isinstance(output, AsyncIterator) else self._news(output)

    def _news(self, output: Iterable[Any]) -> Iterator[Any]:
        return filter(self._is_news, output)

    async def _news_async(self, output: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for each in output:
            if self._is_news(each):
                yield each

    def _is_news(self, output: Any) -> bool:
        return not (isinstance(output, Request) and self._queue.drops_at_once(output))

    async def handle_spider_output_async(self, result: Any, request: Request, response: Any) -> None:
        """Scrapy gives every output a task. Only an item that goes through pipelines can gain by one."""
        piped: list[asyncio.Task[None]] = []
        try:
            async for output in result:
                if isinstance(output, Request) or not self.itemproc.middlewares:
                    await self.take(output, response)
                    continue
                piped.append(asyncio.create_task(self.take(output, response)))
                await asyncio.sleep(0)  # the callback may go on to change the item
                if len(piped) >= self.concurrent_items:
                    await piped.pop(0)
        except Exception as error:
            self._handle_spider_error(error, request, response)
        for task in piped:
            await task

    async def take(self, output: Any, response: Any) -> None:
        if isinstance(output, Request):
            self._judge.mark(output, response)
        await self._process_spidermw_output_async(output, response)
