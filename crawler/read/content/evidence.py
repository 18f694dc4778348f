"""What the forest is told about each box that has text of its own. Changing anything here means training it again.

The evidence comes in parts, most of which are the same for many boxes of a page, and so are weighed only once.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crawler.read.content import vocabulary
from crawler.read.content.outline import Box, Outline
from crawler.read.html import Document

# The measures in each part, in order. A part that is a set of groups has one for each group.
_SHAPE = ("length", "linked", "prose", "share", "prose_share", "run", "headings", "images", "controls", "alike")
PARTS: dict[str, tuple[str, ...]] = {
    "page": ("length", "prose", "linked", "core", "core_flow", "main", "prices", "comments", "articles", "depth"),
    "page_type": tuple(vocabulary.PAGE_TYPES),
    "text": (
        *("length", "linked", "prose_share", "runs", "heading", "sentences", "commas", "ending", "price", "digits"),
        *("seen", "copies", "title_words", "tag", "heading_level", "kin_share", "kin_count"),
    ),
    "place": (
        *("before", "prose_before", "from_title", "prose_from_title", "from_core", "last_length", "next_length"),
        *("last_linked", "next_linked"),
    ),
    "lineage": ("with_title", "with_core", "below_title", "below_core", "in_main", "in_article"),
    "item": _SHAPE,
    "group": _SHAPE,
    "branch": _SHAPE,
    "names": tuple(vocabulary.NAMES),
    "names_around": tuple(vocabulary.NAMES),
    "phrases": tuple(vocabulary.PHRASES),
    "heading_phrases": tuple(vocabulary.PHRASES),
    "branch_phrases": tuple(vocabulary.PHRASES),
}
Part = tuple[float, ...] | int

_TAGS = {"div": 1, "section": 2, "article": 2, "td": 3, "li": 4, "ul": 4, "p": 5, "h4": 6, "h3": 7, "h2": 8, "h1": 9}
_SCHEMA_TYPE = re.compile(r'"@type"\s*+:\s*+\[?\s*+"(\w+)')
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?(?:€|USD|EUR)").search
_DIGIT = re.compile(r"\d").findall
_WORD = re.compile(r"\w+").findall
_COMMENTS = vocabulary.name_groups("comments")
_PER_FORK, _IN_COMMENTS = 0.6, 0.3  # how much of a box's prose still counts as near to the box around it
_MOST = 0.6  # of a page's prose. The name of a box that holds more, such as `has-sidebar`, describes the page.


class _Lineage(NamedTuple):
    """What a box takes from those around it."""

    names: int  # with those of the wrappers that hold nothing else
    names_around: int
    item: Box  # the nearest box around it that holds more
    branch: Box  # the largest box around it that holds neither the core nor most of the prose
    with_title: float  # the share of the page's text in the smallest box that holds both it and the title
    with_core: float
    below_title: int  # how many forks down from that box it is
    below_core: int
    in_main: bool
    in_article: int  # 1 in an <article>, 2 in the one that holds the title


class Evidence:
    def __init__(self, page: Document, outline: Outline) -> None:
        self._page, self._boxes = page, outline.boxes
        self._body = body = outline.boxes[0]
        self._length, self._prose = body.length or 1, body.prose or 1
        self._title_words = set(_WORD(page.title.lower()))
        self.title = self._find_title(outline)
        self._core = self._find_core()
        self._lineages = self._trace_lineages()
        self._alike = Counter((box.parent, box.kind) for box in outline.boxes if box.length)
        self._shapes: dict[Box, Part] = {}

    def __iter__(self) -> Iterator[tuple[Box, tuple[Part, ...]]]:
        """Each box that has text of its own, with the parts of `PARTS`."""
        boxes = [box for box in self._boxes if box.texts]
        page, page_type = self._page_part(boxes), _page_type(self._page)
        copies = Counter(box.texts[0] for box in boxes)
        seen: set[str] = set()
        openings: dict[Box, int] = {}
        kin_length: Counter[tuple[str, str]] = Counter()
        kin_count = Counter(map(_kin, boxes))
        for box in boxes:
            kin_length[_kin(box)] += box.own_length - box.own_linked
        for last, box, following in zip([self._body, *boxes], boxes, [*boxes[1:], self._body], strict=False):
            lineage, opening, kin = self._lineages[box], box.texts[0], _kin(box)
            phrases = vocabulary.phrase_groups(opening)
            repeats = (opening in seen, copies[opening])
            seen.add(opening)
            parts = (
                page,
                page_type,
                self._text_part(box, repeats, (kin_length[kin] / self._length, kin_count[kin])),
                self._place_part(last, box, following),
                lineage[4:],
                self._shape(lineage.item),
                self._shape(self._lineages[self._lineages[lineage.item].item].item),
                self._shape(lineage.branch),
                lineage.names,
                lineage.names_around,
                phrases,
                vocabulary.phrase_groups(box.heading),
                openings.setdefault(lineage.branch, phrases),
            )
            yield box, parts

    def _likeness_to_title(self, text: str) -> float:
        words = set(_WORD(text[:300].lower()))
        return len(words & self._title_words) / (len(words | self._title_words) or 1)

    def _find_title(self, outline: Outline) -> Box:
        headings = [heading for heading in outline.headings if heading[0] <= 3]
        best = max(headings, key=lambda each: self._likeness_to_title(each[1]) + 0.4 * (each[0] == 1), default=None)
        return best[2] if best else self._body

    def _find_core(self) -> Box:
        """The box with the most prose in or near its own flow."""
        near: dict[Box, float] = dict.fromkeys(reversed(self._boxes), 0)
        for box in near:  # inner boxes first, so that one wins over its bare wrappers
            near[box] = box.own_prose + near[box] * (_IN_COMMENTS if box.names & _COMMENTS else 1)
            if box.parent:
                near[box.parent] += near[box] * (1 if box.length == box.parent.length else _PER_FORK)
        return max(near, key=near.__getitem__)

    def _trace_lineages(self) -> dict[Box, _Lineage]:
        body = self._body
        titled, central = set(_ancestry(self.title)), set(_ancestry(self._core))
        lineages = {body: _Lineage(0, 0, body, body, 1, 1, 0, 0, False, 0)}
        for box in self._boxes:
            if (parent := box.parent) is None or not box.length:
                continue
            outer, forks = lineages[parent], parent.length > box.length
            is_trunk = parent in central or parent.prose > _MOST * self._prose
            share = box.length / self._length
            lineages[box] = _Lineage(
                box.names if forks else box.names | outer.names,
                box.names if parent.prose > _MOST * self._prose else box.names | outer.names_around,
                parent if forks else outer.item,
                box if is_trunk else outer.branch,
                share if box in titled else outer.with_title,
                share if box in central else outer.with_core,
                0 if box in titled else outer.below_title + forks,
                0 if box in central or parent is self._core else outer.below_core + forks,
                outer.in_main or box.tag == "main",
                1 + (box in titled) if box.tag == "article" else outer.in_article,
            )
        return lineages

    def _page_part(self, boxes: list[Box]) -> Part:
        lineages = self._lineages
        return (
            self._length,
            self._prose,
            self._body.linked / self._length,
            self._core.prose / self._prose,
            self._core.own_prose / self._prose,
            sum(box.own_length for box in boxes if lineages[box].in_main) / self._length,
            sum(1 for box in boxes if _PRICE(box.texts[0], 0, 40)),
            sum(box.own_prose for box in boxes if lineages[box].names_around & _COMMENTS) / self._prose,
            sum(box.tag == "article" for box in self._boxes),
            lineages[self.title].with_core,
        )

    def _text_part(self, box: Box, repeats: tuple[bool, int], kin: tuple[float, int]) -> Part:
        length, opening = box.own_length, box.texts[0]
        text = " ".join(box.texts)
        return (
            length,
            box.own_linked / length,
            box.own_prose / self._prose,
            len(box.texts),
            box.own_heading / length,
            text.count(". ") / length,
            text.count(",") / length,
            2 if text[-1] in ".!?。" and not text.endswith("...") else text[-1] in ".…]",
            bool(_PRICE(opening, 0, 40)),
            len(_DIGIT(opening, 0, 40)),
            *repeats,
            self._likeness_to_title(opening),
            _TAGS.get(box.tag, 0),
            box.heading_level,
            *kin,
        )

    def _place_part(self, last: Box, box: Box, following: Box) -> Part:
        core = self._core
        past_core = box.start - core.start - core.length
        return (
            box.start / self._length,
            box.prose_before / self._prose,
            box.start - self.title.start,
            (box.prose_before - self.title.prose_before) / self._prose,
            past_core + 1 if past_core >= 0 else min(box.start - core.start, 0),
            last.own_length,
            following.own_length,
            last.own_linked / (last.own_length or 1),
            following.own_linked / (following.own_length or 1),
        )

    def _shape(self, box: Box) -> Part:
        if box not in self._shapes:
            outermost = box
            while outermost.parent and outermost.parent.length == box.length:
                outermost = outermost.parent
            length = box.length or 1
            self._shapes[box] = (
                length,
                box.linked / length,
                box.prose / length,
                length / self._length,
                box.prose / self._prose,
                length / (box.runs or 1),
                box.headings / length,
                outermost.images / length,
                outermost.controls / length,
                self._alike[outermost.parent, outermost.kind],
            )
        return self._shapes[box]


def _kin(box: Box) -> tuple[str, str]:
    """The same for the boxes that one line of a page's template made, such as the bodies of a thread's posts."""
    return box.kind, box.parent.kind if box.parent else ""


def _ancestry(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent


def _page_type(page: Document) -> int:
    metas = (node.attributes for node in page.elements.get("meta", ()))
    types = [meta.get("content") or "" for meta in metas if meta.get("property") == "og:type"]
    for script in page.elements.get("script", ()):
        if script.attrs.get("type") == "application/ld+json":
            types += _SCHEMA_TYPE.findall(script.text())
    return vocabulary.type_groups(" ".join(types))
