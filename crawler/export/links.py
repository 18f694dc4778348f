"""The link graph: a row for each link, embedded file, sitemap entry and redirect."""

from collections.abc import Iterator

import msgspec

from crawler import limits
from crawler.export import csv, jsonl
from crawler.export.source import Source, Summary
from crawler.policy.robots import OUR_TOKEN
from crawler.policy.tokens import without_tokens
from crawler.read import Unreadable, fields, reading, sitemap
from crawler.read.labels import kind_of, link_text
from crawler.read.registry import mentions_in
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records
from crawler.urls import resolve_all, resolver

_NOT_VOUCHED_FOR = frozenset({"nofollow", "ugc", "sponsored"})
_TARGETS_KEPT = 20_000

_Target = tuple[int, str, int | None]  # its id, its URL as it may be shown, and its status


class Link(msgspec.Struct, frozen=True, gc=False):
    source: str
    target: str
    kind: str
    text: str
    nofollow: bool
    status: int | None  # the target's own, so 301 for one that has moved


def export(source: Source, path: str) -> Summary:
    unreadable = 0

    def links() -> Iterator[Link]:
        nonlocal unreadable
        records = (record for record in source.records() if record.has_copy or record.redirects)
        for _, (found, was_read) in map_records(_Reader(source.folder.had_spider), source.folder, records):
            unreadable += not was_read
            yield from found

    if path.lower().endswith(".csv"):
        summary = Summary(csv.write_rows(source, path, Link.__struct_fields__, links()), "link")
    else:
        summary = Summary(jsonl.write_rows(source, path, links()), "link")
    if unreadable:
        summary.notes.append(f"Saved files that cannot be parsed, and whose links have no text: {unreadable:,}.")
    return summary


def may_be_sitemap(record: Record) -> bool:
    roles = record.roles
    is_expected = roles.sitemap or roles.guess or roles.entry or sitemap.is_llms_txt(record.url)
    return not record.is_html and (is_expected or "/xml" in (record.content_type or ""))


def listed_in(folder: CrawlFolder, record: Record) -> list[str]:
    """The URLs in a saved file, if it is a sitemap. The crawl does not keep those as links."""
    if not may_be_sitemap(record):
        return []
    with open(folder.checked_path(record), "rb") as file:
        found = sitemap.parse(file.read(limits.SITEMAP_BYTES + 1), record.url)
    return resolve_all(record.url, found.pages + found.sitemaps) if found else []


def kind_outside_markup(source: Record) -> str:
    """For the links that only the crawl knows of: in stylesheets and headers, or made by scripts or a spider."""
    if source.redirects:
        return "redirect"
    kind = source.content_type or ""
    return "asset" if kind == "text/css" or mentions_in(source.url, source.roles, kind, source.size or 0) else "link"


class _Reader:
    """Gives one record's links, and whether its file could be read."""

    def __init__(self, had_spider: bool) -> None:
        self._had_spider = had_spider
        self._targets: dict[str, _Target | None] = {}  # most links stand on many pages

    def __call__(self, folder: CrawlFolder, record: Record) -> tuple[list[Link], bool]:
        links: dict[Link, int] = {}  # each with its target's id
        was_read = True
        try:
            with reading():
                for url, kind, text, nofollow in _written_in(folder, record):
                    if target := self._target(folder, url):
                        id, shown, status = target
                        links[Link(record.url, shown, kind, text, nofollow, status)] = id
        except Unreadable:
            was_read = False
        unwritten = lookup.targets(folder, record, with_skipped=True).difference(links.values(), [record.id])
        rest = filter(None, map(folder.by_id, sorted(unwritten)))
        kind = kind_outside_markup(record)
        return [*links, *(Link(record.url, each.url, kind, "", False, each.shown_status) for each in rest)], was_read

    def _target(self, folder: CrawlFolder, url: str) -> _Target | None:
        """Without a spider, a URL that the folder does not know was kept without a token, and must not be shown."""
        if url not in self._targets:
            if len(self._targets) > _TARGETS_KEPT:
                self._targets.clear()
            unasked = (0, without_tokens(url, wary=True), None) if self._had_spider else None
            known = folder.find(url)
            self._targets[url] = (known.id, known.url, known.shown_status) if known else unasked
        return self._targets[url]


def _written_in(folder: CrawlFolder, record: Record) -> Iterator[tuple[str, str, str, bool]]:
    """Each (URL, kind, text, nofollow)."""
    if not record.is_html:
        yield from ((url, "sitemap", "", False) for url in (listed_in(folder, record) if record.has_copy else ()))
        return
    page = folder.document(record)
    resolve = resolver(page.base, page.encoding)
    forbids_all = fields.says_nofollow(f"{record.headers.get('x-robots-tag', '')}\n{page.meta('robots')}", OUR_TOKEN)
    for reference in page.references():
        rel = (reference.node.attrs.get("rel") or "").lower().split()
        nofollow = reference.way.link and (forbids_all or not _NOT_VOUCHED_FOR.isdisjoint(rel))
        for href in reference.hrefs():
            if not href.startswith("#") and (url := resolve(href)):
                yield url, kind_of(reference), link_text(reference.node), nofollow
