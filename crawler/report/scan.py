"""Reading one page for a link check: which suspect URLs it holds, and which #anchors it offers and asks for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

import msgspec
from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.policy.tokens import without_tokens
from crawler.read.html import Document, Syntax
from crawler.read.labels import kind_of, link_text
from crawler.read.routes import Routes
from crawler.read.shell import is_shell
from crawler.store.scratch.links import Holder
from crawler.urls import resolver, url_key

_MEANT_FOR_THE_WEB = re.compile(r"\s*https?:", re.I).match
_DROPPED_BY_BROWSERS = re.compile("[\t\r\n]")

_Links = dict[str, list[LexborNode]]  # by fragment

_encode = msgspec.json.Encoder().encode


@dataclass
class Scan:
    """The bulky parts are JSON, which passes cheaply from a worker to `LinkNotes`."""

    faults: dict[str, list[Holder]] = field(default_factory=dict)  # by a suspect's key
    malformed: dict[str, list[Holder]] = field(default_factory=dict)  # by an href that is no valid URL
    anchors: bytes | None = None  # a list of names; None if they cannot be known
    anchor_links: list[tuple[str, str, bytes]] = field(default_factory=list)  # (key, this page, {fragment: texts})
    keys: set[str] = field(default_factory=set)  # of what it refers to
    is_page: bool = False
    unreadable: bool = False
    damaged: bool = False  # a saved file, which is unreadable for that reason
    shell: bool = False


def scan_page(page: Document, is_suspect: Callable[[str], bool], *, anchors: bool) -> Scan:
    """`is_suspect` tells, by its key, whether the holders of a URL are wanted."""
    scan = Scan(is_page=True, shell=is_shell(page))
    resolve = resolver(page.base, page.encoding)
    wanted: dict[str, list[_Links]] = defaultdict(list)
    for address, links in _links_by_address(page).items():
        if url := resolve(address or "#"):  # which needs no parser
            scan.keys.add(key := url_key(url))
            if is_suspect(key):
                scan.faults.setdefault(key, []).extend(_holders(page, links))
            if len(links) > 1 or "" not in links:
                wanted[key].append(links)
        elif _MEANT_FOR_THE_WEB(address):
            href = _DROPPED_BY_BROWSERS.sub("", address).strip()[: limits.URL_LENGTH]
            scan.malformed.setdefault(without_tokens(href), []).extend(_holders(page, links))
    for url, node in Routes(page).anchors(page):
        if is_suspect(key := url_key(url)):
            scan.faults.setdefault(key, []).append(Holder(page.url, "link", link_text(node)))
    forwards = False
    for reference in page.references_outside_anchors():
        for href in reference.hrefs():
            forwards |= reference.syntax is Syntax.REFRESH
            if url := resolve(href):
                scan.keys.add(key := url_key(url))
                if is_suspect(key):
                    holder = Holder(page.url, kind_of(reference), link_text(reference.node))
                    scan.faults.setdefault(key, []).append(holder)
    if anchors:
        # A page that scripts fill in, or that sends its reader on, may honour anchors that it does not show.
        _note_anchors(page, None if scan.shell or forwards else _anchor_names(page), wanted, scan)
    return scan


def counted(holders: list[Holder]) -> list[Holder]:
    """Links that look alike are listed once, with their number."""
    return [holder._replace(times=times) for holder, times in Counter(holders).items()]


def _holders(page: Document, links: _Links) -> list[Holder]:
    return [Holder(page.url, "link", link_text(node)) for nodes in links.values() for node in nodes]


def _note_anchors(page: Document, names: set[str] | None, wanted: dict[str, list[_Links]], scan: Scan) -> None:
    own_key = url_key(page.url)
    for key, spellings in wanted.items():
        settled = names or () if key == own_key else ()  # most anchors are the page's own
        texts: dict[str, list[str]] = {}
        for links in spellings:
            for name, nodes in links.items():
                if name and name not in settled:
                    texts.setdefault(name, []).extend(map(link_text, nodes))
        if texts:
            scan.anchor_links.append((key, page.url, _encode(texts)))
    scan.anchors = None if names is None else _encode(names)


def _links_by_address(page: Document) -> dict[str, _Links]:
    """The elements of each href, by the parts before and after its #."""
    found: dict[str, _Links] = defaultdict(dict)
    for node in (*page.anchors, *page.elements.get("area", ())):
        if href := node.attrs.get("href") or node.attrs.get("xlink:href"):
            address, _, fragment = href.partition("#")
            found[address].setdefault(fragment.rstrip(), []).append(node)
    return found


def _anchor_names(page: Document) -> set[str]:
    names = {node.id or "" for node in page.tree.css("[id]")}
    named = page.anchors if page.elements.get("template") else page.tree.css("a[name]")  # which skips templates
    return names | {name for node in named if (name := node.attrs.get("name"))}


def lacks(names: set[str], fragment: str) -> bool:
    """Whether a browser would find nothing to scroll to in a page with these anchors."""
    if fragment in names or fragment.startswith(("!", "/")):  # those are a script's routes
        return False
    fragment = _DROPPED_BY_BROWSERS.sub("", fragment).partition(":~:")[0]  # what follows is text to highlight
    return fragment.lower() not in ("", "top") and names.isdisjoint((fragment, unquote(fragment)))


def text_of_link(page: Document, url: str) -> str:
    """Of the first link in `page` that leads to `url`."""
    resolve, key = resolver(page.base, page.encoding), url_key(url)
    for address, links in _links_by_address(page).items():
        if url_key(resolve(address) or "") == key:
            return _holders(page, links)[0].text
    return ""
