"""Auditing a site's pages."""

import os
from collections.abc import Iterator
from typing import NamedTuple, Unpack

from msgspec import Struct

from crawler.api.damage import damage_in
from crawler.api.given import FilePath, given_to
from crawler.api.inspection import Inspection, coverage, error_about, is_url
from crawler.api.keywords import Keywords
from crawler.errors import CrawlerError
from crawler.report.audit import Audit, audit_site
from crawler.report.audit.kinds import Kind

__all__ = ["Audit", "AuditFinding", "AuditResult", "Kind", "OpenAudit", "audit", "open_audit"]


class AuditFinding(Struct):
    kind: str
    url: str
    detail: str


class AuditResult(Struct):
    findings: list[AuditFinding]


class OpenAudit(NamedTuple):
    """Its findings can be read for as long as its Inspection lasts."""

    audit: Audit
    coverage: list[str]  # lines that say what the crawl lacks, and what to do
    error: CrawlerError | None  # why the findings prove nothing

    def findings(self) -> Iterator[AuditFinding]:
        return (AuditFinding(each.kind.value, each.url, each.detail) for each in self.audit.findings())

    def result(self) -> AuditResult:
        if self.error:
            raise self.error
        return AuditResult(list(self.findings()))


def audit(target: FilePath, **settings: Unpack[Keywords]) -> AuditResult:
    """What the pages of a crawl folder or a URL lack, as `crawler audit` finds it.

    Raises CrawlerError if no page could be judged.
    """
    with Inspection(given_to("audit()", settings), settings.keys() - {"config"}) as inspection:
        return open_audit(inspection, os.path.expanduser(target)).result()


def open_audit(inspection: Inspection, target: str) -> OpenAudit:
    """`target` is a crawl folder, or a URL."""
    folder = inspection.open_target(target, usable=("exclude",))
    audit = inspection.enter_context(audit_site(folder, inspection.observer.track, inspection.given.get("exclude", ())))
    why = ""
    if audit.damaged:
        why = damage_in(folder, audit.damaged)
    elif not audit.pages:
        why = folder.status().stopped_because or "the crawl holds no page that can be judged"
    error = error_about(folder, f"could not audit the site: {why}") if why else None
    return OpenAudit(audit, list(coverage(folder, is_kept=not is_url(target))), error)
