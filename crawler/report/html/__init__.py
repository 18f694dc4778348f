"""The report as one HTML file. Its policy lets only its own script run, and lets nothing be fetched."""

import base64
import hashlib
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup

from crawler.report.audit import Audit
from crawler.report.audit.kinds import Kind
from crawler.report.findings import LinkCheck
from crawler.report.html.figures import Figures
from crawler.report.html.tables import LinkRow, actions, link_rows, pages_behind, readable, tables
from crawler.report.verdicts import Health
from crawler.store.folder import CrawlFolder, Status
from crawler.store.url_patterns import requests_by_pattern

_SIGNATURE = '<meta name="generator" content="SiteCrawler report">'
_ROWS_AT_ONCE = 1000
_WORST_LINKS = 5
_DITTO = ()  # stands for the value in the row above, which makes a long list several times smaller


class Coverage(NamedTuple):
    """Whether the crawl is the whole site, in the words of the command line."""

    status: Status
    is_limited: bool
    lines: list[str]  # the verdict, and then what to do


def render(
    folder: CrawlFolder, coverage: Coverage, check: LinkCheck, audit: Audit, formats: Mapping[str, Callable[..., str]]
) -> Iterator[str]:
    """The page, in pieces. `formats` are the template's `size` and `count` filters."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(formats, number="{:,}".format, readable=readable, json=_json, json_rows=_json_rows)
    script, figures = _source("page.js"), Figures(folder, pages_behind(check))
    return environment.from_string(_source("page.html")).generate(
        signature=Markup(_SIGNATURE),
        style=Markup(_source("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        site=readable(check.site),
        coverage=coverage,
        fetched=f"{datetime.fromtimestamp(figures.last_fetch, UTC):%Y-%m-%d %H:%M} UTC" if figures.last_fetch else "",
        figures=figures,
        requests=requests_by_pattern(folder),
        check=check,
        broken=check.count(Health.BROKEN),
        unsure=check.count(Health.UNSURE),
        to_fix=_to_fix(check, audit),
        worst_links=_WORST_LINKS,
        audit=audit,
        tables=tables(folder, coverage.status, check, audit),
        actions=list(actions(folder)),
        view=_view,
    )


class _Fix(NamedTuple):
    pages: int
    link: LinkRow | None
    kind: Kind | None


def _to_fix(check: LinkCheck, audit: Audit) -> list[_Fix]:
    """The worst broken links and each kind of the audit's findings, by the pages affected."""
    broken = (row for row in link_rows(check) if row.verdict == "broken")
    links = [_Fix(row.pages, row, None) for row in heapq.nlargest(_WORST_LINKS, broken, key=lambda row: row.pages)]
    kinds = [_Fix(number, None, kind) for kind, number in audit.counts().items()]
    return sorted(links + kinds, key=lambda fix: -fix.pages)


def _view(name: str, **filters: str) -> str:
    """The address of a list, as page.js reads it."""
    return "#" + urlencode({"list": name} | filters)


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _json(value: Any) -> Markup:
    """With no < in it, nothing can end its <script> element."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _json_rows(rows: Iterable[tuple[Any, ...]]) -> Iterator[Markup]:
    """Pieces of one JSON array, without its brackets."""
    shortened, separator = _with_dittos(rows), Markup()
    while batch := list(islice(shortened, _ROWS_AT_ONCE)):
        yield separator + _json(batch)[1:-1]
        separator = Markup(",\n")


def _with_dittos(rows: Iterable[tuple[Any, ...]]) -> Iterator[list[Any]]:
    above: tuple[Any, ...] | None = None
    for row in rows:
        yield [_DITTO if new == old else new for new, old in zip(row, above, strict=True)] if above else list(row)
        above = row
