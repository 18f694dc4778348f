"""The report as one HTML file. Its policy lets only its own script run, and lets nothing be fetched."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from crawler.model import State
from crawler.report.check import LinkCheck
from crawler.report.figures import MEMBERS, Figures, excerpt, status_of
from crawler.report.verdicts import Health, cause_of
from crawler.store.folder import CrawlFolder, Record, Status
from crawler.urls import origin_of

_SIGNATURE = '<meta name="generator" content="SiteCrawler report">'
_ROWS_AT_ONCE = 1000


def is_report(head: bytes) -> bool:
    return _SIGNATURE.encode() in head[:300]


def render(folder: CrawlFolder, check: LinkCheck, formats: Mapping[str, Callable[..., str]]) -> Iterator[str]:
    """The page, in pieces. `formats` are the template's `size` and `count` filters."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(formats, number="{:,}".format)
    script, status, figures = _source("page.js"), folder.status(), Figures(folder)
    entry = next((each.url for each in folder.entries()), status.urls[0])
    return environment.from_string(_source("page.html")).generate(
        signature=Markup(_SIGNATURE),
        style=Markup(_source("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        origin=origin_of(entry),
        status=status,
        fetched=f"{datetime.fromtimestamp(figures.last_fetch, UTC):%Y-%m-%d %H:%M} UTC" if figures.last_fetch else "",
        figures=figures,
        status_of=status_of,
        check=check,
        broken=excerpt(check.findings(Health.BROKEN)),
        unsure=excerpt(check.findings(Health.UNSURE)),
        holders=lambda finding: list(islice(check.holders(finding), MEMBERS)),
        skips=[(state, *each) for state in (State.SKIPPED, State.SET_ASIDE) for each in _reasons(status, state)],
        rows=_table_rows(folder),
    )


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _reasons(status: Status, state: State) -> list[tuple[str, int]]:
    return list(status.reasons.get(state, {}).items())


def _table_rows(folder: CrawlFolder) -> Iterator[Markup]:
    """Pieces of one JSON array. With no < in it, nothing can end its <script> element."""
    records, separator = folder.records(), ""
    while rows := [_row(record) for record in islice(records, _ROWS_AT_ONCE)]:
        yield Markup(separator + msgspec.json.encode(rows)[1:-1].decode().replace("<", "\\u003c"))
        separator = ",\n"


def _row(record: Record) -> tuple[Any, ...]:
    """In the order that page.js names."""
    milliseconds = round(record.elapsed * 1000) if record.status and record.elapsed is not None else None
    note = f"→ {record.location}" if record.state == State.REDIRECTED else cause_of(record) or record.title or ""
    return (
        record.url,
        record.state,
        status_of(record),
        record.content_type,
        record.size,
        milliseconds,
        record.depth,
        note,
    )
