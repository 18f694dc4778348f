from argparse import ArgumentParser, Namespace

from crawler.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s URL... [-o DIR] [-O FILE] [-c FILE] [settings]"
    parser.add_argument("urls", nargs="*", metavar="URL", help="where to start")
    flags.add_items_file(parser)
    flags.add_verbosity(parser)
    flags.add_settings(parser)


def run(arguments: Namespace) -> int:
    given = flags.given_settings(arguments)
    from crawler.cli.running import Mode, run_crawl

    return run_crawl(given, Mode.CRAWL, arguments)
