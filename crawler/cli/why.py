from argparse import ArgumentParser, Namespace

from crawler.cli.terminal import show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("url", metavar="URL", help="a whole URL, or a path such as /docs/intro.html")


def run(arguments: Namespace) -> int:
    from crawler.report.why import explain
    from crawler.store.folder import CrawlFolder

    with CrawlFolder(arguments.folder) as folder:
        for line in explain(folder, arguments.url):
            show(line)
    return 0
