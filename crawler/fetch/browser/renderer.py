"""A served page to a rendered one. Whatever goes wrong on the way becomes the response's problem."""

from typing import NamedTuple

from msgspec.structs import replace
from playwright.async_api import Error

from crawler.config import Settings
from crawler.fetch.body import content_of
from crawler.fetch.browser.chromium import Chromium
from crawler.fetch.browser.downloads import Downloads, wait_asked
from crawler.fetch.browser.gateway import Gateway, Incomplete, Rules
from crawler.fetch.browser.tab import Shown, TabFailed
from crawler.fetch.switches import cookies_to_keep
from crawler.model import LINK, Links, Reason, Request, Response, Shortfall
from crawler.read.decoding import decode_html
from crawler.read.html import Document
from crawler.read.routes import Routes
from crawler.read.shell import is_shell
from crawler.urls import origin_of

Cookies = list[tuple[str, str]]


class Rendering(NamedTuple):
    page: Document
    links: Links  # what its scripts loaded or went to, and its routes
    dropped: Document | None  # the links that it showed for a while...
    dropped_routes: list[str]  # ...and the routes among them
    shortfall: Shortfall | None


class Renderer:
    def __init__(self, settings: Settings, rules: Rules, downloads: Downloads) -> None:
        self._chromium = Chromium(settings)
        self._rules = rules
        self._downloads = downloads
        self._searched: set[str] = set()  # the origins whose search box has had its turn

    async def render(self, request: Request, served: Response) -> tuple[Response, Rendering | None]:
        """The response gains the cookies that the scripts got; and a problem, if there is no rendering.

        Raises OverLimit, and CrawlerError if there is no browser to be had.
        """
        cookies = list(served.cookies)
        try:
            try:
                rendering = await self._try(request, served, cookies, fresh=False)
            except TabFailed as failure:
                if not failure.blameless:
                    raise
                rendering = await self._try(request, served, cookies, fresh=True)
        except (Incomplete, TabFailed) as failure:
            return _failed(replace(served, cookies=cookies), failure), None
        served = replace(served, cookies=cookies)
        return replace(served, cookies=cookies_to_keep(request, served)), rendering  # a script may throw a switch too

    async def _try(self, request: Request, served: Response, cookies: Cookies, *, fresh: bool) -> Rendering:
        gateway = Gateway(request, self._rules, self._downloads)
        origin = origin_of(request.url)
        with_search = request.roles.entry and not request.call and origin not in self._searched
        try:
            async with self._chromium.tab(fresh=fresh) as tab:
                shown = await tab.render(request, served, gateway, with_search=with_search)
        except (Error, TimeoutError):
            raise TabFailed("the browser could not open a tab", blameless=True) from None
        finally:
            cookies += gateway.cookies
        if with_search:
            self._searched.add(origin)
        encoding = decode_html(content_of(served.body), served.headers.get("content-type", ""))[0]
        page = Document(request.url, shown.html, encoding)
        if gateway.missed and is_shell(page):
            raise Incomplete(gateway.missed)
        routes = Routes(page)
        links = [(way, list(urls)) for way, urls in gateway.links.items()]
        links.append((LINK, [*filter(None, map(routes.resolve, shown.destinations)), *routes.linked(page)]))
        dropped = Document(page.base, shown.dropped, encoding) if shown.dropped else None
        dropped_routes = routes.linked(dropped) if dropped else []
        return Rendering(page, links, dropped, dropped_routes, _shortfall(page, shown, gateway, self._rules))

    async def close(self) -> None:
        await self._chromium.close()


def _shortfall(page: Document, shown: Shown, gateway: Gateway, rules: Rules) -> Shortfall | None:
    if gateway.left_elsewhere and is_shell(page):
        return Shortfall(Reason.SCRIPTS_ELSEWHERE, gateway.left_elsewhere)
    if shown.is_endless:
        return Shortfall(Reason.STILL_GROWING, "")
    # The user will be advised to press it, so it must not be one that acts.
    harmless = (offer for offer in shown.offers if not (offer.url and rules.is_action(offer.url)))
    return next((Shortfall(Reason.NOT_CLICKED, offer.selector) for offer in harmless), None)


def _failed(served: Response, failure: Incomplete | TabFailed) -> Response:
    refusal = failure.refusal if isinstance(failure, Incomplete) else None
    if refusal is None:
        return replace(served, problem=Reason.RENDER_FAILED, detail=str(failure))
    # Make it the page that was refused, so that the frontier slows down and tries the page again.
    headers = {"retry-after": f"{wait_asked(refusal):.1f}"} if "retry-after" in refusal.headers else {}
    return replace(served, status=refusal.status, headers=headers)
