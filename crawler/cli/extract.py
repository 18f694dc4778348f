import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crawler.cli import flags, terminal
from crawler.wording import count


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [--spider FILE | -c FILE] [--url URL]"
    parser.add_argument("folder", metavar="DIR", type=Path, help="the crawl folder")
    parser.add_argument("--url", help="print this page's items, and change nothing")
    flags.add_settings(parser, only=["spider", "spider_args", "scrapy_settings"])


def run(arguments: Namespace) -> int:
    given = flags.given_settings(arguments)
    import asyncio

    from crawler.api import extraction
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
    items_from_pages = f"{count(done.items, 'item')} from {count(done.pages, 'page')}"
    terminal.say(f"Extracted {items_from_pages} to {arguments.folder / extraction.ITEMS_FILE}.")
    if done.missing:
        terminal.say(f"The folder has no page for {count(done.missing, 'request')}, such as {done.first_missing}")
    return 0


def _printable(item: str) -> str:
    """Still JSON: what the terminal's locale lacks is escaped in JSON's own way."""
    is_printable = item.isascii() or sys.stdout.encoding.lower() == "utf-8"
    return item if is_printable else json.dumps(json.loads(item), separators=(",", ":"))
