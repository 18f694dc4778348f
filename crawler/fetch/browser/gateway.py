"""Which of a page's requests are made, and what their answers mean for the page."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from crawler import limits
from crawler.config import Settings
from crawler.fetch import Fetch
from crawler.fetch.browser.downloads import Downloads, wait_asked
from crawler.fetch.credentials import Credentials
from crawler.model import Call, Errand, Job, Outcome, Reason, Role, State
from crawler.policy import retry
from crawler.policy.robots import Robots, token_of
from crawler.policy.scope import Scope
from crawler.urls import origin_of, site_of

CODE = ("Script", "Stylesheet")  # Chromium's names for kinds of request
DATA = ("XHR", "Fetch")

_METHODS = ("GET", "HEAD", "POST", "OPTIONS")  # POST, because GraphQL and its kin read with it
_MOST_REQUESTS = 2000
_REPEATS = 3
_CACHE_BUSTER = re.compile(r"\d{10,}")
_SET_BY_US = re.compile(r"user-agent|accept-encoding|cookie|host|content-length|range|if-.*|sec-ch-.*|proxy-.*")


@dataclass(frozen=True)
class Request:
    url: str
    kind: str
    method: str
    headers: dict[str, str]  # by lower-case name
    body: bytes


class Rules:
    """What holds for the requests of every page."""

    def __init__(self, settings: Settings, credentials: Credentials, fetch_robots: Fetch, *, signed_in: bool) -> None:
        self.settings = settings
        self.credentials = credentials
        # `assets` says what is saved. A page needs its scripts either way.
        self._scope = Scope(replace(settings, assets=True), {}, signed_in=signed_in)
        self._fetch_robots = fetch_robots
        self._parse = lru_cache(64)(lambda text: Robots(text, token_of(settings.user_agent)))
        self._others: dict[str, tuple[str, float]] = {}  # by origin: its robots.txt, and until when
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def gap_before(self, url: str, page: Job) -> float | None:
        """The least seconds between requests to the URL's site; None if `page` may not ask for it at all."""
        same_site = site_of(url) == site_of(page.url)
        refusal = self._scope.refusal(url, Role.ASSET, 0)
        # Only the frontier knows where the entry led, but the site of a page that it handed out is in scope.
        if refusal and not (refusal.reason == Reason.OFF_SITE_ASSET and same_site):
            return None
        gap = page.gap if same_site else self.settings.delay
        if self.settings.ignore_robots:
            return gap
        origin = origin_of(url)
        robots = self._parse(page.robots if origin == origin_of(page.url) else await self._robots_of(origin))
        return max(gap, robots.delay) if robots.allows(url) and robots.delay <= limits.WAIT_SECONDS else None

    async def _robots_of(self, origin: str) -> str:
        async with self._asking[origin]:
            if origin not in self._others or self._others[origin][1] < time.monotonic():
                answer = await self._fetch_robots(Job(0, f"{origin}/robots.txt", errand=Errand.ROBOTS))
                if answer.problem or retry.may_pass(answer):
                    self._others[origin] = ("User-agent: *\nDisallow: /", time.monotonic() + 60)
                else:
                    text = answer.body.decode("utf-8-sig", "replace") if 200 <= answer.status < 300 else ""
                    self._others[origin] = (text, time.monotonic() + limits.ROBOTS_SECONDS)
            return self._others[origin][0]


class Incomplete(Exception):
    """The page did not get something that it needs. With a `refusal`, the site asked us to slow down."""

    def __init__(self, detail: str, refusal: Outcome | None = None) -> None:
        super().__init__(detail)
        self.refusal = refusal


