"""parsel's selectors, with short cuts that give the same results for less work."""

from functools import lru_cache
from typing import Any, Self

import parsel
from lxml import etree
from parsel.csstranslator import css2xpath


NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}


class Selector(parsel.Selector):
    __slots__ = ()


def parse(text: str, url: str, kind: str) -> Selector:
    """`kind` is html, xml or json."""
    return Selector(text, type=kind, base_url=url)


def base_href(page: parsel.Selector) -> str | None:
    if page.type != "html":
        return None
    return next((href for base in page.root.iter("base") if (href := base.get("href")) is not None), None)
