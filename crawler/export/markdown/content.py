"""Finding a page's main content. These functions change the tree that they are given."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NEVER_CONTENT = [
    *("script", "style", "noscript", "template", "svg", "select", "dialog", "nav"),
    *("[role=navigation]", "[role=search]", "[role=contentinfo]", "button[role=tab]"),
    *(".headerlink", ".hash-link", ".header-anchor", ".anchorjs-link"),  # the ¶ beside a heading
]
# Where the page does not say what its main content is, these are the usual names of the rest.
_FURNITURE_NAMES = [
    *("header", "footer", "site-header", "site-footer", "masthead", "sidebar", "menu", "nav", "navbar", "navigation"),
    *("navheader", "navfooter", "breadcrumb", "breadcrumbs", "skip-link", "cookie-banner", "cookie-notice"),
]
_FURNITURE = [
    *("div#hd", "div#ft"),
    *("header", "footer", "aside:not([role=note], .footnote)", "[role=banner]", "[role=complementary]"),
    *(f"{prefix}{name}" for name in _FURNITURE_NAMES for prefix in ("div#", "div.", "ul#", "ul.", "a.")),
]


def main_content(tree: LexborHTMLParser, title: str) -> LexborNode | None:
    if (body := tree.body) is None:
        return None
    marked = [node for node in body.css("main, [role=main]") if "hidden" not in node.attrs and node.first_child]
    main = max(marked, key=_length) if len(marked) > 1 else next(iter(marked), body)
    for node in _inside(main, _NEVER_CONTENT):
        node.remove(recursive=False)
    if not marked:
        _remove_furniture(body, title)
    return main


def _remove_furniture(body: LexborNode, title: str) -> None:
    spared = {node.mem_id for node in body.css("article header, article footer, article aside, section header")}
    spared |= {node.mem_id for node in body.css("header, div#header, div.header") if _opens_the_text(node, title)}
    # Whatever its name, what holds most of the prose is the content.
    most = _prose_length(body) / 2
    for node in _inside(body, _FURNITURE):
        if node.mem_id not in spared and not (node.css_first("p, pre, article") and _prose_length(node) > most):
            node.remove(recursive=False)


def _opens_the_text(header: LexborNode, title: str) -> bool:
    """Whether a header is the page's own, with its title and a summary, and not the site's."""
    heading = header.css_first("h1")
    if not (title and heading and header.css_first("p")) or heading.css_first("a[href]"):
        return False
    return " ".join(heading.text().split()).startswith(title)


def _inside(root: LexborNode, selectors: list[str]) -> list[LexborNode]:
    """Each once, inner ones first, so that they can be removed in turn."""
    found = {node.mem_id: node for node in root.css(",".join(selectors))}
    found.pop(root.mem_id, None)
    return list(reversed(found.values()))


def _length(node: LexborNode) -> int:
    return len(node.text(strip=True))


def _prose_length(node: LexborNode) -> int:
    return _length(node) - sum(map(_length, node.css("a")))
