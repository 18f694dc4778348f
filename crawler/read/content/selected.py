"""The main content as a user's CSS selectors give it, by the settings `content` and `drop`."""

from collections.abc import Iterator, Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.read.content import depth
from crawler.read.content.elements import WRAPPERS, Content
from crawler.read.html import Document


def without(page: Document, selectors: Sequence[str]) -> Document:
    """A copy of the page that lacks what they match."""
    if not any(page.tree.css_first(selector) for selector in selectors):
        return page
    copy = LexborHTMLParser(page.text)
    for selector in selectors:
        for node in reversed(copy.body.css(selector) if copy.body else []):
            node.decompose()
    return Document(page.url, copy.html or "", page.encoding)


def content(page: Document, selector: str) -> Content | None:
    """All that it matches, in the page's order. None if that is nothing."""
    depth.flatten(page)
    body = page.tree.body
    matches = {node.mem_id: node for node in body.css(selector)} if body else {}
    if body is None or not matches:
        return None
    if len(matches) == 1 and (only := next(iter(matches.values()))).tag in WRAPPERS:
        return Content(only, set())
    return only_these(body, list(matches.values()))


def only_these(body: LexborNode, nodes: list[LexborNode]) -> Content:
    matches = {node.mem_id: node for node in nodes}
    outermost = [node for node in matches.values() if not any(each.mem_id in matches for each in _ancestors(node))]
    around = {each.mem_id: each for node in outermost for each in _ancestors(node)}
    children = (child.mem_id for node in around.values() for child in node.iter(include_text=True))
    return Content(body, {id for id in children if id not in around and id not in matches})


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None:
        yield (node := parent)
