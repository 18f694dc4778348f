"""A sitemap of the saved pages; past the protocol's limits, an index and its parts."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote
from xml.sax.saxutils import escape

from crawler.export.output import STDOUT, OutputError, check_replaceable, write_file
from crawler.export.parallel import map_records
from crawler.export.rows import timestamp
from crawler.export.source import NothingToExport, Source, Summary, is_get
from crawler.read import OverLimit, fields
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import origin_of

MOST_URLS = 50_000
MOST_BYTES = 50_000_000
_LONGEST_URL = 2047
_START = b'<?xml version="1.0" encoding="UTF-8"?>\n<!-- Exported by SiteCrawler -->\n'
_NOT_IN_A_URI = re.compile(r"%(?![0-9a-fA-F]{2})|[^\w%:/?@!$&'()*+,;=.~-]", re.A)


def export(source: Source, path: str) -> Summary:
    pages = (record for record in source.records() if record.is_page and is_get(record))
    summary, left_out = Summary(0, "URL"), 0

    def entries() -> Iterator[bytes]:
        nonlocal left_out
        for _, entry in map_records(_entry, source.folder, pages):
            if entry:
                summary.count += 1
                yield entry
            else:
                left_out += 1

    with contextlib.ExitStack() as files:  # they take their names together, the index last
        top = files.enter_context(write_file(path, _is_ours))
        parts, names = _split(entries()), []
        first, second = next(parts, None), next(parts, None)
        if first is None:
            raise NothingToExport
        if second is None:
            _write(top, "urlset", first)
        elif path == STDOUT:
            raise OutputError("this sitemap is too large for one file, so it cannot go to stdout")
        else:
            for number, part in enumerate(chain([first, second], parts), 1):
                names.append(_part_path(path, number).name)
                _write(files.enter_context(write_file(_part_path(path, number), _is_ours)), "urlset", part)
            home = origin_of(next((each.url for each in source.folder.entries()), source.folder.settings["urls"][0]))
            _write(top, "sitemapindex", (_element("sitemap", f"{home}/{quote(name)}") for name in names))
            summary.notes.append(f"It is an index of {len(names)} files beside it, which it expects at {home}/")
    if path != STDOUT:
        _remove_parts(path, len(names) + 1)
    if left_out:
        summary.notes.append(f"Pages left out for saying noindex, or for too long a URL: {left_out:,}.")
    return summary


def _is_ours(head: bytes) -> bool:
    return head.startswith(_START)


def _part_path(path: str, number: int) -> Path:
    stem, ending = os.path.splitext(path)
    return Path(f"{stem}-{number}{ending}")


def _remove_parts(path: str, first: int) -> None:
    """Those left from an earlier, larger sitemap."""
    with contextlib.suppress(OSError, OutputError):
        for number in count(first):
            check_replaceable(part := _part_path(path, number), _is_ours)
            part.unlink()


def _entry(folder: CrawlFolder, record: Record) -> bytes | None:
    root = origin_of(record.url)  # the brackets of an IPv6 host must stay
    url = root + _NOT_IN_A_URI.sub(lambda match: quote(match[0]), record.url[len(root) :])
    if len(url) > _LONGEST_URL or _says_noindex(folder, record):
        return None
    try:
        modified = timestamp(max(0, parsedate_to_datetime(record.headers.get("last-modified", "")).timestamp()))
    except (ValueError, OverflowError, OSError):
        return _element("url", url)
    return _element("url", url, f"<lastmod>{modified}</lastmod>")


def _says_noindex(folder: CrawlFolder, record: Record) -> bool:
    if fields.says_noindex(record.headers.get("x-robots-tag", "")):
        return True
    try:  # most pages need no parsing
        return b"robots" in folder.html(record)[0].lower() and fields.says_noindex(
            folder.document(record).meta("robots")
        )
    except OverLimit:
        return False


def _element(tag: str, url: str, more: str = "") -> bytes:
    location = escape(url, {"'": "&apos;"})
    return f"<{tag}><loc>{location}</loc>{more}</{tag}>\n".encode()


def _split(entries: Iterable[bytes]) -> Iterator[list[bytes]]:
    part: list[bytes] = []
    size = 0
    for entry in entries:
        if len(part) == MOST_URLS or size + len(entry) > MOST_BYTES:
            yield part
            part, size = [], 0
        part.append(entry)
        size += len(entry)
    if part:
        yield part


def _write(file: BinaryIO, root: str, entries: Iterable[bytes]) -> None:
    file.write(_START + f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'.encode())
    file.writelines(entries)
    file.write(f"</{root}>\n".encode())
