"""The links of an app that keeps its routes in the fragment, as in /#/guide and /#!guide."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, unquote

from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.read.html import Document
from crawler.urls import resolver

_ROUTE_STARTS = ("/", "!")
_HOMES = ("/", "!", "!/")  # where an app starts when it is given no route
_ONE_PARAMETER = re.compile(r"([^?]*)\?([\w-]+)=([^&]*)").fullmatch
_LEFT_AS_IT_IS = "".join(character for character in map(chr, range(33, 127)) if character not in '"<>`')


class Route(NamedTuple):
    url: str
    anchor: str  # the place within it


class Routes:
    """Of one page."""

    def __init__(self, page: Document) -> None:
        self._page = page
        self._resolve = resolver(page.base, page.encoding)

    def of(self, href: str) -> Route | None:
        """None unless `href` names a route."""
        address, _, fragment = href.strip().partition("#")
        if not fragment.startswith(_ROUTE_STARTS) or unquote(fragment) in self._ids:
            return None
        if (url := self._resolve(address)) is None:
            return None
        route, _, anchor = fragment.partition("#")
        if (query := _ONE_PARAMETER(route)) and query[2] in self._anchor_parameters:
            route, anchor = query[1], query[3]
        if route not in _HOMES:
            url = f"{url}#{quote(route, safe=_LEFT_AS_IT_IS)}"[: limits.URL_LENGTH + 1]
        return Route(url, anchor)

    def resolve(self, href: str) -> str | None:
        """The URL that any href leads to, with its route if it has one."""
        return route.url if (route := self.of(href)) else self._resolve(href)

    def anchors(self, part: Document) -> Iterator[tuple[str, LexborNode]]:
        """Each link to a route in the page, or in a part of it, after its URL."""
        if "#/" in part.text or "#!" in part.text:  # most pages end here
            for href, node in zip(part.hrefs, part.anchors, strict=True):
                if href and (route := self.of(href)):
                    yield route.url, node

    def linked(self, part: Document) -> list[str]:
        return list(dict.fromkeys(url for url, _ in self.anchors(part)))

    @cached_property
    def _ids(self) -> set[str | None]:
        return {node.id for node in self._page.tree.css("[id]")}

    @cached_property
    def _anchor_parameters(self) -> set[str]:
        """A fragment cannot hold another, so apps write `#/guide?id=intro`. A heading's link to itself shows how."""
        found = set()
        for link in self._page.tree.css(":is(h1, h2, h3, h4, h5, h6) a[href*='?']"):
            query = _ONE_PARAMETER((link.attrs.get("href") or "").partition("#")[2])
            if query and link.parent and unquote(query[3]) in (link.id, link.parent.id):
                found.add(query[2])
        return found
