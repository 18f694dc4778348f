"""The template of each site of a crawl, learned from a sample of its pages and kept in the index."""

import contextlib
import hashlib
import zlib
from bisect import insort
from collections import defaultdict
from functools import cached_property

import msgspec

from crawler.errors import DamagedFile
from crawler.limits import MB
from crawler.read import Unreadable, reading
from crawler.store.folder import CrawlFolder, Record
from crawler.store.text_index import IndexFile, shown_digest
from crawler.urls import site_of

_SAMPLE = 30  # pages of each site
_LARGEST_SAMPLED = 2 * MB


class Templates(dict[str, bytes]):
    """By site, encoded. Equal templates have equal bytes, so a text's key can hold them."""

    def __init__(self, folder: CrawlFolder, file: IndexFile) -> None:
        self._folder, self._file = folder, file

    @cached_property
    def _samples(self) -> dict[str, list[tuple[int, int]]]:
        """Chosen by URL alone, and from the whole crawl, so that a page comes out the same in any export."""
        samples: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for record in self._folder.select("page"):
            if record.is_content and (record.size or 0) <= _LARGEST_SAMPLED:
                sample = samples[site_of(record.url)]
                insort(sample, (zlib.crc32(record.url.split("/", 3)[3].encode()), record.id))
                del sample[_SAMPLE:]
        return samples

    def __missing__(self, site: str) -> bytes:
        records = list(filter(None, (self._folder.by_id(id) for _, id in self._samples[site])))
        key = hashlib.sha1(b"".join(shown_digest(self._folder, record) for record in records)).digest()
        if (template := self._file.memo(key) if len(records) > 1 else b"") is None:
            template, is_whole = _learn(self._folder, records)
            if is_whole:
                self._file.add_memo(key, template)
        self[site] = template
        return template


def _learn(folder: CrawlFolder, records: list[Record]) -> tuple[bytes, bool]:
    """The template, and whether every file of the sample was sound."""
    from crawler.markdown.parsing import parse
    from crawler.read.content import main_content, template

    pages, is_whole = [], True
    for record in records if len(records) >= template.FEWEST_PAGES else ():
        try:
            with contextlib.suppress(Unreadable), reading():
                if content := main_content(parse(record.url, *folder.html(record))):
                    pages.append(template.marks_of(content))
        except DamagedFile:
            is_whole = False
    learned = template.learn(pages)
    return msgspec.msgpack.encode([sorted(learned.marks), sorted(learned.places)]) if learned.marks else b"", is_whole
