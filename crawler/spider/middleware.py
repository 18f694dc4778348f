"""User functions around the fetch: `async def middleware(request, fetch)`, which gives a Response."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from crawler import model
from crawler.fetch import Fetch
from crawler.fetch.body import body_of, discard
from crawler.fetch.http import head_of
from crawler.spider import calls
from crawler.spider.base import Spider
from crawler.spider.mistakes import USER_ERRORS, Mistake, awaited, blaming, failed
from crawler.spider.request import Request
from crawler.spider.response import Failure, Response
from crawler.urls import origin_of, resolve


def check(spider: Spider) -> None:
    for layer in spider.middleware:
        has_call = any("__call__" in vars(each) for each in layer.__mro__) if isinstance(layer, type) else True
        if not callable(layer) or not has_call:
            raise Mistake(
                f"{layer!r} is no middleware: write `async def middleware(request, fetch)`, "
                "or a class with such a __call__, and return `await fetch(request)`"
            )


def wrap(fetch: Fetch, spider: Spider) -> Fetch:
    """The first in the spider's list is outermost."""
    layers = [layer() if isinstance(layer, type) else layer for layer in spider.middleware]
    return lambda asked: _Passage(asked, fetch, spider).through(layers)


class _Passage:
    """One request's way through the middleware."""

    def __init__(self, asked: model.Request, fetch: Fetch, spider: Spider) -> None:
        self._asked = asked
        self._fetch = fetch
        self._spider = spider
        self._fetched: list[tuple[Response | Failure, model.Response]] = []  # as the user saw each, and as it came

    async def through(self, layers: list[Callable[..., Any]]) -> model.Response:
        try:
            request = calls.to_request(self._asked.url, self._asked.call, self._spider)
            result = self._as_served(await self._enter(layers, request))
        except USER_ERRORS as error:
            result = self._behind(error) or failed(model.Response(), error)
        for _, each in self._fetched:
            if each.body is not result.body:
                discard(each.body)
        return replace(result, cookies=[cookie for _, each in self._fetched for cookie in each.cookies])

    async def _enter(self, layers: list[Callable[..., Any]], request: Request) -> Response:
        if not layers:
            return await self._send(request)
        with blaming(layers[0]):
            response = await awaited(layers[0](request, partial(self._enter, layers[1:])))
            if not isinstance(response, Response):
                raise Mistake(f"a middleware must return a Response, not {type(response).__name__}")
        return response

    async def _send(self, request: Request) -> Response:
        url = resolve(self._asked.url, request.url)
        if not url or origin_of(url) != origin_of(self._asked.url):
            # Scope, robots.txt, pace and cookies were settled for the request's own host.
            raise Mistake("a middleware cannot send a request to another host; answer with a redirect instead")
        asked = replace(self._asked, url=url, call=calls.on_the_wire(request))
        served = await self._fetch(asked)
        if served.problem:
            failure = Failure(request, served.problem, None)
            self._fetched.append((failure, served))
            raise failure
        response = Response.of(asked, model.Visit(served))
        response.request = request
        self._fetched.append((response, served))
        return response

    def _behind(self, answer: object) -> model.Response | None:
        return next((served for each, served in self._fetched if each is answer), None)

    def _as_served(self, response: Response) -> model.Response:
        if not isinstance(response.status, int) or not 100 <= response.status <= 999:
            raise Mistake(f"a middleware gave the status {response.status!r}")
        headers = {
            name: value.encode("latin-1", "replace").decode("latin-1")
            for name, value in response.headers.items()
            if name != "set-cookie"
        }
        served = self._behind(response)
        timed = served or (self._fetched[-1][1] if self._fetched else model.Response())
        head = head_of(self._asked.url, int(response.status), headers, [], timed.latency)
        return replace(head, body=served.body if served else body_of(response.body), elapsed=timed.elapsed)
