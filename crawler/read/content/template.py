"""What a site repeats around the text of its pages, learned from a sample of them.

A block is template if most pages have the same text in the same place, before or after what is their own. What stands
amid a page's own text stays, however often it is repeated, and so do code, tables of data and warnings.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read.content import Content
from crawler.read.content.elements import HEADINGS, NEVER_READ, TEXT, WRAPPERS, is_layout, is_unread, notice_kind
from crawler.read.content.text import blocks_of

FEWEST_PAGES = 4  # fewer may well agree by chance
_SHARE = 2 / 3  # of the sample; leaves room for pages with another layout
_EDGE = 12  # how many of an element's first and last children may be template
_DEEPEST = 16
_LONGEST = 20_000  # characters, white space and all
_LABEL = 40  # characters; a shorter text is no prose, and may name what follows it
_WARNING = re.compile(r"\W*(warning|caution|danger|important|note|deprecated)\b", re.I).match
_OPENED = WRAPPERS - {"section", "figure", "details"} | {"tbody", "tr", "td", "font"}

Place = tuple[str, ...]  # the tags from the body down


class Mark(NamedTuple):
    place: Place
    digest: bytes


class Template(NamedTuple):
    marks: frozenset[Mark] = frozenset()
    places: frozenset[Place] = frozenset()  # those that lead to a mark


def marks_of(content: Content) -> frozenset[Mark]:
    """The blocks of a page that could be template."""
    marks = set()
    pending = [(content.root, _place_of(content.root))]
    while pending:
        node, place = pending.pop()
        children = _children(node, content)
        for child in _edges(children):
            if mark := _mark(child, place, content):
                marks.add(mark)
            if len(place) < _DEEPEST and _can_be_opened(child):
                pending.append((child, (*place, child.tag or "")))
    return frozenset(marks)


def learn(pages: Iterable[frozenset[Mark]]) -> Template:
    distinct = set(pages) - {frozenset()}  # copies of one page prove nothing
    counts = Counter(mark for page in distinct for mark in page)
    marks = frozenset(mark for mark, count in counts.items() if count >= max(FEWEST_PAGES, _SHARE * len(distinct)))
    return Template(marks, frozenset(mark.place[:end] for mark in marks for end in range(len(mark.place) + 1)))


def without(template: Template, content: Content) -> Content:
    """A page that has nothing else keeps its template."""
    repeated: set[int] = set()
    pending = [(content.root, _place_of(content.root))] if template.marks else []
    while pending:
        node, place = pending.pop()
        if place not in template.places:
            continue
        children = _children(node, content)
        marked = {child.mem_id for child in _edges(children) if _mark(child, place, content) in template.marks}
        for child, is_template in _outside_own_text(children, marked.__contains__):
            if is_template:
                repeated.add(child.mem_id)
            elif _can_be_opened(child):
                pending.append((child, (*place, child.tag or "")))
    rest = Content(content.root, content.omitted | repeated)
    return rest if repeated and _has_text(rest) else content


def _outside_own_text(
    children: list[LexborNode], is_marked: Callable[[int], bool]
) -> Iterator[tuple[LexborNode, bool]]:
    """Each child that does not stand between two of the page's own, and whether it is template."""
    first = next((at for at, child in enumerate(children) if not is_marked(child.mem_id) and _is_prose(child)), None)
    last = first
    if first is not None:
        backwards = range(len(children) - 1, first - 1, -1)
        last = next(at for at in backwards if not is_marked(children[at].mem_id) and _is_prose(children[at]))
    next_stays = False
    for at, child in reversed(list(enumerate(children))):
        if first is not None and last is not None and first < at < last:
            next_stays = True
            continue
        is_template = is_marked(child.mem_id) and not (next_stays and _introduces(child))
        next_stays = not is_template
        yield child, is_template


def _is_prose(node: LexborNode) -> bool:
    if node.tag == TEXT:
        return len((node.text_content or "").strip()) >= _LABEL
    if node.tag in HEADINGS:
        return False
    linked = sum(len(link.text(strip=True)) for link in node.css("a[href]"))
    return len(node.text(strip=True)) - linked >= (1 if node.tag in ("p", "pre") and not linked else _LABEL)


def _introduces(node: LexborNode) -> bool:
    """Whether it is a heading or a label. An <h1> that is the same on every page is the site's name."""
    text = node.text(strip=True)
    if node.tag == "h1" or (node.tag != TEXT and node.css_first("a[href], h1") is not None):
        return False
    return node.tag in HEADINGS or text.endswith(":") or len(text.split()) <= 2


def _has_text(content: Content) -> bool:
    pending = [content.root]
    while pending:
        for child in _children(pending.pop(), content):
            if child.tag == TEXT:
                return True
            pending.append(child)
    return False


def _place_of(node: LexborNode | None) -> Place:
    tags = []
    while node is not None and node.tag != "body":
        tags.append(node.tag or "")
        node = node.parent
    return tuple(reversed(tags))


def _children(node: LexborNode, content: Content) -> list[LexborNode]:
    """Those that are read, and have text."""
    return [
        child
        for child in node.iter(include_text=True)
        if child.mem_id not in content.omitted
        and (tag := child.tag or "-comment") not in NEVER_READ
        and ((child.text_content or "").strip() if tag == TEXT else child.first_child is not None)
        and (tag == TEXT or not is_unread(child, tag, child.attributes))
    ]


def _edges(children: list[LexborNode]) -> list[LexborNode]:
    return children if len(children) <= 2 * _EDGE else children[:_EDGE] + children[-_EDGE:]


def _can_be_opened(node: LexborNode) -> bool:
    tag = node.tag or ""
    if tag == "table":
        return is_layout(node)
    return (tag in _OPENED or "-" in tag[1:]) and not notice_kind(node.attributes)


def _mark(node: LexborNode, place: Place, content: Content) -> Mark | None:
    """Only whole blocks have one: the words of a sentence are not template."""
    tag = node.tag or ""
    if not (tag in HEADINGS or tag in ("p", "ul", "ol", "address", "section") or _can_be_opened(node)):
        return None
    if len(node.text()) > _LONGEST or node.css_first("pre, th, math, blockquote") is not None:
        return None
    blocks = blocks_of(node, content.omitted)
    if (
        not blocks
        or any(map(_WARNING, blocks))
        or any(notice_kind(each.attributes) for each in node.css("[class], [role]"))
    ):
        return None
    return Mark(place, hashlib.sha1("\n".join([tag, *blocks]).encode()).digest())
