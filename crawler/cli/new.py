import re
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from string import Template

from crawler.cli import terminal
from crawler.errors import FolderError

_TEMPLATES = Path(__file__).with_name("templates")
_STEPS = {
    "rules.toml": "Rules, if links and selectors find everything",
    "crawler.toml": "A spider, if you need code",
    "scrapy.toml": "Scrapy, if you want its classes and plug-ins",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME [URL]"
    parser.add_argument("name", metavar="NAME", type=Path, help="the folder to make")
    parser.add_argument("url", metavar="URL", nargs="?", default="https://example.com/", help="where the spider starts")


def run(arguments: Namespace) -> int:
    import json

    from crawler.urls import parse_typed

    folder: Path = arguments.name
    url = parse_typed(arguments.url)[0]
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FolderError(f"{folder} is there already, and is not an empty folder")
    words = re.findall(r"[a-z][a-z0-9]*", folder.resolve().name.lower()) or ["site"]
    values = {"name": "-".join(words), "Class": "".join(map(str.capitalize, words)) + "Spider", "url": json.dumps(url)}
    folder.mkdir(parents=True, exist_ok=True)
    for template in _TEMPLATES.glob("*.tmpl"):
        (folder / template.stem).write_text(Template(template.read_text()).substitute(values))
    terminal.say(f"Made {folder}, with three ways to get items. Take the first that is enough.")
    for config, when in _STEPS.items():
        terminal.say(f"{when}:\n  crawler crawl -c {shlex.quote(str(folder / config))}")
    return 0
