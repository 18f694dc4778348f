import os
from argparse import ArgumentParser, Namespace

from crawler.cli import flags
from crawler.errors import ConfigError


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s URL... [-o DIR] [-O FILE] [-c FILE] [settings]"
    parser.add_argument("urls", nargs="*", metavar="URL", help="where to start")
    flags.add_items_file(parser)
    flags.add_verbosity(parser)
    flags.add_settings(parser)


def run(arguments: Namespace) -> int:
    _refuse_a_spiders_name(arguments.urls)
    given = flags.given_settings(arguments)
    from crawler.cli.running import Mode, run_crawl

    return run_crawl(given, Mode.CRAWL, arguments)


def _refuse_a_spiders_name(urls: list[str]) -> None:
    """In a Scrapy project, one word is far more likely to be the habit of `scrapy crawl NAME` than a host."""
    for word in urls:
        if word != "localhost" and not set(word) & set(".:/") and os.path.isfile("scrapy.cfg"):
            raise ConfigError(f"to run a spider of this Scrapy project: --spider {word}; for a host: http://{word}/")
