"""Which heading is a page's own, and so becomes its one H1."""

from selectolax.lexbor import LexborNode

from crawler.parse.content import Content
from crawler.parse.content.elements import is_unread
from crawler.parse.html import Document
from crawler.parse.main_text import blocks_of


def text_of(node: LexborNode) -> str:
    is_simple = (child := node.first_child) is not None and child.is_text_node and child.next is None
    return " ".join((node.text() if is_simple else " ".join(blocks_of(node, frozenset()))).split())


def shown(nodes: list[LexborNode], content: Content) -> list[LexborNode]:
    return [node for node in nodes if is_shown(node, content)]


def is_shown(node: LexborNode | None, content: Content) -> bool:
    while node is not None and node.is_element_node and node.mem_id not in content.omitted:
        if node.mem_id == content.root.mem_id:
            return True
        if is_unread(node, node.tag or "", node.attributes):
            return False
        node = node.parent
    return False


def own_heading(page: Document, content: Content, top_headings: list[LexborNode]) -> LexborNode | None:
    """`top_headings` are the content's <h1>s. A <title> usually starts with the page's heading, then names the site."""
    title = page.title.casefold()
    if len(top_headings) == 1 and not _leads_away(top_headings[0]):
        return top_headings[0]
    first_lower = next((node for node in content.root.css("h2, h3") if is_shown(node, content)), None)
    # Outside the content, an <h1> that is only a small part of the <title> is the site's name.
    outside = [each for each in page.tree.tags("h1") if 2 * len(each.text(strip=True)) > len(title)]
    for heading in [*top_headings, *filter(None, [first_lower]), *outside]:
        if (text := text_of(heading).casefold()) and title.startswith(text) and not _leads_away(heading):
            return heading
    if top_headings:
        return next((each for each in top_headings if not _leads_away(each) or text_of(each).casefold() in title), None)
    return None if title else first_lower


def _leads_away(heading: LexborNode) -> bool:
    """As the site's name does, above each page."""
    links = (link for link in heading.css("a[href]") if "#" not in (link.attrs.get("href") or ""))
    return any(link.text(strip=True) == heading.text(strip=True) for link in links)
