"""The links of a page whose text or attributes show them to be actions."""

from selectolax.lexbor import LexborNode

from crawler.parse.html import Document
from crawler.policy.actions import Actions, Anchor, Sign, binds, has_argument
from crawler.policy.tokens import is_token_name
from crawler.urls import resolver

_MARKS_IN_MARKUP = ("onfirm", "-method=", "hx-")
_SHORTEST_TOKEN = 8


def marked_links(page: Document, links: list[str], actions: Actions) -> dict[str, Sign]:
    """Those of the page's `links` that it marks. Most pages can mark none, and are spared reading each anchor."""
    if not actions.signed_in and all(url[-5:] == ".html" and "?" not in url for url in links):
        return {}
    by_attributes = actions.signed_in or any(mark in page.text for mark in _MARKS_IN_MARKUP)
    if not by_attributes and not any(map(has_argument, links)):
        return {}
    resolve = resolver(page.base, page.encoding)
    marked: dict[str, Sign] = {}
    plain: list[LexborNode] = []
    for node in (*page.anchors, *page.elements.get("area", ())):
        label = node.text()
        label = label if len(label.strip()) > 1 else _stand_in_for_text(node)  # an icon, or a lone symbol
        if (by_attributes or actions.may_name_change(label)) and (url := resolve(node.attrs.get("href") or "#")):
            sign = actions.of_anchor(url, Anchor(label, node.attributes)) if url != page.url else None
            if sign and not (url in marked and binds(marked[url], url)):
                marked[url] = sign
            if sign:
                continue
        plain.append(node)
    for node in plain if marked else ():
        url = resolve(node.attrs.get("href") or "#") or ""
        if url in marked and not binds(marked[url], url):
            del marked[url]
    return marked


def _stand_in_for_text(node: LexborNode) -> str:
    image = node.css_first("img")
    sources = [node.attrs, image.attrs] if image else [node.attrs]
    labels = (source.get(name) for source in sources for name in ("aria-label", "title", "alt"))
    return next(filter(None, labels), "")


def own_tokens(page: Document) -> set[str]:
    """The values that the page's forms and <meta> elements call tokens. A link may carry one under any name."""
    fields = (node.attributes for tag in ("meta", "input") for node in page.elements.get(tag, ()))
    values = (each.get("value") or each.get("content") for each in fields if is_token_name(each.get("name") or ""))
    return {value for value in values if value and len(value) >= _SHORTEST_TOKEN}
