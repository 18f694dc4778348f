import os
from argparse import ArgumentParser, Namespace

from crawler.cli import terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write, or - (default: DIR/report.html)")


def run(arguments: Namespace) -> int:
    from crawler.cli.bar import track
    from crawler.export.output import STDOUT, not_ours, write_file
    from crawler.report import page
    from crawler.report.check import check_links
    from crawler.store.folder import CrawlFolder

    path = arguments.output or os.path.join(arguments.folder, "report.html")
    if not arguments.output and os.path.islink(path):  # a folder from someone else may link anywhere
        raise not_ours(path)
    with (
        CrawlFolder(arguments.folder) as folder,
        write_file(path, page.is_report) as file,
        check_links(folder, track) as check,
    ):
        pieces = page.render(folder, check, {"size": terminal.size, "count": terminal.count})
        file.writelines(piece.encode(errors="replace") for piece in pieces)
    if path != STDOUT:
        terminal.say(f"Wrote {path}")
    return 0
