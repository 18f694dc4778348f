"""User functions around the fetch: `async def middleware(request, fetch)`, which gives a Response."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from crawler.fetch import Fetch
from crawler.fetch.body import discard_spool, set_content
from crawler.fetch.http import media_type
from crawler.model import Job, Outcome
from crawler.spider import calls
from crawler.spider.base import Spider
from crawler.spider.mistakes import USER_ERRORS, Mistake, blaming, fail, settled
from crawler.spider.request import Request
from crawler.spider.response import Failure, Response
from crawler.urls import origin_of, resolve, resolve_header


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
    return lambda job: _Passage(job, fetch, spider).through(layers)


class _Passage:
    """One job's way through the middleware."""

    def __init__(self, job: Job, fetch: Fetch, spider: Spider) -> None:
        self._job = job
        self._fetch = fetch
        self._spider = spider
        self._fetched: list[tuple[Response | Failure, Outcome]] = []

    async def through(self, layers: list[Callable[..., Any]]) -> Outcome:
        try:
            request = calls.to_request(self._job.url, self._job.call, self._spider)
            outcome = self._outcome_of(await self._enter(layers, request))
        except USER_ERRORS as error:
            outcome = self._behind(error) or Outcome()
            if not outcome.problem:
                fail(outcome, error)
        outcome.cookies = [cookie for _, each in self._fetched for cookie in each.cookies]
        for _, each in self._fetched:
            if each is not outcome:
                discard_spool(each)
        return outcome

    async def _enter(self, layers: list[Callable[..., Any]], request: Request) -> Response:
        if not layers:
            return await self._send(request)
        with blaming(layers[0]):
            response = await settled(layers[0](request, partial(self._enter, layers[1:])))
            if not isinstance(response, Response):
                raise Mistake(f"a middleware must return a Response, not {type(response).__name__}")
        return response

    async def _send(self, request: Request) -> Response:
        url = resolve(self._job.url, request.url)
        if not url or origin_of(url) != origin_of(self._job.url):
            # Scope, robots.txt, pace and cookies were settled for the job's own host.
            raise Mistake("a middleware cannot send a request to another host; answer with a redirect instead")
        job = msgspec.structs.replace(self._job, url=url, call=calls.on_the_wire(request))
        outcome = await self._fetch(job)
        if outcome.problem:
            failure = Failure(request, outcome.problem, None)
            self._fetched.append((failure, outcome))
            raise failure
        response = Response.of(job, outcome)
        response.request = request
        self._fetched.append((response, outcome))
        return response

    def _behind(self, answer: object) -> Outcome | None:
        return next((outcome for each, outcome in self._fetched if each is answer), None)

    def _outcome_of(self, response: Response) -> Outcome:
        outcome = self._behind(response)
        if outcome is None:
            last = self._fetched[-1][1] if self._fetched else Outcome()
            outcome = Outcome(latency=last.latency, elapsed=last.elapsed)
            set_content(outcome, response.body)
        if not isinstance(response.status, int) or not 100 <= response.status <= 999:
            raise Mistake(f"a middleware gave the status {response.status!r}")
        outcome.status = int(response.status)
        outcome.headers = {
            name: value.encode("latin-1", "replace").decode("latin-1")
            for name, value in response.headers.items()
            if name != "set-cookie"
        }
        outcome.content_type = media_type(outcome.headers.get("content-type", ""))
        location = outcome.headers.get("location", "").strip()
        redirects = location and 300 <= outcome.status < 400 and outcome.status != 304
        outcome.location = (redirects and resolve_header(self._job.url, location)) or ""
        return outcome
