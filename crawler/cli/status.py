from argparse import ArgumentParser, Namespace

from crawler.cli.terminal import show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    import msgspec

    from crawler.cli import summary
    from crawler.store.folder import CrawlFolder

    with CrawlFolder(arguments.folder) as folder:
        status = folder.status()
        if arguments.json:
            print(msgspec.json.format(msgspec.json.encode(status).decode()))
        else:
            more = f" and {len(status.urls) - 1:,} more" if len(status.urls) > 1 else ""
            show(f"Crawl of {status.urls[0]}{more}")
            show("\n".join(summary.describe(folder, status, summary.resume_command(folder))))
    return 0
