"""What to call a link when telling a person about it: its kind, and its text."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawler.model import ASSET, FRAME, LINK
from crawler.read.html import Reference, Syntax

_TEXT_LENGTH = 120
_KINDS = {"img": "image", "source": "media", "video": "media", "audio": "media", "script": "script"}
_KINDS_BY_WAY = {LINK: "link", FRAME: "frame", ASSET: "asset"}


def kind_of(reference: Reference) -> str:
    node = reference.node
    if reference.syntax is Syntax.SRCSET or (node.tag == "meta" and reference.way == ASSET):
        return "image"
    if "stylesheet" in (node.attrs.get("rel") or "").lower():
        return "stylesheet"
    return _KINDS.get(node.tag or "") or _KINDS_BY_WAY[reference.way]


def link_text(node: LexborNode) -> str:
    """What a reader sees of a link or an image, or is told in its place."""
    if node.tag in ("a", "option") and (text := tidy(node.text())):
        return text
    return next(filter(None, map(tidy, _labels(node))), "")


def _labels(node: LexborNode) -> Iterator[str]:
    for each in (node, node.css_first("img")):
        yield from (each.attrs.get(name) or "" for name in ("alt", "aria-label", "title") if each)


def tidy(text: str) -> str:
    """On one line, and short enough to quote."""
    return " ".join(text.split(maxsplit=_TEXT_LENGTH))[:_TEXT_LENGTH]
