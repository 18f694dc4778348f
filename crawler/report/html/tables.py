"""The report's lists, whole. Its script shows them a screenful at a time, and filters them by any field of a row."""

import contextlib
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import unquote

from crawler.model import Reason, State
from crawler.policy.actions import Actions, pattern_of
from crawler.report.audit import Audit
from crawler.report.findings import Finding, LinkCheck
from crawler.report.verdicts import Health
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record, Status
from crawler.store.privacy import had_login
from crawler.store.scratch.links import Holder
from crawler.wording import plainly

DEEPEST = 8
_TIMES = {0.01: "10 ms", 0.03: "30 ms", 0.1: "100 ms", 0.3: "300 ms", 1: "1 s", 3: "3 s"}
_TIME_LIMITS = list(_TIMES)
SPEEDS = [*(f"<{label}" for label in _TIMES.values()), "longer"]
_VERDICTS = {Health.BROKEN: "broken", Health.UNSURE: "could not tell", Health.MOVED: "redirect"}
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
    pages: int | None  # that link to an error or a redirect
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
    since: str | None  # whether it is new, if the folder was refreshed


class FixedRow(NamedTuple):
    url: str
    note: str
    problem: str
    pages: int


class SiteRow(NamedTuple):
    site: str
    note: str
    verdict: str
    pages: int


class PlaceRow(NamedTuple):
    url: str
    note: str
    kind: str
    target: str
    verdict: str
    end: str  # where the target's redirects lead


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
    pages: int | None


def pages_behind(check: LinkCheck) -> Counter[str]:
    """For each error and redirect, how many rows of the list of places lead to it."""
    pages: Counter[str] = Counter()
    for finding in _findings(check):
        fault = finding.fault
        pages[fault.url] += finding.held_by
        if fault.redirects_to and fault.verdict.health is not Health.MOVED:
            pages[fault.redirects_to] += finding.held_by
    return pages


def tables(folder: CrawlFolder, status: Status, check: LinkCheck, audit: Audit) -> list[Table]:
    behind = pages_behind(check)
    of_urls = [
        *(Column("url", "URL", "url"), Column("state", "State", "state"), Column("status", "Status")),
        *(Column("type", "Type"), Column("size", "Size", "size"), Column("time", "Time", "time")),
        *(Column("depth", "Depth", "number"), Column("pages", "Found on", "places")),
    ]
    of_links = [
        *(Column("url", "Target", "url"), Column("verdict", "Verdict", "state"), Column("problem", "Problem")),
        Column("pages", "Found on", "places"),
        *([Column("since", "Since", "state")] if check.fixed is not None else []),
    ]
    of_places = [Column("url", "Page", "url"), Column("kind", "Kind"), Column("target", "Leads to", "address")]
    of_audit = [Column("url", "Page", "url"), Column("kind", "Kind", "state"), Column("advice", "What to do", "prose")]
    of_redirects = [Column("url", "From", "url"), Column("hops", "Hops", "number"), Column("status", "Final status")]
    of_redirects.append(Column("pages", "Found on", "places"))
    url_rows = (row for _, row in records_with_rows(folder, behind))
    findings = (AuditRow(readable(url), readable(fact), kind, kind.advice) for kind, url, fact in audit.findings())
    found = [
        Table("urls", "All URLs", UrlRow._fields, of_urls, ["outcome", "state"], url_rows),
        Table("links", "Broken links", LinkRow._fields, of_links, ["verdict"], link_rows(check)),
        Table("places", "Where the links are", PlaceRow._fields, of_places, ["verdict", "kind"], _place_rows(check)),
        Table("audit", "Audit", AuditRow._fields, of_audit, ["kind"], findings),
        Table("redirects", "Redirects", RedirectRow._fields, of_redirects, ["hops"], _redirect_rows(folder, behind)),
    ]
    if check.fixed is not None:
        columns = [Column("url", "Target", "url"), Column("problem", "Was"), Column("pages", "Was on pages", "number")]
        fixed = (
            FixedRow(readable(each.fault.url), "", each.fault.verdict.reason, each.held_by) for each in check.fixed
        )
        found.append(Table("fixed", "Fixed", FixedRow._fields, columns, [], fixed))
    if len(status.sites) > 1:
        columns = [
            Column("site", "Site", "url"),
            Column("verdict", "Verdict", "state"),
            Column("pages", "Pages", "number"),
        ]
        sites = (
            SiteRow(each.site, each.reason, "complete" if each.complete else "not complete", each.pages)
            for each in status.sites
        )
        found.append(Table("sites", "Sites", SiteRow._fields, columns, ["verdict"], sites))
    return found


