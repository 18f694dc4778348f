"""Referrer Policy: what a document says is to be withheld from the Referer of the requests that it leads to.

A policy that would send more than the default is read as the default, as Firefox and Safari do across sites.
"""

import re
from collections.abc import Iterator, Mapping

from selectolax.lexbor import LexborNode

from crawler.model import Withheld
from crawler.read.html import Document, references_of
from crawler.read.words_in_markup import holds
from crawler.urls import resolver

WHOLE_PAGE = ""  # stands for every URL that has no policy of its own

_NOTHING, _ALL = Withheld(0), Withheld.AT_HOME | Withheld.ABROAD
_POLICIES = {
    "no-referrer": _ALL,
    "same-origin": Withheld.ABROAD,
    "origin": Withheld.PATH,
    "strict-origin": Withheld.PATH,
    "origin-when-cross-origin": _NOTHING,
    "strict-origin-when-cross-origin": _NOTHING,
    "no-referrer-when-downgrade": _NOTHING,
    "unsafe-url": _NOTHING,
}
_IN_META = _POLICIES | {"never": _ALL, "none": _ALL, "default": _NOTHING, "always": _NOTHING}
_HOLDERS = "[referrerpolicy], [rel~=noreferrer i]"
_WITH_POLICY = frozenset({"a", "area", "img", "iframe", "link", "script"})
_META = re.compile(rb"""name\s*+=\s*+["']?referrer""", re.I).search


def may_have_meta(markup: bytes) -> bool:
    return _has_the_word(markup) and _META(markup) is not None


def _has_the_word(markup: bytes) -> bool:
    return holds(markup, b"ferrer", b"FERRER")


def of_headers(headers: Mapping[str, str]) -> int:
    """Of several policies, the last that is known counts."""
    value = headers.get("referrer-policy")
    return (_last_known(value, _POLICIES) or 0) if value else 0


def of_page(page: Document) -> dict[str, int]:
    """By URL, or for WHOLE_PAGE: what its markup withholds. That takes the place of what its header does."""
    if not _has_the_word(page.tree.raw_html):
        return {}
    found: dict[str, int] = {}
    resolve = resolver(page.base, page.encoding)
    for node in page.tree.css(_HOLDERS):
        if node.tag in _WITH_POLICY and (withheld := _of_element(node)) is not None:
            for url in filter(None, map(resolve, _hrefs(node))):
                found[url] = found.get(url, 0) | int(withheld)
    if (withheld := _last_known(page.meta("referrer"), _IN_META)) is not None:
        found[WHOLE_PAGE] = int(withheld)
    return found


def _of_element(node: LexborNode) -> Withheld | None:
    if node.tag in ("a", "area") and "noreferrer" in (node.attrs.get("rel") or "").lower().split():
        return _ALL
    return _POLICIES.get((node.attrs.get("referrerpolicy") or "").lower())


def _hrefs(node: LexborNode) -> Iterator[str]:
    """The sources of a <picture> are loaded by its <img>."""
    sources = node.parent.css("source") if node.parent and node.parent.tag == "picture" else []
    for each in (node, *sources):
        for reference in references_of(each, each.tag or ""):
            if reference.attribute != "style":
                yield from reference.hrefs()


def _last_known(names: str, policies: Mapping[str, Withheld]) -> Withheld | None:
    known = (policies.get(name.strip()) for name in reversed(names.lower().split(",")))
    return next((each for each in known if each is not None), None)
