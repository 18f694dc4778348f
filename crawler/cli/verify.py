from argparse import ArgumentParser, Namespace

from crawler.cli.bar import track
from crawler.cli.terminal import say, show, show_json
from crawler.wording import count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    from crawler.api.damage import verify
    from crawler.api.observing import Observer

    advice: list[str] = []
    result = verify(arguments.folder, Observer(advice.append, track))
    if arguments.json:
        show_json(result)
    else:
        for damage in result.damaged:
            time = "" if damage.as_of is None else f" as of {damage.as_of}"
            show(f"{damage.url}{time}\n  {damage.file}: {damage.problem}")
    verdict = f"{len(result.damaged):,} damaged" if result.damaged else "none is damaged"
    say("\n".join([f"Checked {count(result.files, 'file')}: {verdict}.", *advice]))
    return 1 if result.damaged else 0
