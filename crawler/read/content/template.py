"""What a site repeats around the text of its pages, learned from a sample of them. All else is a page's own.

A block is template if most pages have the same text in the same place, before or after what is their own. What stands
amid a page's own text stays, however often it is repeated, and so do code, tables of data and warnings. What only one
family of pages repeats is template if it can be no fact: a form, a heading or a row of links.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple, TypeVar

from selectolax.lexbor import LexborNode

from crawler.read.content import forms, landmarks, margins, selected, siblings
from crawler.read.content.elements import (
    HEADINGS,
    NEVER_READ,
    TEXT,
    WRAPPERS,
    Content,
    is_layout,
    is_unread,
    name_of,
    notice_kind,
)
from crawler.read.content.siblings import FEWEST_PAGES, Sibling
from crawler.read.content.text import blocks_of
from crawler.read.content.trimmings import USUAL, is_mostly_links, trimmings
from crawler.read.html import Document

_EDGE = 12  # how many of an element's first and last children may be template
_DEEPEST = 16
_LONGEST = 20_000  # characters
_LABEL = 40  # characters; a shorter text is no prose, and may name what follows it
_WARNING = re.compile(r"\W*(warning|caution|danger|important|note|deprecated)\b", re.I).match
_OPENED = WRAPPERS - {"section", "figure", "details"} | {"tbody", "tr", "td", "font"}
_SEPARATOR = re.compile(r"( [-|:/·•–—«»]{1,2} )")  # of the parts of a <title>
_WHOLE = "<title>"  # before a whole one, to tell it from a part
_MOST_HEADINGS = 3

Place = tuple[str, ...]  # the tags from the body down
T = TypeVar("T")


class Mark(NamedTuple):
    place: Place
    name: str
    digest: bytes
    may_be_fact: bool


class Template(NamedTuple):
    marks: frozenset[Mark] = frozenset()
    places: frozenset[Place] = frozenset()  # those that lead to a mark
    frame: frozenset[str] = frozenset()  # the names of the outermost elements, by which a page shows that it fits
    trimmings: frozenset[str] = frozenset()  # the names of those that are usual
    margins: frozenset[str] = frozenset()  # the names of those that tell of their own page
    titles: frozenset[str] = frozenset()  # the headings, and the parts of a <title>, that name no single page


NO_TEMPLATE = Template()


class Traits(NamedTuple):
    """What one page adds to the template."""

    digest: bytes  # of all its text
    is_plain: bool
    marks: set[Mark]
    frame: set[str]
    trimmings: set[str]
    margins: set[tuple[str, str]]  # their names and texts
    titles: set[str]


def traits_of(page: Document, body: LexborNode, declared: Content) -> Traits:
    is_plain = landmarks.is_plain(page, *declared)
    content = declared if is_plain else _with_values(page, declared)
    headings = (" ".join(blocks_of(node, set())) for node in content.root.css("h1, h2, h3")[:_MOST_HEADINGS])
    return Traits(
        hashlib.sha1(content.root.text().encode()).digest(),
        is_plain,
        _marks_of(content),
        _frame_of(body),
        set(() if is_plain else trimmings(page, content)),
        {(name, margins.text_of(nodes)) for name, nodes in margins.margins(body, declared).items()},
        {*_SEPARATOR.split(page.title)[::2], *headings, _WHOLE + page.title},
    )


def learn(pages: Iterable[tuple[int, bool, Traits]]) -> Template:
    """Each page comes with its family, and whether it was chosen at random."""
    distinct = {traits.digest: (family, is_random, traits) for family, is_random, traits in reversed(list(pages))}

    def sample(part: Callable[[Traits], Set[T]]) -> list[Sibling[T]]:
        return [Sibling(family, is_random, part(traits)) for family, is_random, traits in distinct.values()]

    frames = Counter(name for *_, traits in distinct.values() for name in traits.frame)
    in_documents = {mark for *_, traits in distinct.values() if traits.is_plain for mark in traits.marks}
    marks, titles = _common_marks(sample(lambda each: each.marks), in_documents), sample(lambda each: each.titles)
    return Template(
        frozenset(marks),
        frozenset(mark.place[:end] for mark in marks for end in range(len(mark.place) + 1)),
        frozenset(name for name, count in frames.items() if count >= FEWEST_PAGES),
        frozenset(siblings.in_one_family(sample(lambda each: each.trimmings), USUAL)),
        frozenset(_varying(sample(lambda each: each.margins))),
        frozenset(siblings.on_most_pages(titles) | siblings.in_one_family(titles, 1)),
    )


def _common_marks(sample: list[Sibling[Mark]], in_documents: set[Mark]) -> set[Mark]:
    """What most records have, and no other kind of page, is a value of theirs. Only plain documents have none."""
    unanimous, spread = siblings.in_one_family(sample, 1), siblings.count_families(sample)
    of_documents = unanimous & in_documents
    of_the_site = {mark for mark in siblings.on_most_pages(sample) if spread[mark] > 1 or mark in of_documents}
    return of_the_site | {mark for mark in unanimous if not mark.may_be_fact}


def _varying(sample: list[Sibling[tuple[str, str]]]) -> Iterator[str]:
    """The names of the margins whose text differs within a family."""
    for family in siblings.families(sample):
        versions = Counter(name for name, _ in set().union(*family))
        yield from (name for name, count in versions.items() if count > 1 and len(family) >= FEWEST_PAGES)


def fits(template: Template, body: LexborNode) -> bool:
    """Whether the page is laid out as its site's other pages are. If not, it stands alone."""
    return bool(template.frame) and 2 * len((frame := _frame_of(body)) & template.frame) >= max(1, len(frame))


