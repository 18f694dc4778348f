"""Which of a page's requests are made, and what their answers mean for the page."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from random import Random

import msgspec

from crawler import limits
from crawler.config import Settings
from crawler.fetch import Fetch
from crawler.fetch.browser.downloads import Downloads, wait_asked
from crawler.fetch.credentials import Credentials
from crawler.model import (
    ASSET,
    FETCHED,
    LINK,
    BrowserContext,
    Call,
    Decision,
    Purpose,
    Reason,
    Request,
    Response,
    Roles,
    State,
    Target,
)
from crawler.policy import retry
from crawler.policy.actions import Actions
from crawler.policy.admission import Admission
from crawler.policy.decide import by_problem
from crawler.policy.robots import Robots, RobotsCache, token_of
from crawler.policy.scope import Scope
from crawler.urls import origin_of, site_of, without_time

CODE = ("Script", "Stylesheet")  # Chromium's names for kinds of request
DATA = ("XHR", "Fetch")

_METHODS = ("GET", "HEAD", "POST", "OPTIONS")  # POST, because GraphQL and its kin read with it
_MOST_REQUESTS = 2000
_REPEATS = 3
_CACHE_BUSTER = re.compile(r"\d{10,}")
_WHOLE_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.I).match
_SET_BY_US = re.compile(r"user-agent|accept-encoding|cookie|host|content-length|range|if-.*|sec-ch-.*|proxy-.*")


@dataclass(frozen=True)
class PageRequest:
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
        with_assets = replace(settings, assets=True)
        self._admission = Admission(with_assets, Scope(with_assets, {}), signed_in=signed_in)
        self._actions = Actions(settings.release, signed_in=signed_in)
        self._fetch_robots = fetch_robots
        self._robots = RobotsCache(token_of(settings.agent_for_robots))
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def gap_before(self, url: str, page: Request) -> float | None:
        """The least seconds between requests to the URL's site; None if `page` may not ask for it at all."""
        context, same_site = page.browser or BrowserContext(), site_of(url) == site_of(page.url)
        refusal = self._admission.refusal(Target(0, url, 0, ASSET))
        # Only the frontier knows where the entry led, but the site of a page that it handed out is in scope.
        if refusal and not (refusal.rule is Reason.OFF_SITE_ASSET and same_site):
            return None
        gap = context.gap if same_site else self.settings.delay
        if self.settings.ignore_robots:
            return gap
        self._robots.learn(origin_of(page.url), context.robots, time.monotonic())
        robots = await self._robots_of(origin_of(url))
        if not isinstance(robots, Robots) or not robots.allows(url) or robots.delay > limits.WAIT_SECONDS:
            return None
        return max(gap, robots.delay)

    def is_action(self, url: str) -> bool:
        return self._actions.of_url(url) is not None

    def is_elsewhere(self, url: str, page: Request) -> bool:
        refusal = self._admission.refusal(Target(0, url, 0, ASSET))
        return refusal is not None and refusal.rule is Reason.OFF_SITE_ASSET and site_of(url) != site_of(page.url)

    async def _robots_of(self, origin: str) -> Robots | Decision | None:
        async with self._asking[origin]:
            if self._robots.get(origin, time.monotonic()) is None:
                response = await self._fetch_robots(Request(f"{origin}/robots.txt", Purpose.ROBOTS))
                self._robots.answered(origin, response, time.monotonic())
            return self._robots.get(origin, time.monotonic())


class Incomplete(Exception):
    """The page did not get something that it needs. With a `refusal`, the site asked us to slow down."""

    def __init__(self, detail: str, refusal: Response | None = None) -> None:
        super().__init__(detail)
        self.refusal = refusal


