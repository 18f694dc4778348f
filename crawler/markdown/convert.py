"""From a page's main content to blocks of Markdown, in one walk that leaves the page as it was.

The walk keeps its own stack, as pages nest deeper than Python can recurse. So each kind of element has a method that
opens it, and gives back what closes it once its children have been walked.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.markdown import blocks, code, formulas, icons, inline, syntax, title
from crawler.markdown.anchors import anchor_of, anchors_of_terms, definition_at
from crawler.markdown.blocks import RULE, Block, Cell, Heading, Kind
from crawler.markdown.links import Links
from crawler.markdown.tabs import tabs_in
from crawler.read.content import Content
from crawler.read.content.elements import (
    BLOCKS,
    HEADINGS,
    NEVER_READ,
    UNREAD_BY_ATTRIBUTE,
    UNREAD_BY_TAG,
    Attributes,
    is_control_link,
    is_layout,
    is_unread,
    may_be_unread,
    notice_kind,
)
from crawler.read.content.template import Template
from crawler.read.html import Document

Closer = Callable[[], None]

_DEEPEST = 24  # lists and quotations inside one another; each indents all that is in it
_TO_THE_END = 10**8  # rows; what rowspan="0" means
_SMALLEST_FRAME = 20  # pixels; a smaller one is there to count visitors
_LONGEST_TITLE = 150  # characters, of an admonition
_PARAGRAPH = Kind.PARAGRAPH
_ODD_TAGS = NEVER_READ | UNREAD_BY_TAG
_TAG_OF_ROLE = {"table": "table", "row": "tr", "cell": "td", "rowheader": "th", "columnheader": "th"}
_NOTICE_TAGS = frozenset(("div", "aside", "section", "details", "blockquote", "p"))
_NOTICE_TITLE = re.compile(r"title|heading", re.I).search
_NOTE_MARK = re.compile(r"label|back").search
_GRID = re.compile(r"(?:table|grid)(?: |$)").search
_SPANS: dict[str, inline.Wrap] = {
    **dict.fromkeys(("b", "strong"), inline.bold),
    **dict.fromkeys(("i", "em"), inline.italic),
    **dict.fromkeys(("s", "del", "strike"), inline.struck),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), inline.code),
    "sup": inline.raised,
    "sub": inline.lowered,
}


class Converted(NamedTuple):
    title: str  # the page's own, as plain text; empty if its <title> must do
    blocks: list[Block]
    links: list[str]  # where the content leads, in order


def convert(page: Document, content: Content | None, template: Template) -> Converted:
    if content is None:
        return Converted("", [], [])
    headings = title.Headings(content)
    heading, name = title.choose(page, headings, template)
    others = [node for node in headings.top if not (heading and node.mem_id == heading.mem_id)]
    writer = _Writer(page, content, heading, demotion=any(node.text(strip=True) for node in others))
    found = blocks.without_leftovers(writer.write())
    return Converted(name, found, writer.links.followed())


def _skip() -> None:
    """Given in place of a closer when an element's children are not to be walked."""


@lru_cache(maxsize=4096)
def _may_mean_more(name: str | None) -> bool:
    """Whether a class is worth a closer look. Few are, and a site has few different ones."""
    tests = (may_be_unread, formulas.is_named_as_math, code.is_named_as_code, _NOTICE_TITLE, _NOTE_MARK, _GRID)
    return name is not None and (any(test(name) for test in tests) or bool(notice_kind({"class": name})))


