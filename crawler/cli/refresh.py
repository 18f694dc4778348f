from argparse import ArgumentParser, Namespace

from crawler.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [--json] [-c FILE] [settings]"
    parser.add_argument("output", metavar="DIR", help="the crawl folder")
    parser.add_argument("--json", action="store_true", help="list the changes as JSON")
    flags.add_items_file(parser)
    flags.add_verbosity(parser)
    flags.add_settings(parser, without=["output", "urls_file"])


def run(arguments: Namespace) -> int:
    given = flags.given_settings(arguments)
    from crawler.cli.running import Mode, run_crawl

    return run_crawl(given, Mode.REFRESH, arguments)