class Gateway:
    """One page's way to the network. A visit holds one slot of `concurrency`, so its requests go one by one."""

    def __init__(self, page: Request, rules: Rules, downloads: Downloads) -> None:
        self.links: dict[Roles, dict[str, None]] = defaultdict(dict)
        self.cookies: list[tuple[str, str]] = []
        self.missed = ""  # a failure on another site, which matters only if the page stays empty
        self.left_elsewhere = ""  # a script or data that only `external_assets` would get; the same goes for it
        self._page = page
        self._rules = rules
        self._downloads = downloads
        self._slot = asyncio.Lock()
        self._asked: Counter[int] = Counter()

    def note(self, url: str, way: Roles) -> None:
        if len(self.links[way]) < _MOST_REQUESTS:
            self.links[way][url] = None

    def is_polling(self, request: PageRequest) -> bool:
        """Count the request, and say whether the page has asked for the same thing enough."""
        key = hash((request.method, _CACHE_BUSTER.sub("", request.url), request.body))
        self._asked[key] += 1
        if len(self._asked) > _MOST_REQUESTS:
            raise Incomplete(f"it makes more than {_MOST_REQUESTS:,} requests")
        same = hash((request.method, request.url, request.body))
        self._asked[same] += same != key
        # Long numbers may be ids and not times, so more of those are let through.
        return self._asked[same] > _REPEATS or self._asked[key] > 30 * _REPEATS

    async def fetch(self, request: PageRequest) -> Response | None:
        """None if the request is not to be made, or got no answer. Raises Incomplete."""
        if request.method not in _METHODS:
            return None
        async with self._slot:
            gap = await self._rules.gap_before(request.url, self._page)
            if gap is None:
                self.note(request.url, ASSET)  # the frontier refuses it too, and records why
                if request.kind != "Stylesheet" and self._rules.is_elsewhere(request.url, self._page):
                    self.left_elsewhere = self.left_elsewhere or request.url[:300]
                return None
            response = await self._with_retries(request, self._outgoing(request, gap))
        if response.problem == Reason.PRIVATE_ADDRESS:
            self.note(request.url, ASSET)
        elif request.kind != "Stylesheet" and _has_failed(response):
            detail = f"it needs {request.url[:300]}: {retry.trouble_of(response)}"
            if site_of(request.url) == site_of(self._page.url):
                raise Incomplete(detail)
            self.missed = detail
        elif request.method == "GET" and not response.problem:
            self._keep(request, response)
        return None if response.problem else response

    def _keep(self, request: PageRequest, response: Response) -> None:
        """The frontier is to save what the page got. A refusal, as of a visitor with no account, is no file."""
        if response.status != 200 and response.status not in (404, 410) and not response.location:
            return
        if request.kind not in DATA:
            self.note(request.url, ASSET)
        elif response.status == 200 and _WHOLE_PAGE(response.body.data[:1000]):  # fetched ahead of a click
            self.note(request.url, LINK)
        else:
            self.note(url := without_time(request.url, time.time()), FETCHED)
            self._downloads.hand_over(url, response)

    async def _with_retries(self, asked: PageRequest, request: Request) -> Response:
        shared = asked.kind in CODE and asked.method == "GET"
        attempts = 0
        while True:
            response = await self._downloads.for_page(request, shared=shared)
            self.cookies += response.cookies
            # A time-out is most likely a long poll, and a second would take as long.
            if not _has_failed(response) or not retry.may_pass(response) or response.problem == Reason.TIMED_OUT:
                return response
            spent = attempts >= self._rules.settings.retries
            wait = wait_asked(response)
            # The frontier must hear of a refusal, so the first goes back to it. After that the page waits here:
            # starting over each time, one with many requests might never get them all past the site's limit.
            if wait and site_of(request.url) == site_of(self._page.url) and (spent or not self._page.is_retry):
                raise Incomplete(f"it needs {request.url[:300]}", response)
            if spent or (asked.method == "POST" and not wait):  # a POST that failed may have been acted on
                return response
            attempts, request = attempts + 1, msgspec.structs.replace(request, is_retry=True)
            if not wait:
                await asyncio.sleep(retry.backoff(attempts, Random()))

    def _outgoing(self, request: PageRequest, gap: float) -> Request:
        url, credentials = request.url, self._rules.credentials
        users = {name.lower() for name in credentials.headers} if credentials.apply_to(url) else ()
        headers = {
            name.title(): value
            for name, value in request.headers.items()
            if not _SET_BY_US.fullmatch(name) and name not in users
        }
        is_stranger = credentials.is_untrusted_origin(url) and origin_of(url) != origin_of(self._page.url)
        cookie = "" if is_stranger else request.headers.get("cookie", "")
        return Request(
            url, call=Call(request.method, headers, request.body), cookie=cookie, browser=BrowserContext(gap)
        )


def _has_failed(response: Response) -> bool:
    """A 404 is the site's answer, and a person would get it too."""
    if decision := by_problem(response):
        return decision.state == State.FAILED or response.problem == Reason.MAX_FILE_SIZE
    return retry.may_pass(response) and response.status >= 400
