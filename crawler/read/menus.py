"""Drop-down menus that lead to pages, as a blog's months or a manual's versions do."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

_GOES = re.compile(r"location|jump|open\s*+\(", re.I).search
_GOES_TO_THE_VALUE = re.compile(
    r"location(?:\.href)?\s*+=\s*+this\.(?:options\[[\w.]*+\]\.)?value\s*+(?:[;}]|$)"
).search
_IS_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\?\w++=)\S*+|[\w./-]+\.(?:html?|php|aspx?|pdf)(?:[?#]\S*+)?", re.I
).fullmatch
_ARRANGES = re.compile(
    r"[\w-]{0,20}(?:sort|order|limit|per_?page|page_?size)(?:_?by|ing)?=|dir\w*+=(?:asc|desc)", re.I
).match
_LONGEST = 2000


def options_that_lead(select: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Each option whose value is a URL that choosing it goes to, with that value. A menu that sorts leads nowhere."""
    script = (select.attrs.get("onchange") or "")[:_LONGEST]
    is_certain = _GOES_TO_THE_VALUE(script)
    builds_a_url = _GOES(script) and "+" in script  # of which a value is only a part
    if not is_certain and (builds_a_url or (_is_field(select) and not _GOES(script))):
        return
    options = [(node, value) for node in select.css("option[value]") if (value := node.attrs.get("value"))]
    addresses = [(node, value) for node, value in options if _IS_ADDRESS(value[:_LONGEST].strip())]
    if is_certain and not addresses:  # else the other values are those of headings, such as "Choose a month"
        addresses = [(node, value) for node, value in options if "/" in value]
    # A menu of months may name one order in all its URLs, but a menu that sorts differs in nothing else.
    if len(addresses) == 1 or len({_unarranged(value) for _, value in addresses}) > 1:
        yield from addresses


def _is_field(select: LexborNode) -> bool:
    """Whether a form sends its value."""
    if not select.attrs.get("name"):
        return False
    node = select.parent
    while node and node.tag != "form":
        node = node.parent
    return node is not None or "form" in select.attrs


def _unarranged(href: str) -> tuple[str, frozenset[str]]:
    address, _, query = href.partition("?")
    return address, frozenset(pair for pair in query.split("&") if pair and not _ARRANGES(pair))
