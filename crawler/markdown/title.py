"""Which heading is a page's own, and so becomes its one H1."""

from collections.abc import Iterator
from itertools import islice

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


class Headings:
    """The first few of the content's <h1>s, <h2>s and <h3>s that are shown."""

    def __init__(self, content: Content) -> None:
        self._content, self._nodes = content, content.root.css("h1, h2, h3")
        self.top = list(self._shown([node for node in self._nodes if node.tag == "h1"]))

    def __iter__(self) -> Iterator[LexborNode]:
        return self._shown(self._nodes)

    def _shown(self, nodes: list[LexborNode]) -> Iterator[LexborNode]:
        return (node for node in nodes[:_MOST_HEADINGS] if is_shown(node, self._content))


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


def choose(page: Document, headings: Headings, template: Template) -> tuple[LexborNode | None, str]:
    """The heading that the title replaces, if one does, and the title. That is empty if the <title> must do.

    A name that the page shares with its siblings is the last choice.
    """
    page_title = page.title
    heading = _own_heading(page, page_title.casefold(), headings)
    text = text_of(heading) if heading is not None else ""
    if not template.frame:
        return heading, text
    named = own_title(template, page_title)
    is_own = bool(text) and text not in template.titles
    if heading is not None and is_own and heading.tag == "h1" and named.find(text) <= 0:
        return heading, text
    # A record often has its number in a lower heading, and the <title> goes on with its subject.
    texts = ((node, text if node is heading else text_of(node)) for node in headings if is_short(node))
    others = list(islice(((node, said) for node, said in texts if said and said not in template.titles), 2))
    if (opening := next((node for node, said in others if named.startswith(said)), None)) is not None:
        return opening, named
    if named and not is_own:
        return None, named
    return others[0] if others and not is_own and shares_title(template, page_title) else (heading, text)


def _own_heading(page: Document, title: str, headings: Headings) -> LexborNode | None:
    """As far as the page alone shows. None if the <title>, which is given in lower case, is the better name."""
    first = next(iter(headings), None)
    first = first if first is not None and is_short(first) else None
    top_headings = list(filter(is_short, headings.top))
    only = top_headings[0] if len(top_headings) == 1 else None
    if only is not None and first is not None and only.mem_id == first.mem_id and not _leads_away(only):
        return only
    lower = [] if first is None or first.tag == "h1" else [first]
    return (
        _named_first_in(title, top_headings, is_inside=True)
        or _named_first_in(title, lower, is_inside=True)
        or _named_first_in(title, list(filter(is_short, page.tree.tags("h1")[:_MOST_HEADINGS])), is_inside=False)
        or (None if title else next(iter(top_headings), first))
    )


def _named_first_in(title: str, headings: list[LexborNode], *, is_inside: bool) -> LexborNode | None:
    places = ((_place_in(title, each, is_inside), number) for number, each in enumerate(headings))
    named = [(place, number) for place, number in places if place is not None]
    return headings[min(named)[1]] if named else None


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
