"""From one response to its items and requests, by rules and callbacks."""

import asyncio
import copy
import inspect
import re
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from crawler import limits, model
from crawler.config import Settings
from crawler.errors import ConfigError
from crawler.fetch import Fetch
from crawler.model import HTML_TYPES, LINK, NAMED, Call, Followup, Harvest, Reason, Sign, Visit, marked
from crawler.policy import retry
from crawler.policy.actions import Actions, Anchor
from crawler.policy.tokens import has_token
from crawler.read import marks
from crawler.read.html import Document
from crawler.spider import calls, items, middleware
from crawler.spider.base import Spider
from crawler.spider.mistakes import USER_ERRORS, Mistake, blaming, failed, stopping_with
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
        self._selecting: set[str] = set()  # callbacks that have been seen to use selectors

    def wrap(self, fetch: Fetch) -> Fetch:
        with stopping_with(ConfigError):
            return middleware.wrap(fetch, self._spider) if self._spider.middleware else fetch

    async def scrape(self, request: model.Request, visit: Visit, fetched_at: float | None = None) -> Visit:
        """A body that is to be saved, wherever its visit runs. `fetched_at` is for one that was not fetched now."""
        is_ruled = self.has_rules_for(request, visit.response.content_type)
        if not is_ruled and not request.call:
            return visit
        harvest = Harvest()
        return await _gathering(visit, harvest, self._scrape_body(request, visit, harvest, is_ruled, fetched_at))

    async def scrape_last_answer(self, request: model.Request, visit: Visit) -> Visit:
        """An answer with nothing to save, once it is known that no other will follow."""
        served = visit.response
        is_fine = not served.problem and (
            served.location or served.status == 304 or retry.has_body_to_save(served.status, request.call)
        )
        if not request.call or is_fine or served.problem is Reason.USER_CODE:
            return visit
        harvest = Harvest()
        return await _gathering(visit, harvest, self._scrape_other(request, request.call, visit, harvest))

    def has_rules_for(self, request: model.Request, content_type: str) -> bool:
        return request.roles.shown and bool(self._rules.matching(request.url, content_type))

    async def _scrape_body(
        self, request: model.Request, visit: Visit, harvest: Harvest, is_ruled: bool, fetched_at: float | None
    ) -> None:
        call, served = request.call, visit.response
        response = Response.of(request, visit, self._spider)
        will_select = is_ruled or (call and call.callback in self._selecting)
        if will_select and served.body.size > _WORTH_A_THREAD and served.content_type in HTML_TYPES:
            await asyncio.to_thread(getattr, response, "selector")  # lxml lets go of the GIL while it parses
        if is_ruled:
            for item in self._rules.items(response, served.content_type, fetched_at or time.time()):
                self._take(item, harvest, request.id)
        if call:
            await self._call_back(call, response, harvest, request.id)
            if response.is_parsed:
                self._selecting.add(call.callback)
            self._mark_by_page(harvest.requests, response, served.content_type)

    def _mark_by_page(self, followups: list[Followup], response: Response, content_type: str) -> None:
        """With a login, the rest of the page speaks of a link too: the toolbar that it is in, and the forms' tokens."""
        if not self._actions.signed_in or content_type not in HTML_TYPES or all(each.roles.named for each in followups):
            return
        page = Document(response.url, response.text, response.encoding)
        found = marks.marked_as_kept(page.links().get(LINK, []), self._actions, page)
        for place, each in enumerate(followups):
            if each.url in found and not each.roles.named:
                roles, url = found[each.url]
                followups[place] = Followup(url, each.call, roles)

    async def _scrape_other(self, request: model.Request, call: Call, visit: Visit, harvest: Harvest) -> None:
        response, served = Response.of(request, visit, self._spider), visit.response
        meta = call.kwargs.get(calls.META, {})
        handled = meta.get("handle_httpstatus_list", self._spider.handle_httpstatus_list)
        wanted = served.status in (204, 205, *handled) or meta.get("handle_httpstatus_all")
        if wanted and not served.problem:
            await self._call_back(call, response, harvest, request.id)
        elif call.errback:
            failure = Failure(response.request, str(retry.trouble_of(served)), None if served.problem else response)
            await self._run(calls.method_of(self._spider, call.errback), failure, {}, harvest, request.id)
        self._mark_by_page(harvest.requests, response, served.content_type)

    async def _call_back(self, call: Call, response: Response, harvest: Harvest, source: int) -> None:
        callback = calls.method_of(self._spider, call.callback or "parse")
        await self._run(callback, response, calls.arguments_of(call), harvest, source)

    async def _run(
        self, callback: Callable[..., Any], subject: Any, keywords: dict[str, Any], harvest: Harvest, source: int
    ) -> None:
        results = callback(subject, **keywords)
        if inspect.isawaitable(results):
            results = await results
        with blaming(callback), blaming(results):
            if isinstance(results, AsyncIterable):
                async for result in results:
                    self._take(result, harvest, source)
            else:
                several = isinstance(results, Iterable) and not isinstance(results, dict | str | bytes)
                for result in results if several else [results]:
                    self._take(result, harvest, source)

    def _take(self, result: Any, harvest: Harvest, source: int) -> None:
        """`source` is the id of the row that gave it."""
        if isinstance(result, Request):
            self._take_request(result, harvest, source)
        elif result is not None:
            items.check(result, "a callback yields dicts, dataclasses and Requests")
            if self._spider.pipelines:
                harvest.objects.append(copy.copy(result))  # the callback may go on to change it
            else:
                harvest.items.append(items.encode(result))

    def _take_request(self, request: Request, harvest: Harvest, source: int) -> None:
        call = calls.to_call(request, self._spider)
        if request.dont_filter:  # named by where it was yielded, so that it is the same request after a kill
            call = replace(call, repeat=f"{source}.{len(harvest.requests)}")
        if url := _normalised(request.url[: limits.URL_LENGTH + 1]):
            harvest.requests.append(self._followup(url, call, request.link))
        elif not _HAS_SCHEME.match(request.url):  # mailto: and the like are the site's doing, and lead nowhere
            raise Mistake(f"{request.url!r:.200} is not an absolute URL; use response.follow for a link")

    def _followup(self, url: str, call: Call, link: Anchor | None) -> Followup:
        """A request by name is the user's will. One of a page's many links is judged as a plain crawl would."""
        if link is None or not is_plain_get(call):
            return Followup(url, call, NAMED)
        sign = self._actions.of_anchor(url, link)
        if "=" in url and has_token(url, wary=self._actions.signed_in):
            sign, url = Sign.TOKEN, self._actions.to_keep(url)
        return Followup(url, call, marked(sign) if sign else LINK)


async def _gathering(visit: Visit, harvest: Harvest, work: Awaitable[None]) -> Visit:
    try:
        await work
    except USER_ERRORS as error:
        return Visit(failed(visit.response, error))
    return replace(visit, harvest=harvest)
