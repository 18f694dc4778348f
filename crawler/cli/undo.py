from argparse import ArgumentParser, Namespace
from pathlib import Path

from crawler.cli import terminal
from crawler.errors import CrawlerError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="the crawl folder")


def run(arguments: Namespace) -> int:
    from crawler.runs.undo import undo_refresh

    undone = undo_refresh(arguments.folder)
    if not undone:
        raise CrawlerError(f"{arguments.folder} holds no refresh that changed anything, so there is nothing to undo")
    terminal.say("Undid the last refresh: " + ", ".join(f"{number:,} {kind}" for kind, number in undone.items()) + ".")
    return 0
