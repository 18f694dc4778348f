import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crawler.cli import flags, terminal
from crawler.config import Given


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [--spider FILE | -c FILE] [--url URL]"
    parser.add_argument("folder", metavar="DIR", type=Path, help="the crawl folder")
    parser.add_argument("--url", help="print this page's items, and change nothing")
    flags.add_settings(parser, only=["spider", "spider_args", "scrapy_settings"])


def run(arguments: Namespace) -> int:
    given = flags.given_settings(arguments)
    from crawler.cli.damage import advising_repair

    with advising_repair(arguments.folder):
        return _extract(arguments, given)


def _extract(arguments: Namespace, given: Given) -> int:
    import asyncio

    from crawler.runs import extraction
    from crawler.store.items import ITEMS_FILE
    from crawler.tuning import fast_loop

    terminal.show_log(verbose=False, quiet=False)
    if arguments.url:
        items = asyncio.run(extraction.items_of_page(arguments.folder, given, arguments.url))
        for item in items:
            print(_printable(item.decode()))
        if not items:
            terminal.say("That page gives no items.")
        return 0
    with asyncio.Runner(loop_factory=fast_loop) as runner:
        done = runner.run(extraction.replace_items(arguments.folder, given))
    items_from_pages = f"{terminal.count(done.items, 'item')} from {terminal.count(done.pages, 'page')}"
    terminal.say(f"Extracted {items_from_pages} to {arguments.folder / ITEMS_FILE}.")
    if done.missing:
        terminal.say(
            f"The folder has no page for {terminal.count(done.missing, 'request')}, such as {done.first_missing}"
        )
    return 0


def _printable(item: str) -> str:
    """Still JSON: what the terminal's locale lacks is escaped in JSON's own way."""
    is_printable = item.isascii() or sys.stdout.encoding.lower() == "utf-8"
    return item if is_printable else json.dumps(json.loads(item), separators=(",", ":"))
