from argparse import ArgumentParser, Namespace

from crawler.cli.terminal import show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("url", metavar="URL", help="a whole URL, or a path such as /docs/intro.html")


def run(arguments: Namespace) -> int:
    from crawler.api.reports import why

    show(why(arguments.folder, arguments.url))
    return 0
