"""One tab, which shows one page after another.

It is driven through the DevTools protocol. Playwright's own routing does not see a request that was redirected,
and turns off the cache in which a tab keeps compiled scripts.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Coroutine
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

from playwright.async_api import Browser, CDPSession, Error, Page

from crawler import limits
from crawler.config import Settings
from crawler.errors import ConfigError
from crawler.fetch.browser import wire
from crawler.fetch.browser.gateway import Gateway, Incomplete
from crawler.fetch.browser.traffic import Traffic
from crawler.model import BrowserContext, Request, Response
from crawler.urls import origin_of

# They run in every page before its own scripts, in one scope that the page cannot see into.
_SOURCES = ("elements.js", "record.js", "lists.js", "growth.js", "pressing.js", "tabs.js", "offers.js", "page.js")
_SCRIPT = "(() => {" + "".join(files(__package__).joinpath(name).read_text("utf-8") for name in _SOURCES) + "})();"
_PAGES_PER_TAB = 200  # then it is replaced, with whatever it has leaked
_PATIENCE = 2.0  # seconds that a page has for its timers and changes, not counting its requests...
_BLANK_PATIENCE = 10.0  # ...and while it shows nothing
_ROUND_PATIENCE = 1.0  # ...and after each round of scrolling and clicking
_LAST_ROUNDS = 20  # of requests, for a page that has used up that time
_COMMAND_SECONDS = 60.0  # for what does not depend on the page
# Nothing shows whether a search box's worker is busy, and on a loaded machine it takes seconds to start.
_LOOK_SECONDS = 0.5
_FIRST_LOOKS = 2
_LOOKS_AFTER_A_REQUEST = 6
_MOST_LOOKS = 16  # enough for code, a worker, its code, a list of indexes, and an index

T = TypeVar("T")


class Offer(NamedTuple):
    """A button that brings more of a list, and that the user did not name."""

    selector: str
    url: str  # what it asks for, if nothing else speaks for it


class Shown(NamedTuple):
    html: str  # the page after its scripts ran
    destinations: list[str]  # where they tried to go
    dropped: str  # the markup of the links that it showed for a while
    offers: list[Offer]
    is_endless: bool  # it was still growing when its rounds ran out
    has_controls: bool  # tabs or buttons of which only a press tells what they do


class TabFailed(Exception):
    """With `blameless`, it may have been the tab's last page that did it, or the whole browser."""

    def __init__(self, detail: str, *, blameless: bool = False) -> None:
        super().__init__(detail)
        self.blameless = blameless


