"""Where a page's links and images lead."""

import re
from functools import cached_property
from urllib.parse import quote, unquote

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import Attributes
from crawler.read.html import Document
from crawler.urls import resolver

_BREAKS_A_LINK = re.compile(r"[^!-~]|[<>\\`\"]")
_SAFE = r"[!#-'*-;=?-\[\]-_a-~]*+"
_IS_PLAIN = re.compile(rf"{_SAFE}(?:\({_SAFE}\){_SAFE})*").fullmatch
_NOTE_LABEL = re.compile(r"\[?\s*(\w{1,20})\s*[\])]?").fullmatch
_NOTE_NAME = re.compile(r"note|\bfn").search


class Links:
    def __init__(self, page: Document) -> None:
        self._page = page
        self._resolve = resolver(page.base, page.encoding)
        self._targets: dict[str, str] = {}

    def target(self, href: str) -> str:
        """Absolute, and fit to stand in parentheses. Empty if it leads nowhere that a reader could follow."""
        address, _, fragment = href.partition("#")
        if (url := self._targets.get(address)) is None:
            url = self._targets[address] = destination(self._resolve(href) or _unless_active(href.strip()))
        return f"{url}#{destination(fragment)}" if fragment and url else url

    def followed(self) -> list[str]:
        return list(self._targets.values())

    def image(self, attributes: Attributes) -> str:
        """A lazy image has a placeholder for its `src`. One that is written into the page has no address."""
        sources = [attributes.get(name) for name in ("data-src", "data-lazy-src", "data-original", "src")]
        sources += (attributes.get("srcset") or "").split()[:1]
        return next((url for source in sources if source and (url := self.target(source.rstrip(",")))), "")

    def by_id(self, id: str) -> LexborNode | None:
        return self._ids.get(id) or self._ids.get(unquote(id))

    @cached_property
    def _ids(self) -> dict[str | None, LexborNode]:
        return {node.id: node for node in reversed(self._page.tree.css("[id]"))}

    def footnote(self, link: LexborNode, attributes: Attributes) -> tuple[str, LexborNode] | None:
        """For a link within the page that is a footnote's mark, its label and the note."""
        if not (label := _NOTE_LABEL(link.text().strip())):
            return None
        names = f"{attributes.get('class')} {attributes.get('role')} {attributes.get('id')}"
        is_raised = any(node is not None and node.tag == "sup" for node in (link.parent, link.first_child))
        if not (is_raised or _NOTE_NAME(names)) or "back" in names:
            return None
        note = self.by_id((attributes.get("href") or "")[1:])
        return (label[1], note) if note is not None and note.tag in ("li", "aside", "div", "p") else None


def _unless_active(href: str) -> str:
    return href.partition("#")[0] if href.lower().startswith(("mailto:", "tel:", "ftp:")) else ""


def destination(url: str) -> str:
    if _IS_PLAIN(url):
        return url
    url = _BREAKS_A_LINK.sub(lambda match: quote(match[0]), url)
    return url if _IS_PLAIN(url) else url.replace("(", "\\(").replace(")", "\\)")
