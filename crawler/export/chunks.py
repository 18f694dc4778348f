"""The Markdown of each page and document in pieces that are fit to embed, as JSON Lines."""

import hashlib
import re
from collections.abc import Iterator

import msgspec

from crawler.export.markdown.site import open_site
from crawler.export.output import write_file
from crawler.export.source import NothingToExport, Source, Summary
from crawler.markdown.chunks import Chunk, chunks_of
from crawler.store.scratch import scratch_database
from crawler.store.scratch.repeats import Repeats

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
            for page in site.catalogue.with_duplicates():
                for chunk in chunks_of(site.text(page), size):
                    repeats.add(_said(chunk), page.demerit, chunk.url, msgspec.msgpack.encode(chunk))
        for data, others in repeats.distinct():
            chunk = msgspec.msgpack.decode(data, type=Chunk)
            chunk.also_at = [url for url in dict.fromkeys(others) if url != chunk.url]
            yield chunk


def _said(chunk: Chunk) -> bytes:
    """The same for chunks that repeat one another. The headings of two versions of a manual differ in their numbers."""
    context = re.sub(r"[\d.]+", "", "\n".join(chunk.headings)) if len(chunk.text) < _SPEAKS_FOR_ITSELF else ""
    return hashlib.sha1(f"{context}\0{chunk.text}".encode()).digest()
