"""The report's lists, whole. Its script shows them a screenful at a time, and filters them by any field of a row."""

import contextlib
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from crawler.model import Reason, State
from crawler.policy.actions import Actions, pattern_of
from crawler.report.audit import Audit
from crawler.report.findings import Finding, LinkCheck
from crawler.report.verdicts import Health
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.privacy import had_login

DEEPEST = 8
_TIMES = {0.01: "10 ms", 0.03: "30 ms", 0.1: "100 ms", 0.3: "300 ms", 1: "1 s", 3: "3 s"}
_TIME_LIMITS = list(_TIMES)
SPEEDS = [*(f"<{label}" for label in _TIMES.values()), "longer"]
_VERDICTS = {Health.BROKEN: "broken", Health.UNSURE: "could not tell"}
_OUTCOMES: dict[str, str] = {
    **dict.fromkeys((State.ERROR, State.GONE, State.FAILED), "error"),
    **dict.fromkeys((State.SKIPPED, State.SET_ASIDE), "left out"),
    State.REDIRECTED: "redirect",
    State.EMPTY: "empty",
}
_BEYOND_ASCII = re.compile(r"(?:%[89A-F][0-9A-F])+", re.I)
_PUNYCODE_HOST = re.compile(r"(?<=//)[^/:]*xn--[^/:]*")


class Column(NamedTuple):
    field: str
    label: str
    format: str = "text"  # one of FORMATS in page.js


class Table(NamedTuple):
    name: str
    title: str
    fields: tuple[str, ...]  # of a row: its URL, a note to show beneath that, and the rest
    columns: list[Column]
    choices: list[str]  # the fields that get a menu
    rows: Iterable[tuple[Any, ...]]


class UrlRow(NamedTuple):
    url: str
    note: str
    state: str
    status: int | None
    type: str | None
    size: int | None
    time: int | None
    depth: int | None
    # The rest are what the report's numbers count, and so what their links filter by.
    outcome: str
    answer: str | None
    speed: str | None
    clicks: str | None
    reason: str | None  # why it was left out
    pattern: str | None
    change: str | None


class LinkRow(NamedTuple):
    url: str
    note: str
    verdict: str
    problem: str
    pages: int


class PlaceRow(NamedTuple):
    url: str
    note: str
    kind: str
    target: str


class AuditRow(NamedTuple):
    url: str
    note: str
    kind: str
    advice: str


class RedirectRow(NamedTuple):
    url: str
    note: str
    hops: int
    status: int | None


def tables(folder: CrawlFolder, check: LinkCheck, audit: Audit) -> list[Table]:
    of_urls = [
        *(Column("url", "URL", "url"), Column("state", "State", "state"), Column("status", "Status")),
        *(Column("type", "Type"), Column("size", "Size", "size"), Column("time", "Time", "time")),
        Column("depth", "Depth", "number"),
    ]
    of_links = [
        *(Column("url", "Target", "url"), Column("verdict", "Verdict", "state"), Column("problem", "Problem")),
        Column("pages", "Found on", "places"),
    ]
    of_places = [Column("url", "Page", "url"), Column("kind", "Kind"), Column("target", "Leads to", "address")]
    of_audit = [Column("url", "Page", "url"), Column("kind", "Kind", "state"), Column("advice", "What to do", "prose")]
    of_redirects = [Column("url", "From", "url"), Column("hops", "Hops", "number"), Column("status", "Final status")]
    url_rows = (row for _, row in records_with_rows(folder))
    findings = (AuditRow(readable(url), readable(fact), kind, kind.advice) for kind, url, fact in audit.findings())
    return [
        Table("urls", "All URLs", UrlRow._fields, of_urls, ["outcome", "state"], url_rows),
        Table("links", "Broken links", LinkRow._fields, of_links, ["verdict"], link_rows(check)),
        Table("places", "Pages with broken links", PlaceRow._fields, of_places, ["kind"], _place_rows(check)),
        Table("audit", "Audit", AuditRow._fields, of_audit, ["kind"], findings),
        Table("redirects", "Redirects", RedirectRow._fields, of_redirects, ["hops"], _redirect_rows(folder)),
    ]


