"""One reader for each type of document. The first that takes a response, and finds its type there, reads it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from crawler import limits
from crawler.model import (
    ASSET,
    GUESS,
    HTML_TYPES,
    LINK,
    LISTED,
    NOFOLLOW,
    SITEMAP,
    Links,
    PageFacts,
    Request,
    Response,
    Roles,
)
from crawler.policy.actions import Actions
from crawler.read import (
    OverLimit,
    css,
    fields,
    indexing,
    login_forms,
    marks,
    pagefind,
    referrers,
    scripts,
    sitemap,
)
from crawler.read.decoding import decode_css, decode_plain
from crawler.read.html import Document, title_of, way_of_rel
from crawler.read.shell import is_shell
from crawler.urls import folder_of, origin_of, path_of, resolve_all, resolve_header

_HEAD_BYTES = 8000
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|!--|(?:html|head|body|script|iframe|title|meta"
    rb"|link|style|table|div|font|h1|br|[abp])[\s>])",
    re.I,
)
# A large drawing can take hundreds of MB to parse, and seldom refers to anything but its own parts.
_ALWAYS_PARSED_SVG_BYTES = limits.MB
_NAMES_A_FILE = re.compile(rb"""(?:href\s*=|url\()\s*+["']?+(?!#|data:)""").search
_XML_TYPES = ("application/xml", "text/xml")
_XHTML_ROOT = re.compile(rb"""(?:[^<]++|<[?!][^<>]*+>)*+<html\s[^<>]*?["']http://www\.w3\.org/1999/xhtml["']""")


@dataclass(frozen=True)
class Habits:
    """How this crawl reads."""

    actions: Actions
    robots_token: str | None  # whose nofollow is obeyed; None for no one's
    parses_for_spiders: bool  # else a spider's pages are left to the spider
    wants_assets: bool = True


class Served(NamedTuple):
    request: Request
    response: Response
    content: Callable[[int], bytes]  # gives the body, or at least so many bytes of it

    @property
    def type_header(self) -> str:
        return self.response.headers.get("content-type", "")


class Reader(NamedTuple):
    takes: Callable[[Served], object]
    read: Callable[[Served, Habits], PageFacts | None]


def sniffed(served: Served) -> Response:
    """The response, with the type that a browser would take it for."""
    response = served.response
    if response.content_type in _UNKNOWN_TYPES and _HTML_START.match(served.content(1000)):
        return replace(response, content_type="text/html")
    if response.content_type in _XML_TYPES and _XHTML_ROOT.match(served.content(_HEAD_BYTES)[:_HEAD_BYTES]):
        return replace(response, content_type="application/xhtml+xml")
    return response


def read(served: Served, habits: Habits) -> PageFacts:
    """Raises Unreadable."""
    for reader in READERS:
        if reader.takes(served) and (facts := reader.read(served, habits)):
            return facts
    return _with_header_links(PageFacts(), served, habits)


# Sitemaps and feeds


def _may_be_sitemap(served: Served) -> bool:
    """Sitemaps are served under any type, so one that is expected is known by its content."""
    roles, kind = served.request.roles, served.response.content_type
    if served.request.call or scripts.is_code_or_data(served.request.url, kind):
        return False
    if (
        roles.sitemap
        or roles.guess
        or (roles.entry and kind not in HTML_TYPES)
        or sitemap.is_llms_txt(served.request.url)
    ):
        return kind not in HTML_TYPES or not _HTML_START.match(served.content(1000))
    return kind.endswith("/xml") and sitemap.looks_like_xml_sitemap(served.content(2000))


def _read_sitemap(served: Served, habits: Habits) -> PageFacts | None:
    if (found := sitemap.parse(served.content(limits.SITEMAP_BYTES + 1), served.request.url)) is None:
        return None
    return PageFacts(_listed(found, LISTED, served, habits), is_sitemap=True)


def _is_feed(served: Served) -> bool:
    """One that a page links to. As an entry, or where robots.txt names it, a feed is a sitemap."""
    may_be = served.response.content_type.endswith(("/xml", "rss+xml", "atom+xml", "rdf+xml"))
    return may_be and not served.request.call and sitemap.looks_like_feed(served.content(_HEAD_BYTES)[:_HEAD_BYTES])


def _read_feed(served: Served, habits: Habits) -> PageFacts | None:
    try:
        found = sitemap.parse(served.content(limits.SITEMAP_BYTES + 1))
    except OverLimit:  # it is a file of the site's all the same
        return None
    if found is None:
        return None
    links = _listed(found, _way_of_links(served, habits), served, habits)
    return _with_header_links(PageFacts(links), served, habits)


def _listed(found: sitemap.Sitemap, way: Roles, served: Served, habits: Habits) -> Links:
    url = served.request.url
    pages = marks.sort_links(resolve_all(url, found.pages), way, habits.actions)
    return [*pages, (SITEMAP, resolve_all(url, found.sitemaps)), (ASSET, resolve_all(url, found.files))]


# Pages


def _read_html(served: Served, habits: Habits) -> PageFacts:
    if served.request.call and not habits.parses_for_spiders and not _must_be_parsed(served):
        return PageFacts(title=title_of(served.content(_HEAD_BYTES)[:_HEAD_BYTES], served.type_header))
    page = Document.from_bytes(served.request.url, served.content(limits.HTML_BYTES + 1), served.type_header)
    return read_page(page, served, habits)


def _must_be_parsed(served: Served) -> bool:
    """A spider's page may be a shell, or have a referrer policy."""
    head = served.content(_HEAD_BYTES)[:_HEAD_BYTES]
    return (served.response.body.size <= _HEAD_BYTES and b"<script" in head) or referrers.may_have_meta(head)


def read_page(page: Document, served: Served, habits: Habits, more: Links | None = None) -> PageFacts:
    """`more` are links that the markup does not hold, such as those that its scripts went to."""
    forms = login_forms.password_forms(page)
    is_entry = served.request.roles.entry and not served.request.call
    return PageFacts(
        _links_of(page, served, habits, more or []),
        page.title,
        login_forms.form_signature(forms[0]) if forms else "",
        is_shell(page),
        noindex=_says_noindex(served, page.meta("robots")),
        withheld=referrers.of_page(page),
        forwards_to=indexing.forwards_to(page, served.response.headers) if is_entry else "",
    )


def _says_noindex(served: Served, directives: str = "") -> bool:
    header = served.response.headers.get("x-robots-tag", "")
    return bool(header or directives) and fields.says_noindex(f"{header}\n{directives}")


def _links_of(page: Document, served: Served, habits: Habits, more: Links) -> Links:
    if served.request.call:  # a spider chooses its own
        return []
    found = page.links()
    if habits.wants_assets and (names := page.search_files()):
        found[GUESS] = resolve_all(page.base, names)
    for way, urls in (*more, *_header_links(served)):
        found[way] = list(dict.fromkeys([*found.get(way, ()), *urls]))
    # An index in pieces takes a request for each page, which only a copy that is to work like the site is worth.
    if habits.wants_assets and served.request.browser and served.request.roles.entry:
        found[GUESS] = [*found.get(GUESS, ()), *pagefind.likely_entries(page.url, page.text, found.get(ASSET, ()))]
    directives = page.meta("robots", habits.robots_token.lower()) if habits.robots_token else ""
    way = _way_of_links(served, habits, directives)
    return [*marks.sort_links(found.pop(LINK, []), way, habits.actions, page), *found.items()]


def _way_of_links(served: Served, habits: Habits, directives: str = "") -> Roles:
    directives = f"{served.response.headers.get('x-robots-tag', '')}\n{directives}".strip()
    forbidden = directives and habits.robots_token and fields.says_nofollow(directives, habits.robots_token)
    return NOFOLLOW if forbidden else LINK


# Other files


def _read_stylesheet(served: Served, habits: Habits) -> PageFacts:
    if served.response.body.size > limits.CSS_BYTES:
        raise OverLimit(f"the stylesheet is larger than {limits.CSS_BYTES // limits.MB} MB")
    encoding, text = decode_css(served.content(limits.CSS_BYTES), served.type_header)
    facts = PageFacts([(ASSET, resolve_all(served.request.url, css.urls(text), encoding))])
    return _with_header_links(facts, served, habits)


def mentions_in(url: str, roles: Roles, content_type: str, size: int) -> scripts.Finder | None:
    """For a script or a web app's manifest: what finds the files that its text names. The mirror asks this too."""
    if size > limits.SCRIPT_BYTES:
        return None
    if scripts.is_script(content_type):
        return scripts.imports
    # Many servers do not know a manifest's type. No other JSON is a part of a page.
    is_manifest = content_type == "application/manifest+json" or (roles.asset and content_type == "application/json")
    is_named = "manifest" in url and path_of(url).endswith((".webmanifest", "manifest.json"))
    return scripts.manifest_pictures if is_manifest or is_named else None


def _finder_for(served: Served) -> scripts.Finder | None:
    request, response, _ = served
    return mentions_in(request.url, request.roles, response.content_type, response.body.size)


def _read_mentions(served: Served, habits: Habits) -> PageFacts:
    find, text = _finder_for(served), decode_plain(served.content(limits.SCRIPT_BYTES), served.type_header)[1]
    hrefs = [mention.href for mention in find(text)] if find else []
    links = [(ASSET, resolve_all(served.request.url, hrefs))]
    if habits.wants_assets and served.request.roles.asset and find is scripts.imports:
        names = [name for name in scripts.search_files(text) if name not in hrefs]
        links += [(GUESS, resolve_all(base, names)) for base in _bases_of_script(served.request) if names]
    return _with_header_links(PageFacts(links), served, habits)


def _bases_of_script(request: Request) -> list[str]:
    """Its own folder, and the top of the site as far as that can be told: the folder that it shares with its page."""
    own, page = folder_of(request.url), request.referrer
    if not page or origin_of(page) != origin_of(own):
        return [own]
    shared = own
    while not page.startswith(shared):
        shared = folder_of(shared[:-1])
    return list(dict.fromkeys([own, shared]))


def _is_pagefind_index(served: Served) -> bool:
    url = served.request.url
    return "pagefind" in url and path_of(url).endswith((pagefind.ENTRY, ".pf_meta")) and not served.request.call


def _read_pagefind_index(served: Served, habits: Habits) -> PageFacts:
    url, body = served.request.url, served.content(limits.SCRIPT_BYTES)
    if path_of(url).endswith(".pf_meta"):
        return PageFacts([(ASSET, resolve_all(url, pagefind.named_by_meta(body)))])
    names = pagefind.named_by_entry(body)
    return PageFacts([(ASSET, resolve_all(url, names)), (GUESS, resolve_all(url, [pagefind.WORKER] * bool(names)))])


def _is_small_svg(served: Served) -> bool:
    return served.response.content_type == "image/svg+xml" and served.response.body.size <= limits.SVG_BYTES


def _read_svg(served: Served, habits: Habits) -> PageFacts:
    content = served.content(limits.SVG_BYTES)
    may_have_links = len(content) <= _ALWAYS_PARSED_SVG_BYTES or _NAMES_A_FILE(content)
    drawing = Document.from_bytes(served.request.url, content if may_have_links else b"", "")
    return PageFacts(_links_of(drawing, served, habits, []))


# Headers


def _with_header_links(facts: PageFacts, served: Served, habits: Habits) -> PageFacts:
    if served.request.call:
        return PageFacts()
    links = list(facts.links)
    for way, urls in _header_links(served):
        links += marks.sort_links(urls, _way_of_links(served, habits), habits.actions) if way.link else [(way, urls)]
    return replace(facts, links=links, noindex=_says_noindex(served))


def _header_links(served: Served) -> Links:
    headers, found = served.response.headers, []
    if link := headers.get("link"):
        found += [(href, way_of_rel(rel)) for href, rel in fields.link_header(link)]
    if refresh := headers.get("refresh"):
        found += [(refresh[start:end], LINK) for start, end in fields.refresh_spans(refresh)]
    return [(way, [url]) for href, way in found if way and (url := resolve_header(served.request.url, href))]


READERS = (
    Reader(_may_be_sitemap, _read_sitemap),
    Reader(lambda served: served.response.content_type in HTML_TYPES, _read_html),
    Reader(lambda served: served.response.content_type == "text/css", _read_stylesheet),
    Reader(_is_small_svg, _read_svg),
    Reader(_is_feed, _read_feed),
    Reader(_is_pagefind_index, _read_pagefind_index),
    Reader(_finder_for, _read_mentions),
)