class Tab:
    def __init__(self, page: Page, session: CDPSession, settings: Settings) -> None:
        self._page = page
        self._session = session
        self._settings = settings
        self._shown = 0
        self._traffic: Traffic | None = None
        self._ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        page.on("crash", lambda _: self._end("it crashed its tab"))
        page.on("close", lambda _: self._end("its tab was closed"))
        session.on("Fetch.requestPaused", lambda event: self._traffic.paused(event) if self._traffic else None)
        session.on("Network.requestWillBeSent", lambda event: self._traffic.announced(event) if self._traffic else None)
        for ending in ("Network.loadingFinished", "Network.loadingFailed"):
            session.on(ending, lambda event: self._traffic.received(event) if self._traffic else None)

    @classmethod
    async def open(cls, browser: Browser, settings: Settings) -> "Tab":
        """Each has a context of its own, and so its own cookies and its own process."""
        async with asyncio.timeout(_COMMAND_SECONDS):
            context = await browser.new_context(
                user_agent=settings.user_agent, service_workers="block", accept_downloads=False
            )
            await context.add_init_script(_SCRIPT)
            page = await context.new_page()
            session = await context.new_cdp_session(page)
            tab = cls(page, session, settings)
            await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
            await session.send("Fetch.enable")
            check = "css => { try { document.querySelector(css); return true } catch { return false } }"
            for flag, selector in [("--wait-for", settings.wait_for), *(("--click", each) for each in settings.click)]:
                if selector and not await page.evaluate(check, selector):
                    raise ConfigError(f"{flag} {selector!r} is not a CSS selector")
        return tab

    @property
    def worn_out(self) -> bool:
        # A page that opened a window has left it open.
        return self._shown >= _PAGES_PER_TAB or self._ended.done() or len(self._page.context.pages) > 1

    async def close(self) -> None:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(self._page.context.close(), _COMMAND_SECONDS)

    def _end(self, why: str) -> None:
        if not self._ended.done():
            self._ended.set_result(why)

    async def render(self, request: Request, served: Response, gateway: Gateway, *, with_search: bool) -> Shown:
        """Raises TabFailed, and the gateway's Incomplete."""
        if "#" in request.url and self._shown:  # or the last page would stay, and only be told of its new route
            await self._send("Page.navigate", {"url": "about:blank"})
        self._shown += 1
        self._traffic = traffic = Traffic(self._session, served, gateway)
        try:
            shown = await self._unless_failed(self._show(request, traffic, gateway), traffic)
            if with_search:
                try:
                    await self._unless_failed(self._load_search(traffic), traffic)
                except (TabFailed, Incomplete):  # the page is whole without it
                    self._end("its search box did not come to rest")
            if shown.has_controls and not self._ended.done():
                try:
                    return await self._unless_failed(self._try_controls(request, shown, traffic), traffic)
                except TabFailed:  # the page is as a reader first sees it
                    self._end("its controls did not come to rest")
            return shown
        finally:
            self._traffic = None
            await traffic.stop()

    async def _unless_failed(self, work: Coroutine[None, None, T], traffic: Traffic) -> T:
        """Gives up as soon as the tab ends, or a request that the page needs fails."""
        showing = asyncio.create_task(work)
        try:
            endings: list[asyncio.Future[Any]] = [showing, self._ended, traffic.failure]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if traffic.failure.done():
                raise traffic.failure.result()
            if showing.done() and not isinstance(showing.exception(), Error | TimeoutError):
                return showing.result()
            raise self._explain(showing, traffic)
        finally:
            showing.cancel()
            await asyncio.gather(showing, return_exceptions=True)

    def _explain(self, showing: asyncio.Task[T], traffic: Traffic) -> TabFailed:
        if showing.done() and isinstance(showing.exception(), TimeoutError):
            why = f"it hung its tab for {self._settings.timeout:g} s"
            return TabFailed(why, blameless=self._shown > 1 and not traffic.begun)
        return TabFailed(self._ended.result() if self._ended.done() else "the browser gave up on it", blameless=True)

    async def _show(self, request: Request, traffic: Traffic, gateway: Gateway) -> Shown:
        jar = (request.browser or BrowserContext()).cookies
        await self._set_cookies(jar)
        # A new tab has its process to start, which is no fault of the page.
        started = await self._send(
            "Page.navigate", {"url": request.url}, _COMMAND_SECONDS if self._shown == 1 else None
        )
        if "errorText" in started:
            raise TabFailed(f"the browser would not show it ({started['errorText']})")
        traffic.begun = True
        is_final = await self._settle(traffic) and not self._settings.click
        is_endless = not is_final and not await self._grow(traffic)
        result = await self._call("finish", self._settings.click)
        if result["hasCookies"]:
            cookies = (await self._send("Network.getCookies", {"urls": [request.url]}))["cookies"]
            gateway.cookies += [(request.url, each) for each in wire.cookie_changes(jar, cookies)]
        return Shown(
            *(_within_limit(result["html"]), result["destinations"], result["dropped"], _offers_in(result)),
            is_endless=is_endless or result["isCutShort"],
            has_controls=result["hasControls"],
        )

    async def _try_controls(self, request: Request, shown: Shown, traffic: Traffic) -> Shown:
        """A press may do anything. So none of its requests is made, and nothing of it is left for the next page."""
        traffic.is_cut_off = True
        result = await self._call("tryControls")
        await self._send("Page.navigate", {"url": "about:blank"})
        await self._send("Storage.clearDataForOrigin", {"origin": origin_of(request.url), "storageTypes": "indexeddb"})
        if traffic.has_asked_since:  # a request can outlive its page, and would be taken for the next one's
            self._end("a press made a request")
        return shown._replace(html=_within_limit(result["html"]) or shown.html, offers=_offers_in(result))

    async def _grow(self, traffic: Traffic) -> bool:
        """Scroll and click while that brings something new. False if the page had not come to its end by the limit."""
        deadline = time.monotonic() + limits.GROWING_SECONDS
        for _ in range(limits.GROWING_ROUNDS):
            if not await self._call("more", self._settings.click):
                return True
            await self._settle(traffic, _ROUND_PATIENCE)
            if time.monotonic() > deadline:
                break
        return False

    async def _load_search(self, traffic: Traffic) -> None:
        """Many a search box fetches its code and its index only once it has the focus."""
        seen = traffic.events
        if not await self._call("focusSearch"):
            return
        looks_left = _FIRST_LOOKS
        for _ in range(_MOST_LOOKS):
            await asyncio.sleep(_LOOK_SECONDS)
            await self._settle(traffic, _ROUND_PATIENCE)
            looks_left = looks_left - 1 if traffic.events == seen else _LOOKS_AFTER_A_REQUEST
            seen = traffic.events
            if not looks_left:
                break
        await self._call("stop")

    async def _set_cookies(self, jar: list[wire.Message]) -> None:
        if self._shown > 1:
            await self._send("Network.clearBrowserCookies", {})
        for cookie in jar:
            with contextlib.suppress(Error):  # one that Chromium finds malformed must not cost the others
                lasting = {key: value for key, value in cookie.items() if (key, value) != ("expires", -1)}
                await self._send("Network.setCookie", lasting)

    async def _settle(self, traffic: Traffic, patience: float = _PATIENCE) -> bool:
        """Wait until the page has no request open, no short timer set, and has stopped changing.

        True if it is known that scrolling would add nothing.
        """
        selector, timeout = self._settings.wait_for, self._settings.timeout
        spent = since_load = 0.0
        last_rounds = _LAST_ROUNDS
        while last_rounds:
            # With a selector to go by, a request that stays open must not keep us from looking.
            await traffic.answered(0.5 if selector else None)
            before, answering, began = traffic.events, traffic.is_answering, time.monotonic()
            left = [round(1000 * (most - since_load)) for most in (patience, _BLANK_PATIENCE)]
            state = await self._call("step", *left, selector)
            took = time.monotonic() - began
            spent += 0 if answering else took
            if state in ("loading", "unmatched"):
                if spent > timeout:
                    what = "it had not loaded" if state == "loading" else f"nothing matched {selector}"
                    raise TabFailed(f"{what} after {timeout:g} s")
                continue
            since_load += took
            if traffic.events != before or traffic.is_open:
                if selector and answering and traffic.events == before:
                    break
                last_rounds -= since_load > patience
            elif state in ("quiet", "final") or since_load > (_BLANK_PATIENCE if state == "waiting" else patience):
                return bool(state == "final")
        return False

    async def _call(self, function: str, *arguments: object) -> Any:
        expression = f"__siteCrawler.{function}(...{json.dumps(arguments)})"
        answer = await self._send(
            "Runtime.evaluate", {"expression": expression, "awaitPromise": True, "returnByValue": True}
        )
        if "exceptionDetails" in answer:
            raise TabFailed("its scripts keep it from being read")
        return answer["result"].get("value")

    async def _send(self, method: str, parameters: wire.Message, seconds: float | None = None) -> wire.Message:
        async with asyncio.timeout(seconds or self._settings.timeout):
            return await self._session.send(method, parameters)


def _within_limit(html: str) -> str:
    if len(html) > limits.HTML_BYTES:
        raise TabFailed(f"it grows larger than {limits.HTML_BYTES // limits.MB} MB")
    return html


def _offers_in(result: wire.Message) -> list[Offer]:
    return [Offer(each["selector"][:300], each["url"]) for each in result["offers"]]
