import contextlib
import json
from argparse import ArgumentParser, Namespace

from crawler.cli.terminal import say, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder; alone, what its last refresh changed is shown")
    parser.add_argument("other", metavar="OTHER", nargs="?", help="another crawl, whose pages are matched by path")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    import msgspec

    from crawler.report import diff, item_diff
    from crawler.store.folder import CrawlFolder

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(CrawlFolder(arguments.folder))
        if arguments.other:
            other = stack.enter_context(CrawlFolder(arguments.other))
            pages, items = diff.between(folder, other), item_diff.between(folder, other)
        else:
            pages, items = diff.since_refresh(folder), item_diff.since_refresh(folder)
        for each in [folder, other] if arguments.other else [folder]:
            if (state := each.status().state) != "complete":
                say(f"The crawl in {each.path} is {state}, so only what it has so far is compared.")
        if arguments.json:
            print(json.dumps(msgspec.to_builtins({"pages": list(pages), "items": list(items)}), indent=2))
            return 0
        shown = 0
        for shown, page in enumerate(pages, 1):  # noqa: B007 (it is the count)
            show(f"{page.change:8}{page.url}" + (f" -> {page.to}" if page.to else ""))
            if page.diff:
                show(page.diff.expandtabs() + "\n")
        for item in items:
            shown += 1
            show("\n".join([f"{item.change:8}item of {item.url}", *item.lines(), ""]))
        if not shown:
            say("No differences." if arguments.other else "No changes: there was no refresh, or the last found none.")
    return 0
