"""The requests of the page that a tab is showing: each is answered here, and the open ones are counted."""

import asyncio
import contextlib

from msgspec.structs import replace
from playwright.async_api import CDPSession, Error

from crawler.fetch.body import content_of
from crawler.fetch.browser import wire
from crawler.fetch.browser.gateway import CODE, DATA, Gateway
from crawler.model import ASSET, FRAME, LINK, Body, Response
from crawler.urls import resolve

_NEVER_FETCHED = ("Document", "Image", "Font", "Media")
_DELIVERY_SECONDS = 1.0  # Chromium never reports the end of some requests, such as one whose body goes unread


class Traffic:
    def __init__(self, session: CDPSession, served: Response, gateway: Gateway) -> None:
        self.begun = False  # the tab has left its last page
        self.is_cut_off = False  # from then on, its requests are neither made nor answered
        self.has_asked_since = False  # for something that would have been fetched
        self.events = 0
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._session = session
        self._served = served
        self._gateway = gateway
        self._frame = ""  # the page's own, once it has asked for the page
        self._loader = ""
        self._answers: set[asyncio.Task[None]] = set()
        # The page announces a request at once, in order with its answers to us. The interception comes later.
        self._open: set[str] = set()
        self._ignored: set[str] = set()
        self._all_received = asyncio.Event()

    @property
    def is_answering(self) -> bool:
        return bool(self._answers)

    @property
    def is_open(self) -> bool:
        return bool(self._answers or self._open)

    async def answered(self, most_seconds: float | None) -> None:
        """Wait until the page has its answers. Requests that it makes meanwhile may still be open."""
        if not self._answers and self._open:
            self._all_received.clear()
            events = self.events
            try:
                await asyncio.wait_for(self._all_received.wait(), _DELIVERY_SECONDS)
            except TimeoutError:
                if events == self.events:
                    self._open.clear()
        if self._answers:
            await asyncio.wait(self._answers, timeout=most_seconds)

    async def stop(self) -> None:
        for answer in self._answers:
            answer.cancel()
        await asyncio.gather(*self._answers, return_exceptions=True)

    def announced(self, event: wire.Message) -> None:
        kind = event.get("type")
        if self.is_cut_off:
            self.has_asked_since |= kind not in _NEVER_FETCHED
        elif kind == "Document":
            self._loader = self._loader or event["loaderId"]
        elif event["loaderId"] == self._loader and (url := _url_of(event)):
            if kind in CODE:  # noted here, because one that the tab has kept is not intercepted
                self._gateway.note(url, ASSET)
            if kind in CODE + DATA and event["requestId"] not in self._ignored:
                self.events += 1
                self._open.add(event["requestId"])

    def received(self, event: wire.Message) -> None:
        self._close(event["requestId"])

    def _close(self, id: str) -> None:
        if id in self._open:
            self.events += 1
            self._open.remove(id)
            if not self._open:
                self._all_received.set()

    def paused(self, event: wire.Message) -> None:
        if self.is_cut_off:
            self.has_asked_since |= event["resourceType"] not in _NEVER_FETCHED
            return
        self.events += 1
        self._all_received.set()
        answer = asyncio.create_task(self._answer(event))
        self._answers.add(answer)
        answer.add_done_callback(self._answers.discard)

    async def _answer(self, event: wire.Message) -> None:
        try:
            reply = await self._reply_to(event)
        except Exception as error:
            if not self.failure.done():
                self.failure.set_result(error)
            return
        if reply:
            method = "Fetch.failRequest" if "errorReason" in reply else "Fetch.fulfillRequest"
            with contextlib.suppress(Error):  # the page has withdrawn the request, or the tab is gone
                await self._session.send(method, reply | {"requestId": event["requestId"]})

    async def _reply_to(self, event: wire.Message) -> wire.Message | None:
        refusal = {"errorReason": "Aborted"}  # of a navigation, this leaves the page as it is
        if not (url := _url_of(event)):
            return refusal
        request = wire.request_of(event, url)
        response = None
        if not self._frame:
            if request.kind == "Document":
                self._frame = event["frameId"]
                response = replace(self._served, status=200, body=Body(content_of(self._served.body)))
        elif request.kind == "Document":  # a frame is crawled as a page of its own
            if request.method == "GET":
                self._gateway.note(url, LINK if event["frameId"] == self._frame else FRAME)
        elif request.kind == "Image":
            response = wire.PIXEL
        elif request.kind in CODE + DATA or _is_for_a_script(event):
            if self._gateway.is_polling(request):  # left open, since a failure would show on the page
                self._ignored.add(event.get("networkId", ""))
                self._close(event.get("networkId", ""))
                return None
            response = await self._gateway.fetch(request)
        return wire.response_of(response, request) if response else refusal


def _url_of(event: wire.Message) -> str | None:
    return resolve("about:blank", event["request"]["url"])


def _is_for_a_script(event: wire.Message) -> bool:
    """A CORS preflight, or a worker's code. The rest of the kind "Other" are icons and prefetches."""
    accept = event["request"]["headers"].get("Accept", "")
    kind: str = event["resourceType"]
    return kind == "Preflight" or (kind == "Other" and accept == "*/*")
