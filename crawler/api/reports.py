"""Explaining a crawl: all of it as an HTML report, or what happened to one URL."""

import os
from pathlib import Path

from crawler.api import summary
from crawler.api.commands import resume_command
from crawler.api.damage import repair_advice
from crawler.api.observing import UNOBSERVED, Observer
from crawler.store.folder import CrawlFolder
from crawler.wording import count, size


def write_report(path: str | Path, output: str | None, observer: Observer = UNOBSERVED) -> str:
    """Gives where it was written, which by default is in the crawl folder."""
    from crawler.export.output import not_ours, write_file
    from crawler.report import html
    from crawler.report.audit import empty_audit
    from crawler.report.check import check_links
    from crawler.report.findings import Options, Redirects

    target = output or os.path.join(path, "report.html")
    if not output and os.path.islink(target):  # a folder from someone else may link anywhere
        raise not_ours(target)
    with (
        CrawlFolder(path) as folder,
        write_file(target, folder) as file,
        empty_audit(folder) as audit,
        check_links(folder, observer.track, Options(redirects=Redirects.ALL), audit=audit) as check,
    ):
        audit.judge()
        status = folder.status()
        advice = summary.conclusion(folder, status, resume_command(folder))
        if check.damaged:
            advice.append(repair_advice(folder))
        coverage = html.Coverage(status, bool(summary.limits_reached(status)), advice)
        pieces = html.render(folder, coverage, check, audit, {"size": size, "count": count})
        file.writelines(piece.encode(errors="replace") for piece in pieces)
    return target


def why(path: str | Path, url: str) -> str:
    """`url` is as a person types it: whole, without its scheme, or as a path."""
    from crawler.report.why import explain

    with CrawlFolder(path) as folder:
        return "\n".join(explain(folder, url))
