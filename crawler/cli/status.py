from argparse import ArgumentParser, Namespace

from crawler.cli.terminal import show, show_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    from crawler.api.folders import Folder
    from crawler.api.summary import describe_folder

    if arguments.json:
        show_json(Folder(arguments.folder).status)
    else:
        show("\n".join(describe_folder(arguments.folder)))
    return 0
