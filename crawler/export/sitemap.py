"""A sitemap of the pages that belong in a search engine; past the protocol's limits, an index and its parts."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote
from xml.sax.saxutils import escape

from crawler.errors import CrawlerError
from crawler.export.output import STDOUT, OutputError, remove_own, write_file
from crawler.export.rows import timestamp
from crawler.export.source import NothingToExport, Source, Summary
from crawler.read import OverLimit, fields, indexing, not_found
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records
from crawler.urls import origin_of, url_key

MOST_URLS = 50_000
MOST_BYTES = 50_000_000
_LONGEST_URL = 2047
_YEAR_10000 = 253_402_300_800  # as Unix time
_START = b'<?xml version="1.0" encoding="UTF-8"?>\n<!-- Exported by SiteCrawler -->\n'
_NOT_IN_A_URI = re.compile(r"%(?![0-9a-fA-F]{2})|[^\w%:/?@!$&'()*+,;=.~-]", re.A)


def export(source: Source, path: str) -> Summary:
    pages = (record for record in source.records() if record.is_content and record.is_get)
    summary = Summary(0, "URL")
    left_out: Counter[str] = Counter()

    def elements() -> Iterator[bytes]:
        for _, element in map_records(_url_element, source.folder, pages):
            if isinstance(element, bytes):
                summary.count += 1
                yield element
            else:
                left_out[element] += 1

    with contextlib.ExitStack() as files:  # they take their names together, the index last
        top = files.enter_context(write_file(path, source.folder))
        parts, names = _split(elements()), []
        first, second = next(parts, None), next(parts, None)
        if first is None:
            raise CrawlerError(f"nothing to export. {' '.join(_notes(left_out))}") if left_out else NothingToExport()
        if second is None:
            _write(top, "urlset", first)
        elif path == STDOUT:
            raise OutputError("this sitemap is too large for one file, so it cannot go to stdout")
        else:
            for number, part in enumerate(chain([first, second], parts), 1):
                names.append(_part_path(path, number).name)
                _write(files.enter_context(write_file(_part_path(path, number), source.folder)), "urlset", part)
            home = origin_of(source.folder.home_url())
            _write(top, "sitemapindex", (_element("sitemap", f"{home}/{quote(name)}") for name in names))
            summary.notes.append(f"It is an index of {len(names)} files beside it, which it expects at {home}/")
    if path != STDOUT:
        _remove_parts(path, len(names) + 1)
    summary.notes += _notes(left_out)
    return summary


def _notes(left_out: Counter[str]) -> list[str]:
    return [f"Pages left out for {why}: {number:,}." for why, number in left_out.most_common()]


def _part_path(path: str, number: int) -> Path:
    stem, ending = os.path.splitext(path)
    return Path(f"{stem}-{number}{ending}")


def _remove_parts(path: str, first: int) -> None:
    """Those left from an earlier, larger sitemap."""
    with contextlib.suppress(OSError, OutputError):
        for number in count(first):
            remove_own(_part_path(path, number))


def _url_element(folder: CrawlFolder, record: Record) -> bytes | str:
    """The page's element, or why it is left out."""
    root = origin_of(record.url)  # the brackets of an IPv6 host must stay
    url = root + _NOT_IN_A_URI.sub(lambda match: quote(match[0]), record.url[len(root) :])
    if why := "too long a URL" if len(url) > _LONGEST_URL else _objection(folder, record):
        return why
    modified = fields.timestamp(record.headers.get("last-modified", ""))
    if modified is None or modified >= _YEAR_10000:
        return _element("url", url)
    return _element("url", url, f"<lastmod>{timestamp(max(0, modified))}</lastmod>")


def _objection(folder: CrawlFolder, record: Record) -> str:
    if "#" in record.url:  # search engines drop a fragment
        return "being a route of an app"
    headers = record.headers
    try:
        page = folder.document(record)
    except OverLimit:
        return "saying noindex" if fields.says_noindex(headers.get("x-robots-tag", "")) else ""
    if indexing.says_noindex(page, headers):
        return "saying noindex"
    named = [each.url for each in indexing.canonicals(page, headers) if each.url]
    if named and not any(_leads_to(folder, url, record) for url in named):
        return "naming another canonical URL"
    if indexing.forwards(page):
        return "forwarding to another page"
    return 'saying "not found"' if not_found.is_notice(page) else ""


def _leads_to(folder: CrawlFolder, url: str, record: Record) -> bool:
    if url_key(url) == url_key(record.url):
        return True
    target = folder.find(url)
    return target is not None and folder.end_of(target).id == record.id


def _element(tag: str, url: str, more: str = "") -> bytes:
    location = escape(url, {"'": "&apos;"})
    return f"<{tag}><loc>{location}</loc>{more}</{tag}>\n".encode()


def _split(elements: Iterable[bytes]) -> Iterator[list[bytes]]:
    part: list[bytes] = []
    size = 0
    for element in elements:
        if len(part) == MOST_URLS or size + len(element) > MOST_BYTES:
            yield part
            part, size = [], 0
        part.append(element)
        size += len(element)
    if part:
        yield part


def _write(file: BinaryIO, root: str, elements: Iterable[bytes]) -> None:
    file.write(_START + f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'.encode())
    file.writelines(elements)
    file.write(f"</{root}>\n".encode())
