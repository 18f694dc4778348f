"""What the pages of a rendered crawl share: each site's pace, and the scripts and styles already downloaded."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from msgspec.structs import replace

from crawler import limits
from crawler.fetch import Fetch
from crawler.fetch.body import content_of, discard
from crawler.model import FETCHED, Reason, Request, Response
from crawler.policy.retry import may_pass
from crawler.read import rate_limits
from crawler.urls import site_of

_LARGEST = 32 * limits.MB  # that a browser is given
_KEPT_BYTES = 64 * limits.MB
_ENTRY_BYTES = 2000  # a kept response's cost besides its body
_DATA = "data "  # before the URL of a kept response that no page may be given again
_LONGEST_PAUSE = 10.0  # that a visit sits out; a longer one is for the frontier


def wait_asked(response: Response) -> float | None:
    """For how long the site wants no request, if this answer says that it wants a pause."""
    if not may_pass(response) or response.status in (0, 202):
        return None
    wait = rate_limits.retry_after(response.headers, time.time())
    return wait or (0.5 if response.status == 429 else None)


@dataclass
class _Pace:
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_start: float = float("-inf")
    paused_until: float = 0
    refused_with: int = 0


class Downloads:
    """The frontier paces visits, but cannot see the requests inside one. So here all of them take turns."""

    def __init__(self, fetch: Fetch, timeout: float) -> None:
        self._fetch = fetch
        self._timeout = timeout
        self._paces: dict[str, _Pace] = defaultdict(_Pace)  # by site
        self._kept: OrderedDict[str, Response] = OrderedDict()  # by URL, least recently used first
        self._kept_bytes = 0
        self._underway: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def for_frontier(self, request: Request) -> Response:
        # A URL that is a page too may have given the script another answer than it gives a reader.
        if request.roles == FETCHED and (data := self._take(_DATA + request.url)):
            return data
        if request.roles.asset and request.call is None:
            return await self._once(request, for_page=False)
        return await self._in_turn(request, None)

    async def for_page(self, request: Request, *, shared: bool) -> Response:
        """The body is in memory. A `shared` file is the same for every page."""
        return await self._once(request, for_page=True) if shared else await self._in_memory(request)

    def hand_over(self, url: str, response: Response) -> None:
        """Data that a page fetched. A second request, by the frontier, would lack the script's headers."""
        self._keep(_DATA + url, replace(response, cookies=[]))

    async def _once(self, request: Request, *, for_page: bool) -> Response:
        async with self._underway.setdefault(request.url, asyncio.Lock()):
            if kept := self._kept.get(request.url):
                self._kept.move_to_end(request.url)
                return kept
            response = await (self._in_memory(request) if for_page else self._in_turn(request, None))
            is_code = response.content_type.endswith(("script", "/css"))
            # A refusal may be for want of a cookie, and a redirect may be setting one.
            lasting = response.status in (200, 301, 308, 404, 410) and not response.problem
            lasting = lasting and not rate_limits.says_to_wait(response.headers)
            if lasting and (for_page or is_code) and response.body.size <= _LARGEST:
                self._keep(request.url, _loaded(replace(response, cookies=[])))
            return response

    def _keep(self, url: str, response: Response) -> None:
        self._take(url)
        self._kept[url] = response
        self._kept_bytes += response.body.size + _ENTRY_BYTES
        while self._kept_bytes > _KEPT_BYTES:
            self._take(next(iter(self._kept)))

    def _take(self, url: str) -> Response | None:
        if response := self._kept.pop(url, None):
            self._kept_bytes -= response.body.size + _ENTRY_BYTES
        return response

    async def _in_memory(self, request: Request) -> Response:
        response = await self._in_turn(request, 2 * self._timeout)  # a body that trickles for ever is never silent
        try:
            if not response.problem and response.body.size > _LARGEST:
                return replace(response, problem=Reason.OVER_LIMIT, detail=f"larger than {_LARGEST // limits.MB} MB")
            return response if response.problem else _loaded(response)
        finally:
            discard(response.body)

    async def _in_turn(self, request: Request, most_seconds: float | None) -> Response:
        pace, gap = self._paces[site_of(request.url)], request.browser.gap if request.browser else 0
        async with pace.queue:
            while (wait := max(pace.last_start + gap, pace.paused_until) - (now := time.monotonic())) > 0:
                if (pause := pace.paused_until - now) > _LONGEST_PAUSE:
                    return Response(pace.refused_with, headers={"retry-after": f"{pause:.1f}"})
                await asyncio.sleep(wait)
            pace.last_start = now
        try:
            async with asyncio.timeout(most_seconds):
                response = await self._fetch(request)
        except TimeoutError:
            return Response(problem=Reason.TIMED_OUT)
        if asked := wait_asked(response):
            pace.paused_until = max(pace.paused_until, time.monotonic() + asked)
            pace.refused_with = response.status
        return response


def _loaded(response: Response) -> Response:
    return replace(response, body=replace(response.body, data=content_of(response.body), spool=""))
