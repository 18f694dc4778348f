"""The template of each site of a crawl, learned from a sample of its pages and kept in the index."""

import contextlib
import hashlib

import msgspec

from crawler.errors import DamagedFile
from crawler.index.samples import Sampled, Samples
from crawler.read import Unreadable, reading
from crawler.store.folder import CrawlFolder
from crawler.store.text_index import IndexFile, shown_digest


class Templates(dict[str, bytes]):
    """By site, encoded. Equal templates have equal bytes, so a text's key can hold them."""

    def __init__(self, folder: CrawlFolder, file: IndexFile) -> None:
        self._folder, self._file, self._samples = folder, file, Samples(folder)

    def __missing__(self, site: str) -> bytes:
        sample = self._samples.of(site)
        pages = [(each.is_random, each.record.url, shown_digest(self._folder, each.record)) for each in sample]
        key = hashlib.sha1(msgspec.msgpack.encode(pages)).digest()
        if (template := self._file.memo(key) if len(sample) > 1 else b"") is None:
            template, is_whole = _learn(self._folder, sample)
            if is_whole:
                self._file.add_memo(key, template)
        self[site] = template
        return template


def _learn(folder: CrawlFolder, sample: list[Sampled]) -> tuple[bytes, bool]:
    """The template, and whether every file of the sample was sound."""
    from crawler.markdown.parsing import parse
    from crawler.read.content import declared_content, siblings, template

    pages, is_whole = [], True
    for family, is_random, record in sample if len(sample) >= siblings.FEWEST_PAGES else ():
        try:
            with contextlib.suppress(Unreadable), reading():
                page = parse(record.url, *folder.html(record))
                if (declared := declared_content(page)) and page.tree.body:
                    pages.append((family, is_random, template.traits_of(page, page.tree.body, declared)))
        except DamagedFile:
            is_whole = False
    learned = template.learn(pages)
    return msgspec.msgpack.encode([sorted(part) for part in learned]) if learned.frame else b"", is_whole
