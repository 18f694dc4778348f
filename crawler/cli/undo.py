from argparse import ArgumentParser, Namespace
from pathlib import Path

from crawler.cli import terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="the crawl folder")


def run(arguments: Namespace) -> int:
    from crawler.api.changes import undo

    undone = undo(arguments.folder)
    terminal.say("Undid the last refresh: " + ", ".join(f"{number:,} {kind}" for kind, number in undone.items()) + ".")
    return 0
