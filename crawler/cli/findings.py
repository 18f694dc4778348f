"""A link check's findings, line by line, so that only one is ever in memory: as text, JSON, JUnit or annotations."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any
from xml.sax.saxutils import escape

import msgspec

from crawler.api.check_results import LinkFinding, OpenCheck
from crawler.cli.inspecting import json_lines
from crawler.cli.terminal import harmless
from crawler.wording import count

_PAGES_IN_AN_ANNOTATION = 20
_IN_A_MESSAGE, _IN_A_PROPERTY = re.compile("[%\r\n]"), re.compile("[%\r\n:,]")  # what GitHub wants escaped
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class _Heading(StrEnum):
    FAILING = "Broken"
    KNOWN = "Broken, as in the baseline"
    UNSURE = "Could not tell"
    KNOWN_UNSURE = "Could not tell, as in the baseline"


def written_as(form: str, check: OpenCheck, most_pages: int | None) -> Iterator[str]:
    if form != "text":
        return {"json": _as_json, "junit": _as_junit, "github": _as_annotations}[form](check)
    return _list_as_text(check) if check.is_of_a_list else _as_text(check, most_pages)


def _all_findings(check: OpenCheck) -> Iterator[tuple[_Heading, LinkFinding]]:
    """Those that fail the check come first."""
    yield from ((_Heading.FAILING, each) for each in check.broken(in_baseline=False))
    yield from ((_Heading.KNOWN, each) for each in check.broken(in_baseline=True))
    for each in check.could_not_tell():
        yield _Heading.KNOWN_UNSURE if each.in_baseline else _Heading.UNSURE, each


def _title(heading: _Heading, finding: LinkFinding) -> str:
    return f"{heading}, new" if finding.new else heading


def _cause(finding: LinkFinding) -> str:
    return finding.reason + (f", after a redirect to {finding.redirects_to}" if finding.redirects_to else "")


def _places(finding: LinkFinding, most: int | None, hint: str = "") -> Iterator[str]:
    for place in finding.found_on[:most]:
        kind = f"  ({place.kind})" if place.kind != "link" else ""
        yield (
            place.url
            + kind
            + (f'  "{place.text}"' if place.text else "")
            + f"  {place.times} times" * (place.times > 1)
        )
    if most and len(finding.found_on) > most:
        yield f"and {len(finding.found_on) - most:,} more{hint}"


# Text


def _as_text(check: OpenCheck, most_pages: int | None) -> Iterator[str]:
    for heading, finding in _all_findings(check):
        yield f"{_title(heading, finding)}: {finding.url}"
        yield f"  {_cause(finding)}; on {count(finding.pages, 'page')}:"
        yield from (f"    {place}" for place in _places(finding, most_pages, " (--all lists them)"))
        yield ""
    for finding in check.redirected():
        yield f"Redirected: {finding.url}"
        yield f"  {finding.reason}, to {finding.redirects_to}; on {count(finding.pages, 'page')}:"
        yield from (f"    {place}" for place in _places(finding, most_pages, " (--all lists them)"))
        yield ""
    for fixed in check.fixed():
        yield f"Fixed: {fixed.url}  (was {fixed.reason}; on {count(fixed.pages, 'page')})"


def _list_as_text(check: OpenCheck) -> Iterator[str]:
    for each in check.urls():
        way = "".join(f"{hop.url}  {hop.status} -> " for hop in each.hops) + each.final_url
        verdict = f"  ({each.verdict.replace('_', ' ')}: {each.reason})" if each.reason else ""
        yield f"{each.final_status or '---'}  {way}{verdict}"


# JSON


def _as_json(check: OpenCheck) -> Iterator[str]:
    def fields(finding: LinkFinding) -> dict[str, Any]:
        found: dict[str, Any] = msgspec.to_builtins(finding)
        if not check.has_baseline:
            del found["in_baseline"]
        if not check.is_compared:
            del found["new"]
        return found

    lists = {"broken": map(fields, check.broken()), "could_not_tell": map(fields, check.could_not_tell())}
    if check.is_compared:
        lists["fixed"] = map(msgspec.to_builtins, check.fixed())
    if check.lists_redirects:
        lists["redirected"] = map(fields, check.redirected())
    urls = {"urls": map(msgspec.to_builtins, check.urls())} if check.is_of_a_list else {}
    return json_lines(msgspec.to_builtins(check.head), lists | urls)


# JUnit


def _as_junit(check: OpenCheck) -> Iterator[str]:
    """A test for each finding, and one for the check itself, since some readers refuse a suite with none."""
    findings, failures, error = check.broken_count + check.unsure_count, check.failing_count, check.head.error
    totals = f'tests="{findings + 1}" failures="{failures}" errors="{int(bool(error))}"'
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield f"<testsuites {totals}>"
    yield f'<testsuite name="crawler check" {totals} skipped="{findings - failures}">'
    yield '<testcase classname="links" name="The site can be checked">'
    if error:
        yield f'<error message="{_xml(error)}"/>'
    yield from ("<system-out>", *map(_xml, check.summary() if check.checked else ()), "</system-out></testcase>")
    for heading, finding in _all_findings(check):
        tag = "failure" if heading is _Heading.FAILING else "skipped"
        yield f'<testcase classname="links" name="{_xml(finding.url)}">'
        yield f'<{tag} message="{_title(heading, finding)}: {_xml(_cause(finding))}">'
        yield from map(_xml, _places(finding, None))
        yield f"</{tag}></testcase>"
    yield "</testsuite>\n</testsuites>"


def _xml(text: str) -> str:
    """In ASCII, which is right whatever the encoding of stdout."""
    text = escape(_NOT_IN_XML.sub("\ufffd", harmless(text)), {'"': "&quot;"})
    return text.encode("ascii", "xmlcharrefreplace").decode()


# GitHub Actions


def _as_annotations(check: OpenCheck) -> Iterator[str]:
    if check.head.error:
        yield _annotation("error", check.head.error, title="Could not check the site")
    if check.coverage:
        yield _annotation("warning", "\n".join(check.coverage), title="Only part of the site was checked")
    for heading, finding in _all_findings(check):
        level = "error" if heading is _Heading.FAILING else "notice" if finding.in_baseline else "warning"
        lines = [f"{finding.url}: {_cause(finding)}; on {count(finding.pages, 'page')}:"]
        lines += _places(finding, _PAGES_IN_AN_ANNOTATION)
        yield _annotation(
            level, "\n".join(lines), file=check.file_of(finding.found_on[0].url), title=_title(heading, finding)
        )
    for finding in check.redirected():
        lines = [f"{finding.url} has moved to {finding.redirects_to}:", *_places(finding, _PAGES_IN_AN_ANNOTATION)]
        yield _annotation("notice", "\n".join(lines), title="Redirected")


def _annotation(level: str, message: str, **properties: str | None) -> str:
    named = ",".join(f"{name}={_percent(value, _IN_A_PROPERTY)}" for name, value in properties.items() if value)
    return f"::{level} {named}::{_percent(message, _IN_A_MESSAGE)}"


def _percent(text: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda match: f"%{ord(match[0]):02X}", text)
