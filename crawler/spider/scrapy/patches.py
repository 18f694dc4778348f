"""The few changes to Scrapy's modules. None alters a result."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any
from urllib.parse import urljoin

import parsel
import scrapy
from scrapy.downloadermiddlewares import cookies
from scrapy.linkextractors.lxmlhtml import LxmlParserLinkExtractor, _name_matches
from tldextract import TLDExtract

from crawler.spider import selectors

# Pure functions of a URL, which Scrapy calls several times for every link. A site's pages share most of their links.
_REMEMBERED = {
    "safe_url_string": ("scrapy.http.request", "scrapy.linkextractors.lxmlhtml"),
    "canonicalize_url": ("scrapy.utils.request", "scrapy.linkextractors.lxmlhtml"),
}
_MOST_URLS = 8192
_ORIGIN = re.compile(r"https?://[\w.:-]+/")
_HAS_WHOLE_PATH = re.compile(r"(https?://[\w.:-]+)?/\w")

_remembered_join = lru_cache(_MOST_URLS)(urljoin)
_every_link = LxmlParserLinkExtractor._iter_links


def apply() -> None:
    """Once for a process."""
    # It would download the public suffix list. The copy that comes with it will do.
    cookies._split_domain = TLDExtract(include_psl_private_domains=True, suffix_list_urls=(), cache_dir=None)
    for name, homes in _REMEMBERED.items():
        for module in map(import_module, homes):
            setattr(module, name, lru_cache(_MOST_URLS)(getattr(module, name)))
    for home in ("scrapy.linkextractors.lxmlhtml", "scrapy.http.response.text"):
        vars(import_module(home))["urljoin"] = join
    LxmlParserLinkExtractor._iter_links = _iter_links  # type: ignore[method-assign]
    for name in ("css", "get", "extract"):
        setattr(scrapy.Selector, name, getattr(selectors.Selector, name))
    vars(parsel.selector).get("_ctgroup", {}).get("html", {})["_parser"] = selectors.html_parser


def _iter_links(self: LxmlParserLinkExtractor, document: Any) -> Iterable[tuple[Any, str, str]]:
    """Scrapy asks of every element in Python whether it is a link. Where the tags are named, lxml can find them."""
    scan = self.scan_tag
    named = scan.args[0] if isinstance(scan, partial) and scan.func is _name_matches else {"*"}
    if "*" in named or not named:
        return _every_link(self, document)
    return _every_link(self, SimpleNamespace(iter=lambda _: document.iter(*(f"{{*}}{tag}" for tag in named))))


def join(base: str, link: str) -> str:
    """`urljoin`. A link that holds its whole path does not depend on the page's, so other pages' results serve."""
    origin = _ORIGIN.match(base) if isinstance(link, str) and _HAS_WHOLE_PATH.match(link) else None
    return _remembered_join(origin[0], link) if origin else urljoin(base, link)
