"""The links whose token, text or attributes show them to be actions."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from selectolax.lexbor import LexborNode

from crawler.model import LINK, TITLED, Links, Roles, Sign, marked
from crawler.policy.actions import Actions, Anchor, binds, has_argument, may_be_marked, toolbar_commands
from crawler.policy.commands import is_title_with, under_an_id, words_under_ids
from crawler.policy.tokens import HIDDEN, Secrets, has_token, is_token_name, less_ids, tokens_in
from crawler.read.html import Document
from crawler.read.menus import options_that_lead
from crawler.read.routes import Routes
from crawler.read.words_in_markup import holds
from crawler.urls import origin_of, resolve_all, resolver

_MARKS_IN_MARKUP = (b"onfirm", b"hx-", b"ONFIRM", b"-METHOD", b"-Method", b"HX-", b"Hx-")
_HAS_METHOD = re.compile(rb"-method\s*+=").search  # the word alone is in many a manual's anchors
_SHORTEST_TOKEN = 8
_HAS_WORD_UNDER_NUMBER = re.compile(r"/\d++/[a-z]++/?$", re.M).search
_HREFS = re.compile(rb"""href=["']([^"'<>\s]++)""").findall


def sort_links(urls: list[str], way: Roles, actions: Actions, page: Document | None = None) -> Links:
    """The plain links under `way`, and each marked one under its sign. Tokens go no further than this."""
    found = marked_as_kept(urls, actions, page)
    if page and way == LINK and not actions.signed_in:
        found = _titled(urls, actions, page) | found
    if not found:
        return [(way, urls)] if urls else []
    by_way: dict[Roles, list[str]] = {}
    for url in urls:
        roles, kept = found.get(url) or (way, url)
        by_way.setdefault(roles, []).append(kept)
    return list(by_way.items())


def _titled(urls: list[str], actions: Actions, page: Document) -> dict[str, tuple[Roles, str]]:
    """/news/123/ban, on a link that says "Council lifts its ban"."""
    if not _HAS_WORD_UNDER_NUMBER("\n".join(urls)):
        return {}
    verbs = {url for url in filter(_HAS_WORD_UNDER_NUMBER, urls) if actions.of_url(url) is Sign.PATH}
    anchors = anchors_to(page, verbs) if verbs else ()
    return {url: (TITLED, url) for url, node in anchors if is_title_with(url, label_of_anchor(node))}


def marked_as_kept(urls: list[str], actions: Actions, page: Document | None) -> dict[str, tuple[Roles, str]]:
    """For each marked link, its mark, and its URL as that may be stored."""
    found = marked_links(urls, actions, page)
    known = _secrets(urls, page, actions) if found else set()
    return {url: (roles, actions.to_keep(url, known=known)) for url, roles in found.items()}


def marked_links(urls: list[str], actions: Actions, page: Document | None) -> dict[str, Roles]:
    """Without a login, a static page with no query is beyond suspicion. On many sites that is nearly every link."""
    suspects = urls if actions.signed_in else [url for url in urls if "?" in url or not url.endswith(".html")]
    if not suspects:
        return {}
    signs = _marks(page, suspects, actions) if page else {}
    if page and actions.signed_in:
        signs = dict.fromkeys(toolbar_commands(suspects) | _under_ids(page, suspects), Sign.DOUBT) | signs
    known = _secrets(suspects, page, actions)
    for url in suspects:
        if "=" in url and has_token(url, wary=actions.signed_in, known=known):
            signs[url] = Sign.TOKEN
    return {url: marked(sign) for url, sign in signs.items()}


def _under_ids(page: Document, urls: list[str]) -> set[str]:
    labels: dict[str, list[str]] = {url: [] for url in urls if origin_of(url) == origin_of(page.url)}
    if wanted := set(filter(under_an_id, labels)):
        for url, node in anchors_to(page, wanted):
            labels[url].append(label_of_anchor(node))
    return words_under_ids(labels, page.url)


def _marks(page: Document, suspects: list[str], actions: Actions) -> dict[str, Sign]:
    by_attributes = actions.signed_in or _has_marked_anchor(page)
    wanted = set(suspects if by_attributes else filter(has_argument, suspects)) - {page.url}
    found: dict[str, Sign] = {}
    plain: set[str] = set()
    for url, node in anchors_to(page, wanted, is_any=actions.signed_in) if wanted else ():
        label = label_of_anchor(node)
        is_worth_judging = by_attributes or actions.may_name_change(label)
        if not (sign := is_worth_judging and actions.of_anchor(url, Anchor(label, node.attributes, page.url))):
            plain.add(url)
        elif url not in found or not binds(found[url], url):
            found[url] = sign
    return {url: sign for url, sign in found.items() if url not in plain or binds(sign, url)}


def _has_marked_anchor(page: Document) -> bool:
    """Whether any link's attributes give a sign. The words for that are far more often in the page's scripts."""
    markup = page.tree.raw_html
    if not (holds(markup, *_MARKS_IN_MARKUP) or (holds(markup, b"-method") and _HAS_METHOD(markup))):
        return False
    return may_be_marked([node.attributes for _, node in all_anchors(page)])


def anchors_to(page: Document, urls: set[str], *, is_any: bool = True) -> Iterator[tuple[str, LexborNode]]:
    """Unless `urls` may be any, none is a static page, which rules most anchors out before they are resolved."""
    has_routes = any("#" in url for url in urls)
    resolve = Routes(page).resolve if has_routes else resolver(page.base, page.encoding)
    anchors = [
        (href, node)
        for href, node in all_anchors(page)
        if href and (is_any or has_routes or (href[0] != "#" and (".html" not in href or "?" in href)))
    ]
    return ((url, node) for href, node in anchors if (url := resolve(href) or "") in urls)


def all_anchors(page: Document) -> Iterator[tuple[str | None, LexborNode]]:
    """Each element that a person can choose in order to go somewhere, after its href."""
    areas = [(node.attrs.get("href"), node) for node in page.elements.get("area", ())]
    options = [(value, node) for menu in page.elements.get("select", ()) for node, value in options_that_lead(menu)]
    return chain(zip(page.hrefs, page.anchors, strict=False), areas, options)


def label_of(text: str, elements: Iterable[Mapping[str, str | None]]) -> str:
    """A link's text. For an icon or a lone symbol, what the attributes of the link or of its picture call it."""
    if len(text.strip()) > 1:
        return text
    labels = (attributes.get(name) for attributes in elements for name in ("aria-label", "title", "alt"))
    return next(filter(None, labels), "")


def label_of_anchor(node: LexborNode) -> str:
    return label_of(node.text(), _link_and_icon(node))


def _link_and_icon(node: LexborNode) -> Iterator[Mapping[str, str | None]]:
    yield node.attributes
    if image := node.css_first("img"):
        yield image.attributes


def _secrets(urls: list[str], page: Document | None, actions: Actions) -> set[str]:
    if not actions.signed_in:
        return set()
    return actions.secrets.among(urls) | (_own_tokens(page) if page else set())


def without_secrets(url: str, markup: bytes) -> bytes:
    """A member's page, less each token that its links to its own site carry, wherever in the page that stands."""
    hrefs = (html.unescape(href.decode("latin-1")) for href in _HREFS(markup))
    links = [link for link in resolve_all(url, hrefs) if origin_of(link) == origin_of(url)]
    known = Secrets().among(links)
    values = {match[2] for link in links for match in tokens_in(link, clicked=True, wary=True, known=known)}
    if not (
        long := [
            re.escape(value.encode()) for value in sorted(less_ids(values, links)) if len(value) >= _SHORTEST_TOKEN
        ]
    ):
        return markup
    return re.sub(rb"(?:%b)(?![A-Za-z0-9])" % b"|".join(long), HIDDEN.encode(), markup)


def _own_tokens(page: Document) -> set[str]:
    """The values that the page's forms and <meta> elements call tokens. A link may carry one under any name."""
    fields = (node.attributes for tag in ("meta", "input") for node in page.elements.get(tag, ()))
    values = (each.get("value") or each.get("content") for each in fields if is_token_name(each.get("name") or ""))
    return {value for value in values if value and len(value) >= _SHORTEST_TOKEN}
