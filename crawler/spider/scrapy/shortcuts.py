"""Where Scrapy's own way costs much and changes nothing, or would go to the network unasked."""

from collections.abc import Callable
from typing import Any

from pydispatch import dispatcher
from scrapy import signals
from scrapy.core import scraper
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import cookies
from scrapy.http import Response
from scrapy.signalmanager import SignalManager
from tldextract import TLDExtract

from crawler.spider.scrapy.queue import Queue


def take_shortcuts() -> None:
    """Once for a process."""
    # It would download the public suffix list. The copy that comes with it will do.
    cookies._split_domain = TLDExtract(include_psl_private_domains=True, suffix_list_urls=(), cache_dir=None)


class Signals(SignalManager):
    def is_heard(self, signal: object) -> bool:
        return any(True for _ in dispatcher.getAllReceivers(self.sender, signal))


class Scraper(scraper.Scraper):
    def __init__(self, crawler: Crawler, queue: Queue, keep: Callable[[Any], None]) -> None:
        super().__init__(crawler)
        self._queue = queue
        self._keep = keep
        crawler.signals.connect(self._scraped, signals.item_scraped)

    def _scraped(self, item: Any) -> None:
        self._keep(item)

    async def take(self, output: Any, response: Response | None) -> None:
        await self._process_spidermw_output_async(output, response)
