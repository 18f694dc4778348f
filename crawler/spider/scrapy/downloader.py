"""What stands in for Scrapy's downloader: its middleware, and the slots whose delays AutoThrottle adjusts."""

import asyncio
import time
from dataclasses import dataclass, field

from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import build_from_crawler

_LOOK_SECONDS = 0.05  # an answer may shorten the delay that a request is waiting out


@dataclass
class Slot:
    delay: float
    transferring: tuple[()] = ()  # AUTOTHROTTLE_DEBUG counts these, and only the crawl's frontier knows them
    last_sent: float = float("-inf")
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Middleware(DownloaderMiddlewareManager):
    def _count_response_size(self, response: Response, request: Request) -> None:
        """Scrapy follows each response until it is freed, for a limit that only its own engine reads."""


class Downloader:
    def __init__(self, crawler: Crawler) -> None:
        self.slots: dict[str, Slot] = {}
        self.is_throttled = crawler.settings.getbool("AUTOTHROTTLE_ENABLED")
        self._delay = 0.0  # of a new slot; AutoThrottle sets it
        self.middleware = build_from_crawler(_Middleware, crawler)

    def get_slot_key(self, request: Request) -> str:
        key: str | None = request.meta.get("download_slot")
        return (urlparse_cached(request).hostname or "") if key is None else key

    async def wait_for_turn(self, request: Request) -> None:
        """For a request that must go to the site. The crawl's own throttle applies after this."""
        request.meta["download_slot"] = key = self.get_slot_key(request)
        slot = self.slots.setdefault(key, Slot(self._delay))
        async with slot.lock:
            while (left := slot.last_sent + slot.delay - time.monotonic()) > 0:
                await asyncio.sleep(min(left, _LOOK_SECONDS))
            slot.last_sent = time.monotonic()
