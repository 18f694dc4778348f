"""A line of JSON for each URL met."""

from collections.abc import Iterable

import msgspec

from crawler.export.output import write_file
from crawler.export.rows import rows
from crawler.export.source import Source, Summary


def export(source: Source, path: str) -> Summary:
    return Summary(write_rows(source, path, rows(source)), "URL")


def write_rows(source: Source, path: str, table: Iterable[msgspec.Struct]) -> int:
    count = 0
    with write_file(path, source.folder) as file:
        for row in table:
            file.write(msgspec.json.encode(row) + b"\n")
            count += 1
    return count
