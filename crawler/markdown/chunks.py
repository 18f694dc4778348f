"""A page's Markdown in pieces that are fit to embed."""

import hashlib
from collections.abc import Iterator

from msgspec import Struct

from crawler.markdown.cutting import cut
from crawler.markdown.syntax import plain
from crawler.markdown.text import Text


class Chunk(Struct):
    """A section of a page or a document, or a piece of a long one."""

    url: str  # ends in the section's anchor
    title: str
    headings: list[str]
    markdown: str
    text: str  # what to embed
    id: str  # changes whenever a field above does
    language: str
    also_at: list[str] = []  # the other places that have the same text


def chunks_of(text: Text, size: int) -> Iterator[Chunk]:
    for part in text.parts():
        for markdown in cut(part.markdown, size):
            if words := plain(markdown):
                id = hashlib.sha1("\0".join([part.url, *part.headings, markdown]).encode()).hexdigest()[:32]
                yield Chunk(part.url, text.title, part.headings, markdown, words, id, text.language)
