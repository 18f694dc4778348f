from argparse import ArgumentParser, Namespace

from crawler.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [--retry-failed] [-c FILE] [settings]"
    parser.add_argument("output", metavar="DIR", help="the crawl folder; settings left out keep their values")
    parser.add_argument("--retry-failed", action="store_true", help="ask again for the URLs that failed")
    flags.add_verbosity(parser)
    flags.add_settings(parser, without=["output", "urls_file"])


def run(arguments: Namespace) -> int:
    given = flags.given_settings(arguments)
    from crawler.cli.running import Mode, run_crawl

    return run_crawl(given, Mode.RETRY_FAILED if arguments.retry_failed else Mode.RESUME, arguments)
