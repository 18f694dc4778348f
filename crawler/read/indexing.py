"""What a page tells search engines, in its <link> and <meta> elements and in its headers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read import fields
from crawler.read.html import Document
from crawler.urls import resolve, resolve_header

_SEARCH_ENGINES = ("googlebot", "bingbot", "msnbot", "yandex", "baiduspider", "duckduckbot", "slurp", "applebot")
_LONGEST_FORWARD = 30  # seconds; a later refresh ends a visit, as when a session times out


class Named(NamedTuple):
    """Another address of a page."""

    href: str  # as written
    url: str | None  # None if that is no web address
    language: str = ""


def says_noindex(page: Document, headers: Mapping[str, str]) -> bool:
    return fields.says_noindex(f"{headers.get('x-robots-tag', '')}\n{page.meta('robots')}")


def engines_told_noindex(page: Document, headers: Mapping[str, str]) -> list[str]:
    """The search engines that it keeps out by name."""
    told = {name for name in _SEARCH_ENGINES if fields.says_noindex(page.meta(name))}
    for line in headers.get("x-robots-tag", "").lower().split("\n"):  # one for each header
        engine = ""
        for directive in line.split(","):
            name, colon, rest = directive.partition(":")
            if colon and not name.strip().startswith(("max-", "unavailable_after")):
                engine, directive = name.strip(), rest
            if engine in _SEARCH_ENGINES and fields.says_noindex(directive):
                told.add(engine)
    return sorted(told)


def forwards(page: Document) -> bool:
    """Whether it is a redirect, made with a meta refresh."""
    return bool(forwards_to(page, {}))


def forwards_to(page: Document, headers: Mapping[str, str]) -> str:
    """Where a refresh soon sends a browser that runs scripts, if that is to another page."""
    metas = (node for node in page.elements.get("meta", ()) if _has_word(node.attrs.get("http-equiv") or "", "refresh"))
    for node, value in [
        (None, headers.get("refresh", "")),
        *((each, each.attrs.get("content") or "") for each in metas),
    ]:
        for start, end in fields.refresh_spans(value) if fields.refresh_seconds(value) <= _LONGEST_FORWARD else ():
            href = value[start:end].strip()
            url = resolve(page.base, href, page.encoding)
            if url and url != page.url and (node is None or _is_obeyed(page, node, href)):
                return url
    return ""


def _is_obeyed(page: Document, refresh: LexborNode, href: str) -> bool:
    """One in <noscript> counts only if a script goes the same way, as on the stubs that generators write."""
    node = refresh.parent
    while node and node.tag != "noscript":
        node = node.parent
    if node is None:
        return True
    scripts = (script.text() for script in page.elements.get("script", ()))
    return any("location" in text and (f'"{href}"' in text or f"'{href}'" in text) for text in scripts)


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
