"""What one element is to a reader: a block or a part of a line, and something to read or something to operate.

Class names count only by the ordinary words in them, so that no rule depends on who made the page.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read.shown import FOLDED, SHOWN

Attributes = dict[str, str | None]

TEXT = "-text"  # the tag of a text node
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
# What a writer types, and what a designer wraps around it.
TYPED = HEADINGS | {
    *("p", "pre", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "hr", "figcaption", "summary", "legend"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "address", "menu", "dir", "xmp", "listing"),
}
WRAPPERS = frozenset(
    {"body", "main", "div", "section", "article", "header", "footer", "aside", "nav", "form", "fieldset"}
    | {"figure", "details", "center", "hgroup"}
)
BLOCKS = TYPED | WRAPPERS
NEVER_READ = frozenset(
    {"script", "style", "template", "svg", "select", "textarea", "input", "dialog", "iframe", "canvas"}
    | {"title", "meta", "link", "datalist", "noembed", "source", "track", "map", "rp", "-comment", "-doctype"}
)

# For a walk that is in a hurry: an element is read unless it has one of these, a class that `may_be_unread`, or
# is a link that `is_control_link`.
UNREAD_BY_TAG = frozenset(("button", "nav", "noscript"))
UNREAD_BY_ATTRIBUTE = frozenset(("role", "hidden", "style", "rel", SHOWN))

_MENU_ROLES = frozenset(("navigation", "search", "contentinfo", "menu", "menubar", "toolbar", "tooltip", "dialog"))
_LINK_MARKS = "¶#§🔗⚓↩↑⤴\ufe0e\ufe0f\u200b\xa0 \t\n"
_EDIT_LINK = re.compile(r"\W*(edit|improve|suggest \w+ to) (this (page|doc\w*|article)|on \w+|page)\b", re.I)
_SKIP_LINK = re.compile(r"\W*(skip (to|nav)|jump to (nav|search|content)|(back|return|go) to top)", re.I).match
_UNFOLDS_THE_REST = re.compile(r"\s*(show|read|see|view) (more|less|all)\s*$", re.I).match
_NUMBERS = re.compile(r"\s*\d[\d\s]*").fullmatch
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.I)
_LONGEST_LABEL = 40  # characters; more is a sentence, whatever its class says
_LABEL_WRAPPERS = 3
_LONGEST_PLEA = 300
_LONGEST_ROW = 1500  # characters; more is a column of a page


class Content(NamedTuple):
    """All that is under `root`, less the nodes whose `mem_id` is in `omitted`, and those that nobody reads."""

    root: LexborNode
    omitted: set[int]


class _Named(Enum):
    OFF_SCREEN = auto()
    LINE_NUMBERS = auto()
    PERMALINK = auto()
    CONTROL = auto()


_NAMES = {
    _Named.OFF_SCREEN: r"(?<!not )\bsr only|visually ?hidden|screen ?reader|(skip|jump) link|print ?(only|foot)",
    _Named.LINE_NUMBERS: r"line ?(no|num)|\b(gutter|ln|lnt)\b",
    _Named.PERMALINK: r"anchor|permalink|(header|hash|heading) ?link|back ?(ref|link)",
    _Named.CONTROL: r"clipboard|\b(copy|edit) ?(button|btn|link|section|code|page|this|icon)|\b(btn|code|section) copy",
}
_NAME_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _NAMES.items()]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NOTICE_KINDS = ("danger", "error", "warning", "caution", "attention", "important", "tip", "hint", "info", "note")
_MAY_BE_NOTICE = re.compile("|".join([*_NOTICE_KINDS, "admonition"])).search
_NOTICE_WORDS = frozenset(("admonition", "callout", "alert", "notice", "aside", "block", "box", "notecard"))


def words_of(name: str) -> list[str]:
    """`mainContent side_bar-2` gives main, content, side and bar."""
    return " ".join(_WORD.findall(name)).lower().split()


def name_of(node: LexborNode) -> str:
    """What an element is called on each page that has it: its tag, its id and its first class, less any numbers."""
    first_class = (node.attrs.get("class") or "").strip().partition(" ")[0]
    return " ".join([node.tag or "", *words_of(f"{node.id or ''} {first_class}")])


def is_unread(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    """Whether an element is a menu, a control or a decoration, wherever it stands. Also check NEVER_READ."""
    if SHOWN in attributes and attributes[SHOWN] != FOLDED:
        return True
    if tag == "a":
        if attributes.get("rel") in ("next", "prev") or is_control_link(node, attributes.get("href") or ""):
            return True
    elif tag == "button":
        return not _opens_a_section(node, attributes)
    elif tag == "nav":
        return not _holds_the_page(node)
    elif tag == "noscript":
        return not _stands_in_for_the_page(node)
    if not attributes:
        return False
    if (name := attributes.get("class")) and (kind := _named(name)) and _lives_up_to(kind, node, tag):
        return True
    if "role" in attributes and attributes["role"] in _MENU_ROLES:
        return not _holds_the_page(node)
    if "hidden" in attributes or ("style" in attributes and is_hidden(attributes)):
        return SHOWN not in attributes and not _can_be_revealed(node, tag, attributes)
    return False


def may_be_unread(name: str) -> bool:
    return _named(name) is not None


def is_hidden(attributes: Attributes) -> bool:
    return "hidden" in attributes or ("style" in attributes and bool(_NOT_DISPLAYED.search(attributes["style"] or "")))


def notice_kind(attributes: Attributes) -> str:
    """For an admonition, a word such as `warning`. Otherwise empty."""
    return _notice_kind(attributes.get("class") or "") or ("note" if attributes.get("role") == "note" else "")


@lru_cache(maxsize=4096)
def _notice_kind(name: str) -> str:
    if not _MAY_BE_NOTICE(name.lower()):
        return ""
    # The parts of an admonition, such as its title, are named after it, with one more word at the end.
    for words in map(words_of, name.split()):
        kinds = [kind for kind in _NOTICE_KINDS if words[-1:] == [kind]]
        if kinds and (not _NOTICE_WORDS.isdisjoint(words) or (len(words) == 1 and kinds[0] not in ("info", "error"))):
            return kinds[0]
    last_words = [words[-1] for words in map(words_of, name.split()) if words]
    if {"admonition", "callout", "alert", "block", "notice"}.isdisjoint(last_words):
        return ""
    default = "note" if "admonition" in last_words else ""
    return next((kind for kind in _NOTICE_KINDS if kind in name.split()), default)


@lru_cache(maxsize=4096)
def _named(name: str) -> _Named | None:
    return next(filter(None, map(_named_by_one, name.split())), None)


@lru_cache(maxsize=16384)
def _named_by_one(name: str) -> _Named | None:
    spaced = "" if ":" in name else " ".join(words_of(name))  # `md:sr-only` holds only at some widths
    return next((kind for kind, pattern in _NAME_PATTERNS if pattern.search(spaced)), None)


def _lives_up_to(kind: _Named, node: LexborNode, tag: str) -> bool:
    """A name alone is not enough: `line-numbers` is also put on the code that has them."""
    if kind is _Named.LINE_NUMBERS:
        return bool(_NUMBERS(node.text()))
    text = node.text(strip=True)
    if kind is _Named.OFF_SCREEN:
        return len(text) < 5 * _LONGEST_LABEL and tag != "h1" and node.css_first("math") is None
    if kind is _Named.PERMALINK:
        heading = node.parent
        beside_heading = heading is not None and heading.tag in HEADINGS and heading.text(strip=True) != text
        return tag == "a" and beside_heading and text.lower() in ("link", "permalink", "anchor", "permanent link")
    return len(text) < _LONGEST_LABEL and node.css_first("pre, code") is None


def is_control_link(link: LexborNode, href: str) -> bool:
    if "#" in href and (text := link.text_lexbor()):
        if text[0] in _LINK_MARKS and not text.strip(_LINK_MARKS):
            return next(link.iter(), None) is None or link.css_first("img") is None
        if href[0] == "#" and _SKIP_LINK(text):
            return True
    return ("edit" in href or "/blob/" in href) and bool(_EDIT_LINK.match(link.text()))


def _opens_a_section(button: LexborNode, attributes: Attributes) -> bool:
    """Whether a button is the heading of an accordion, such as a question above its answer."""
    parent = button.parent
    if parent is not None and parent.tag in HEADINGS and parent.text(strip=True) == button.text(strip=True):
        return True
    text = button.text().strip()
    if text.endswith("?"):
        return True
    if "aria-expanded" not in attributes or attributes.get("aria-haspopup", "false") != "false":
        return False
    return text.count(" ") > 3 or _heads_its_section(button, attributes.get("aria-controls"))


def _heads_its_section(button: LexborNode, id: str | None) -> bool:
    """Whether a button begins a line, and what it unfolds comes right after it and is text rather than links."""
    node = button
    for _ in range(_LABEL_WRAPPERS):
        if node.parent is None or _sibling_with_text(node, "prev") or _sibling_with_text(node, "next"):
            break
        node = node.parent
    section, before = _sibling_with_text(node, "next"), _sibling_with_text(node, "prev")
    if section is None or section.tag not in BLOCKS or (before is not None and before.tag not in BLOCKS):
        return False
    if (id and section.id != id and id not in (each.id for each in section.iter())) or section.tag == "nav":
        return False
    if section.attrs.get("role") in _MENU_ROLES or _UNFOLDS_THE_REST(button.text()):
        return False
    return 2 * _length_shown(section, "a, button, label, script, style") > len(section.text(strip=True))


def _sibling_with_text(node: LexborNode, side: str) -> LexborNode | None:
    sibling: LexborNode | None = getattr(node, side)
    while sibling is not None and (sibling.tag in NEVER_READ or not sibling.text(strip=True)):
        sibling = getattr(sibling, side)
    return sibling


def _holds_the_page(menu: LexborNode) -> bool:
    """A menu whose end tag is missing swallows what follows it."""
    return menu.css_first("main, article h1") is not None


def _stands_in_for_the_page(noscript: LexborNode) -> bool:
    """Whether it is the version of an app for those who run no scripts, and not a plea to switch them on."""
    length = _length_shown(noscript, "script, style") if noscript.css_first("p, li, td") else 0
    body = noscript.parser.body
    return length > _LONGEST_PLEA and body is not None and length > _length_shown(body, "script, style, noscript")


def _length_shown(node: LexborNode, unshown: str) -> int:
    return len(node.text(strip=True)) - sum(len(each.text(strip=True)) for each in node.css(unshown))


def _can_be_revealed(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    """Whether a hidden element is a tab or a folded section, which a click would show."""
    if (tag not in BLOCKS and "-" not in tag) or tag == "main":
        return False
    if "id" in attributes or is_named_as_panel(attributes):
        return True
    return attributes.get("hidden") == "until-found" or node.css_first("pre, p") is not None


def is_named_as_panel(attributes: Attributes) -> bool:
    named = words_of(f"{attributes.get('class')} {attributes.get('role')}")
    return not {"tab", "tabs", "tabpanel", "panel", "accordion", "answer"}.isdisjoint(named)


def is_layout(table: LexborNode) -> bool:
    """Whether a table places the parts of a page, and holds no data."""
    parts = (part for part in table.iter() if part.is_element_node)
    if table.attrs.get("role") == "presentation" or any(part.css_first("table") for part in parts):
        return True
    if table.css_first("th") is not None:
        return table.css_first("h1, h2") is not None
    if table.css_first("h1, h2, h3, hr") is not None:
        return True
    rows = table.css("tr")
    return len(rows) < 2 or len(table.css("td")) <= len(rows) or any(len(row.text()) > _LONGEST_ROW for row in rows)
