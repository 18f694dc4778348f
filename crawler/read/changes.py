"""What is compared of two versions of a page: its title, its text, the values of its fields and where its links lead.

Menus, the page's footer, tokens and ages are not. Whether an edit is only the site's template takes other pages to
tell, which is the job of `edits`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.policy.tokens import without_tokens
from crawler.read import Unreadable, reading
from crawler.read.ages import level_ages
from crawler.read.content import Content, declared_content, forms, landmarks
from crawler.read.content.elements import NEVER_READ, is_hidden, is_unread, name_of
from crawler.read.content.text import blocks_of
from crawler.read.content.trimmings import is_mostly_links, trimmings
from crawler.read.html import Document
from crawler.read.marks import without_secrets
from crawler.urls import plain_url, resolver

_LONGEST_LIST = 10  # links; a part beside the content that has more, and little else, is a menu
# A signature, a key or a time in a query is a secret, or is new on each visit.
PAIR = re.compile(r"(?<=[?&])([\w.%\[\]-]{1,60}+)=([^&\s>]++)")
_LEFT_OUT = "…"
_TIME = re.compile(r"\d{10,14}|\d{8}T\d{6}Z").fullmatch
_DIGIT_BEFORE_LETTER = re.compile(r"\d[A-Za-z]").findall
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_SHORTEST_KEY = 16  # characters


class Shown(NamedTuple):
    """A page as lines of text. Its parts go by names that are the same on its siblings."""

    title: str = ""
    content: tuple[str, ...] = ()
    trimmings: dict[str, list[str]] = {}  # such as cards of other pages
    beside: dict[str, list[str]] = {}  # the parts of its header and sidebars
    marks_main: bool = False  # whether the page says where its content ends

    def lines(self) -> list[str]:
        """Those that are the page's own, as far as it shows by itself."""
        return [self.title, *self.content, *(line for part in self.trimmings.values() for line in part)]

    def reworded(self, change: Callable[[str], str]) -> "Shown":
        trimmed, beside = (
            {name: list(map(change, lines)) for name, lines in parts.items()} for parts in (self.trimmings, self.beside)
        )
        return Shown(change(self.title), tuple(map(change, self.content)), trimmed, beside, self.marks_main)


def text_has_changed(url: str, old: bytes, new: bytes, content_type: str) -> bool:
    """For two versions of a page. `content_type` is the whole header. What cannot be read counts as changed."""
    try:
        return shown_in(url, old, content_type)[:-1] != shown_in(url, new, content_type)[:-1]
    except Unreadable:
        return True


def shown_in(url: str, body: bytes, content_type: str, *, had_login: bool = False) -> Shown:
    """Raises Unreadable."""
    with reading():
        body = without_secrets(url, body) if had_login else body
        return _shown(Document.from_bytes(url, body, content_type))


def _shown(page: Document) -> Shown:
    if (declared := declared_content(page)) is None or (body := page.tree.body) is None:
        return Shown(page.title)
    trimmed = {} if landmarks.is_plain(page, *declared) else trimmings(page, declared)
    footers = landmarks.footers(body, declared)
    parts = list(_parts_beside(body, declared, footers))
    level_ages(page)
    forms.write_values(page, body, all_boxes=True)
    _write_addresses(page, body)
    _write_buttons(body)
    closed = forms.closed_dialogs(body) | footers
    omitted = closed | declared.omitted | {node.mem_id for nodes in trimmed.values() for node in nodes}
    beside: dict[str, list[str]] = defaultdict(list)
    for name, node in parts:
        if node.mem_id not in closed and (lines := _lines([node], closed)):
            beside[name] += lines
    return Shown(
        page.title,
        tuple(_lines([declared.root], omitted)),
        {name: _lines(nodes, closed) for name, nodes in trimmed.items()},
        dict(beside),
        declared.root.mem_id != body.mem_id,
    )


def _lines(nodes: list[LexborNode], omitted: set[int]) -> list[str]:
    return [line for node in nodes for block in blocks_of(node, omitted) for line in block.splitlines()]


def _write_addresses(page: Document, body: LexborNode) -> None:
    """Put the address of each link to another page or file after its words."""
    resolve = resolver(page.base, page.encoding)
    for link in body.css("a[href]"):
        href = (link.attrs.get("href") or "").strip()
        address = href if href.lower().startswith(("mailto:", "tel:")) else href[:1] != "#" and resolve(href)
        if href and address:
            link.insert_child(f" <{without_values(without_tokens(plain_url(address)), _is_passing)}>")


def _write_buttons(body: LexborNode) -> None:
    """A button is no part of the text, but its words may be a state, such as "Sold out"."""
    for button in body.css("button:not(pre *)"):
        if not _is_read(button) and not is_hidden(button.attributes) and (lines := _lines([button], set())):
            button.insert_after(f" [{' '.join(lines)}] ")


def without_values(text: str, is_left_out: Callable[[str, str], bool]) -> str:
    """`is_left_out` is given the name and the value of each pair in a query."""
    return PAIR.sub(lambda pair: f"{pair[1]}={_LEFT_OUT}" if is_left_out(*pair.groups()) else pair[0], text)


def _is_passing(_name: str, value: str) -> bool:
    value = _ESCAPE.sub("", value)
    return bool(_TIME(value)) or (len(value) >= _SHORTEST_KEY and len(_DIGIT_BEFORE_LETTER(value)) > 1)


def _parts_beside(body: LexborNode, declared: Content, footers: set[int]) -> Iterator[tuple[str, LexborNode]]:
    """Each box of a sidebar is a part, so that one which changes all the time does not hide the others."""
    for outer in landmarks.surroundings(body, declared):
        if outer.mem_id in footers or not _is_read(outer):
            continue
        boxes = [outer]
        while len(boxes) == 1 and not _has_loose_text(boxes[0]):
            boxes = list(filter(_is_read, boxes[0].iter()))
        for box in boxes:
            if not (len(box.css("a[href]")) > _LONGEST_LIST and is_mostly_links(box)):
                yield f"{name_of(outer)} > {name_of(box)}", box


def _is_read(node: LexborNode) -> bool:
    tag = node.tag or "-comment"
    return tag not in NEVER_READ and not is_unread(node, tag, node.attributes)


def _has_loose_text(node: LexborNode) -> bool:
    return node.tag == "a" or bool(node.text(deep=False, strip=True))
