"""Telling a text file that is only the source of a saved page, as many manuals offer beside each of their pages."""

import contextlib
import hashlib
import re
from collections.abc import Iterator

from crawler.errors import DamagedFile
from crawler.index.converting import document_kind
from crawler.markdown.kinds import TEXT_KINDS
from crawler.store.folder import CrawlFolder, Record
from crawler.store.text_index import IndexFile, shown_digest
from crawler.urls import folder_of, path_of

_LARGEST = 2_000_000  # bytes
_SAMPLES = 40
_LEAST_SHARE = 0.6  # of the samples; a source also has comments and directives
# Runs that no markup interrupts, so that they are the same bytes in both files.
_PHRASES = re.compile(rb"(?<=[a-z\x80-\xff] )[a-z\x80-\xff ]{20}|[\x80-\xff]{24}").findall
_WORDS = re.compile(rb"[\w\x80-\xff]{3,}").findall


def page_made_from(folder: CrawlFolder, file: IndexFile, record: Record) -> Record | None:
    """The page that has this file's name, and most of what it says."""
    if record.page or document_kind(record) not in TEXT_KINDS or (record.size or 0) > _LARGEST:
        return None
    for page in _named_alike(folder, record):
        key = hashlib.sha1(b"source" + (record.digest or b"") + shown_digest(folder, page)).digest()
        with contextlib.suppress(DamagedFile):
            if (is_source := file.memo(key)) is None:
                file.add_memo(key, is_source := b"yes" if _repeats(folder.body(record), folder.html(page)[0]) else b"")
            if is_source:
                return page
    return None


def _named_alike(folder: CrawlFolder, record: Record) -> Iterator[Record]:
    """a.md beside a.html, or a.rst.txt anywhere if a.html links to it."""
    bare = record.url.rpartition(".")[0]
    beside = [bare, f"{bare}.html", f"{bare}/", folder_of(record.url)]
    for page in filter(None, [folder.by_id(record.referrer or 0), *map(folder.find, beside)]):
        if page.is_content and _stems(page.url) & _stems(record.url):
            yield page


def _stems(url: str) -> set[str]:
    """a/b.rst.txt, a/b.html, a/b/ and a/b/index.html all have b."""
    *folders, name = path_of(url).split("/")
    stem = name.partition(".")[0] or "index"
    return {stem, folders[-1]} if stem == "index" else {stem}


def _repeats(source: bytes, page: bytes) -> bool:
    found = _PHRASES(source)
    found = found if len(found) > _SAMPLES // 8 else _WORDS(source)
    samples = found[:: len(found) // _SAMPLES + 1]
    return bool(samples) and sum(sample in page for sample in samples) >= _LEAST_SHARE * len(samples)
