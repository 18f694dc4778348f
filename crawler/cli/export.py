import contextlib
import io
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from crawler.cli.bar import track
from crawler.cli.terminal import count, harmless, say
from crawler.errors import ConfigError

if TYPE_CHECKING:
    from crawler.export.source import Source, Summary

FORMATS = ("mirror", "markdown", "chunks", "warc", "jsonl", "csv", "sitemap", "links")
_CHUNK_SIZE = 2000
_BY_ENDING = {
    ".md": "markdown",
    ".warc": "warc",
    ".warc.gz": "warc",
    ".jsonl": "jsonl",
    ".csv": "csv",
    ".xml": "sitemap",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the crawl folder")
    add("-o", "--output", metavar="PATH", required=True, help="the file or folder to write; - is stdout")
    add("--format", choices=FORMATS, help="what to make (default: as the path's ending suggests)")
    add("--chunk-size", metavar="N", type=int, help=f"the most characters in a chunk (default: {_CHUNK_SIZE})")
    add("--items", action="store_true", help="write the extracted items, as .jsonl, .json or .csv")
    add("--include", metavar="PATTERN", action="append", default=[], help="only URLs that hold one of these")
    add("--exclude", metavar="PATTERN", action="append", default=[], help="no URL that holds one of these")
    add("-q", "--quiet", action="store_true", help="print errors only")


def run(arguments: Namespace) -> int:
    from crawler.cli.damage import advising_repair, repair_advice
    from crawler.cli.summary import resume_command
    from crawler.config import check
    from crawler.export.source import Source
    from crawler.store.folder import CrawlFolder

    given = check({key: value for key in ("include", "exclude", "output") if (value := vars(arguments)[key])}, None)
    if not (path := given.get("output")):
        raise ConfigError("--output must name a file or folder")
    on_screen = path == "-" and sys.stdout.isatty()
    export = _exporter(arguments, on_screen)
    with advising_repair(arguments.folder), CrawlFolder(arguments.folder) as folder:
        source = Source(folder, given.get("include", ()), given.get("exclude", ()))
        source.resume_command = resume_command(folder)
        if not arguments.quiet and not on_screen:
            source.track = partial(track, label="Exporting")
        with contextlib.redirect_stdout(io.TextIOWrapper(_Screen(sys.stdout)) if on_screen else sys.stdout):
            summary = export(source, path)
        if not arguments.quiet:
            _report(source, summary, path)
        if damaged := folder.count_damaged():
            say(f"The crawl lacks {count(damaged, 'file')} that it found damaged. {repair_advice(folder)}")
    return 0


def _exporter(arguments: Namespace, on_screen: bool) -> Any:
    path, kind = arguments.output, arguments.format
    if (size := arguments.chunk_size) is not None and (kind != "chunks" or size < 1):
        raise ConfigError("--chunk-size takes a number of characters above 0, and goes with --format chunks")
    if arguments.items:
        if kind not in (None, "jsonl", "csv"):
            raise ConfigError(f"--items cannot be written as {kind}, only as JSON Lines, JSON or CSV")
        return partial(import_module("crawler.export.items").export, kind=kind)
    kind = kind or next((kind for ending, kind in _BY_ENDING.items() if path.lower().endswith(ending)), None)
    if kind is None:
        raise ConfigError(f"say what to export: --items, or --format with one of {', '.join(FORMATS)}")
    if kind == "mirror" and path == "-":
        raise ConfigError("a mirror is a folder, so it cannot go to stdout")
    if kind == "warc" and on_screen:
        raise ConfigError("a WARC is not text: send it to a file or a pipe")
    export = import_module(f"crawler.export.{kind}").export
    return partial(export, size=size or _CHUNK_SIZE) if kind == "chunks" else export


def _report(source: "Source", summary: "Summary", path: str) -> None:
    if path != "-":
        say(f"Wrote {count(summary.count, summary.noun)} to {path}")
    for note in summary.notes:
        say(note)
    for pattern in source.folder.unmatched([*source.include, *source.exclude]):
        say(f"The pattern {pattern!r} matched no URL. A pattern is a piece of a URL; * is its wildcard.")
    if (state := source.folder.status().state) != "complete":
        say(f"The crawl is {state}, so this is only what it has so far.")


class _Screen(io.BytesIO):
    """Passes whole pieces of UTF-8 on to a terminal, where a site's text must stay text."""

    def __init__(self, terminal: Any) -> None:
        self._terminal = terminal

    def write(self, data: Any) -> int:
        self._terminal.write(harmless(bytes(data).decode(errors="replace").replace("\r\n", "\n")))
        return len(data)