def records_with_rows(folder: CrawlFolder) -> Iterator[tuple[Record, UrlRow]]:
    changed = {record.id for record in folder.changes()}
    return ((record, _url_row(record, is_changed=record.id in changed)) for record in folder.records())


def _url_row(record: Record, *, is_changed: bool) -> UrlRow:
    status, outcome, elapsed = record.shown_status, _outcome(record), record.elapsed or 0
    is_left_out = outcome == "left out"
    return UrlRow(
        url=readable(record.url),
        note=f"→ {readable(record.location or '')}" if record.redirects else record.cause or record.title or "",
        state=record.state,
        status=status,
        type=record.content_type or "unknown" if record.has_copy else None,
        size=record.size,
        time=round(elapsed * 1000) if status else None,
        depth=record.depth,
        outcome=outcome,
        answer=str(status) if status else "no answer" if record.state == State.FAILED else None,
        speed=SPEEDS[bisect(_TIME_LIMITS, elapsed)] if status else None,
        clicks=clicks_label(record.depth) if outcome == "page" else None,
        reason=record.reason if is_left_out else None,
        pattern=_pattern(record) if is_left_out else None,
        change=record.change if is_changed else None,
    )


def _outcome(record: Record) -> str:
    """What the site's owner would call it. A copy still counts while a refresh has it queued."""
    if outcome := _OUTCOMES.get(record.state):
        return outcome
    if record.is_page:
        return "page" if record.is_content else "view"
    return "file" if record.has_copy else "queued"


def actions(folder: CrawlFolder) -> Iterator[str]:
    """The addresses that the report shows with no link, since a click on one could change a site."""
    judge = Actions([], signed_in=had_login(folder))

    def may_act(record: Record) -> bool:
        is_only_loaded = record.met.embedded and not (record.met.followed or record.met.also)
        is_marked = bool(record.met.marks) and not record.is_page
        return record.rule == Reason.ACTION or (not is_only_loaded and (is_marked or bool(judge.of_url(record.url))))

    return (readable(record.url) for record in folder.records() if any(map(may_act, folder.follow(record))))


def clicks_label(depth: int | None) -> str:
    return "unlinked" if depth is None else str(depth) if depth < DEEPEST else f"{DEEPEST}+"


def _pattern(record: Record) -> str | None:
    """As `--release` takes it."""
    if record.rule == Reason.ACTION:
        return pattern_of(record.url)
    return record.detail if record.rule == Reason.VIEW or record.state == State.SET_ASIDE else None


def _findings(check: LinkCheck) -> Iterator[Finding]:
    return (finding for health in _VERDICTS for finding in check.findings(health))


def link_rows(check: LinkCheck) -> Iterator[LinkRow]:
    for finding in _findings(check):
        url, verdict, _, end = finding.fault
        note = f"→ {readable(end)}" if end else ""
        yield LinkRow(readable(url), note, _VERDICTS[verdict.health], verdict.reason, finding.held_by)


def _place_rows(check: LinkCheck) -> Iterator[PlaceRow]:
    for finding in _findings(check):
        target = readable(finding.fault.url)
        for url, kind, text in check.holders(finding):
            yield PlaceRow(readable(url), f"“{text}”" if text else "", kind, target)


def _redirect_rows(folder: CrawlFolder) -> Iterator[RedirectRow]:
    for chain in lookup.redirects(folder):
        steps = (f"{each.status} → {readable(each.location or '')}" for each in chain if each.redirects)
        hops = sum(each.redirects for each in chain)
        yield RedirectRow(readable(chain[0].url), " ".join(steps), hops, chain[-1].shown_status)


def readable(url: str) -> str:
    """As an address bar shows it. It still leads to the same place, as only visible letters are decoded."""
    if "%" in url:
        url = _BEYOND_ASCII.sub(_decoded, url)
    return _PUNYCODE_HOST.sub(_host_in_letters, url, count=1) if "xn--" in url else url


def _decoded(escapes: re.Match[str]) -> str:
    text = unquote(escapes[0])
    return text if text.isprintable() and "\ufffd" not in text else escapes[0]


def _host_in_letters(host: re.Match[str]) -> str:
    with contextlib.suppress(UnicodeError):
        return host[0].encode().decode("idna")
    return host[0]
