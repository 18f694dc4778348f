import os
from argparse import ArgumentParser, Namespace

from crawler.cli import terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write, or - (default: DIR/report.html)")


def run(arguments: Namespace) -> int:
    from crawler.cli import summary
    from crawler.cli.bar import track
    from crawler.cli.damage import repair_advice
    from crawler.export.output import STDOUT, not_ours, write_file
    from crawler.report import html
    from crawler.report.audit import audit_site
    from crawler.report.check import check_links
    from crawler.store.folder import CrawlFolder

    path = arguments.output or os.path.join(arguments.folder, "report.html")
    if not arguments.output and os.path.islink(path):  # a folder from someone else may link anywhere
        raise not_ours(path)
    with (
        CrawlFolder(arguments.folder) as folder,
        write_file(path, folder) as file,
        check_links(folder, track) as check,
        audit_site(folder, track) as audit,
    ):
        status = folder.status()
        advice = summary.conclusion(folder, status, summary.resume_command(folder))
        if check.damaged:
            advice.append(repair_advice(folder))
        coverage = html.Coverage(status, bool(summary.limits_reached(status)), advice)
        pieces = html.render(folder, coverage, check, audit, {"size": terminal.size, "count": terminal.count})
        file.writelines(piece.encode(errors="replace") for piece in pieces)
    if path != STDOUT:
        terminal.say(f"Wrote {path}")
    return 0
