"""From one Outcome to its items and requests, by rules and callbacks. It runs wherever the visit does."""

import asyncio
import copy
import inspect
import re
import time
from collections.abc import AsyncIterable, Callable, Iterable
from functools import lru_cache
from typing import Any

from crawler import limits
from crawler.config import Settings
from crawler.errors import ConfigError
from crawler.fetch import Fetch
from crawler.model import HTML_TYPES, Call, Job, Outcome, Reason, Role
from crawler.policy import retry
from crawler.policy.actions import Actions
from crawler.policy.scope import MARKS
from crawler.spider import calls, items, middleware
from crawler.spider.base import Spider
from crawler.spider.mistakes import USER_ERRORS, Mistake, blaming, fail, stopping_with
from crawler.spider.request import Request
from crawler.spider.response import Failure, Response
from crawler.spider.rules import Rules
from crawler.urls import is_plain_get, resolve

_WORTH_A_THREAD = 50_000  # bytes
_HAS_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]*:(?!\d)", re.I)


@lru_cache(maxsize=4096)
def _normalised(url: str) -> str | None:
    """Most pages of a site ask for the same few."""
    return resolve("about:blank", url)


class Scraper:
    def __init__(self, settings: Settings, *, signed_in: bool = False) -> None:
        self._actions = Actions(settings.release, signed_in=signed_in)
        self._spider: Spider = settings.spider or Spider()
        self._rules = Rules(settings.extract)
        self._retries = settings.retries
        self._selecting: set[str] = set()  # callbacks that have been seen to use selectors

    def wrap(self, fetch: Fetch) -> Fetch:
        with stopping_with(ConfigError):
            return middleware.wrap(fetch, self._spider) if self._spider.middleware else fetch

    async def scrape(self, job: Job, outcome: Outcome, fetched_at: float | None = None) -> None:
        """`fetched_at` is for a page that was not fetched just now."""
        try:
            if not outcome.problem and retry.has_body_to_save(outcome.status):
                await self._scrape_page(job, outcome, fetched_at or time.time())
            elif job.call and self._is_last_answer(job, outcome):
                await self._scrape_other(job, job.call, outcome)
        except USER_ERRORS as error:
            fail(outcome, error)

    def has_rules_for(self, job: Job, outcome: Outcome) -> bool:
        is_page = job.roles & ~(Role.ASSET | Role.SITEMAP | Role.GUESS)
        return bool(is_page and self._rules.matching(job.url, outcome.content_type))

    def _is_last_answer(self, job: Job, outcome: Outcome) -> bool:
        if outcome.problem in (Reason.USER_CODE, Reason.DISK):
            return False
        if retry.may_pass(outcome):
            return job.attempts >= self._retries
        return not outcome.location and outcome.status != 304

    async def _scrape_page(self, job: Job, outcome: Outcome, fetched_at: float) -> None:
        ruled = self.has_rules_for(job, outcome)
        if not ruled and not job.call:
            return
        response = Response.of(job, outcome, self._spider)
        will_select = ruled or (job.call and job.call.callback in self._selecting)
        if will_select and outcome.size > _WORTH_A_THREAD and outcome.content_type in HTML_TYPES:
            await asyncio.to_thread(getattr, response, "selector")  # lxml lets go of the GIL while it parses
        if ruled:
            for item in self._rules.items(response, outcome.content_type, fetched_at):
                self._take(item, outcome)
        if job.call:
            await self._call_back(job.call, response, outcome)
            if response.is_parsed:
                self._selecting.add(job.call.callback)

    async def _scrape_other(self, job: Job, call: Call, outcome: Outcome) -> None:
        response = Response.of(job, outcome, self._spider)
        meta = call.kwargs.get(calls.META, {})
        handled = meta.get("handle_httpstatus_list", self._spider.handle_httpstatus_list)
        wanted = outcome.status in (204, 205, *handled) or meta.get("handle_httpstatus_all")
        if wanted and not outcome.problem:
            await self._call_back(call, response, outcome)
        elif call.errback:
            reason = outcome.problem or retry.status_line(outcome.status)
            failure = Failure(response.request, str(reason), None if outcome.problem else response)
            await self._run(calls.method_of(self._spider, call.errback), failure, {}, outcome)

    async def _call_back(self, call: Call, response: Response, outcome: Outcome) -> None:
        callback = calls.method_of(self._spider, call.callback or "parse")
        await self._run(callback, response, calls.arguments_of(call), outcome)

    async def _run(
        self, callback: Callable[..., Any], subject: Any, keywords: dict[str, Any], outcome: Outcome
    ) -> None:
        results = callback(subject, **keywords)
        if inspect.isawaitable(results):
            results = await results
        with blaming(callback), blaming(results):
            if isinstance(results, AsyncIterable):
                async for result in results:
                    self._take(result, outcome)
            else:
                several = isinstance(results, Iterable) and not isinstance(results, dict | str | bytes)
                for result in results if several else [results]:
                    self._take(result, outcome)

    def _take(self, result: Any, outcome: Outcome) -> None:
        if isinstance(result, Request):
            self._take_request(result, outcome)
        elif result is not None:
            items.check(result, "a callback yields dicts, dataclasses and Requests")
            if self._spider.pipelines:
                outcome.scraped.append(copy.copy(result))  # the callback may go on to change it
            else:
                outcome.items.append(items.encode(result))

    def _take_request(self, request: Request, outcome: Outcome) -> None:
        if request.dont_filter:
            raise Mistake(
                "dont_filter is for start requests only: a crawl fetches each request once. "
                "To use this page in another callback, write `yield from self.other(response)`"
            )
        call = calls.to_call(request, self._spider)
        if url := _normalised(request.url[: limits.URL_LENGTH + 1]):
            if request.link is None or not is_plain_get(call):
                outcome.requests.append((url, call, Role.LINK | Role.NAMED))
            else:
                sign = self._actions.of_anchor(url, request.link)
                outcome.requests.append((self._actions.to_keep(url), call, MARKS[sign] if sign else Role.LINK))
        elif not _HAS_SCHEME.match(request.url):  # mailto: and the like are the site's doing, and lead nowhere
            raise Mistake(f"{request.url!r:.200} is not an absolute URL; use response.follow for a link")
