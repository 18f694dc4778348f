"""A WARC 1.1 archive: a response record for each saved body and each redirect."""

import contextlib
import gzip
import io
import os
import re
from collections.abc import Iterator
from functools import partial
from http.client import responses
from typing import Any, BinaryIO, NamedTuple

from warcio.recordbuilder import RecordBuilder
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawler.export.output import write_file
from crawler.export.rows import timestamp
from crawler.export.source import NothingToExport, Source, Summary
from crawler.policy.tokens import is_secret_header, without_tokens
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import BATCH_BYTES, map_records
from crawler.version import __version__

SOFTWARE = f"SiteCrawler/{__version__}"
_GZIP_LEVEL = 4  # warcio's own 9 takes several times as long, to save a few per cent
_OF_THE_WIRE = {"content-length", "content-encoding", "transfer-encoding"}
_OF_THE_CODED_BODY = {"content-md5", "digest", "content-digest", "repr-digest", "content-range"}
_LINE_BREAK = re.compile(r"[\r\n]+")
_BUILDER = RecordBuilder(warc_version="1.1")


class _HeadersAsServed(StatusAndHeaders):  # type: ignore[misc]
    def to_ascii_bytes(self, filter_func: Any = None) -> bytes:
        """They were read as Latin-1, so this gives back the bytes that came. warcio would escape them, or raise."""
        return bytes(self.to_str(filter_func).encode("latin-1", "replace")) + b"\r\n"


class Capture(NamedTuple):
    """What a CDXJ index needs to know of one response in the archive."""

    url: str
    date: str
    mime: str
    status: int
    digest: str
    offset: int
    length: int


class _Counting(io.BytesIO):
    """Passes what is written on to a file, which may be a pipe that cannot tell how far it has come."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._count = file, 0

    def write(self, data: Any) -> int:
        self._count += len(data)
        return self._file.write(data)

    def tell(self) -> int:
        return self._count


def export(source: Source, path: str) -> Summary:
    name = os.path.basename(path).encode(errors="replace").decode()
    with write_file(path, source.folder, is_text=False) as file:
        written = write_archive(source, file, name, compress=path.lower().endswith(".gz"))
        return Summary(sum(1 for _ in written), "response")


def write_archive(
    source: Source, file: BinaryIO, name: str, *, compress: bool
) -> Iterator[tuple[Record, list[Capture]]]:
    """Gives each URL once it is written, with its records. Raises NothingToExport."""
    wanted, file, is_empty = source.with_assets(), _Counting(file), True
    records = (record for record in source.every_record() if wanted[record.id] and _is_archived(record))
    about = {"software": SOFTWARE, "format": "WARC File Format 1.1"}
    _write(file, _BUILDER.create_warcinfo_record(_LINE_BREAK.sub(" ", name), about), compress)
    for record, packed in map_records(partial(_pack, compress), source.folder, records):
        if packed is None:
            captures = _write_response(file, source.folder, record, compress)
        else:
            captures = [capture._replace(offset=file.tell() + capture.offset) for capture in packed[1]]
            file.write(packed[0])
        is_empty = False
        yield record, captures
    if is_empty:
        raise NothingToExport


def _is_archived(record: Record) -> bool:
    return (record.has_copy or record.redirects) and record.is_get


def _pack(compress: bool, folder: CrawlFolder, record: Record) -> tuple[bytes, list[Capture]] | None:
    """None for a body too large to hold in memory."""
    if (record.size or 0) > 4 * BATCH_BYTES:
        return None
    captures = _write_response(packed := io.BytesIO(), folder, record, compress)
    return packed.getvalue(), captures


def _write_response(file: BinaryIO, folder: CrawlFolder, record: Record, compress: bool) -> list[Capture]:
    if record.has_copy:
        status, headers, moment = record.saved_status, _headers_of_copy(record), record.saved_at
    else:  # of a redirect, only this much is kept
        status, headers, moment = record.status, [("location", record.location or "")], record.fetched_at
    with open(folder.checked_path(record), "rb") if record.has_copy else io.BytesIO() as body:
        size = body.seek(0, os.SEEK_END)
        body.seek(0)
        status_line = f"{status} {responses.get(status or 0, 'Unknown')}"
        response = _BUILDER.create_warc_record(
            record.url,
            "response",
            payload=body,
            length=size,
            http_headers=_HeadersAsServed(status_line, [*headers, ("content-length", str(size))], "HTTP/1.1"),
            warc_headers_dict={"WARC-Date": timestamp(moment or 0)},
        )
        place = _write(file, response, compress)
    digest, date = map(response.rec_headers.get_header, ("WARC-Payload-Digest", "WARC-Date"))
    mime = record.content_type if record.has_copy else None
    captures = [Capture(record.url, date, mime or "unk", status or 0, digest, *place)]
    if record.url_as_met != record.url:  # a replay must find it by the link that led to it, too
        revisit = _BUILDER.create_revisit_record(
            record.url_as_met, digest, record.url, date, response.http_headers, {"WARC-Date": date}
        )
        place = _write(file, revisit, compress)
        captures.append(Capture(record.url_as_met, date, "warc/revisit", status or 0, digest, *place))
    return captures


def _headers_of_copy(record: Record) -> list[tuple[str, str]]:
    """The body is stored decoded, so the headers that describe it on the wire are kept under other names.

    An archive is for handing on, so a header that holds a token is left out, as cookies are.
    """
    headers = record.headers
    untrue = _OF_THE_WIRE | _OF_THE_CODED_BODY if "content-encoding" in headers else _OF_THE_WIRE
    return [
        (f"x-crawler-{name}" if name in untrue else name, without_tokens(line, clicked=False))
        for name, value in headers.items()
        if not is_secret_header(name)
        for line in _LINE_BREAK.split(value)
    ]


def _write(file: BinaryIO, record: Any, compress: bool) -> tuple[int, int]:
    """Gives its offset and length. Each record is a gzip member of its own, so that a reader can seek to it."""
    offset = file.tell()
    with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) if compress else contextlib.nullcontext(file) as stream:
        WARCWriter(stream, gzip=False).write_record(record)
    return offset, file.tell() - offset
