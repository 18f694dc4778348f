"""Where a page's links and images lead."""

import re
from functools import cached_property, lru_cache
from itertools import islice
from urllib.parse import quote, unquote

from selectolax.lexbor import LexborNode

from crawler.policy.tokens import without_tokens
from crawler.read.content.elements import Attributes
from crawler.read.fields import srcset_spans
from crawler.read.html import Document
from crawler.urls import plain_url, resolver

_BREAKS_A_LINK = re.compile(r"[^!-~]|[<>\\`\"]")
_SAFE = r"[!#-'*-;=?-\[\]-_a-~]*+"
_IS_PLAIN = re.compile(rf"{_SAFE}(?:\({_SAFE}\){_SAFE})*+").fullmatch
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original")
_LAZY_SETS = ("data-srcset", "data-lazy-srcset")
_MOST_SOURCES = 10  # of one <picture>
_SIZE = re.compile(r"\s*(\d{1,9})").match
_NOTE_LABEL = re.compile(r"\[?\s*(\w{1,20})\s*[\])]?").fullmatch
_NOTE_NAME = re.compile(r"note|\bfn").search


class Links:
    def __init__(self, page: Document) -> None:
        self._page = page
        self._resolve = resolver(page.base, page.encoding)
        self._targets: dict[str, str] = {}

    def target(self, href: str, *, clicked: bool = True) -> str:
        """Absolute, and fit to stand in parentheses. Empty if it leads nowhere that a reader could follow."""
        address, _, fragment = href.partition("#")
        if (url := self._targets.get(address)) is None:
            url = self._targets[address] = _shown(self._resolve(href) or _unless_active(href.strip()), clicked)
        return f"{url}#{destination(fragment)}" if fragment and url else url

    def followed(self) -> list[str]:
        return list(self._targets.values())

    def source(self, attributes: Attributes) -> str:
        """What is loaded lazily has a placeholder for its `src`."""
        return self._first([*map(attributes.get, _LAZY_SOURCES), attributes.get("src")])

    def image(self, node: LexborNode, attributes: Attributes) -> str:
        """One that is written into the page has no address."""
        sources = list(map(attributes.get, _LAZY_SOURCES))
        sets = [attributes]
        if (picture := node.parent) is not None and picture.tag == "picture":
            sets += (each.attributes for each in islice(picture.iter(), _MOST_SOURCES) if each.tag == "source")
        sources += (_largest_in(each[name]) for each in sets for name in _LAZY_SETS if name in each)
        return self._first([*sources, attributes.get("src")]) or self._first(
            [_largest_in(each.get("srcset")) for each in sets]
        )

    def _first(self, hrefs: list[str | None]) -> str:
        return next((url for href in hrefs if href and (url := self.target(href, clicked=False))), "")

    def by_id(self, id: str) -> LexborNode | None:
        return self._ids.get(id) or self._ids.get(unquote(id))

    @cached_property
    def _ids(self) -> dict[str | None, LexborNode]:
        return {node.id: node for node in reversed(self._page.tree.css("[id]"))}

    def footnote(self, link: LexborNode, attributes: Attributes) -> tuple[str, LexborNode] | None:
        """For a link within the page that is a footnote's mark, its label and the note."""
        if not (label := _NOTE_LABEL(link.text_lexbor().strip())):
            return None
        names = f"{attributes.get('class')} {attributes.get('role')} {attributes.get('id')}"
        is_raised = any(node is not None and node.tag == "sup" for node in (link.parent, link.first_child))
        if not (is_raised or _NOTE_NAME(names)) or "back" in names:
            return None
        note = self.by_id((attributes.get("href") or "")[1:])
        return (label[1], note) if note is not None and note.tag in ("li", "aside", "div", "p") else None


def _largest_in(srcset: str | None) -> str:
    text = srcset or ""
    sized = [(int(size[1]) if (size := _SIZE(text, end)) else 1, text[start:end]) for start, end in srcset_spans(text)]
    return max(sized, key=lambda each: each[0], default=(0, ""))[1]


@lru_cache(maxsize=2048)
def _shown(url: str, clicked: bool) -> str:
    """The pages of a site link to the same few URLs again and again."""
    url = plain_url(url) if url.startswith("http") else url
    return destination(without_tokens(url, clicked=clicked) if "=" in url else url)


def _unless_active(href: str) -> str:
    return href.partition("#")[0] if href.lower().startswith(("mailto:", "tel:", "ftp:")) else ""


def destination(url: str) -> str:
    if _IS_PLAIN(url):
        return url
    url = _BREAKS_A_LINK.sub(lambda match: quote(match[0]), url)
    return url if _IS_PLAIN(url) else url.replace("(", "\\(").replace(")", "\\)")