def own_content(template: Template, page: Document, body: LexborNode, declared: Content) -> Content:
    content = declared
    if not landmarks.is_plain(page, *declared):
        content = _with_values(page, declared)
        trimmed = trimmings(page, content) if template.trimmings else {}
        content.omitted.update(node.mem_id for name in template.trimmings & trimmed.keys() for node in trimmed[name])
    content = _without_marks(template, content)
    found = margins.margins(body, declared) if template.margins else {}
    if not (own := [node for name in template.margins & found.keys() for node in found[name]]):
        return content
    omitted = content.omitted - {node.mem_id for node in own}
    return Content(body, omitted | selected.only_these(body, [content.root, *own]).omitted)


def own_title(template: Template, title: str) -> str:
    """A <title> without the names of the site and the section at its ends. Empty if it has nothing else."""
    pieces = _SEPARATOR.split(title)
    own = [at for at in range(0, len(pieces), 2) if pieces[at] not in template.titles]
    return "".join(pieces[own[0] : own[-1] + 1]) if own else ""


def shares_title(template: Template, title: str) -> bool:
    """Whether other pages have the very same <title>."""
    return _WHOLE + title in template.titles


def _with_values(page: Document, declared: Content) -> Content:
    forms.write_values(page, declared.root)
    return Content(declared.root, declared.omitted | forms.closed_dialogs(declared.root))


def _frame_of(body: LexborNode) -> set[str]:
    return {name_of(node) for node in body.iter() if node.is_element_node and node.tag not in NEVER_READ}


def _marks_of(content: Content) -> set[Mark]:
    """The blocks of a page that could be template."""
    marks = set()
    pending = [(content.root, _place_of(content.root))]
    while pending:
        node, place = pending.pop()
        children = _children(node, content)
        for child in _edges(children):
            if mark := _mark(child, place):
                marks.add(mark)
            if len(place) < _DEEPEST and _can_be_opened(child):
                pending.append((child, (*place, child.tag or "")))
    return marks


def _without_marks(template: Template, content: Content) -> Content:
    """A page that has nothing else keeps its template."""
    repeated: set[int] = set()
    named = {(mark.place, mark.name) for mark in template.marks}  # reading every block would take long
    pending = [(content.root, _place_of(content.root))] if template.marks else []
    while pending:
        node, place = pending.pop()
        if place not in template.places:
            continue
        children = _children(node, content)
        likely = (child for child in _edges(children) if child.tag != TEXT and (place, name_of(child)) in named)
        matching = (child for child in likely if _mark(child, place) in template.marks)
        marked = {child.mem_id for child in matching if not _always_stays(child, content)}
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


def _mark(node: LexborNode, place: Place) -> Mark | None:
    """Only whole blocks have one: the words of a sentence are not template."""
    tag = node.tag or ""
    if not (tag in HEADINGS or tag in ("p", "ul", "ol", "address", "section") or _can_be_opened(node)):
        return None
    if not (text := node.text(strip=True)) or len(text) > _LONGEST:
        return None
    return Mark(place, name_of(node), hashlib.sha1(text.encode()).digest(), _may_be_fact(node))


def _always_stays(node: LexborNode, content: Content) -> bool:
    """Whether it holds code, a table of data, a quotation or a warning."""
    return (
        node.css_first("pre, th, math, blockquote") is not None
        or any(map(_WARNING, blocks_of(node, content.omitted)))
        or any(notice_kind(each.attributes) for each in node.css("[class], [role]"))
    )


def _may_be_fact(node: LexborNode) -> bool:
    if node.tag in HEADINGS or node.css_first("form") is not None:
        return False
    return len(node.css("a[href]")) < 2 or not is_mostly_links(node)
