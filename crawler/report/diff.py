"""What changed, as text: by the last refresh, or between two crawls."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from crawler import limits
from crawler.index.converting import document_kind
from crawler.markdown.kinds import TEXT_KINDS
from crawler.markdown.reading import text_of
from crawler.model import HTML_TYPES, Reason, State
from crawler.read import Unreadable, reading
from crawler.read.decoding import decode_plain
from crawler.read.html import Document
from crawler.read.main_text import title_and_blocks
from crawler.report.line_diff import unified
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import origin_of, site_of

_LONGEST_TEXT_FILE = limits.MB

Body = Callable[[], tuple[bytes, str]]  # gives it with its Content-Type


class Difference(Struct):
    url: str
    change: str  # new, changed, gone or moved
    to: str | None = None  # where it has moved
    diff: str = ""  # unified


def since_refresh(folder: CrawlFolder) -> Iterator[Difference]:
    for record in folder.changes():
        if record.change == "moved":
            yield Difference(record.url, "moved", record.location)
            continue
        is_readable = _is_readable(record)
        earlier = partial(folder.earlier_html if record.change == "changed" else folder.html, record)
        before = _lines(record, earlier) if is_readable and record.change != "new" else []
        after = _lines(record, partial(folder.html, record)) if is_readable and record.change != "gone" else []
        yield Difference(record.url, record.change or "", diff=unified(before, after))


def between(one: CrawlFolder, other: CrawlFolder) -> Iterator[Difference]:
    """How `other` differs from `one`. The sites of their first entries count as one site."""
    here, there = (origin_of(folder.home_url()) for folder in (one, other))
    for old in filter(_is_compared, one.records()):
        new = other.find(_moved(old.url, here, there))
        if _is_unknown(new):
            continue
        if new and new.redirects:
            yield Difference(old.url, "moved", new.location)
        elif not (new and new.has_copy):
            yield Difference(old.url, "gone", diff=unified(_text_of(one, old), []))
        elif old.digest != new.digest or old.rendered or new.rendered:
            before = [at_one_origin(line, here, there) for line in _text_of(one, old)]
            after = [at_one_origin(line, here, there) for line in _text_of(other, new)]
            if before != after or not old.is_html:
                yield Difference(old.url, "changed", diff=unified(before, after))
    for new in filter(_is_compared, other.records()):
        old_one = one.find(_moved(new.url, there, here))
        if not (old_one and old_one.has_copy) and not _is_unknown(old_one):
            yield Difference(new.url, "new", diff=unified([], _text_of(other, new)))


def _moved(url: str, origin: str, other_origin: str) -> str:
    return other_origin + url[len(origin_of(url)) :] if site_of(url) == site_of(origin + "/") else url


def at_one_origin(text: str, here: str, there: str) -> str:
    """With `here` for either origin. One may be the start of the other, as in a.com and a.com.test."""
    return (
        here.join(part.replace(there, here) for part in text.split(here))
        if there in here
        else text.replace(there, here)
    )


def _is_unknown(record: Record | None) -> bool:
    """Whether the crawl met the URL, but never learnt what the site has there."""
    if record is None or record.has_copy or record.redirects:
        return False
    return record.state in (State.QUEUED, State.FAILED, State.SET_ASIDE) or record.rule == Reason.VIEW


def _is_compared(record: Record) -> bool:
    """Two crawls sample different views."""
    return record.has_copy and not record.is_view


def _is_readable(record: Record) -> bool:
    kind = record.content_type or ""
    return (
        kind in HTML_TYPES
        or bool(document_kind(record))
        or (kind.startswith("text/") and (record.size or 0) <= _LONGEST_TEXT_FILE)
    )


def _text_of(folder: CrawlFolder, record: Record) -> list[str]:
    return _lines(record, partial(folder.html, record)) if _is_readable(record) else []


def _lines(record: Record, read: Body) -> list[str]:
    body, content_type = read()
    try:
        with reading():
            if record.content_type in HTML_TYPES:
                return "\n".join(title_and_blocks(Document.from_bytes(record.url, body, content_type))).splitlines()
            if (kind := document_kind(record)) and kind not in TEXT_KINDS:
                return list(filter(None, text_of(record.url, body, content_type, kind)[0].titled().splitlines()))
            return decode_plain(body, content_type)[1].splitlines()
    except Unreadable as error:
        return [f"(cannot be read: {error})"]
