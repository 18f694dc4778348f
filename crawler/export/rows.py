"""The row that describes a URL, in JSON Lines and in CSV."""

from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from crawler.export.source import Source
from crawler.store import lookup


class Row(msgspec.Struct, gc=False):
    url: str
    state: str
    reason: str | None
    status: int | None
    depth: int | None
    referrer: str | None
    content_type: str | None
    size: int | None
    title: str | None
    file: str | None
    elapsed: float | None
    fetched_at: str | None
    location: str | None
    detail: str | None


COLUMNS = Row.__struct_fields__


def rows(source: Source) -> Iterator[Row]:
    for record in source.all_met():
        yield Row(
            url=record.url,
            state=record.state,
            reason=record.reason or None,
            status=record.shown_status,
            depth=record.depth,
            referrer=lookup.url_of(source.folder, record.referrer),
            content_type=record.content_type or None,
            size=record.size,
            title=record.title or None,
            file=record.file and source.folder.file_within(record),
            elapsed=record.elapsed and round(record.elapsed, 4),
            fetched_at=timestamp(record.fetched_at) if record.fetched_at else None,
            location=record.location,
            detail=record.detail or None,
        )


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
