"""The links whose token, text or attributes show them to be actions."""

from selectolax.lexbor import LexborNode

from crawler.model import Links, Met, Sign, marked
from crawler.policy.actions import Actions, Anchor, binds, has_argument
from crawler.policy.tokens import is_token_name, tokens_in
from crawler.read.html import Document
from crawler.urls import resolver

_MARKS_IN_MARKUP = ("onfirm", "-method=", "hx-")
_SHORTEST_TOKEN = 8


def sort_links(urls: list[str], way: Met, actions: Actions, page: Document | None = None) -> Links:
    """The plain links under `way`, and each marked one under its sign. Tokens go no further than this."""
    found = marked_links(urls, actions, page)
    if not found:
        return [(way, urls)] if urls else []
    known = _own_tokens(page, actions)
    by_way: dict[Met, list[str]] = {}
    for url in urls:
        by_way.setdefault(found.get(url, way), []).append(actions.to_keep(url, known=known) if url in found else url)
    return list(by_way.items())


def marked_links(urls: list[str], actions: Actions, page: Document | None) -> dict[str, Met]:
    if not actions.signed_in and not [url for url in urls if url[-5:] != ".html" or "?" in url]:
        return {}
    signs = _marks(page, urls, actions) if page else {}
    known = _own_tokens(page, actions)
    for url in urls:
        if "=" in url and any(tokens_in(url, clicked=True, wary=actions.signed_in, known=known)):
            signs[url] = Sign.TOKEN
    return {url: marked(sign) for url, sign in signs.items()}


def _marks(page: Document, links: list[str], actions: Actions) -> dict[str, Sign]:
    """Most pages can mark no link, and are spared reading each anchor."""
    by_attributes = actions.signed_in or any(mark in page.text for mark in _MARKS_IN_MARKUP)
    if not by_attributes and not any(map(has_argument, links)):
        return {}
    resolve = resolver(page.base, page.encoding)
    found: dict[str, Sign] = {}
    plain: list[LexborNode] = []
    for node in (*page.anchors, *page.elements.get("area", ())):
        label = node.text()
        label = label if len(label.strip()) > 1 else _stand_in_for_text(node)  # an icon, or a lone symbol
        if (by_attributes or actions.may_name_change(label)) and (url := resolve(node.attrs.get("href") or "#")):
            sign = actions.of_anchor(url, Anchor(label, node.attributes)) if url != page.url else None
            if sign and not (url in found and binds(found[url], url)):
                found[url] = sign
            if sign:
                continue
        plain.append(node)
    for node in plain if found else ():
        url = resolve(node.attrs.get("href") or "#") or ""
        if url in found and not binds(found[url], url):
            del found[url]
    return found


def _stand_in_for_text(node: LexborNode) -> str:
    image = node.css_first("img")
    sources = [node.attrs, image.attrs] if image else [node.attrs]
    labels = (source.get(name) for source in sources for name in ("aria-label", "title", "alt"))
    return next(filter(None, labels), "")


def _own_tokens(page: Document | None, actions: Actions) -> set[str]:
    """The values that the page's forms and <meta> elements call tokens. A link may carry one under any name."""
    if page is None or not actions.signed_in:
        return set()
    fields = (node.attributes for tag in ("meta", "input") for node in page.elements.get(tag, ()))
    values = (each.get("value") or each.get("content") for each in fields if is_token_name(each.get("name") or ""))
    return {value for value in values if value and len(value) >= _SHORTEST_TOKEN}
