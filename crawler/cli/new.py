import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crawler.api.projects import EXAMPLE_URL, new_project
from crawler.cli import terminal

_STEPS = {
    "rules.toml": "Rules, if links and selectors find everything",
    "crawler.toml": "A spider, if you need code",
    "scrapy.toml": "Scrapy, if you want its classes and plug-ins",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME [URL]"
    parser.add_argument("name", metavar="NAME", type=Path, help="the folder to make")
    parser.add_argument("url", metavar="URL", nargs="?", default=EXAMPLE_URL, help="where the spider starts")


def run(arguments: Namespace) -> int:
    folder: Path = arguments.name
    new_project(folder, arguments.url)
    terminal.say(f"Made {folder}, with three ways to get items. Take the first that is enough.")
    for config, when in _STEPS.items():
        terminal.say(f"{when}:\n  crawler crawl -c {shlex.quote(str(folder / config))}")
    return 0
