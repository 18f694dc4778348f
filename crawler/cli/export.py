import contextlib
import io
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from crawler.api.export_formats import CHUNK_SIZE, FORMATS, format_called
from crawler.cli.as_of import add_as_of
from crawler.cli.bar import track
from crawler.cli.terminal import harmless, say
from crawler.errors import ConfigError
from crawler.wording import count


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the crawl folder")
    add("-o", "--output", metavar="PATH", required=True, help="the file or folder to write; - is stdout")
    add("--format", type=format_called, choices=FORMATS, help="what to make (default: as the path's ending suggests)")
    add("--chunk-size", metavar="N", type=int, help=f"the most characters in a chunk (default: {CHUNK_SIZE})")
    add("--items", action="store_true", help="write the extracted items, as .jsonl, .json or .csv")
    add("--include", metavar="PATTERN", action="append", default=[], help="only URLs that hold one of these")
    add("--exclude", metavar="PATTERN", action="append", default=[], help="no URL that holds one of these")
    add("--content", metavar="SELECTOR", help="the main content of each page, in place of the crawler's choice")
    add("--drop", metavar="SELECTOR", action="append", help="what is never a part of the content")
    add_as_of(parser)
    add("-q", "--quiet", action="store_true", help="be silent but for errors")


def run(arguments: Namespace) -> int:
    from crawler.api.exports import export
    from crawler.api.observing import Observer
    from crawler.config import check

    keys = "include", "exclude", "content", "drop", "output"
    given = check({key: value for key in keys if (value := vars(arguments)[key])}, None)
    on_screen = arguments.output == "-" and sys.stdout.isatty()
    if arguments.format in ("warc", "wacz") and on_screen:
        raise ConfigError(f"a {arguments.format.upper()} is not text: send it to a file or a pipe")
    with contextlib.redirect_stdout(io.TextIOWrapper(_Screen(sys.stdout)) if on_screen else sys.stdout):
        done = export(
            arguments.folder,
            given,
            arguments.format,
            items=arguments.items,
            chunk_size=arguments.chunk_size,
            as_of=arguments.as_of,
            observer=Observer() if arguments.quiet or on_screen else Observer(track=track),
        )
    if not arguments.quiet:
        if arguments.output != "-":
            say(f"Wrote {count(done.count, done.noun)} to {given['output']}")
        for note in done.notes:
            say(note)
    if done.warning:
        say(done.warning)
    return 0


class _Screen(io.BytesIO):
    """Passes whole pieces of UTF-8 on to a terminal, where a site's text must stay text."""

    def __init__(self, terminal: Any) -> None:
        self._terminal = terminal

    def write(self, data: Any) -> int:
        self._terminal.write(harmless(bytes(data).decode(errors="replace").replace("\r\n", "\n")))
        return len(data)
