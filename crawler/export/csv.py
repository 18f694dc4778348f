"""A spreadsheet row for each URL met."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import msgspec

from crawler.export.output import STDOUT, write_file
from crawler.export.rows import COLUMNS, rows
from crawler.export.source import Source, Summary

_FORMULA = re.compile(r"[\t\r]|\s*+[=+\-@＝＋－＠]").match
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?").fullmatch


def export(source: Source, path: str) -> Summary:
    return Summary(write_rows(source, path, COLUMNS, rows(source)), "URL")


def write_rows(source: Source, path: str, columns: tuple[str, ...], table: Iterable[msgspec.Struct]) -> int:
    with write_file(path, source.folder) as file:
        return write_table(file, columns, map(msgspec.structs.astuple, table), bom=path != STDOUT)


def write_table(file: BinaryIO, columns: Sequence[str], table: Iterable[Iterable[object]], *, bom: bool) -> int:
    """Without a byte order mark, Excel does not read UTF-8; in a pipe, one would spoil the first column's name."""
    writer = csv.writer(codecs.getwriter("utf-8-sig" if bom else "utf-8")(file))
    writer.writerow(map(_cell, columns))
    count = 0
    for row in table:
        writer.writerow(map(_cell, row))
        count += 1
    return count


def _cell(value: object) -> object:
    if isinstance(value, bool | list | dict):
        return msgspec.json.encode(value).decode()
    if isinstance(value, str) and _FORMULA(value) and not _NUMBER(value):
        return "'" + value
    return value
