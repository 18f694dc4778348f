"""A line of JSON for each URL met."""

from collections.abc import Iterable

import msgspec

from crawler.export.output import write_file
from crawler.export.rows import COLUMNS, rows
from crawler.export.source import Source, Summary


def export(source: Source, path: str) -> Summary:
    return Summary(write_rows(path, COLUMNS, rows(source)), "URL")


def write_rows(path: str, columns: tuple[str, ...], table: Iterable[msgspec.Struct]) -> int:
    count = 0
    with write_file(path, lambda head: _has_columns(head, columns)) as file:
        for row in table:
            file.write(msgspec.json.encode(row) + b"\n")
            count += 1
    return count


def _has_columns(head: bytes, columns: tuple[str, ...]) -> bool:
    try:
        return tuple(msgspec.json.decode(head.partition(b"\n")[0], type=dict)) == columns
    except (ValueError, msgspec.DecodeError):
        return False
