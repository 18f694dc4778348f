"""What the pages of a rendered crawl share: each site's pace, and the scripts and styles already downloaded."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from msgspec.structs import replace

from crawler import limits
from crawler.fetch import Fetch
from crawler.fetch.body import content_of, discard_spool
from crawler.model import Job, Outcome, Reason, Role
from crawler.parse.fields import retry_after
from crawler.policy.retry import may_pass
from crawler.urls import site_of

_LARGEST = 32 * limits.MB  # that a browser is given
_KEPT_BYTES = 64 * limits.MB
_ENTRY_BYTES = 2000  # a kept response's cost besides its body
_LONGEST_PAUSE = 10.0  # that a visit sits out; a longer one is for the frontier


def wait_asked(outcome: Outcome) -> float | None:
    """For how long the site wants no request, if this answer says that it wants a pause."""
    if not may_pass(outcome) or outcome.status in (0, 202):
        return None
    wait = retry_after(outcome.headers.get("retry-after", ""), outcome.headers.get("date", ""), time.time())
    return wait or (0.5 if outcome.status == 429 else None)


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
        self._kept: OrderedDict[str, Outcome] = OrderedDict()  # by URL, least recently used first
        self._kept_bytes = 0
        self._underway: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def for_frontier(self, job: Job) -> Outcome:
        if job.roles & Role.ASSET and not job.roles & Role.PROBE and job.call is None:
            return await self._once(job, for_page=False)
        return await self._in_turn(job, None)

    async def for_page(self, job: Job, *, shared: bool) -> Outcome:
        """The body is in memory. A `shared` file is the same for every page."""
        return await self._once(job, for_page=True) if shared else await self._in_memory(job)

    async def _once(self, job: Job, *, for_page: bool) -> Outcome:
        async with self._underway.setdefault(job.url, asyncio.Lock()):
            if kept := self._kept.get(job.url):
                self._kept.move_to_end(job.url)
                return _copy(kept)
            outcome = await (self._in_memory(job) if for_page else self._in_turn(job, None))
            is_code = outcome.content_type.endswith(("script", "/css"))
            # A refusal may be for want of a cookie, and a redirect may be setting one.
            lasting = outcome.status in (200, 301, 308, 404, 410) and not outcome.problem
            if lasting and (for_page or is_code) and outcome.size <= _LARGEST:
                self._keep(job.url, replace(_copy(outcome), body=content_of(outcome), spool=""))
            return outcome

    def _keep(self, url: str, outcome: Outcome) -> None:
        self._kept[url] = outcome
        self._kept_bytes += outcome.size + _ENTRY_BYTES
        while self._kept_bytes > _KEPT_BYTES:
            self._kept_bytes -= self._kept.popitem(last=False)[1].size + _ENTRY_BYTES

    async def _in_memory(self, job: Job) -> Outcome:
        outcome = await self._in_turn(job, 2 * self._timeout)  # a body that trickles for ever is never silent
        if not outcome.problem and outcome.size > _LARGEST:
            outcome.problem, outcome.detail = Reason.OVER_LIMIT, f"larger than {_LARGEST // limits.MB} MB"
        if not outcome.problem:
            outcome.body = content_of(outcome)
        discard_spool(outcome)
        return outcome

    async def _in_turn(self, job: Job, most_seconds: float | None) -> Outcome:
        pace = self._paces[site_of(job.url)]
        async with pace.queue:
            while (wait := max(pace.last_start + job.gap, pace.paused_until) - (now := time.monotonic())) > 0:
                if (pause := pace.paused_until - now) > _LONGEST_PAUSE:
                    return Outcome(pace.refused_with, headers={"retry-after": f"{pause:.1f}"})
                await asyncio.sleep(wait)
            pace.last_start = now
        try:
            async with asyncio.timeout(most_seconds):
                outcome = await self._fetch(job)
        except TimeoutError:
            return Outcome(problem=Reason.TIMED_OUT)
        if asked := wait_asked(outcome):
            pace.paused_until = max(pace.paused_until, time.monotonic() + asked)
            pace.refused_with = outcome.status
        return outcome


def _copy(outcome: Outcome) -> Outcome:
    """With nothing that a reader could change in the original, and no cookies to be set a second time."""
    return replace(outcome, headers=outcome.headers.copy(), cookies=[], links={}, requests=[], items=[])
