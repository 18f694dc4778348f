"""What changed, as text: by the last refresh, or between two crawls."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from crawler import limits
from crawler.index.converting import document_kind
from crawler.index.edits import Edits
from crawler.index.texts import Texts
from crawler.markdown.kinds import TEXT_KINDS
from crawler.markdown.reading import text_of
from crawler.markdown.text import Text
from crawler.model import HTML_TYPES, Reason, State
from crawler.read import Unreadable, reading
from crawler.read.changes import shown_in
from crawler.read.decoding import decode_plain
from crawler.read.edits import Versions
from crawler.report.line_diff import unified
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import origin_of, site_of

_LONGEST_TEXT_FILE = limits.MB


class Difference(Struct):
    url: str
    change: str  # new, changed, gone or moved
    to: str | None = None  # where it has moved
    diff: str = ""  # unified


def since_refresh(folder: CrawlFolder) -> Iterator[Difference]:
    edits = Edits.of_refresh(folder)
    with Texts(folder) as texts:
        for record in folder.changes():
            if record.change == "moved":
                yield Difference(record.url, "moved", record.location)
                continue
            if record.change != "changed":
                lines = _text_of(texts, record)
                before, after = ([], lines) if record.change == "new" else (lines, [])
            elif own := _own_lines(edits, record):
                before, after = own
            else:
                before, after = _lines(texts, record, folder.earlier_html), _text_of(texts, record)
            yield Difference(record.url, record.change or "", diff=unified(before, after))


def between(one: CrawlFolder, other: CrawlFolder) -> Iterator[Difference]:
    """How `other` differs from `one`. The sites of their first entries count as one site."""
    here, there = (origin_of(folder.home_url()) for folder in (one, other))
    alike = partial(at_one_origin, here=here, there=there)

    def versions_of(old: Record) -> Versions | None:
        new = other.find(_moved(old.url, here, there))
        if not (new and new.is_html):
            return None
        before = shown_in(old.url, *one.html(old), had_login=old_texts.had_login)
        after = shown_in(new.url, *other.html(new), had_login=new_texts.had_login)
        return Versions(before.reworded(alike), after.reworded(alike))

    edits = Edits(one, versions_of)
    with Texts(one) as old_texts, Texts(other) as new_texts:
        for old in filter(_is_compared, one.records()):
            new = other.find(_moved(old.url, here, there))
            if _is_unknown(new):
                continue
            if new and new.redirects:
                yield Difference(old.url, "moved", new.location)
            elif not (new and new.has_copy):
                yield Difference(old.url, "gone", diff=unified(_text_of(old_texts, old), []))
            elif old.digest != new.digest or old.rendered or new.rendered:
                before, after = _own_lines(edits, old) or (
                    list(map(alike, _text_of(old_texts, old))),
                    list(map(alike, _text_of(new_texts, new))),
                )
                if before != after or not old.is_html:
                    yield Difference(old.url, "changed", diff=unified(before, after))
        for new in filter(_is_compared, other.records()):
            old_one = one.find(_moved(new.url, there, here))
            if not (old_one and old_one.has_copy) and not _is_unknown(old_one):
                yield Difference(new.url, "new", diff=unified([], _text_of(new_texts, new)))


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


def _own_lines(edits: Edits, record: Record) -> tuple[list[str], list[str]] | None:
    """None unless both versions are pages that can be read."""
    try:
        return edits.own_lines(record) if record.is_html else None
    except Unreadable:
        return None


def _text_of(texts: Texts, record: Record) -> list[str]:
    """Of the copy that the folder has. A document is slow to read, so its text comes from the index."""
    if _is_converted(record):
        with contextlib.suppress(Unreadable):
            return _lines_of(texts.text(record))
    return _lines(texts, record, texts.folder.html)


def _is_converted(record: Record) -> bool:
    return document_kind(record) not in ("", *TEXT_KINDS)


def _lines_of(text: Text) -> list[str]:
    return list(filter(None, text.titled().splitlines()))


def _lines(texts: Texts, record: Record, read: Callable[[Record], tuple[bytes, str]]) -> list[str]:
    if not _is_readable(record):
        return []
    body, content_type = read(record)
    try:
        with reading():
            if record.content_type in HTML_TYPES:
                return shown_in(record.url, body, content_type, had_login=texts.had_login).lines()
            if _is_converted(record):
                return _lines_of(text_of(record.url, body, content_type, document_kind(record), had_login=False)[0])
            return decode_plain(body, content_type)[1].splitlines()
    except Unreadable as error:
        return [f"(cannot be read: {error})"]
