"""Reading one saved file for a link check: which suspect URLs it holds, which #anchors it offers and asks for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

import msgspec
from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.errors import DamagedFile, FolderError
from crawler.model import ASSET, FRAME, LINK
from crawler.read import Unreadable, reading, sitemap
from crawler.read.html import Document, Reference, Syntax
from crawler.read.registry import mentions_in
from crawler.read.shell import is_shell
from crawler.store import analysis
from crawler.store.analysis import Holder
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import resolve_all, resolver, url_key

_TEXT_LENGTH = 120
_MEANT_FOR_THE_WEB = re.compile(r"\s*https?:", re.I).match
_KINDS = {"img": "image", "source": "media", "video": "media", "audio": "media", "script": "script"}
_KINDS_BY_WAY = {LINK: "link", FRAME: "frame", ASSET: "asset"}

_encode = msgspec.json.Encoder().encode


@dataclass
class Scan:
    """The bulky parts are JSON, which passes cheaply from a worker to the ledger."""

    faults: dict[str, Holder] = field(default_factory=dict)  # by a suspect's key, or an href that is no valid URL
    anchors: bytes | None = None  # a list of names; None if they cannot be known
    anchor_links: list[tuple[str, str, bytes]] = field(default_factory=list)  # (key, this page, {fragment: text})
    keys: set[str] = field(default_factory=set)  # of all that it refers to, if that was asked for
    unreadable: bool = False
    damaged: bool = False
    shell: bool = False


class Scanner:
    def __init__(self, suspects: dict[int, str], *, anchors: bool, list_keys: bool) -> None:
        """`suspects` holds the key of each URL whose holders are wanted, by id."""
        self._suspects = suspects
        self._keys = set(suspects.values())
        self._check_anchors = anchors
        self._list_keys = list_keys

    def __call__(self, folder: CrawlFolder, record: Record) -> Scan:
        scan = Scan()
        try:
            with reading():
                if record.is_html:
                    self._read_page(folder.document(record), scan)
                elif (
                    record.met.sitemap or record.met.guess or record.met.entry or "/xml" in (record.content_type or "")
                ):
                    self._read_sitemap(folder, record, scan)
        except DamagedFile:
            scan.unreadable = scan.damaged = True
        except (FolderError, OSError, Unreadable):
            scan.unreadable = True
        # The crawl also knows links that are in no markup: in stylesheets and headers, or made by a spider.
        for id in analysis.targets(folder, record) & self._suspects.keys():
            kind = "asset" if _names_only_assets(record) else "link"
            scan.faults.setdefault(self._suspects[id], Holder(record.url, kind, ""))
        return scan

    def _read_sitemap(self, folder: CrawlFolder, record: Record, scan: Scan) -> None:
        with open(folder.checked_path(record), "rb") as file:
            found = sitemap.parse(file.read(limits.SITEMAP_BYTES + 1))
        for key in map(url_key, resolve_all(record.url, found.pages + found.sitemaps) if found else ()):
            if key in self._keys:
                scan.faults[key] = Holder(record.url, "sitemap", "")

    def _read_page(self, page: Document, scan: Scan) -> None:
        resolve = resolver(page.base, page.encoding)
        wanted: dict[str, dict[str, LexborNode]] = defaultdict(dict)
        keys = scan.keys if self._list_keys else set()
        for address, links in _links_by_address(page).items():
            if url := resolve(address):
                keys.add(key := url_key(url))
            elif _MEANT_FOR_THE_WEB(address):
                key = address.strip()[: limits.URL_LENGTH]
            else:
                continue
            if not url or key in self._keys:
                scan.faults.setdefault(key, Holder(page.url, "link", link_text(next(iter(links.values())))))
            elif len(links) > 1 or "" not in links:
                wanted[key].update(links)
        forwards = False
        for reference in page.references_outside_anchors():
            for href in reference.hrefs():
                forwards |= reference.syntax is Syntax.REFRESH
                if url := resolve(href):
                    keys.add(key := url_key(url))
                    if key in self._keys:
                        scan.faults.setdefault(key, _holder_of(reference, page.url))
        scan.shell = is_shell(page)
        if self._check_anchors:
            # A page that scripts fill in, or that sends its reader on, may honour anchors that it does not show.
            self._note_anchors(page, None if scan.shell or forwards else _anchor_names(page), wanted, scan)

    def _note_anchors(
        self, page: Document, names: set[str] | None, wanted: dict[str, dict[str, LexborNode]], scan: Scan
    ) -> None:
        own_key = url_key(page.url)
        for key, links in wanted.items():
            settled = names or () if key == own_key else ()  # most anchors are the page's own
            if texts := {name: link_text(node) for name, node in links.items() if name and name not in settled}:
                scan.anchor_links.append((key, page.url, _encode(texts)))
        scan.anchors = None if names is None else _encode(names)


def _names_only_assets(record: Record) -> bool:
    kind = record.content_type or ""
    return kind == "text/css" or mentions_in(record.url, record.met, kind, record.size or 0) is not None


def _links_by_address(page: Document) -> dict[str, dict[str, LexborNode]]:
    """The first element for each href, by the parts before and after its #."""
    found: dict[str, dict[str, LexborNode]] = defaultdict(dict)
    for node in (*page.anchors, *page.elements.get("area", ())):
        if href := node.attrs.get("href") or node.attrs.get("xlink:href"):
            address, _, fragment = href.partition("#")
            found[address].setdefault(fragment.rstrip(), node)
    return found


def _anchor_names(page: Document) -> set[str]:
    names = {node.id or "" for node in page.tree.css("[id]")}
    return names | {name for node in page.anchors if (name := node.attrs.get("name"))}


def lacks(names: set[str], fragment: str) -> bool:
    """Whether a browser would find nothing to scroll to in a page with these anchors."""
    if fragment in names or fragment.startswith(("!", "/")):  # those are a script's routes
        return False
    fragment = re.sub("[\t\r\n]", "", fragment).partition(":~:")[0]  # what follows is text to highlight
    return fragment.lower() not in ("", "top") and names.isdisjoint((fragment, unquote(fragment)))


def link_text(node: LexborNode) -> str:
    """What a reader sees of a link or an image, or is told in its place."""
    if node.tag == "a" and (text := _tidy(node.text())):
        return text
    return next(filter(None, map(_tidy, _labels(node))), "")


def _labels(node: LexborNode) -> Iterator[str]:
    for each in (node, node.css_first("img")):
        yield from (each.attrs.get(name) or "" for name in ("alt", "aria-label", "title") if each)


def _tidy(text: str) -> str:
    return " ".join(text.split(maxsplit=_TEXT_LENGTH))[:_TEXT_LENGTH]


def text_of_link(page: Document, url: str) -> str:
    """Of the first link in `page` that leads to `url`."""
    resolve, key = resolver(page.base, page.encoding), url_key(url)
    for address, links in _links_by_address(page).items():
        if url_key(resolve(address) or "") == key:
            return link_text(next(iter(links.values())))
    return ""


def _holder_of(reference: Reference, page: str) -> Holder:
    node = reference.node
    if reference.syntax is Syntax.SRCSET or (node.tag == "meta" and reference.way == ASSET):
        kind = "image"
    elif "stylesheet" in (node.attrs.get("rel") or "").lower():
        kind = "stylesheet"
    else:
        kind = _KINDS.get(node.tag or "") or _KINDS_BY_WAY[reference.way]
    return Holder(page, kind, link_text(node))
