"""Writing a crawl in another format."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from msgspec import Struct

from crawler.api.commands import resume_command
from crawler.api.damage import advising_repair, repair_advice
from crawler.api.export_formats import CHUNK_SIZE, FORMATS, Format, doubt_about_name, format_of
from crawler.api.observing import UNOBSERVED, Observer
from crawler.api.times import AsOf, open_as_of
from crawler.config import Given
from crawler.errors import ConfigError
from crawler.export.source import Source, Summary
from crawler.wording import count


class ExportResult(Struct):
    count: int
    noun: str  # what was counted: page, chunk, URL and so on
    notes: list[str]  # what was left out, and whatever else the command says
    warning: str | None  # that the crawl lacks files which it found damaged


def export(
    path: str | Path,
    given: Given,
    format: Format | None,
    *,
    items: bool,
    chunk_size: int | None,
    observer: Observer = UNOBSERVED,
    as_of: AsOf = None,
) -> ExportResult:
    """`given` has the `output`, and the settings that choose what goes there."""
    if not (output := given.get("output")):
        raise ConfigError("--output must name a file or folder")
    write = _writer(output, format, items=items, chunk_size=chunk_size)
    if given.keys() & {"content", "drop"} and (items or (format or format_of(output)) not in ("markdown", "chunks")):
        raise ConfigError("--content and --drop go with Markdown and chunks")
    with advising_repair(path, is_earlier=as_of is not None), open_as_of(path, as_of) as folder:
        source = Source.chosen_by(folder, given)
        source.resume_command = resume_command(folder)
        source.track = lambda things, total: iter(observer.track(things, total, "Exporting"))
        summary = write(source, output)
        doubt = "" if format or items else doubt_about_name(output)
        warning = None
        if damaged := folder.count_damaged():
            warning = f"Left out {count(damaged, 'file')} that the crawl found damaged. {repair_advice(folder)}"
        notes = [*filter(None, [doubt]), *summary.notes, *_notes_on(source)]
        return ExportResult(summary.count, summary.noun, notes, warning)


def _writer(
    output: str, format: Format | None, *, items: bool, chunk_size: int | None
) -> Callable[[Source, str], Summary]:
    if format not in (None, *FORMATS):
        raise ConfigError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    format = format or (None if items else format_of(output))
    if chunk_size is not None and (format != "chunks" or chunk_size < 1):
        raise ConfigError("--chunk-size takes a number of characters above 0, and goes with --format chunks")
    if items:
        if format not in (None, "jsonl", "csv"):
            raise ConfigError(f"--items cannot be written as {format}, only as JSON Lines, JSON or CSV")
        return partial(import_module("crawler.export.items").export, kind=format)
    if format == "mirror" and output == "-":
        raise ConfigError("a mirror is a folder, so it cannot go to stdout")
    options = {"size": chunk_size or CHUNK_SIZE} if format == "chunks" else {}
    return partial(import_module(f"crawler.export.{format}").export, **options)


def _notes_on(source: Source) -> Iterator[str]:
    for pattern in source.folder.unmatched([*source.include, *source.exclude]):
        yield f"The pattern {pattern!r} matched no URL. A pattern is a piece of a URL; * is its wildcard."
    if (state := source.folder.status().state) != "complete":
        yield f"The crawl is {state}, so this is only what it has so far."