def records_with_rows(folder: CrawlFolder, behind: Mapping[str, int]) -> Iterator[tuple[Record, UrlRow]]:
    changed = {record.id for record in folder.changes()}
    return (
        (record, _url_row(record, behind.get(record.url), is_changed=record.id in changed))
        for record in folder.all_met()
    )


def _url_row(record: Record, pages: int | None, *, is_changed: bool) -> UrlRow:
    status, outcome, elapsed = record.shown_status, _outcome(record), record.elapsed or 0
    if record.state == State.GONE and not pages:  # it was removed, and so were the links to it
        outcome = "gone"
    is_left_out, cause = outcome == "left out", plainly(record.reason, record.detail)
    return UrlRow(
        url=readable(record.url),
        note=f"→ {readable(record.location or '')}" if record.redirects else cause or record.title or "",
        state=record.state,
        status=status,
        type=record.content_type or "unknown" if record.has_copy else None,
        size=record.size,
        time=round(elapsed * 1000) if status else None,
        depth=record.depth,
        pages=pages if outcome in ("error", "redirect") else None,
        outcome=outcome,
        answer=str(status) if status else "no answer" if record.state == State.FAILED else None,
        speed=SPEEDS[bisect(_TIME_LIMITS, elapsed)] if status else None,
        clicks=clicks_label(record.depth) if outcome == "page" else None,
        reason=plainly(record.reason) if is_left_out else None,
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
        is_only_loaded = record.roles.embedded and not (record.roles.followed or record.roles.also)
        is_marked = bool(record.roles.signs) and not record.is_page
        return record.rule == Reason.ACTION or (not is_only_loaded and (is_marked or bool(judge.of_url(record.url))))

    return (readable(record.url) for record in folder.all_met() if any(map(may_act, folder.follow(record))))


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
    for finding in check.faulty():
        url, verdict, _, end = finding.fault
        note = f"→ {readable(end)}" if end else ""
        since = None if check.fixed is None else "new" if finding.is_new else "earlier"
        yield LinkRow(readable(url), note, _VERDICTS[verdict.health], verdict.reason, finding.held_by, since)


def _place_rows(check: LinkCheck) -> Iterator[PlaceRow]:
    """One for each page, with all of its links to the target."""
    for finding in _findings(check):
        fault = finding.fault
        target, end = readable(fault.url), readable(fault.redirects_to or fault.url)
        for url, group in groupby(check.holders(finding), lambda holder: holder.url):
            links = list(group)
            note = ", ".join(_label(link, is_alone=len(links) == 1) for link in links)
            yield PlaceRow(readable(url), note, links[0].kind, target, _VERDICTS[fault.verdict.health], end)


def _label(link: Holder, *, is_alone: bool) -> str:
    text = f"“{link.text}”" if link.text else "" if is_alone and link.times == 1 else link.kind
    return text + f" {link.times} times" * (link.times > 1)


def _redirect_rows(folder: CrawlFolder, behind: Mapping[str, int]) -> Iterator[RedirectRow]:
    for chain in lookup.redirects(folder):
        steps = (f"{each.status} → {readable(each.location or '')}" for each in chain if each.redirects)
        hops, start = sum(each.redirects for each in chain), chain[0].url
        yield RedirectRow(readable(start), " ".join(steps), hops, chain[-1].shown_status, behind.get(start))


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
