from argparse import ArgumentParser, Namespace

from crawler.cli import terminal
from crawler.cli.bar import track


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write, or - (default: DIR/report.html)")


def run(arguments: Namespace) -> int:
    from crawler.api.observing import Observer
    from crawler.api.reports import write_report
    from crawler.tuning import keep_freed_memory

    keep_freed_memory()
    if (path := write_report(arguments.folder, arguments.output, Observer(track=track))) != "-":
        terminal.say(f"Wrote {path}")
    return 0