class Gateway:
    """One page's way to the network. A visit holds one slot of `concurrency`, so its requests go one by one."""

    def __init__(self, job: Job, rules: Rules, downloads: Downloads) -> None:
        self.links: dict[int, dict[str, None]] = defaultdict(dict)  # by role
        self.cookies: list[tuple[str, str]] = []
        self.missed = ""  # a failure on another site, which matters only if the page stays empty
        self._job = job
        self._rules = rules
        self._downloads = downloads
        self._slot = asyncio.Lock()
        self._asked: Counter[int] = Counter()

    def note(self, url: str, role: int) -> None:
        if len(self.links[role]) < _MOST_REQUESTS:
            self.links[role][url] = None

    def is_polling(self, request: Request) -> bool:
        """Count the request, and say whether the page has asked for the same thing enough."""
        key = hash((request.method, _CACHE_BUSTER.sub("", request.url), request.body))
        self._asked[key] += 1
        if len(self._asked) > _MOST_REQUESTS:
            raise Incomplete(f"it makes more than {_MOST_REQUESTS:,} requests")
        same = hash((request.method, request.url, request.body))
        self._asked[same] += same != key
        # Long numbers may be ids and not times, so more of those are let through.
        return self._asked[same] > _REPEATS or self._asked[key] > 30 * _REPEATS

    async def fetch(self, request: Request) -> Outcome | None:
        """None if the request is not to be made, or got no answer. Raises Incomplete."""
        if request.method not in _METHODS:
            return None
        async with self._slot:
            gap = await self._rules.gap_before(request.url, self._job)
            if gap is None:
                self.note(request.url, Role.ASSET)  # the frontier refuses it too, and records why
                return None
            outcome = await self._with_retries(request, self._job_for(request, gap))
        if outcome.problem == Reason.PRIVATE_ADDRESS:
            self.note(request.url, Role.ASSET)
        elif request.kind != "Stylesheet" and _has_failed(outcome):
            detail = f"it needs {request.url[:300]}: {outcome.problem or retry.status_line(outcome.status)}"
            if site_of(request.url) == site_of(self._job.url):
                raise Incomplete(detail)
            self.missed = detail
        return None if outcome.problem else outcome

    async def _with_retries(self, request: Request, job: Job) -> Outcome:
        shared = request.kind in CODE and request.method == "GET"
        while True:
            outcome = await self._downloads.for_page(job, shared=shared)
            self.cookies += outcome.cookies
            # A time-out is most likely a long poll, and a second would take as long.
            if not _has_failed(outcome) or not retry.may_pass(outcome) or outcome.problem == Reason.TIMED_OUT:
                return outcome
            spent = job.attempts >= self._rules.settings.retries
            wait = wait_asked(outcome)
            # The frontier must hear of a refusal, so the first goes back to it. After that the page waits here:
            # starting over each time, one with many requests might never get them all past the site's limit.
            if wait and site_of(job.url) == site_of(self._job.url) and (spent or not self._job.failed_at):
                raise Incomplete(f"it needs {job.url[:300]}", outcome)
            if spent or (request.method == "POST" and not wait):  # a POST that failed may have been acted on
                return outcome
            job.attempts += 1
            job.failed_at = time.monotonic()
            if not wait:
                await asyncio.sleep(retry.backoff(job.attempts))

    def _job_for(self, request: Request, gap: float) -> Job:
        url, credentials = request.url, self._rules.credentials
        users = {name.lower() for name in credentials.headers} if credentials.apply_to(url) else ()
        headers = {
            name.title(): value
            for name, value in request.headers.items()
            if not _SET_BY_US.fullmatch(name) and name not in users
        }
        is_stranger = credentials.is_impostor(url) and origin_of(url) != origin_of(self._job.url)
        cookie = "" if is_stranger else request.headers.get("cookie", "")
        return Job(0, url, call=Call(request.method, headers, request.body), cookie=cookie, gap=gap)


def _has_failed(outcome: Outcome) -> bool:
    """A 404 is the site's answer, and a person would get it too."""
    if outcome.problem:
        return retry.conclude(Job(0, ""), outcome).state == State.FAILED or outcome.problem == Reason.MAX_FILE_SIZE
    return retry.may_pass(outcome) and outcome.status >= 400
