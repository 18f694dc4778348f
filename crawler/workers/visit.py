"""One Request to one Visit: fetch, read, perhaps render, and scrape. It touches neither frontier nor database."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler import limits
from crawler.config import Settings
from crawler.extras import require
from crawler.fetch import Client, Fetch
from crawler.fetch.body import content_of
from crawler.fetch.credentials import Credentials
from crawler.fetch.http import Http
from crawler.fetch.network import Sessions
from crawler.model import HTML_TYPES, LINK, NOFOLLOW, PageFacts, Purpose, Reason, Request, Response, Visit, is_page
from crawler.policy.actions import Actions
from crawler.policy.addresses import AddressGuard
from crawler.policy.retry import has_body_to_save
from crawler.policy.robots import token_of
from crawler.read import OverLimit, Unreadable, fingerprints, reading, registry
from crawler.read.html import Document
from crawler.read.registry import Habits, Served
from crawler.read.shell import may_match
from crawler.workers.deaths import Deaths

if TYPE_CHECKING:
    from crawler.fetch.browser.renderer import Renderer

Scrape = Callable[[Request, Visit], Awaitable[Visit]]


@dataclass(frozen=True)
class VisitSetup:
    """All that another process needs in order to make visits."""

    settings: Settings
    credentials: Credentials
    guard: AddressGuard
    spool_folder: str
    signed_in: bool
    deaths_file: str = ""  # for the processes on this machine

    def client(self) -> Client:
        return Http(self.settings, self.credentials, Sessions(self.settings, self.guard), self.spool_folder)

    @property
    def habits(self) -> Habits:
        """The settings that decide how links are read from a body."""
        settings = self.settings
        return Habits(
            Actions(settings.release, signed_in=self.signed_in),
            None if settings.ignore_robots else token_of(settings.agent_for_robots),
            parses_for_spiders=settings.render != "never" or self.signed_in,
            wants_assets=settings.assets,
        )


class Visitor:
    def __init__(self, setup: VisitSetup, deaths: Deaths | None = None, client: Client | None = None) -> None:
        self._deaths = deaths or Deaths()
        self._settings = settings = setup.settings
        self._http = client or setup.client()
        self._fetch: Fetch = self._http.fetch
        self._scrape: Scrape | None = None
        self._renderer = self._open_renderer(setup) if settings.render != "never" else None
        self._habits = setup.habits
        if settings.spider or settings.extract:
            from crawler.spider.scraper import Scraper

            scraper = Scraper(settings, signed_in=setup.signed_in)
            self._fetch, self._scrape = scraper.wrap(self._fetch), scraper.scrape

    def _open_renderer(self, setup: VisitSetup) -> "Renderer":
        require("playwright", "browser", "--render")
        from crawler.fetch.browser.downloads import Downloads
        from crawler.fetch.browser.gateway import Rules
        from crawler.fetch.browser.renderer import Renderer

        downloads = Downloads(self._http.fetch, setup.settings.timeout)
        self._fetch = downloads.for_frontier
        rules = Rules(setup.settings, setup.credentials, self._http.fetch_small, signed_in=setup.signed_in)
        return Renderer(setup.settings, rules, downloads)

    async def visit(self, request: Request) -> Visit:
        if request.purpose is Purpose.ROBOTS:
            return Visit(await self._http.fetch_small(request))
        if request.purpose is Purpose.STATUS:
            return Visit(await self._http.fetch(request))
        await _next_stage()
        response = await self._fetch(request)
        if response.problem or not has_body_to_save(response.status, request.call):
            response = self._without_tokens(request, response)
            return Visit(response, fingerprint=0 if response.problem else fingerprints.of_answer(request.url, response))
        await _next_stage()
        try:
            visit = self._read(request, response)
            if self._renderer and visit.facts and self._is_to_render(request, visit.response, visit.facts):
                visit = await self._render(self._renderer, request, visit.response, visit.facts)
        except Unreadable as error:  # which must cost this one page alone
            problem = Reason.OVER_LIMIT if isinstance(error, OverLimit) else Reason.INTERNAL
            return Visit(replace(response, problem=problem, detail=str(error)))
        if visit.facts:
            visit = replace(visit, fingerprint=_fingerprint_of(request, visit, visit.facts.title))
        if self._scrape and visit.facts and request.purpose is Purpose.CONTENT:
            return await self._scrape(request, visit)
        await _next_stage()
        return visit

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()
        await self._http.close()

    def _without_tokens(self, request: Request, response: Response) -> Response:
        """A link that redirects to an action must not bring that action's token into the folder."""
        roles = request.roles
        if not response.location or roles.entry or roles.named or roles.embedded:
            return response
        return replace(response, location=self._habits.actions.to_keep(response.location, clicked=False))

    def _read(self, request: Request, response: Response) -> Visit:
        content = partial(content_of, response.body)
        self._deaths.begin_reading(request.id)
        try:
            with reading():
                response = registry.sniffed(Served(request, response, content))
                facts = registry.read(Served(request, response, content), self._habits)
        finally:
            self._deaths.end_reading(request.id)
        if facts.is_sitemap and response.content_type in HTML_TYPES:
            response = replace(response, content_type="application/xml")
        return Visit(response, facts)

    def _is_to_render(self, request: Request, response: Response, facts: PageFacts) -> bool:
        if not is_page(request.roles, response.content_type):
            return False
        is_wanted = facts.shell or self._settings.render == "always" or "#" in request.url
        return is_wanted or (bool(self._settings.click) and self._has_button(request, response))

    def _has_button(self, request: Request, response: Response) -> bool:
        with reading():
            page = Document.from_bytes(request.url, content_of(response.body), response.headers.get("content-type", ""))
            return may_match(page, self._settings.click)

    async def _render(self, renderer: "Renderer", request: Request, response: Response, facts: PageFacts) -> Visit:
        served = Served(request, response, partial(content_of, response.body))
        with reading():
            response, rendering = await renderer.render(request, response)
            if rendering is None:
                return Visit(response)
            # Links come from both versions of the page, and the rendered one says whether they may be followed.
            before = [(LINK if way == NOFOLLOW else way, urls) for way, urls in facts.links]
            if rendering.dropped:  # their text may show them to be actions
                routes = [(LINK, rendering.dropped_routes)]
                before += registry.read_page(rendering.dropped, served, self._habits, routes).links
            facts = registry.read_page(rendering.page, served, self._habits, [*before, *rendering.links])
        facts = replace(facts, shortfall=rendering.shortfall)
        return Visit(response, facts, rendering.page.text.encode() or b"\n")


def _next_stage() -> Awaitable[None]:
    """Let the other visits catch up, so that all are sent, and then all are read, and then all are recorded.

    The code of the three stages does not fit in a processor's cache together. This saves a sixth of a small page's CPU.
    """
    return asyncio.sleep(0)


def _fingerprint_of(request: Request, visit: Visit, title: str) -> int:
    """A spider's pages are records, and may differ in their figures alone."""
    response = visit.response
    body = visit.rendered or (content_of(response.body) if response.body.size <= limits.NOTICE_BYTES else b"")
    return fingerprints.of_body(request.url, response, body, title, figures_count=request.call is not None)
