"""A link check's findings, line by line, so that only one is ever in memory: as text, JSON, JUnit or annotations."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

from crawler.cli.terminal import count, harmless
from crawler.model import Reason
from crawler.report.findings import Finding, LinkCheck
from crawler.report.listed import ListCheck, Trip
from crawler.report.verdicts import Health
from crawler.store.lookup import OUTSIDE

_KEYS = {Health.BROKEN: "broken", Health.UNSURE: "could_not_tell"}
_VERDICTS = _KEYS | {Health.GOOD: "good", Health.UNCHECKED: "not_checked"}
_HEADINGS = {Health.BROKEN: "Broken", Health.UNSURE: "Could not tell", Health.UNCHECKED: "Not checked"}
_HINTS: dict[str, str] = dict.fromkeys(OUTSIDE, " (--external-links checks these)")
_HINTS[Reason.VIEW] = " (a crawl with --views fetches these)"
_PAGES_IN_AN_ANNOTATION = 20
_IN_A_MESSAGE, _IN_A_PROPERTY = re.compile("[%\r\n]"), re.compile("[%\r\n:,]")  # what GitHub wants escaped
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class Result(NamedTuple):
    check: LinkCheck
    failure: str  # why it could see nothing, or was cut short
    state: str | None = None  # of the crawl, if one was checked
    missing: Sequence[str] = ()
    coverage: Sequence[str] = ()  # lines that say what the crawl lacks, and what to do

    @property
    def checked(self) -> str:
        """What was checked, in words; empty if nothing was."""
        check = self.check
        number, noun = (check.asked, "URL") if isinstance(check, ListCheck) else (check.pages, "page")
        return count(number, noun) if number else ""


def written_as(form: str, result: Result, most_pages: int | None) -> Iterator[str]:
    if form != "text":
        return {"json": _as_json, "junit": _as_junit, "github": _as_annotations}[form](result)
    check = result.check
    return _trips_as_text(check) if isinstance(check, ListCheck) else _as_text(check, most_pages)


def summary(result: Result) -> Iterator[str]:
    check = result.check
    for reason, number in check.unchecked.most_common():
        yield f"{number:>9,}  not checked: {reason}{_HINTS.get(reason, '')}"
    if check.shells:
        yield f"{check.shells:>9,}  showed nothing without scripts (a crawl with --render auto runs them)"
    if check.unreadable:
        yield f"{check.unreadable:>9,}  cannot be read"
    yield from result.coverage
    broken, unsure = check.count(Health.BROKEN), check.count(Health.UNSURE)
    new = f", {check.count_failing():,} of them not in the baseline" if check.options.baseline and broken else ""
    doubt = f"; could not tell for {unsure:,}" if unsure else ""
    yield f"Checked {result.checked}: {count(broken, 'broken link')}{new}{doubt}."


def _all_findings(check: LinkCheck) -> Iterator[Finding]:
    """Those that fail the check come first."""
    yield from filter(_fails, check.findings(Health.BROKEN))
    yield from (finding for finding in check.findings(Health.BROKEN) if not _fails(finding))
    yield from check.findings(Health.UNSURE)


def _fails(finding: Finding) -> bool:
    return finding.fault.verdict.health is Health.BROKEN and not finding.in_baseline


def _heading(finding: Finding) -> str:
    return _HEADINGS[finding.fault.verdict.health] + ", as in the baseline" * finding.in_baseline


def _cause(finding: Finding) -> str:
    fault = finding.fault
    return fault.verdict.reason + (f", after a redirect to {fault.redirects_to}" if fault.redirects_to else "")


def _places(check: LinkCheck, finding: Finding, most: int | None, hint: str = "") -> Iterator[str]:
    for holder in islice(check.holders(finding), most):
        kind = f"  ({holder.kind})" if holder.kind != "link" else ""
        yield holder.url + kind + (f'  "{holder.text}"' if holder.text else "")
    if most and finding.held_by > most:
        yield f"and {finding.held_by - most:,} more{hint}"


# Text


def _as_text(check: LinkCheck, most_pages: int | None) -> Iterator[str]:
    for finding in _all_findings(check):
        yield f"{_heading(finding)}: {finding.fault.url}"
        yield f"  {_cause(finding)}; on {count(finding.held_by, 'page')}:"
        yield from (f"    {place}" for place in _places(check, finding, most_pages, " (--all lists them)"))
        yield ""


def _trips_as_text(check: ListCheck) -> Iterator[str]:
    for trip in check.trips():
        health, reason = trip.verdict
        way = "".join(f"{hop.url}  {hop.status} -> " for hop in trip.hops) + trip.end.url
        yield f"{trip.end.status or '---'}  {way}" + (f"  ({_HEADINGS[health].lower()}: {reason})" if reason else "")


# JSON


def _as_json(result: Result) -> Iterator[str]:
    check = result.check
    head = {
        "site": check.site,
        "crawl": result.state,
        "missing": result.missing,
        "error": result.failure or None,
        "pages": check.pages,
        "unreadable": check.unreadable,
        "not_checked": check.unchecked,
    }
    lists = {key: (_fields(check, each) for each in check.findings(health)) for health, key in _KEYS.items()}
    trips = {"urls": map(_trip_fields, check.trips())} if isinstance(check, ListCheck) else {}
    return json_lines(head, lists | trips)


def json_lines(head: dict[str, Any], lists: dict[str, Any]) -> Iterator[str]:
    """One object: the values of `head`, and then `lists`, which are read as they are written."""
    yield "{"
    yield from (f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items())
    for left, (key, entries) in zip(reversed(range(len(lists))), lists.items(), strict=True):
        yield f"  {json.dumps(key)}: ["
        yield from _with_commas(f"    {json.dumps(entry)}" for entry in entries)
        yield "  ]," if left else "  ]"
    yield "}"


def _with_commas(lines: Iterable[str]) -> Iterator[str]:
    previous = None
    for line in lines:
        if previous is not None:
            yield f"{previous},"
        previous = line
    if previous is not None:
        yield previous


def _fields(check: LinkCheck, finding: Finding) -> dict[str, Any]:
    fault = finding.fault
    return {
        "url": fault.url,
        "reason": fault.verdict.reason,
        "status": fault.status,
        "redirects_to": fault.redirects_to,
        **({"in_baseline": finding.in_baseline} if check.options.baseline else {}),
        "found_on": [holder._asdict() for holder in check.holders(finding)],
    }


def _trip_fields(trip: Trip) -> dict[str, Any]:
    return {
        "url": trip.url,
        "hops": [hop._asdict() for hop in trip.hops],
        "final_url": trip.end.url,
        "final_status": trip.end.status,
        "verdict": _VERDICTS[trip.verdict.health],
        "reason": trip.verdict.reason or None,
    }


# JUnit


def _as_junit(result: Result) -> Iterator[str]:
    """A test for each finding, and one for the check itself, since some readers refuse a suite with none."""
    check = result.check
    findings, failures = check.count(Health.BROKEN) + check.count(Health.UNSURE), check.count_failing()
    totals = f'tests="{findings + 1}" failures="{failures}" errors="{int(bool(result.failure))}"'
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield f"<testsuites {totals}>"
    yield f'<testsuite name="crawler check" {totals} skipped="{findings - failures}">'
    yield '<testcase classname="links" name="The site can be checked">'
    if result.failure:
        yield f'<error message="{_xml(result.failure)}"/>'
    yield from ("<system-out>", *map(_xml, summary(result) if result.checked else ()), "</system-out></testcase>")
    for finding in _all_findings(check):
        tag = "failure" if _fails(finding) else "skipped"
        yield f'<testcase classname="links" name="{_xml(finding.fault.url)}">'
        yield f'<{tag} message="{_heading(finding)}: {_xml(_cause(finding))}">'
        yield from map(_xml, _places(check, finding, None))
        yield f"</{tag}></testcase>"
    yield "</testsuite>\n</testsuites>"


def _xml(text: str) -> str:
    """In ASCII, which is right whatever the encoding of stdout."""
    text = escape(_NOT_IN_XML.sub("\ufffd", harmless(text)), {'"': "&quot;"})
    return text.encode("ascii", "xmlcharrefreplace").decode()


# GitHub Actions


def _as_annotations(result: Result) -> Iterator[str]:
    check = result.check
    if result.failure:
        yield _annotation("error", result.failure, title="Could not check the site")
    if result.coverage:
        yield _annotation("warning", "\n".join(result.coverage), title="Only part of the site was checked")
    for finding in _all_findings(check):
        level = "error" if _fails(finding) else "notice" if finding.in_baseline else "warning"
        lines = [f"{finding.fault.url}: {_cause(finding)}; on {count(finding.held_by, 'page')}:"]
        lines += _places(check, finding, _PAGES_IN_AN_ANNOTATION)
        file = check.file_of(next(check.holders(finding)).url)
        yield _annotation(level, "\n".join(lines), file=file, title=_heading(finding))


def _annotation(level: str, message: str, **properties: str | None) -> str:
    named = ",".join(f"{name}={_percent(value, _IN_A_PROPERTY)}" for name, value in properties.items() if value)
    return f"::{level} {named}::{_percent(message, _IN_A_MESSAGE)}"


def _percent(text: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda match: f"%{ord(match[0]):02X}", text)
