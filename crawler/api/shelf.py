"""Several crawl folders, searched and read as one."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from crawler.api.observing import UNOBSERVED, Observer
from crawler.api.reading import search
from crawler.index import reading
from crawler.index.converting import has_text
from crawler.index.reading import Reading
from crawler.index.search import Hit
from crawler.markdown.text import Text, with_anchor
from crawler.store.database import format_of
from crawler.store.folder import CrawlFolder
from crawler.store.typed_urls import readings
from crawler.urls import matches, site_of

__all__ = ["Hit", "Opening", "Reading", "Shelf"]


class Opening(NamedTuple):
    """Where a section or a PDF's page begins, in the Markdown that was read."""

    at: int
    url: str  # with its anchor; empty if it has none
    title: str


class Shelf:
    """Nothing is held open, so each call sees what a refresh has changed since the last."""

    def __init__(self, paths: Iterable[str | Path], observer: Observer = UNOBSERVED) -> None:
        """Raises FolderError."""
        self._paths = list(dict.fromkeys(Path(path).expanduser().resolve() for path in paths))
        self._observer = observer
        for path in self._paths:
            format_of(path)

    def home_urls(self) -> Iterator[str]:
        for path in self._paths:
            with CrawlFolder(path) as folder:
                yield folder.home_url()

    def search(self, query: str, limit: int) -> list[Hit]:
        """Best first. Each folder's hits keep their own order."""
        found = [search(path, query, limit, self._observer) for path in self._paths]
        return list(islice(heapq.merge(*found, key=lambda hit: -hit.score), limit))

    def pages(self, pattern: str) -> Iterator[tuple[str, str]]:
        """The URL and the title of each page and document whose URL holds `pattern`."""
        for path in self._paths:
            with CrawlFolder(path) as folder:
                records = (each for each in folder.records() if has_text(each) and matches(pattern, each.url))
                yield from ((each.url, each.title or "") for each in records)

    def read(self, url: str) -> tuple[Reading, list[Opening]]:
        """A page, a document or a section, with where its parts begin. Raises CrawlerError."""
        with CrawlFolder(max(self._paths, key=lambda path: _claim_to(url, path))) as folder:
            record, anchor = reading.find(folder, url)
            text = reading.saved_text(folder, record, {})
            part = reading.part_of(text, anchor, lambda: folder.document(record) if record.is_html else None)
        return part, _openings(text, part.markdown)


def _claim_to(typed: str, path: Path) -> tuple[bool, bool, bool]:
    """Greatest for a folder that has the URL. Failing that, the error should come from a crawl of its site."""
    with CrawlFolder(path) as folder:
        urls = readings(folder, typed)
        met = [folder.end_of(record) for record in map(folder.find, urls) if record]
        return any(each.has_copy for each in met), site_of(folder.home_url()) in map(site_of, urls), bool(met)


def _openings(text: Text, markdown: str) -> list[Opening]:
    """`markdown` is a part of the text, or all of it after its title."""
    shift = len(markdown) - len(text.markdown) if markdown == text.titled() else -text.markdown.find(markdown)
    starts = [(at, f"page={number}", "") for number, at in enumerate(text.page_starts, 1)]
    starts = starts or [(each.start, "".join(each.anchors[:1]), each.name) for each in text.sections]
    return [
        Opening(at + shift, with_anchor(text.url, anchor) if anchor and "#" not in text.url else "", title)
        for at, anchor, title in starts
        if 0 < at + shift < len(markdown)
    ]
