"""Saved pages and their links, in the shape that they had while the crawl ran."""

from collections.abc import Iterator

from crawler.model import UNLINKED, Body, PageFacts, Request, Response, Visit
from crawler.store.folder import CrawlFolder, Record
from crawler.store.rows import Rows


def request_of(record: Record) -> Request:
    depth = UNLINKED if record.depth is None else record.depth
    return Request(record.url_as_met, id=record.id, depth=depth, roles=record.roles, call=record.call)


def row_at(folder: CrawlFolder, key: str) -> tuple[int, Record | None]:
    """The id of the row with this key, or 0, and its record unless the row is forgotten."""
    if record := next(folder.select("key = ?", key), None):
        return record.id, record if record.bits else None
    return folder.database.value("SELECT id FROM urls WHERE key = ?", key) or 0, None


def visit_of(folder: CrawlFolder, record: Record) -> Visit:
    rendered = folder.html(record)[0] if record.rendered else b""
    body = Body(b"" if rendered else folder.body(record), record.size or 0)
    response = Response(record.saved_status or 200, record.headers, content_type=record.content_type or "", body=body)
    return Visit(response, PageFacts(title=record.title or ""), rendered)


def targets(folder: CrawlFolder, record: Record) -> Iterator[Record]:
    """What a record led to."""
    return filter(None, (folder.by_id(abs(id)) for id in Rows(folder.database).leads(record.id)))
