"""One saved page or document, or one section of it."""

import difflib
import heapq
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from msgspec import Struct

from crawler.errors import CrawlerError
from crawler.index.converting import document_kind, has_text
from crawler.index.texts import Texts, selectors_of
from crawler.markdown.text import Text, with_anchor
from crawler.read import Unreadable
from crawler.store.folder import CrawlFolder, Record
from crawler.store.typed_urls import readings

if TYPE_CHECKING:
    from crawler.read.html import Document

_MOST_SUGGESTED = 5
_MOST_ANCHORS = 20


class Reading(Struct):
    """A page, a document, or one section of either."""

    url: str
    title: str
    markdown: str


def read_saved(folder: CrawlFolder, typed: str, given: Mapping[str, Any]) -> Reading:
    """`typed` is a URL or a path on the site, perhaps with an anchor. Raises CrawlerError, which says what is there."""
    record, anchor = find(folder, typed)
    text = saved_text(folder, record, given)
    return part_of(text, anchor, lambda: folder.document(record) if record.is_html else None)


def saved_text(folder: CrawlFolder, record: Record, given: Mapping[str, Any]) -> Text:
    with Texts(folder, selectors_of(folder, given)) as texts:
        try:
            return texts.text(record)
        except Unreadable as error:
            raise CrawlerError(f"cannot read {record.url}: {error}", url=record.url) from None


def find(folder: CrawlFolder, typed: str) -> tuple[Record, str]:
    """The record that has the text, and the anchor that was asked for."""
    urls = readings(folder, typed)
    first = next(filter(None, map(folder.find, urls)), None)
    if first is None:
        nearest = "".join(f"\n  {url}" for url in _nearest(folder, urls[-1] if "#" in urls[0] else urls[0]))
        advice = f" The nearest that it has:{nearest}" if nearest else ""
        raise CrawlerError(f"the crawl has no {typed.partition('#')[0]}.{advice}", url=urls[0])
    record = folder.end_of(first)
    if not record.has_copy:
        cause = f": {record.cause}" if record.reason else ""
        raise CrawlerError(f"{record.url} is not saved ({record.state}{cause})", url=record.url, status=record.status)
    if not (record.is_html or document_kind(record)):
        raise CrawlerError(f"{record.url} is neither a page nor a document, but {record.content_type}", url=record.url)
    return record, "" if "#" in first.url else typed.partition("#")[2]


def _nearest(folder: CrawlFolder, url: str) -> list[str]:
    """By the pairs of letters that they share, which is quick enough for any crawl."""

    def pairs(text: str) -> set[tuple[str, str]]:
        return set(pairwise(text.lower()))

    def likeness(other: str) -> float:
        return len(wanted & (own := pairs(other))) / len(wanted | own)

    wanted = pairs(url)
    return heapq.nlargest(_MOST_SUGGESTED, (each.url for each in folder.records() if has_text(each)), key=likeness)


def part_of(text: Text, anchor: str, page: "Callable[[], Document | None]") -> Reading:
    """`page` is parsed only for an anchor that begins no section, to find the section that it is in."""
    if not (anchor := anchor.partition(":~:")[0]):  # what follows that asks a browser to find some words
        return Reading(text.url, text.title, text.titled())
    for name in anchor, unquote(anchor):
        if (markdown := text.at(name)) is not None:
            return Reading(with_anchor(text.url, name), text.title, markdown)
    anchor, known = unquote(anchor), text.anchors()
    if (document := page()) and document.tree.root:
        from crawler.markdown.anchors import section_around

        if (around := section_around(document.tree.root, anchor, set(known))) is not None:
            return part_of(text, around, page)
    raise CrawlerError(f"{text.url} has no #{anchor}. {_anchors_in(text, anchor)}", url=text.url)


def _anchors_in(text: Text, missing: str) -> str:
    if text.page_starts:
        return f"It has #page=1 to #page={len(text.page_starts)}."
    if not (known := text.anchors()):
        return "It has no anchors."
    shown = list(dict.fromkeys([*difflib.get_close_matches(missing, known), *known]))[:_MOST_ANCHORS]
    more = f"\n  and {len(known) - len(shown):,} more" if len(known) > len(shown) else ""
    return "It has:" + "".join(f"\n  #{anchor}" for anchor in shown) + more
