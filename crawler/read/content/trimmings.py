"""The parts of a page that may only lead elsewhere: cards of other pages of its family, trails and tables of contents.

The same markup is the content of an index, so a page's siblings decide: it is a trimming if it is usual among them.
Each part has a name that is the same on all pages, and comes with its nodes.
"""

from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import HEADINGS, Content, name_of
from crawler.read.content.siblings import MOST
from crawler.read.content.vocabulary import name_groups
from crawler.read.html import Document
from crawler.urls import family_of, resolver, url_key

USUAL = 1 / 2  # of a family's pages
_SIGNPOSTS = name_groups("breadcrumb toc share")
_CARD_LINKS = ":is(h2, h3, h4, h5) a[href], a[href]:has(img, h2, h3, h4, h5)"
_OWN_HEADING = "h1, :is(h2, h3, h4, h5):not(a *, :has(a[href]))"
_LONGEST_CARD = 600  # characters
_DEEPEST_LINK = 5  # levels below its card


def trimmings(page: Document, content: Content) -> dict[str, list[LexborNode]]:
    found = _cards(page, content.root)
    for node in content.root.css(":is(div, section, aside, ul, ol, p):is([class], [id])"):
        if name_groups(f"{node.attrs.get('class')} {node.id}") & _SIGNPOSTS and is_mostly_links(node):
            found[name_of(node)].append(node)
    most = MOST * _length(content.root) if found else 0
    return {name: nodes for name, nodes in found.items() if sum(map(_length, nodes)) < most}


def is_mostly_links(node: LexborNode) -> bool:
    return 2 * sum(map(_length, node.css("a[href]"))) > _length(node)


def _cards(page: Document, root: LexborNode) -> dict[str, list[LexborNode]]:
    """With the heading above each run of them."""
    resolve, family, own_key = resolver(page.base, page.encoding), family_of(page.url), url_key(page.url)
    links = [(link, href) for link in root.css(_CARD_LINKS) if (href := link.attrs.get("href") or "#")[0] != "#"]
    leads_to: dict[int, set[str]] = defaultdict(set)  # for each element near such a link
    for link, href in links:
        for node in _around(link):
            leads_to[node.mem_id].add(href)
    urls = {href: resolve(href) for href in {href for _, href in links}}
    wanted = {href for href, url in urls.items() if url and family_of(url) == family and url_key(url) != own_key}
    runs: dict[int, dict[int, LexborNode]] = defaultdict(dict)  # by the element that holds them
    for link, href in links:
        if href in wanted and (card := _card_of(link, href, leads_to)) is not None and card.parent is not None:
            runs[card.parent.mem_id][card.mem_id] = card
    found: dict[str, list[LexborNode]] = defaultdict(list)
    for run in runs.values():
        first, *_ = cards = list(run.values())
        found[f"{name_of(first.parent or first)} > {name_of(first)}"] += [*_heading_above(first), *cards]
    return found


def _around(node: LexborNode) -> Iterator[LexborNode]:
    for _ in range(_DEEPEST_LINK):
        if (parent := node.parent) is None:
            return
        yield (node := parent)


def _card_of(link: LexborNode, href: str, leads_to: dict[int, set[str]]) -> LexborNode | None:
    """The largest short element around a link that is about nothing else. A picture alone, with no name, is no card."""
    card = link
    for node in _around(link):
        if len(leads_to[node.mem_id]) > 1 or _length(node) > _LONGEST_CARD or node.css_first(_OWN_HEADING) is not None:
            break
        if (card := node).tag == "li":
            break
    is_named = any(each.attrs.get("href") == href and each.text(strip=True) for each in card.css("a"))
    return card if is_named and card.tag not in HEADINGS else None


def _heading_above(card: LexborNode) -> Iterator[LexborNode]:
    for node in card, *_around(card):
        before = node.prev
        while before is not None and not (before.is_element_node and before.text(strip=True)):
            before = before.prev
        if before is not None:
            if (heading := before.css_first("h2, h3, h4, h5")) is not None and _length(heading) == _length(before):
                yield before
            return


def _length(node: LexborNode) -> int:
    return len(node.text(strip=True))
