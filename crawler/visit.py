"""One Job to one Outcome: fetch, perhaps render, then read. A visit touches neither frontier nor database."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crawler import limits
from crawler.config import Settings
from crawler.errors import CrawlerError
from crawler.extras import require
from crawler.fetch import Fetch
from crawler.fetch.body import content_of
from crawler.fetch.credentials import Credentials
from crawler.fetch.http import Http
from crawler.fetch.network import Sessions
from crawler.model import HTML_TYPES, Errand, Job, Outcome, Reason, Role
from crawler.parse import OverLimit, css, fields, marks, signs, sitemap
from crawler.parse.html import Document, role_of_rel, title_of
from crawler.parse.shell import is_shell
from crawler.policy import traps
from crawler.policy.actions import Actions
from crawler.policy.addresses import AddressGuard
from crawler.policy.retry import has_body_to_save
from crawler.policy.robots import token_of
from crawler.policy.scope import MARKS
from crawler.urls import resolve_all, resolve_header

if TYPE_CHECKING:
    from crawler.fetch.browser.renderer import Renderer

Scrape = Callable[[Job, Outcome], Awaitable[None]]

_NEVER_SHOWN = Role.ASSET | Role.SITEMAP | Role.GUESS  # a site may answer any path with its application's shell
_HEAD_BYTES = 8000
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|!--|(?:html|head|body|script|iframe|title|meta"
    rb"|link|style|table|div|font|h1|br|[abp])[\s>])",
    re.I,
)


@dataclass(frozen=True)
class VisitSetup:
    """All that another process needs in order to make visits."""

    settings: Settings
    credentials: Credentials
    guard: AddressGuard
    spool_folder: str
    signed_in: bool


class Visitor:
    def __init__(self, setup: VisitSetup) -> None:
        settings = setup.settings
        self.http = Http(settings, setup.credentials, Sessions(settings, setup.guard), setup.spool_folder)
        self.fetch: Fetch = self.http.fetch
        self.scrape: Scrape | None = None
        self._renderer = self._open_renderer(setup) if settings.render != "never" else None
        if settings.spider or settings.extract:
            from crawler.spider.scraper import Scraper

            scraper = Scraper(settings, signed_in=setup.signed_in)
            self.fetch, self.scrape = scraper.wrap(self.fetch), scraper.scrape
        self._spider_alone = not self._renderer and not setup.signed_in
        self._setup = setup
        self._actions = Actions(settings.release, signed_in=setup.signed_in)
        self._token = token_of(settings.user_agent)

    def _open_renderer(self, setup: VisitSetup) -> "Renderer":
        require("playwright", "browser", "--render")
        from crawler.fetch.browser.downloads import Downloads
        from crawler.fetch.browser.gateway import Rules
        from crawler.fetch.browser.renderer import Renderer

        downloads = Downloads(self.http.fetch, setup.settings.timeout)
        self.fetch = downloads.for_frontier
        rules = Rules(setup.settings, setup.credentials, self._fetch_robots, signed_in=setup.signed_in)
        return Renderer(setup.settings, rules, downloads)

    async def visit(self, job: Job) -> Outcome:
        if job.errand == Errand.ROBOTS:
            return await self._fetch_robots(job)
        if job.errand:
            return await self.http.fetch(job)
        outcome = await self.fetch(job)
        if not outcome.problem and has_body_to_save(outcome.status):
            try:
                await self._read(job, outcome)
            except CrawlerError:
                raise
            except OverLimit as error:
                outcome.problem, outcome.detail = Reason.OVER_LIMIT, str(error)
            except Exception as error:  # a fault of ours, which one odd page must not turn into a lost crawl
                outcome.problem, outcome.detail = Reason.INTERNAL, repr(error)[:200]
        for role in (Role.LINK, Role.NOFOLLOW, Role.LISTED):
            if "=" in "".join(outcome.links.get(role, ())):
                outcome.links[role] = list(map(self._actions.to_keep, outcome.links[role]))
        if not job.roles & (Role.ENTRY | Role.NAMED | Role.SUPPORT):
            outcome.location = self._actions.to_keep(outcome.location, clicked=False)
        if self.scrape:
            await self.scrape(job, outcome)
        return outcome

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()
        await self.http.close()

    async def _fetch_robots(self, job: Job) -> Outcome:
        """Its redirects are followed here: they may leave the site, and the rules are for the first host."""
        outcome = await self.http.fetch(job)
        for _ in range(limits.ROBOTS_REDIRECTS):
            if not outcome.location:
                break
            outcome = await self.http.fetch(Job(0, outcome.location, errand=Errand.ROBOTS))
        return outcome

    async def _read(self, job: Job, outcome: Outcome) -> None:
        if outcome.content_type in _UNKNOWN_TYPES and _HTML_START.match(content_of(outcome, 1000)):
            outcome.content_type = "text/html"
        kind = outcome.content_type
        nofollow = outcome.headers.get("x-robots-tag", "")
        if job.call is None and _may_be_sitemap(job, outcome) and _read_sitemap(job, outcome):
            return
        if kind in HTML_TYPES and job.call and self._spider_alone and not _may_be_shell(outcome):
            head = content_of(outcome, _HEAD_BYTES)[:_HEAD_BYTES]  # the spider parses the page for itself
            outcome.title = title_of(head, outcome.headers.get("content-type", ""))
        elif kind in HTML_TYPES:
            body = content_of(outcome, limits.HTML_BYTES + 1)
            page = Document.from_bytes(job.url, body, outcome.headers.get("content-type", ""))
            outcome.links = {} if job.call else page.links()
            outcome.shell = is_shell(page)
            if self._renderer and self._is_to_render(job, outcome):
                if not (rendered := await self._renderer.render(job, outcome, page.encoding)):
                    return
                page = rendered
            self._read_page(job, page, outcome)
            nofollow += "\n" + page.meta("robots", self._token.lower())
        elif kind == "text/css":
            _read_stylesheet(job, outcome)
        elif kind == "image/svg+xml" and outcome.size <= limits.SVG_BYTES:
            outcome.links = Document.from_bytes(job.url, content_of(outcome), "").links()
        if job.call:  # a spider chooses its own links
            outcome.links = {}
            return
        _read_header_links(job, outcome)
        obeyed = Role.LINK in outcome.links and not self._setup.settings.ignore_robots
        if obeyed and nofollow.strip() and fields.says_nofollow(nofollow, self._token):
            outcome.links[Role.NOFOLLOW] = outcome.links.pop(Role.LINK)

    def _is_to_render(self, job: Job, outcome: Outcome) -> bool:
        is_page = job.call is not None or bool(job.roles & ~_NEVER_SHOWN)
        return is_page and not job.roles & Role.PROBE and (outcome.shell or self._setup.settings.render == "always")

    def _read_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        outcome.title = page.title
        links = outcome.links.get(Role.LINK, [])
        marked = marks.marked_links(page, links, self._actions)
        known = marks.own_tokens(page) if self._setup.signed_in else ()
        if marked or known:
            outcome.links[Role.LINK] = []
            for url in links:
                role = MARKS[marked[url]] if url in marked else Role.LINK
                outcome.links.setdefault(role, []).append(self._actions.to_keep(url, known=known))
        if forms := signs.password_forms(page):
            outcome.login_form = signs.form_signature(forms[0])
        if forms or traps.worth_examining(job):
            outcome.blocks = signs.text_blocks(page)


def _may_be_shell(outcome: Outcome) -> bool:
    return outcome.size <= _HEAD_BYTES and b"<script" in outcome.body


def _may_be_sitemap(job: Job, outcome: Outcome) -> bool:
    """Sitemaps are served under any type, so one that is expected is known by its content."""
    kind = outcome.content_type
    if job.roles & (Role.SITEMAP | Role.GUESS) or (job.roles & Role.ENTRY and kind not in HTML_TYPES):
        return kind not in HTML_TYPES or not _HTML_START.match(content_of(outcome, 1000))
    return kind.endswith("/xml") and sitemap.looks_like_xml_sitemap(content_of(outcome, 2000))


def _read_sitemap(job: Job, outcome: Outcome) -> bool:
    found = sitemap.parse(content_of(outcome, limits.SITEMAP_BYTES + 1))
    if found is None:
        return False
    outcome.sitemap = True
    if outcome.content_type in HTML_TYPES:
        outcome.content_type = "application/xml"
    outcome.links = {
        Role.LISTED: resolve_all(job.url, found.pages),
        Role.SITEMAP: resolve_all(job.url, found.sitemaps),
    }
    return True


def _read_stylesheet(job: Job, outcome: Outcome) -> None:
    if outcome.size > limits.CSS_BYTES:
        raise OverLimit(f"the stylesheet is larger than {limits.CSS_BYTES // limits.MB} MB")
    encoding, text = css.decode(content_of(outcome), outcome.headers.get("content-type", ""))
    outcome.links = {Role.ASSET: resolve_all(job.url, css.urls(text), encoding)}


def _read_header_links(job: Job, outcome: Outcome) -> None:
    found = []
    if link := outcome.headers.get("link"):
        found += [(href, role_of_rel(rel)) for href, rel in fields.link_header(link)]
    if refresh := outcome.headers.get("refresh"):
        found += [(refresh[start:end], Role.LINK) for start, end in fields.refresh_spans(refresh)]
    for href, role in found:
        if role and (url := resolve_header(job.url, href)):
            outcome.links.setdefault(role, []).append(url)
