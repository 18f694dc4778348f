import os
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawler.api.observing import Observer
from crawler.api.reading import HITS, search
from crawler.cli.bar import track
from crawler.cli.terminal import harmless, say, show_json

if TYPE_CHECKING:
    from crawler.api.reading import Hit

_BOLD, _PLAIN = "\x1b[1m", "\x1b[0m"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the crawl folder")
    add("words", metavar="WORD", nargs="+", help="""what to look for; '"a phrase"' must be there as it is""")
    add("--limit", metavar="N", type=int, default=HITS, help=f"the most sections to show (default: {HITS})")
    add("--json", action="store_true", help="print the hits as JSON")


def run(arguments: Namespace) -> int:
    hits = search(arguments.folder, " ".join(arguments.words), arguments.limit, Observer(say, track))
    if arguments.json:
        show_json({"hits": hits})
    elif hits:
        styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        # Past the guard on stdout, which would escape the codes for bold type.
        text = "\n".join(_lines(hit, styled) for hit in hits)
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
    else:
        say("No section has any of these words.")
    return 0


def _lines(hit: "Hit", styled: bool) -> str:
    bold, plain = (_BOLD, _PLAIN) if styled else ("", "")
    snippet, shown = "", 0
    for start, end in hit.matches:
        snippet += f"{harmless(hit.snippet[shown:start])}{bold}{harmless(hit.snippet[start:end])}{plain}"
        shown = end
    snippet += harmless(hit.snippet[shown:])
    return f"{bold}{harmless(' > '.join(hit.headings))}{plain}\n  {harmless(hit.url)}\n  {snippet}\n"
