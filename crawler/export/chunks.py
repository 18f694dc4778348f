"""Each page's Markdown in pieces for a search index, as JSON Lines."""

from collections.abc import Iterator
from functools import partial

import msgspec

from crawler.export.markdown.cutting import cut, is_only_headings
from crawler.export.markdown.page import Text
from crawler.export.markdown.site import outputs
from crawler.export.output import write_file
from crawler.export.source import NothingToExport, Source, Summary
from crawler.markdown.blocks import Heading
from crawler.markdown.links import with_anchor
from crawler.store.folder import Record


class Chunk(msgspec.Struct):
    url: str
    title: str
    headings: list[str]
    markdown: str


def export(source: Source, path: str, size: int) -> Summary:
    pages, count = Summary(0, "page"), 0
    with write_file(path, source.folder) as file:
        for lines in outputs(source, pages, partial(_lines, size)):
            file.write(lines)
            count += lines.count(b"\n")
        if not count:
            raise NothingToExport
    return Summary(count, "chunk", pages.notes)


def _lines(size: int, record: Record, text: Text) -> bytes:
    return b"".join(msgspec.json.encode(chunk) + b"\n" for chunk in chunks_of(text, size))


def chunks_of(text: Text, size: int) -> Iterator[Chunk]:
    for path, markdown in _sections(text):
        anchor = next((heading.anchor for heading in reversed(path) if heading.anchor), "")
        url, headings = with_anchor(text.url, anchor), [text.title, *(heading.text for heading in path)]
        yield from (Chunk(url, text.title, headings, piece) for piece in cut(markdown, size))


def _sections(text: Text) -> Iterator[tuple[list[Heading], str]]:
    """Each with the headings that it is under. A heading that has only a subheading below it goes with that."""
    path: list[Heading] = []
    start = 0
    for end, heading in text.sections:
        markdown = text.markdown[start:end].strip()
        is_bare = bool(path) and heading.level > path[-1].level and is_only_headings(markdown)
        if markdown and not is_bare:
            yield path, markdown
            start = end
        path = [*(outer for outer in path if outer.level < heading.level), heading]
    if markdown := text.markdown[start:].strip():
        yield path, markdown
