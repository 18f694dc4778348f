"""What a page tells search engines, in its <link> and <meta> elements and in its headers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read import fields
from crawler.read.html import Document
from crawler.urls import resolve, resolve_header


class Named(NamedTuple):
    """Another address of a page."""

    href: str  # as written
    url: str | None  # None if that is no web address
    language: str = ""


def says_noindex(page: Document, headers: Mapping[str, str]) -> bool:
    return fields.says_noindex(f"{headers.get('x-robots-tag', '')}\n{page.meta('robots')}")


def forwards(page: Document) -> bool:
    """Whether it is a redirect, made with a meta refresh."""
    metas = (node.attributes for node in page.elements.get("meta", ()))
    refreshes = (each.get("content") or "" for each in metas if _has_word(each.get("http-equiv") or "", "refresh"))
    hrefs = (value[start:end] for value in refreshes for start, end in fields.refresh_spans(value))
    return any(resolve(page.base, href, page.encoding) != page.url for href in hrefs)


def canonicals(page: Document, headers: Mapping[str, str]) -> list[Named]:
    """A page should name one at most."""
    in_header = (href for href, rel in fields.link_header(headers.get("link", "")) if _has_word(rel, "canonical"))
    found = [Named(href, resolve_header(page.url, href)) for href in in_header]
    return found + [_named(page, node) for node in _links(page, "canonical")]


def translations(page: Document) -> list[Named]:
    """Its hreflang links. A feed may state its language in the same way, and is no translation."""
    nodes = (node for node in _links(page, "alternate") if "html" in (node.attrs.get("type") or "html").lower())
    return [_named(page, node) for node in nodes if "hreflang" in node.attrs]


def _links(page: Document, rel: str) -> Iterator[LexborNode]:
    return (node for node in page.elements.get("link", ()) if _has_word(node.attrs.get("rel") or "", rel))


def _named(page: Document, node: LexborNode) -> Named:
    href = node.attrs.get("href") or ""
    return Named(href, resolve(page.base, href, page.encoding), (node.attrs.get("hreflang") or "").strip())


def _has_word(words: str, word: str) -> bool:
    return word in words.lower().split()
