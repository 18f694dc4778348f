from argparse import ArgumentParser, Namespace

from crawler.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [--retry-failed | --repair] [-c FILE] [settings]"
    parser.add_argument("output", metavar="DIR", help="the crawl folder; settings left out keep their values")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--retry-failed", action="store_true", help="ask again for the URLs that failed")
    add("--repair", action="store_true", help="check every saved file, and fetch the damaged ones again")
    flags.add_items_file(parser)
    flags.add_verbosity(parser)
    flags.add_settings(parser, without=["output", "urls_file"])


def run(arguments: Namespace) -> int:
    given = flags.given_settings(arguments)
    from crawler.cli.running import Mode, run_crawl

    mode = Mode.RETRY_FAILED if arguments.retry_failed else Mode.REPAIR if arguments.repair else Mode.RESUME
    return run_crawl(given, mode, arguments)
