"""A page as a tree of boxes, each with the text that flows directly in it.

A box is kept or left out as a whole. The plain paragraphs, headings, lists and tables of one container are one box's
text, so no choice can take a paragraph from among its neighbours.
"""

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import (
    BLOCKS,
    HEADINGS,
    NEVER_READ,
    TEXT,
    WRAPPERS,
    Attributes,
    is_hidden,
    is_layout,
    is_unread,
    notice_kind,
)
from crawler.read.content.vocabulary import name_groups
from crawler.read.shown import PANEL, TAB

_PROSE = 80  # characters outside links, from which a run of text counts as prose
_CONTROLS = frozenset(("input", "select", "textarea", "button"))
_NAMING = {"class", "id", "role", "itemprop", "data-testid"}
_HIDDEN = name_groups("hidden")


class Box:
    """`own_*` count the box's own text; the other counts take in the boxes inside it. Lengths are in characters."""

    __slots__ = (
        *("controls", "exact", "heading", "heading_level", "headings", "images"),
        *("kind", "length", "linked", "names", "node", "own_heading", "own_length", "own_linked", "own_prose"),
        *("parent", "prose", "prose_before", "runs", "start", "tag", "texts"),
    )

    def __init__(self, node: LexborNode, tag: str, attributes: Attributes, parent: "Box | None") -> None:
        self.node, self.tag, self.parent = node, tag, parent
        self.kind = f"{tag} {(attributes.get('class') or '').partition(' ')[0]}"
        self.names = _names(tag, attributes)
        self.texts: list[str] = []
        self.own_length = self.own_linked = self.own_prose = self.own_heading = 0
        self.length = self.linked = self.prose = self.runs = self.headings = self.images = self.controls = 0
        self.exact = 0  # the length of its code, tables, formulas, admonitions and tabs
        self.start = self.prose_before = 0  # how much text and prose the page has before it
        self.heading, self.heading_level = "", 0  # the last one up to its first text


def _names(tag: str, attributes: Attributes) -> int:
    names = name_groups(tag)
    for key in _NAMING & attributes.keys():
        names |= name_groups(attributes[key] or "")
    if attributes.get("aria-hidden") == "true" or is_hidden(attributes):
        names |= _HIDDEN
    return names


class Outline:
    """`boxes` is in the page's order, so each comes after its parent. The first is the body."""

    def __init__(self, body: LexborNode) -> None:
        self.boxes = [Box(body, "body", {}, None)]
        self.headings: list[tuple[int, str, Box]] = []  # level, text, and the box that it flows in
        self._pieces: list[str] = []
        self._linked = self._length = self._prose = 0
        self._walk(body)
        for box in reversed(self.boxes):
            _add_up(box)

    def _walk(self, body: LexborNode) -> None:
        box, pieces = self.boxes[0], self._pieces
        # For each open element: its remaining children, its tag, the box around it, and the state to go back to.
        stack = [(body.iter(include_text=True), "body", box, False, False)]
        in_link = in_exact = False
        while stack:
            for node in stack[-1][0]:
                tag = node.tag or "-comment"
                if tag == TEXT:
                    text = node.text_content or ""
                    if pieces or not text.isspace():
                        pieces.append(text)
                        self._linked += len(text.strip()) if in_link else 0
                    continue
                if tag in _CONTROLS:
                    box.controls += 1
                if tag in NEVER_READ or is_unread(node, tag, attributes := node.attributes) or TAB in attributes:
                    continue
                if tag == "img":
                    box.images += 1
                    continue
                stack.append((node.iter(include_text=True), tag, box, in_link, in_exact))
                if tag == "a":
                    in_link = "href" in attributes
                elif tag == "br":
                    pieces.append(" ")
                elif tag in BLOCKS or "-" in tag:
                    if pieces:
                        self._end_run(box, "", in_exact)
                    if not in_exact:
                        if _opens_box(tag, attributes):
                            box = self._open(Box(node, tag, attributes, box))
                        in_exact = _is_exact(node, tag, attributes)
                break
            else:
                _, tag, outer, in_link, was_exact = stack.pop()
                if pieces and (tag in BLOCKS or outer is not box):
                    self._end_run(box, tag, in_exact)
                box, in_exact = outer, was_exact

    def _open(self, box: Box) -> Box:
        box.start, box.prose_before = self._length, self._prose
        self.boxes.append(box)
        return box

    def _end_run(self, box: Box, tag: str, is_exact: bool) -> None:
        text = " ".join("".join(self._pieces).split())
        self._pieces.clear()
        if not text:
            return
        length, linked = len(text), min(self._linked, len(text))
        prose = length - linked if length - linked >= _PROSE else 0
        if tag in HEADINGS:
            self.headings.append((int(tag[1]), text, box))
            box.own_heading += length
            box.headings += 1
        if not box.texts and self.headings:
            box.heading_level, box.heading, _ = self.headings[-1]
        box.texts.append(text)
        box.own_length += length
        box.own_linked += linked
        box.own_prose += prose
        box.exact += length * is_exact
        self._length += length
        self._prose += prose
        self._linked = 0


def _opens_box(tag: str, attributes: Attributes) -> bool:
    if tag in WRAPPERS or tag == "td" or "-" in tag:
        return True
    return bool(name_groups(attributes.get("class") or "") or (tag == "ul" and "id" in attributes))


def _is_exact(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    """Whether an element is of no use unless it is whole, so that no box may open inside it."""
    if tag == "table":
        return not is_layout(node)
    return tag == "pre" or PANEL in attributes or ("class" in attributes and bool(notice_kind(attributes)))


def _add_up(box: Box) -> None:
    """The boxes inside it have been added to it already."""
    box.length += box.own_length
    box.linked += box.own_linked
    box.prose += box.own_prose
    box.runs += len(box.texts)
    if parent := box.parent:
        parent.length += box.length
        parent.linked += box.linked
        parent.prose += box.prose
        parent.runs += box.runs
        parent.headings += box.headings
        parent.images += box.images
        parent.controls += box.controls
        parent.exact += box.exact