class _Writer:
    def __init__(self, page: Document, content: Content, own_heading: LexborNode | None, demotion: int) -> None:
        self._content, self._demotion = content, demotion
        self.links = Links(page)
        self._paragraph = inline.Paragraph(partial(formulas.has_tex, page.text))
        self._pieces = self._paragraph.pieces
        self._blocks: list[Block] = []
        self._outer_blocks: list[list[Block]] = []
        self._within: set[object] = set()  # the open elements that mean nothing more when they are nested
        self._items: list[list[Block]] | None = None  # of the list that is open
        self._rows: list[list[Cell]] | None = None  # of the table that is open, unless it is layout
        self._planned: dict[int, Callable[[], Closer]] = {}  # elements that another has given a meaning
        if own_heading is not None:
            self._planned[own_heading.mem_id] = lambda: _skip
        self._notes: dict[str, int] = {}
        self._in_sections: dict[int, Heading] = {}  # by each <dt> and <dd> of a definition
        for tab, panel in tabs_in(content.root, self.links.by_id):
            self._planned[tab.mem_id] = lambda: _skip
            if panel is not None and (label := " ".join(tab.text(separator=" ").split())):
                self._planned[panel.mem_id] = partial(self._panel, label)

    def write(self) -> list[Block]:
        """This loop meets every node, so an ordinary element costs it no call that it can do without."""
        omitted, planned, pieces = self._content.omitted, self._planned, self._pieces
        end_paragraph, has_no_odd_attribute = self._end_paragraph, UNREAD_BY_ATTRIBUTE.isdisjoint
        open_elements: list[tuple[LexborNode, Closer | None]] = []
        close: Closer | None
        node = self._content.root.first_child
        while True:
            while node is not None:
                if (text := node.text_content) is not None:  # only a text node has it
                    if (pieces or not text.isspace()) and not (omitted and node.mem_id in omitted):
                        pieces.append(text)
                elif (id := node.mem_id) not in omitted:
                    tag, attributes = node.tag or "-comment", node.attributes
                    if id in planned:
                        close = planned[id]()
                    elif tag in _ODD_TAGS or (
                        attributes and (_may_mean_more(attributes.get("class")) or not has_no_odd_attribute(attributes))
                    ):
                        close = self._open_odd(node, tag, attributes)
                    elif tag in _PLAIN_BLOCKS:
                        if pieces:
                            end_paragraph()
                        close = end_paragraph
                    else:
                        close = _OPENERS[tag](self, node, tag, attributes) if tag in _OPENERS else None
                    if close is not _skip:
                        open_elements.append((node, close))
                        node = node.first_child
                        continue
                node = node.next
            if not open_elements:
                break
            node, close = open_elements.pop()
            if close:
                close()
            node = node.next
        end_paragraph()
        planned.clear()  # it refers to this writer, which would keep the page in memory until a collection
        return self._blocks

    def _open_odd(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        """For an element that may be unread, or may mean more than its tag says."""
        if tag in NEVER_READ:
            return self._unread(node, tag)
        if is_unread(node, tag, attributes):
            return _skip
        if close := self._open_by_class(node, tag, attributes):
            return close
        tag = _TAG_OF_ROLE.get(attributes.get("role") or "", tag)
        if tag in _PLAIN_BLOCKS:
            return self._block()
        return _OPENERS[tag](self, node, tag, attributes) if tag in _OPENERS else None

    def _open_by_class(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        name = attributes.get("class") or ""
        if formulas.is_named_as_math(name) and tag != "pre" and self._formula(node, tag, attributes):
            return _skip
        if tag in _NOTICE_TAGS:
            if (kind := notice_kind(attributes)) and kind not in self._within:
                return self._container(partial(blocks.admonition, kind), kind, "admonition")
            if "admonition" in self._within and _NOTICE_TITLE(name) and len(node.text(strip=True)) < _LONGEST_TITLE:
                return self._label(node, tag, attributes)
            if _GRID(name) and tag == "div":
                return self._grid(node)
            if code.is_named_as_code(name) and code.is_run_of_lines(node):
                return self._code_block(node, tag, attributes)
        elif "footnote" in self._within and _NOTE_MARK(name):
            return _skip
        return None

    # Paragraphs, and what holds them

    def _end_paragraph(self) -> None:
        if self._pieces and (text := self._paragraph.take()):
            self._blocks.append(Block(_PARAGRAPH, text))

    def _block(self) -> Closer:
        """It only stands apart from the text around it."""
        self._end_paragraph()
        return self._end_paragraph

    def _add(self, kind: Kind, text: str) -> Closer:
        self._end_paragraph()
        self._blocks.append(Block(kind, text))
        return _skip

    def _container(self, finish: Callable[[list[Block]], list[Block] | None], *within: str) -> Closer:
        """Gather an element's blocks apart. `finish` gives what takes their place."""
        if self._pieces:
            self._end_paragraph()
        if len(self._outer_blocks) > _DEEPEST:
            return self._end_paragraph
        self._outer_blocks.append(self._blocks)
        self._blocks, outer_within = [], self._within
        if within:
            self._within = outer_within.union(within)

        def close() -> None:
            if self._pieces:
                self._end_paragraph()
            inner, self._blocks, self._within = self._blocks, self._outer_blocks.pop(), outer_within
            self._blocks += finish(inner) or ()

        return close

    def _heading(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        if "heading" in self._within or not title.is_short(node):
            return self._block()
        level = max(2, min(6, int(tag[1]) + self._demotion))

        def finish(inner: list[Block]) -> list[Block]:
            first = list(takewhile(lambda block: block.kind is Kind.PARAGRAPH, inner[:2]))
            if not first:
                return inner
            text = inline.as_heading(blocks.joined(first))
            heading = Heading(level, [text], [anchor] if (anchor := anchor_of(node)) else [])
            return [Block(Kind.HEADING, f"{'#' * level} {text}", heading), *inner[len(first) :]]

        return self._container(finish, "heading")

    def _quotation(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        return self._container(blocks.quoted)

    def _label(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        """A line that names what follows it, such as a <summary>."""
        self._end_paragraph()
        if node.css_first("h2, h3, h4, h5, h6, b, strong") is not None or inline.bold in self._within:
            return self._end_paragraph
        close_span = self._open_span(inline.bold, inline.bold)

        def close() -> None:
            close_span()
            self._end_paragraph()

        return close

    def _panel(self, label: str) -> Closer:
        self._add(Kind.PARAGRAPH, f"**{syntax.label(label)}**")
        found, start = self._blocks, len(self._blocks)

        def close() -> None:
            self._end_paragraph()
            if start < len(found) and found[start].text == label:  # some panels repeat it, for print
                del found[start]

        return close

    def _rule(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        self._end_paragraph()
        return self._add(Kind.OTHER, RULE) if self._blocks and self._blocks[-1].text != RULE else _skip

    def _code_block(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        self._end_paragraph()
        text, language = code.code_in(node), code.language_of(node)
        if self._blocks and self._blocks[-1].text.lower() == language.lower():  # the badge in its corner
            self._blocks.pop()
        return self._add(Kind.CODE, code.fenced(text, language)) if text.strip() else _skip

    def _formula(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        if (formula := formulas.formula_in(node, tag, attributes)) is None:
            return None
        if formula.tex and formula.is_display:
            self._add(Kind.OTHER, formulas.display_formula(formula))
        elif formula.tex:
            self._pieces.append(inline.markup(formulas.inline_formula(formula)))
        return _skip

    # Lists

    def _list(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        if len(self._outer_blocks) >= _DEEPEST:
            return self._container(list)
        outer = self._items
        items: list[list[Block]] = []

        def finish(strays: list[Block]) -> list[Block]:
            self._items = outer
            self._adopt(items, strays)
            return blocks.listed(items, _number(attributes, "start", 10**8) if tag == "ol" else None) + strays

        close = self._container(finish)
        self._items = items
        return close

    def _item(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        if (items := self._items) is None or len(self._outer_blocks) > _DEEPEST:
            return self._block()
        if self._pieces:
            self._end_paragraph()
        if self._blocks and node.parent is not None and node.parent.tag in ("ul", "ol"):
            self._adopt(items, self._blocks)
        return self._container(items.append)

    def _adopt(self, items: list[list[Block]], strays: list[Block]) -> None:
        """What stands between the items of a list, as a sublist often does, goes with the item before it."""
        if strays and items:
            items[-1] += strays
            strays.clear()

    def _term(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        terms, bodies = definition_at(node)
        if anchors := anchors_of_terms(terms):
            heading = Heading(0, [], anchors)
            self._in_sections |= dict.fromkeys([each.mem_id for each in terms + bodies], heading)
        return self._part_of_definition(node, blocks.term)

    def _definition(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        follows_term = bool(self._blocks) and self._blocks[-1].kind in (Kind.TERM, Kind.DEFINITION)
        return self._part_of_definition(node, partial(blocks.definition, follows_term=follows_term))

    def _part_of_definition(self, node: LexborNode, finish: Callable[[list[Block]], list[Block]]) -> Closer:
        """A definition that has an anchor is a section."""
        if (heading := self._in_sections.pop(node.mem_id, None)) is None:
            return self._container(finish)

        def finish_section(inner: list[Block]) -> list[Block]:
            made = finish(inner)
            if made and made[0].kind is Kind.TERM and node.tag == "dt" and not made[0].heading:
                made[0].heading = None if heading.titles else heading
                heading.titles.append(made[0].text)
            for block in made:
                block.depth += 1
            return made

        return self._container(finish_section)

    # Tables

    def _table(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        is_data = len(self._outer_blocks) < _DEEPEST and not (node.tag == "table" and is_layout(node))
        outer = self._rows
        rows: list[list[Cell]] | None = [] if is_data else None

        def finish(outside_cells: list[Block]) -> list[Block]:
            return outside_cells + blocks.table(rows or [])

        self._end_paragraph()
        close_container = self._container(finish) if is_data else self._end_paragraph

        def close() -> None:
            close_container()
            self._rows = outer

        self._rows = rows
        return close

    def _row(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        if self._rows is not None:
            self._rows.append([])
        return self._end_paragraph

    def _cell(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        if not self._rows:
            self._end_paragraph()
            return _skip if code.is_gutter(node) else self._end_paragraph
        row = self._rows[-1]
        group = ((line := node.parent) and line.parent) or node
        is_header, columns, rows = tag == "th" or group.tag == "thead", 1, 1
        if attributes and ("colspan" in attributes or "rowspan" in attributes):
            columns = max(1, _number(attributes, "colspan", blocks.WIDEST_SPAN))
            rows = _number(attributes, "rowspan", _TO_THE_END) or _TO_THE_END

        def finish(inner: list[Block]) -> None:
            if not inner and self._content.omitted.isdisjoint(each.mem_id for each in node.iter(include_text=True)):
                self._pieces.append(icons.said_by(node))
                inner = [Block(Kind.PARAGRAPH, text)] if (text := self._paragraph.take()) else []
            row.append(Cell(inner, is_header, columns, rows, group.mem_id))

        return self._container(finish)

    def _grid(self, node: LexborNode) -> Closer | None:
        """A table that is one run of cells, the headers first, and that a style sheet wraps into rows."""
        cells = [child for child in node.iter() if child.is_element_node]
        width = len(list(takewhile(lambda cell: "header" in (cell.attrs.get("class") or ""), cells)))
        is_whole = self._content.omitted.isdisjoint([cell.mem_id for cell in cells])
        if width < 2 or len(cells) % width or len(cells) == width or not is_whole:
            return None
        filled: list[list[Block]] = []
        self._planned |= dict.fromkeys([cell.mem_id for cell in cells], partial(self._container, filled.append))
        return self._container(lambda outside_cells: outside_cells + blocks.wrapped_table(filled, width))

    # Within a paragraph

    def _span(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        wrap, within = _SPANS[tag], self._within
        if within and (wrap in within or inline.code in within or (wrap is inline.bold and "heading" in within)):
            return None
        child = node.first_child
        if child is not None and child.next is None:
            if text := child.text_content or self._code_alone(child, wrap):  # as most are: no walk is needed
                self._pieces.append(inline.wrapped(text, wrap))
                return _skip
        elif tag == "code" and not self._pieces and code.stands_alone(node):
            return self._code_block(node, tag, attributes)
        return self._open_span(wrap, wrap)

    def _code_alone(self, node: LexborNode, outer: object) -> str:
        """For a <code> with only text in it that is all of a span, as in most links of a reference manual."""
        child = node.first_child
        if outer is inline.code or node.tag != "code" or child is None or child.next is not None or self._within:
            return ""
        attributes = node.attributes
        if len(attributes) > ("class" in attributes) or _may_mean_more(attributes.get("class")):
            return ""
        return inline.wrapped(child.text_content or "", inline.code)

    def _open_span(self, wrap: inline.Wrap, name: object) -> Closer:
        within, paragraph = self._within, self._paragraph
        within.add(name)
        paragraph.open_span(wrap)

        def close() -> None:
            within.discard(name)
            paragraph.close_span()

        return close

    def _link(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        if (href := attributes.get("href")) is None or "link" in self._within:
            return None
        if is_control_link(node, href):
            return _skip
        if href[:1] == "#":
            if self._footnote_mark(node, attributes):
                return _skip
            if "heading" in self._within or href == "#":
                return None
        if self._pieces and self._pieces[-1][-2:] == ")\0" and inline.code not in self._within:
            self._pieces.append(" ")  # links side by side are set apart by their style
        if not (url := self.links.target(href)):
            return None
        wrap, child = partial(inline.link, url), node.first_child
        if child is not None and child.next is None and (text := child.text_content or self._code_alone(child, wrap)):
            self._pieces.append(inline.wrapped(text, wrap))
            return _skip
        return self._open_span(wrap, "link")

    def _footnote_mark(self, link: LexborNode, attributes: Attributes) -> bool:
        if (found := self.links.footnote(link, attributes)) is None:
            return False
        label, note = found
        if not title.is_shown(note, self._content) or self._notes.setdefault(label, note.mem_id) != note.mem_id:
            return False
        self._planned[note.mem_id] = partial(self._footnote, label)
        self._pieces.append(inline.markup(f"[^{label}]"))
        return True

    def _footnote(self, label: str) -> Closer:
        if self._items is not None:  # or the list would adopt it
            self._blocks[:0] = blocks.listed(self._items, 1)
            self._items.clear()
        return self._container(partial(blocks.footnote, label), "footnote")

    def _image(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        alt, url = syntax.label(attributes.get("alt") or ""), self.links.image(node, attributes)
        if alt or (url and attributes.get("width") not in ("0", "1")):
            self._pieces.append(inline.markup(f"![{alt}]({url})"))
        return _skip

    def _recording(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        source = node.css_first("[src]")
        if url := source and self.links.target(source.attrs.get("src") or ""):
            self._pieces.append(inline.link(url, attributes.get("title") or tag.title()))
        return _skip

    def _frame(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        """A player, a map or a document that the text embeds."""
        sizes = [attributes.get(name) or "" for name in ("width", "height")]
        is_tiny = any(size.isdecimal() and len(size) < 3 and int(size) < _SMALLEST_FRAME for size in sizes)
        is_hidden = attributes.get("aria-hidden") == "true" or is_unread(node, tag, attributes)
        if not is_tiny and not is_hidden and (url := self.links.source(attributes)):
            name = (attributes.get("title") or attributes.get("aria-label") or "").strip()
            self._pieces += " ", inline.link(url, name or "Embedded"), " "
        return _skip

    def _line_break(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        self._pieces.append(inline.LINE_BREAK)
        return _skip

    def _set_apart(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer:
        self._pieces.append(" ")
        return partial(self._pieces.append, " ")

    def _unread(self, node: LexborNode, tag: str) -> Closer:
        """Three of these do say something: a frame, a script that holds TeX, and the box of a task in a list."""
        if tag == "iframe":
            self._frame(node, tag, node.attributes)
        elif tag == "script":
            self._formula(node, tag, node.attributes)
        elif tag == "input" and self._items is not None and node.attrs.get("type") == "checkbox":
            is_task = "disabled" in node.attrs
            self._pieces.append(inline.markup("[x]" if "checked" in node.attrs else "[ ]") + " " if is_task else "")
        return _skip


def _number(attributes: Attributes, name: str, most: int) -> int:
    text = attributes.get(name) or ""
    return min(int(text), most) if text.isdecimal() and len(text) < 10 else 1


_OPENERS: dict[str, Callable[[_Writer, LexborNode, str, Attributes], Closer | None]] = {
    **dict.fromkeys(_SPANS, _Writer._span),
    **dict.fromkeys(HEADINGS, _Writer._heading),
    **dict.fromkeys(("ul", "ol", "menu", "dir"), _Writer._list),
    **dict.fromkeys(("td", "th"), _Writer._cell),
    **dict.fromkeys(("pre", "xmp", "listing"), _Writer._code_block),
    **dict.fromkeys(("summary", "legend"), _Writer._label),
    **dict.fromkeys(("video", "audio"), _Writer._recording),
    **dict.fromkeys(("label", "button"), _Writer._set_apart),
    "a": _Writer._link,
    "blockquote": _Writer._quotation,
    "br": _Writer._line_break,
    "dd": _Writer._definition,
    "dt": _Writer._term,
    "embed": _Writer._frame,
    "hr": _Writer._rule,
    "img": _Writer._image,
    "li": _Writer._item,
    "math": _Writer._formula,
    "table": _Writer._table,
    "tr": _Writer._row,
}
_PLAIN_BLOCKS = BLOCKS - _OPENERS.keys()
