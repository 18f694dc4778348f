"""The Markdown of each page and document in pieces that are fit to embed, as JSON Lines."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import msgspec

from crawler.export.markdown.site import open_site
from crawler.export.output import write_file
from crawler.export.source import NothingToExport, Source, Summary
from crawler.markdown.chunks import Chunk, chunks_of
from crawler.markdown.text import Text
from crawler.store.folder import CrawlFolder
from crawler.store.parallel import map_records
from crawler.store.scratch.repeats import Repeats
from crawler.store.temporary import scratch_database

_SPEAKS_FOR_ITSELF = 200  # characters; a shorter text, such as "Returns nothing.", means what its headings make of it


def export(source: Source, path: str, size: int) -> Summary:
    pages, count = Summary(0, "page"), 0
    with write_file(path, source.folder) as file:
        for chunk in distinct_chunks(source, size, pages):
            file.write(msgspec.json.encode(chunk) + b"\n")
            count += 1
        if not count:
            raise NothingToExport
    return Summary(count, "chunk", pages.notes)


def distinct_chunks(source: Source, size: int, summary: Summary) -> Iterator[Chunk]:
    """In reading order. `summary` gets the notes on what was left out."""
    with scratch_database() as connection:
        repeats = Repeats(connection)
        with open_site(source, summary) as site:
            pages = (_Uncut.of(site.text(page), page.demerit) for page in site.catalogue.with_duplicates())
            for page, chunks in map_records(partial(_cut, size), source.folder, pages):
                for said, url, data in chunks:
                    repeats.add(said, page.demerit, url, data)
        for data, others in repeats.distinct():
            chunk = msgspec.msgpack.decode(data, type=Chunk)
            chunk.also_at = [url for url in dict.fromkeys(others) if url != chunk.url]
            yield chunk


class _Uncut(NamedTuple):
    """A page's text, on its way to whichever process cuts it."""

    text: bytes
    size: int
    demerit: int
    is_html: bool = False

    @classmethod
    def of(cls, text: Text, demerit: int) -> Self:
        return cls(encoded := msgspec.msgpack.encode(text), len(encoded), demerit)


def _cut(size: int, folder: CrawlFolder, page: _Uncut) -> list[tuple[bytes, str, bytes]]:
    chunks = chunks_of(msgspec.msgpack.decode(page.text, type=Text), size)
    return [(_said(chunk), chunk.url, msgspec.msgpack.encode(chunk)) for chunk in chunks]


def _said(chunk: Chunk) -> bytes:
    """The same for chunks that repeat one another. The headings of two versions of a manual differ in their numbers."""
    context = re.sub(r"[\d.]+", "", "\n".join(chunk.headings)) if len(chunk.text) < _SPEAKS_FOR_ITSELF else ""
    return hashlib.sha1(f"{context}\0{chunk.text}".encode()).digest()
