"""Extracted items, as JSON Lines, JSON or CSV."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from crawler.errors import ConfigError
from crawler.export.csv import write_table
from crawler.export.output import STDOUT, write_file
from crawler.export.source import Source, Summary
from crawler.store import lookup

_ENDINGS = {".jsonl": "jsonl", ".jl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv"}


def kind_of(path: str) -> str | None:
    return "jsonl" if path == STDOUT else _ENDINGS.get(os.path.splitext(path)[1].lower())


def export(source: Source, path: str, kind: str | None = None, *, replaces_any: bool = False) -> Summary:
    """`kind` is jsonl, json or csv; left out, it is told by the path's ending."""
    kind = kind or kind_of(path)
    if kind not in _ENDINGS.values():
        raise ConfigError("items are written as JSON Lines, JSON or CSV: end the path in .jsonl, .json or .csv")
    with write_file(path, source.folder, replaces_any=replaces_any) as file:
        if kind == "csv":
            count = _write_csv(source, file, bom=path != STDOUT)
        else:
            count = _write_json(source, file) if kind == "json" else _write_lines(source, file)
    notes = [] if source.folder.item_count() else ["This crawl has no items. `crawler extract` makes them."]
    return Summary(count, "item", notes)


def _texts(source: Source) -> Iterator[str]:
    items = source.track(lookup.items_with_urls(source.folder), source.folder.item_count())
    return (text for url, text in items if source.wants(url))


def _write_lines(source: Source, file: BinaryIO) -> int:
    count = 0
    for text in _texts(source):
        file.write(f"{text}\n".encode())
        count += 1
    return count


def _write_json(source: Source, file: BinaryIO) -> int:
    count = 0
    file.write(b"[")
    for text in _texts(source):
        file.write(f"{',' if count else ''}\n{text}".encode())
        count += 1
    file.write(b"\n]\n")
    return count


def _write_csv(source: Source, file: BinaryIO, *, bom: bool) -> int:
    """In two passes, so that a field which only a late item has gets its column."""
    decode = msgspec.json.Decoder(dict).decode
    columns = list(dict.fromkeys(name for text in _texts(source) for name in decode(text)))
    table = (map(decode(text).get, columns) for text in _texts(source))
    return write_table(file, columns, table, bom=bom) if columns else 0
