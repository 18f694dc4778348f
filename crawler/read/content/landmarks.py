"""The main content as the page's own markup declares it: its <main>, or else its body less the usual furniture."""

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import Content, notice_kind
from crawler.read.html import Document

_FURNITURE_NAMES = [
    *("header", "footer", "site-header", "site-footer", "masthead", "sidebar", "menu", "nav", "navbar", "navigation"),
    *("navheader", "navfooter", "breadcrumb", "breadcrumbs", "cookie-banner", "cookie-notice", "hd", "ft"),
]
_FURNITURE = ",".join(
    [
        *("header", "footer", "aside:not(.footnote, .footnote-list)", "[role=banner]", "[role=complementary]"),
        ":is(div, ul, a):is({})".format(",".join(sign + name for name in _FURNITURE_NAMES for sign in "#.")),
    ]
)
_FOOTERS = "footer, div#footer, div.footer, div.site-footer, div#ft"
_MOST_FOOTERS = 3
# What a designer adds, and a plain document does without.
_DESIGN = "form, footer, iframe, svg, input, article, a > img, aside:not(.footnote, .footnote-list)"


def declared(page: Document, body: LexborNode) -> Content:
    main = marked_main(body)
    return Content(main, set()) if main else Content(body, furniture(body, page.title))


def marked_main(body: LexborNode) -> LexborNode | None:
    marked = [
        node for node in body.css("main, [role=main]:not(main)") if "hidden" not in node.attrs and node.first_child
    ]
    return max(marked, key=_length) if len(marked) > 1 else next(iter(marked), None)


def furniture(body: LexborNode, title: str) -> set[int]:
    """The `mem_id` of each header, footer, sidebar and menu of a page that marks no main content."""
    found = [node for node in body.css(_FURNITURE) if not notice_kind(node.attributes)]
    if any(node.tag in ("header", "footer", "aside") for node in found):
        spared = {node.mem_id for node in body.css("article header, article footer, article aside, section header")}
        found = [node for node in found if node.mem_id not in spared]
    found = [node for node in found if not _opens_the_text(node, title)]
    # Whatever its name, what holds most of the prose is the content.
    with_prose = [node for node in found if node.css_first("p, pre, article")]
    most = _prose_length(body) / 2 if with_prose else 0
    return {node.mem_id for node in found} - {node.mem_id for node in with_prose if _prose_length(node) > most}


def surroundings(body: LexborNode, content: Content) -> list[LexborNode]:
    """The outermost elements that are no part of the declared content."""
    if (node := content.root).mem_id == body.mem_id:
        found = {each.mem_id: each for each in body.css(_FURNITURE) if each.mem_id in content.omitted}
        return [each for each in found.values() if not _is_within(each.parent, content.omitted)]
    around = []
    while (parent := node.parent) is not None and node.mem_id != body.mem_id:
        around += [each for each in parent.iter() if each.is_element_node and each.mem_id != node.mem_id]
        node = parent
    return around


def footers(body: LexborNode, content: Content) -> set[int]:
    """The `mem_id`s of the whole page's. That of a comment or a card is part of something small."""
    found = [nodes for outer in surroundings(body, content) if (nodes := outer.css(_FOOTERS))]
    if content.root.mem_id == body.mem_id:
        found = [nodes for nodes in found[-_MOST_FOOTERS:] if _ends_the_page(nodes[0], body)]
    return {node.mem_id for nodes in found for node in nodes}


def _ends_the_page(node: LexborNode, body: LexborNode) -> bool:
    own, whole = _length(node), _length(body) - sum(map(_length, body.css("script, style")))
    while (parent := node.parent) is not None and _length(node) <= own:
        node = parent
    return 2 * _length(node) > whole


def is_plain(page: Document, root: LexborNode, omitted: set[int]) -> bool:
    """Whether the declared content is a document and nothing else, so that a closer look could only lose some of it."""
    if any(meta.attrs.get("property") == "og:title" for meta in page.elements.get("meta", ())):
        return False  # dressed up for sharing
    return all(_is_within(node, omitted) or node.mem_id == root.mem_id for node in root.css(_DESIGN))


def _is_within(node: LexborNode | None, ancestors: set[int]) -> bool:
    while node is not None and node.mem_id not in ancestors:
        node = node.parent
    return node is not None


def _opens_the_text(node: LexborNode, title: str) -> bool:
    """Whether it is a header that is the page's own, with its title and a summary, and not the site's."""
    heading = node.css_first("h1")
    if not (title and heading and node.css_first("p")) or heading.css_first("a[href]"):
        return False
    header = node.css_first("header, div#header, div.header")  # itself, if it is one
    return header is not None and header.mem_id == node.mem_id and " ".join(heading.text().split()).startswith(title)


def _length(node: LexborNode) -> int:
    return len(node.text(strip=True))


def _prose_length(node: LexborNode) -> int:
    return _length(node) - sum(map(_length, node.css("a, script, style")))
