from argparse import ArgumentParser, Namespace

from crawler.cli.as_of import add_as_of
from crawler.cli.terminal import say, show, show_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder; alone, what its last refresh changed is shown")
    parser.add_argument("other", metavar="OTHER", nargs="?", help="another crawl, whose pages are matched by path")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_as_of(parser)


def run(arguments: Namespace) -> int:
    from crawler.api.changes import open_diff
    from crawler.api.observing import Observer

    with open_diff(arguments.folder, arguments.other, Observer(say), arguments.as_of) as differences:
        if arguments.json:
            show_json(differences.whole())
            return 0
        shown = 0
        for page in differences.pages:
            shown += 1
            show(f"{page.change:8}{page.url}" + (f" -> {page.to}" if page.to else ""))
            if page.diff:
                show(page.diff.expandtabs() + "\n")
        for item in differences.items:
            shown += 1
            show("\n".join([f"{item.change:8}item of {item.url}", *item.lines(), ""]))
        if not shown:
            say("No differences." if arguments.other else "No changes: there was no refresh, or the last found none.")
    return 0
