"""Making the text of one saved file, for the index. This may run in a worker process."""

import hashlib
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from crawler.errors import DamagedFile
from crawler.markdown.kinds import TEXT_KINDS, check_size, kind_of
from crawler.markdown.text import Selectors
from crawler.read import Unreadable
from crawler.store.folder import CrawlFolder, Record
from crawler.store.text_index import StoredText

if TYPE_CHECKING:
    from crawler.read.content.template import Template


class Recipe(NamedTuple):
    """A saved file, with all else that its text depends on."""

    record: Record
    selectors: Selectors
    template: bytes
    had_login: bool  # of a page: its crawl had one, so it may hold tokens

    @property
    def size(self) -> int | None:
        return self.record.size

    @property
    def is_html(self) -> bool:
        return self.record.is_html

    def key(self, digest: bytes) -> bytes:
        """The key in the index of the text that this recipe makes of a file with this digest."""
        record = self.record
        served_as = record.content_type, record.headers.get("content-type"), record.file
        return hashlib.sha1(msgspec.msgpack.encode([digest, record.url, served_as, *self[1:]])).digest()


def document_kind(record: Record) -> str:
    """Empty unless it is a document that a person could open, and no file that only a script or a crawler reads."""
    kind = kind_of(record.content_type or "", record.file or "") if record.file and not record.page else ""
    return kind if kind and (record.roles.shown or kind not in TEXT_KINDS) else ""


def has_text(record: Record) -> bool:
    return record.is_content or (record.has_copy and not record.is_view and bool(document_kind(record)))


def convert(folder: CrawlFolder, recipe: Recipe) -> StoredText | DamagedFile:
    """Convert a saved file to its text. If it cannot be read, the result holds the problem instead."""
    from crawler.markdown.reading import text_of

    record, kind = recipe.record, document_kind(recipe.record)
    digest = record.digest or b""
    try:
        if kind:
            check_size(record.size or 0, kind)
        body, content_type = folder.html(record)
        digest = hashlib.sha1(body).digest()  # not the record's, if a refresh has just replaced the file
        template, had_login = _decoded(recipe.template), recipe.had_login
        text, relations = text_of(record.url, body, content_type, kind, recipe.selectors, template, had_login=had_login)
    except Unreadable as error:
        return StoredText(recipe.key(digest), record.url, str(error), b"", b"")
    except DamagedFile as error:
        return error
    return StoredText(recipe.key(digest), record.url, "", *map(msgspec.msgpack.encode, (relations, text)))


@lru_cache(maxsize=16)
def _decoded(template: bytes) -> "Template | None":
    from crawler.read.content.template import Template

    return msgspec.msgpack.decode(template, type=Template) if template else None
