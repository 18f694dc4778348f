"""Which anchor leads to a heading or a definition, and which section any other anchor of a page is in."""

from collections.abc import Container, Iterator

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import HEADINGS

_WRAPPERS = 8  # how many elements may stand between a heading and the one around its section
_SIBLINGS = 20  # how many nodes before a heading are looked at, within each of those
_LONGEST_LEAD_IN = 60  # characters, such as "Step 2", that may stand before a heading in its section
_NAMED = "[id], a[name]"


def anchor_of(heading: LexborNode) -> str:
    """Its own id, or that of an empty element just before it, of an element that it opens, or of one inside it."""
    return heading.id or _outside(heading, 0) or _inside(heading) or _outside(heading, _LONGEST_LEAD_IN)


def _outside(node: LexborNode, room: int) -> str:
    """`room` is how much text may stand between the anchor and `node`."""
    for _ in range(_WRAPPERS):
        if (parent := node.parent) is None:
            break
        for count, before in enumerate(_before(node)):
            if before.tag in ("a", "span") and not before.first_child and not parent.id and _name_of(before):
                return _name_of(before)
            room -= len(before.text(strip=True))
            if room < 0 or count > _SIBLINGS or before.tag in HEADINGS:
                return ""
        if parent.tag == "body":
            break
        if anchor := parent.id:
            return anchor
        node = parent
    return ""


def _inside(node: LexborNode) -> str:
    inner = node.css_first(_NAMED)
    return _name_of(inner) if inner else ""


def _name_of(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attrs.get("name")) or ""


def _before(node: LexborNode) -> Iterator[LexborNode]:
    before = node.prev
    while before is not None:
        yield before
        before = before.prev


def definition_at(term: LexborNode) -> tuple[list[LexborNode], list[LexborNode]]:
    """The <dt>s and <dd>s of the definition that `term` begins. Both are empty if it is a later term of one."""
    before = term.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    if before is not None and before.tag == "dt":
        return [], []
    terms: list[LexborNode] = []
    bodies: list[LexborNode] = []
    node: LexborNode | None = term
    while node is not None:
        if (tag := node.tag) == "dd":
            bodies.append(node)
        elif tag == "dt":
            if bodies:
                break
            terms.append(node)
        node = node.next
    return terms, bodies


def anchors_of_terms(terms: list[LexborNode]) -> list[str]:
    """Those of the terms of one definition, or else that of an element that holds this definition alone."""
    anchors = [anchor for term in terms if (anchor := term.id or _inside(term))]
    if anchors or not terms or (box := terms[0].parent) is None or not box.id:
        return anchors
    is_first = not any(each.is_element_node for each in _before(terms[0]))
    return [box.id] if is_first and sum(child.tag == "dt" for child in box.iter()) == len(terms) else []


def section_around(root: LexborNode, anchor: str, known: Container[str]) -> str | None:
    """Which of `known` begins the section that an anchor is in: empty if none. None if there is no such anchor."""
    node = next(
        (each for each in root.css(_NAMED) if anchor in (each.id, _name_of(each), each.attrs.get("name"))), None
    )
    if node is None:
        return None
    after = node.next
    while after is not None and not node.first_child and not after.text(strip=True):
        after = after.next
    if after is not None and not node.first_child and (found := _begun_by(after)) in known:
        return found  # a label, which stands just before what it names
    while node is not None:
        before = (each for each in _before(node) if each.tag in HEADINGS or (each.tag, node.tag) == ("dt", "dd"))
        if found := next((name for each in (node, *before) if (name := _begun_by(each)) in known), ""):
            return found
        node = node.parent
    return ""


def _begun_by(node: LexborNode) -> str:
    if not node.is_element_node:
        return ""
    return anchor_of(node) if node.tag in HEADINGS else node.id or (_inside(node) if node.tag == "dt" else "")
