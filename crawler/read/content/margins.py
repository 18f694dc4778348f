"""The sidebars, headers and footers that may tell of their own page, as an issue's sidebar or a comment's header does.

By their markup they are furniture. They are content if their text differs between the page's siblings.
"""

from collections import defaultdict

from selectolax.lexbor import LexborNode

from crawler.read.content import landmarks
from crawler.read.content.elements import Content, is_unread, name_of
from crawler.read.content.text import blocks_of
from crawler.read.content.trimmings import is_mostly_links

_SIDEBARS = "aside, [role=complementary], div#sidebar, div.sidebar"
_HEADERS_AND_FOOTERS = "header, div.header, footer, div.footer"
_LONGEST_BYLINE = 3  # links


def margins(body: LexborNode, declared: Content) -> dict[str, list[LexborNode]]:
    """By a name that is the same on all pages. Menus are not among them."""
    selector = f"{_SIDEBARS}, {_HEADERS_AND_FOOTERS}" if declared.root.mem_id == body.mem_id else _SIDEBARS
    footers = landmarks.footers(body, declared)
    nodes = {node.mem_id: node for outer in landmarks.surroundings(body, declared) for node in outer.css(selector)}
    found = defaultdict(list)
    for id, node in nodes.items():
        if id not in footers and not _is_menu(node):
            found[f"{name_of(node.parent or node)} > {name_of(node)}"].append(node)
    return found


def text_of(nodes: list[LexborNode]) -> str:
    """What tells them from those of other pages. Links that differ are mostly the way to neighbouring pages."""
    links = {each.mem_id for node in nodes if not _is_byline(node) for each in node.css("a[href], h1, h2, h3, h4")}
    return "\n".join(block for node in nodes for block in blocks_of(node, links))


def _is_menu(node: LexborNode) -> bool:
    if is_unread(node, node.tag or "", node.attributes) or node.css_first("[rel=next], [rel=prev]") is not None:
        return True
    return is_mostly_links(node) and not _is_byline(node)


def _is_byline(node: LexborNode) -> bool:
    is_sidebar = node.mem_id in (each.mem_id for each in node.css(_SIDEBARS))
    return not is_sidebar and len(node.css("a[href]")) <= _LONGEST_BYLINE
