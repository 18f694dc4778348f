"""A line of JSON for each URL met."""

import msgspec

from crawler.export.output import write_file
from crawler.export.rows import COLUMNS, rows
from crawler.export.source import Source, Summary


def export(source: Source, path: str) -> Summary:
    count = 0
    with write_file(path, _is_ours) as file:
        for row in rows(source):
            file.write(msgspec.json.encode(row) + b"\n")
            count += 1
    return Summary(count, "URL")


def _is_ours(head: bytes) -> bool:
    try:
        return tuple(msgspec.json.decode(head.partition(b"\n")[0], type=dict)) == COLUMNS
    except (ValueError, msgspec.DecodeError):
        return False
