"""Reading a page back from the folder, to compare an answer with."""

import re

from crawler import limits
from crawler.errors import FolderError
from crawler.frontier.read_ahead import Shown
from crawler.read import Unreadable, blocks, fields, indexing, reading
from crawler.store.folder import CrawlFolder

_IS_TEXT = re.compile(r"^text/|[/+](?:json|xml)$").search
_IS_ARCHIVE = re.compile(r"[/-](?:g?zip|bzip2|xz|zstd|tar)$").search


def read_copy(folder: CrawlFolder, id: int) -> bytes | None:
    record = folder.by_id(id)
    try:
        return folder.html(record)[0] if record and record.file else None
    except FolderError:
        return None


def read_shown(folder: CrawlFolder, id: int) -> Shown | None:
    record = folder.by_id(id)
    if not (record and record.has_copy and record.digest):
        return None
    kind = record.content_type or ""
    try:
        with reading():
            if record.is_html:
                page = folder.document(record)
                labels, noindex = blocks.labels_of(page), indexing.says_noindex(page, record.headers)
                return Shown(record.digest, blocks.blocks_of_page(page), True, False, labels, noindex)
            if _IS_TEXT(kind) and (record.size or 0) <= limits.HTML_BYTES:
                noindex = fields.says_noindex(record.headers.get("x-robots-tag", ""))
                return Shown(record.digest, blocks.blocks_of_file(folder.body(record)), says_noindex=noindex)
    except (Unreadable, FolderError):
        return None
    return Shown(record.digest, [], is_archive=bool(_IS_ARCHIVE(kind)))
