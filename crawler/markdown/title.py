"""Which heading is a page's own, and so becomes its one H1."""

from selectolax.lexbor import LexborNode

from crawler.read.content import Content
from crawler.read.content.elements import is_unread
from crawler.read.content.template import Template, own_title, shares_title
from crawler.read.content.text import blocks_of
from crawler.read.html import Document

_MOST_HEADINGS = 50  # a page's own heading is among the first
_LONGEST_HEADING = 400  # characters


def text_of(node: LexborNode) -> str:
    is_simple = (child := node.first_child) is not None and child.is_text_node and child.next is None
    return " ".join((node.text() if is_simple else " ".join(blocks_of(node, frozenset()))).split())


def headings_in(content: Content, selector: str) -> list[LexborNode]:
    """The first few that are shown."""
    return [node for node in content.root.css(selector)[:_MOST_HEADINGS] if is_shown(node, content)]


def is_short(heading: LexborNode) -> bool:
    """One whose end tag is missing holds the rest of the page."""
    return len(heading.text(strip=True)) <= _LONGEST_HEADING


def is_shown(node: LexborNode | None, content: Content) -> bool:
    while node is not None and node.is_element_node and node.mem_id not in content.omitted:
        if node.mem_id == content.root.mem_id:
            return True
        if is_unread(node, node.tag or "", node.attributes):
            return False
        node = node.parent
    return False


def choose(
    page: Document, content: Content, top_headings: list[LexborNode], template: Template
) -> tuple[LexborNode | None, str]:
    """The heading that the title replaces, if one does, and the title. That is empty if the <title> must do.

    `top_headings` are the content's <h1>s. A name that the page shares with its siblings is the last choice.
    """
    heading = _own_heading(page, content, top_headings)
    text = text_of(heading) if heading is not None else ""
    if not template.frame:
        return heading, text
    named = own_title(template, page.title)
    is_own = bool(text) and text not in template.titles
    if heading is not None and is_own and heading.tag == "h1" and named.find(text) <= 0:
        return heading, text
    # A record often has its number in a lower heading, and the <title> goes on with its subject.
    others = [(node, text_of(node)) for node in headings_in(content, "h1, h2, h3") if is_short(node)]
    others = [(node, said) for node, said in others if said and said not in template.titles]
    if (opening := next((node for node, said in others[:2] if named.startswith(said)), None)) is not None:
        return opening, named
    if named and not is_own:
        return None, named
    return others[0] if others and not is_own and shares_title(template, page.title) else (heading, text)


def _own_heading(page: Document, content: Content, top_headings: list[LexborNode]) -> LexborNode | None:
    """As far as the page alone shows. None if the <title> is the better name."""
    title = page.title.casefold()
    first = content.root.css_first("h1, h2, h3")
    if first is not None and not is_shown(first, content):
        first = next(iter(headings_in(content, "h1, h2, h3")), None)
    first = first if first is not None and is_short(first) else None
    top_headings = list(filter(is_short, top_headings))
    only = top_headings[0] if len(top_headings) == 1 else None
    if only is not None and first is not None and only.mem_id == first.mem_id and not _leads_away(only):
        return only
    lower = [] if first is None or first.tag == "h1" else [first]
    outside = list(filter(is_short, page.tree.tags("h1")[:_MOST_HEADINGS]))
    for headings, is_inside in (top_headings, True), (lower, True), (outside, False):
        places = [(_place_in(title, each, is_inside), number) for number, each in enumerate(headings)]
        if named := [(place, number) for place, number in places if place is not None]:
            return headings[min(named)[1]]
    return None if title else next(iter(top_headings), first)


def _place_in(title: str, heading: LexborNode, is_inside: bool) -> int | None:
    """Where the <title> names a heading. It names the site as well, usually last and in fewer words."""
    text = text_of(heading).casefold()
    before, found, after = title.partition(text) if text else ("", "", "")
    if not found or before.rstrip()[-1:].isalnum() or after.lstrip()[:1].isalnum():
        return None
    could_be_the_site = not is_inside or _leads_away(heading)
    return None if could_be_the_site and 2 * len(text) <= len(title) else len(before)


def _leads_away(heading: LexborNode) -> bool:
    """As the site's name does, above each page."""
    links = (link for link in heading.css("a[href]") if "#" not in (link.attrs.get("href") or ""))
    return any(link.text(strip=True) == heading.text(strip=True) for link in links)
