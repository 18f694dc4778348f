"""A served page to a rendered one. Whatever goes wrong on the way becomes the response's problem."""

from typing import NamedTuple

from msgspec.structs import replace
from playwright.async_api import Error

from crawler.config import Settings
from crawler.fetch.body import content_of
from crawler.fetch.browser.chromium import Chromium
from crawler.fetch.browser.downloads import Downloads, wait_asked
from crawler.fetch.browser.gateway import Gateway, Incomplete, Rules
from crawler.fetch.browser.tab import TabFailed
from crawler.model import Links, Reason, Request, Response
from crawler.read.decoding import decode_html
from crawler.read.html import Document
from crawler.read.shell import is_shell

Cookies = list[tuple[str, str]]


class Rendering(NamedTuple):
    page: Document
    links: Links  # what its scripts loaded or went to


class Renderer:
    def __init__(self, settings: Settings, rules: Rules, downloads: Downloads) -> None:
        self._chromium = Chromium(settings)
        self._rules = rules
        self._downloads = downloads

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
        return replace(served, cookies=cookies), rendering

    async def _try(self, request: Request, served: Response, cookies: Cookies, *, fresh: bool) -> Rendering:
        gateway = Gateway(request, self._rules, self._downloads)
        try:
            async with self._chromium.tab(fresh=fresh) as tab:
                html = await tab.render(request, served, gateway)
        except (Error, TimeoutError):
            raise TabFailed("the browser could not open a tab", blameless=True) from None
        finally:
            cookies += gateway.cookies
        encoding = decode_html(content_of(served.body), served.headers.get("content-type", ""))[0]
        page = Document(request.url, html, encoding)
        if gateway.missed and is_shell(page):
            raise Incomplete(gateway.missed)
        return Rendering(page, [(way, list(urls)) for way, urls in gateway.links.items()])

    async def close(self) -> None:
        await self._chromium.close()


def _failed(served: Response, failure: Incomplete | TabFailed) -> Response:
    refusal = failure.refusal if isinstance(failure, Incomplete) else None
    if refusal is None:
        return replace(served, problem=Reason.RENDER_FAILED, detail=str(failure))
    # Make it the page that was refused, so that the frontier slows down and tries the page again.
    headers = {"retry-after": f"{wait_asked(refusal):.1f}"} if "retry-after" in refusal.headers else {}
    return replace(served, status=refusal.status, headers=headers)
