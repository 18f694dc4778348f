"""A link check's findings, as text and as JSON."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from crawler.cli.terminal import count
from crawler.report.check import Finding, LinkCheck
from crawler.report.verdicts import Health
from crawler.store.analysis import OUTSIDE
from crawler.store.folder import Status

_GROUPS = ((Health.BROKEN, "broken", "Broken"), (Health.UNSURE, "could_not_tell", "Could not tell"))


def as_text(check: LinkCheck, most_pages: int | None) -> Iterator[str]:
    for health, _, heading in _GROUPS:
        for finding in check.findings(health):
            fault = finding.fault
            yield f"{heading}: {fault.url}"
            after = f", after a redirect to {fault.redirects_to}" if fault.redirects_to else ""
            yield f"  {fault.verdict.reason}{after}; on {count(finding.held_by, 'page')}:"
            for holder in islice(check.holders(finding), most_pages):
                kind = f"  ({holder.kind})" if holder.kind != "link" else ""
                yield f"    {holder.url}{kind}" + (f'  "{holder.text}"' if holder.text else "")
            if most_pages and finding.held_by > most_pages:
                yield f"    and {finding.held_by - most_pages:,} more (--all lists them)"
            yield ""


def as_json(check: LinkCheck, status: Status, failure: str) -> Iterator[str]:
    """In pieces, a finding to a line, so that only one is ever in memory."""
    head = {
        "crawl": status.state,
        "missing": status.missing,
        "error": failure or None,
        "pages": check.pages,
        "unreadable": check.unreadable,
        "not_checked": check.unchecked,
    }
    yield json.dumps(head, indent=2).removesuffix("\n}")
    for health, name, _ in _GROUPS:
        yield f',\n  "{name}": ['
        for number, finding in enumerate(check.findings(health)):
            yield f"{',' if number else ''}\n    {json.dumps(_fields(check, finding))}"
        yield "\n  ]"
    yield "\n}\n"


def _fields(check: LinkCheck, finding: Finding) -> dict[str, Any]:
    fault = finding.fault
    return {
        "url": fault.url,
        "reason": fault.verdict.reason,
        "status": fault.status,
        "redirects_to": fault.redirects_to,
        "found_on": [holder._asdict() for holder in check.holders(finding)],
    }


def summary(check: LinkCheck, status: Status) -> Iterator[str]:
    for reason, number in check.unchecked.most_common():
        yield f"{number:>9,}  not checked: {reason}" + (" (--external-links checks these)" if reason in OUTSIDE else "")
    if check.shells:
        yield f"{check.shells:>9,}  showed nothing without scripts (--render auto runs them)"
    if check.unreadable:
        yield f"{check.unreadable:>9,}  saved, but cannot be read"
    if status.state != "complete":
        yield f"Not complete: {'; '.join(status.missing) or 'the crawl is running'}. This covers only part of the site."
    broken, unsure = check.count(Health.BROKEN), check.count(Health.UNSURE)
    doubt = f"; could not tell for {unsure:,}" if unsure else ""
    yield f"Checked {count(check.pages, 'page')}: {count(broken, 'broken link')}{doubt}."
