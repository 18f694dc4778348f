from argparse import ArgumentParser, Namespace

from crawler.cli.terminal import say
from crawler.extras import require


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", metavar="DIR", nargs="+", help="the crawl folders")


def run(arguments: Namespace) -> int:
    require("mcp", "mcp", "this command")
    from crawler.api.observing import Observer
    from crawler.api.shelf import Shelf
    from crawler.mcp.server import server_for

    server_for(Shelf(arguments.folders, Observer(say))).run("stdio")
    return 0
