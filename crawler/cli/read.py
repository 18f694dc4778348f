import os
from argparse import ArgumentParser, Namespace

from crawler.cli.as_of import add_as_of
from crawler.cli.flags import add_settings, given_settings
from crawler.cli.terminal import show_json
from crawler.config.settings import flag_of
from crawler.errors import ConfigError

_FOR_THE_TEXT = ("content", "drop")
_FOR_THE_REQUEST = (
    *("timeout", "retries", "max_file_size", "ignore_robots", "user_agent", "cookies", "auth", "headers", "proxy"),
    *("ca_file", "insecure", "render", "wait_for", "click", "chromium"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", nargs="?", help="a crawl folder to read from, in place of the site")
    parser.add_argument("url", metavar="URL", help="a page or a document; with #anchor, only that section")
    parser.add_argument("--json", action="store_true", help="print the URL, the title and the Markdown as JSON")
    add_as_of(parser)
    add_settings(parser, only=(*_FOR_THE_TEXT, *_FOR_THE_REQUEST))


def run(arguments: Namespace) -> int:
    given = given_settings(arguments)
    if arguments.folder is not None:
        from crawler.api.reading import read_saved

        if key := next((key for key in _FOR_THE_REQUEST if vars(arguments)[key] is not None), None):
            raise ConfigError(f"{flag_of(key)} is for reading from a site, and a folder is read with no request")
        reading = read_saved(arguments.folder, arguments.url, given, arguments.as_of)
    elif arguments.as_of is not None:
        raise ConfigError("--as-of reads from a crawl folder: crawler read DIR URL --as-of N")
    elif os.path.exists(os.path.join(arguments.url, "crawl.db")):  # by default, a folder has its host's name
        raise ConfigError(
            f"say which page of {arguments.url} to read, such as /; for the site itself, give a whole URL"
        )
    else:
        from crawler.api.live import read_live

        reading = read_live(arguments.url, given)
    if arguments.json:
        show_json(reading)
    else:
        print(reading.markdown)
    return 0
