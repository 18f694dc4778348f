"""The requests that a Scrapy spider has yielded, in Scrapy's order. They stay in memory, so they may hold anything."""

import heapq
import itertools
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.request import RequestFingerprinter

_MOST_RECENT = 30_000


class Waiting(NamedTuple):
    request: Request
    source: int  # the id of the answer that led to it
    is_redirect: bool = False


class Queue:
    def __init__(self, crawler: Crawler) -> None:
        self.filter = build_from_crawler(load_object(crawler.settings["DUPEFILTER_CLASS"]), crawler)
        self._crawler = crawler
        self._heap: list[tuple[int, bool, int, Waiting]] = []
        self._serial = itertools.count()
        self._direction = 1 if "Fifo" in str(crawler.settings["SCHEDULER_MEMORY_QUEUE"]) else -1
        self._recent: set[str] = set()
        self._goes_by_url = type(self.filter) is RFPDupeFilter
        self._goes_by_url &= type(crawler.request_fingerprinter) is RequestFingerprinter

    def __len__(self) -> int:
        return len(self._heap)

    def has_pending_requests(self) -> bool:
        return bool(self._heap)

    def drops_at_once(self, request: Request) -> bool:
        """True for most duplicates, found without a fingerprint, which costs far more."""
        if is_known := request.url in self._recent and _is_plain(request):
            self._crawler.stats.inc_value("dupefilter/filtered")
        return is_known

    def push(self, waiting: Waiting) -> bool:
        """False for a duplicate."""
        request = waiting.request
        if not (request.meta.pop("skip_dupefilter_once", False) or request.dont_filter):
            if self._goes_by_url and _is_plain(request):
                if len(self._recent) > _MOST_RECENT:
                    self._recent.clear()
                self._recent.add(request.url)
            if self.filter.request_seen(request):
                self.filter.log(request, self._crawler.spider)
                return False
        is_start = bool(request.meta.get("is_start_request"))
        order = next(self._serial) * (1 if is_start else self._direction)
        heapq.heappush(self._heap, (-request.priority, is_start, order, waiting))
        return True

    def pop(self) -> Waiting:
        return heapq.heappop(self._heap)[-1]


def _is_plain(request: Request) -> bool:
    is_filtered = not (request.dont_filter or "skip_dupefilter_once" in request.meta)
    return is_filtered and request.method == "GET" and not request.body
