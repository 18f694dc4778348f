"""A file of URLs: a plain list with one to a line, or a table that was saved from a spreadsheet.

A URL may hold commas and semicolons. So a file is a table only if one of its lines cannot be a single URL.
"""

import csv
import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from crawler.config.files import read_text
from crawler.errors import ConfigError
from crawler.urls import parse_typed

_SEPARATORS = "\t;,"
_WITH_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*+://", re.I)
_WITH_HOST = re.compile(
    r"(?:[^\s/@:]++:[^\s/@]*+@)?"
    r"(?:(?:[\w-]++\.)++(?!\d)[\w-]{2,}+\.?|\d++(?:\.\d++){3}|localhost|\[[\da-f:]++\])(?::\d++)?(?:[/?#]|$)",
    re.I,
)
_SEVERAL_URLS = re.compile(r"\shttps?://|^[^?]*[,;]https?://", re.I)
_COMMENT = re.compile(r"(?:^|\s)#.*")


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Mistake(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def read_urls(path: str) -> list[str]:
    """In the file's order. Raises ConfigError, which names the line."""
    text = read_text(path)
    if "\0" in text:
        raise ConfigError(f"{path} is not text; if it is a spreadsheet, save it as CSV")
    lines = ["" if line.lstrip().startswith("#") else line for line in re.split(r"\r\n?|\n", text)]
    try:
        separator = _separator_of(lines)
        found = _in_table(lines, separator) if separator else _in_list(lines)
        urls = [_checked(line, url) for line, url in found]
    except _Mistake as mistake:
        raise ConfigError(f"{path}, {mistake}") from None
    if not urls:
        raise ConfigError(f"{path} holds no URL")
    return urls


def _checked(line: int, url: str) -> str:
    if _SEVERAL_URLS.search(url):
        raise _Mistake(line, "holds more than one URL; put one on each line")
    if re.fullmatch(r"[\w-]+", url) and url.lower() != "localhost":
        raise _Mistake(line, f"{url!r} is no URL; remove it, or write http://{url}/ if it is a host")
    try:
        parse_typed(url)
    except ValueError as error:
        raise _Mistake(line, str(error)) from None
    return url


def _is_url(text: str) -> bool:
    return bool(_WITH_SCHEME.match(text) or _WITH_HOST.match(text))


def _separator_of(lines: list[str]) -> str | None:
    """Of the separators that some line shows to be one, that which most lines hold. None for a plain list."""
    # After an address, # begins a comment. After a cell such as "Item", it is more of the row.
    bare = [(before if re.search("[./]", before := _COMMENT.sub("", line)) else line).strip() for line in lines]
    shown = [each for each in _SEPARATORS if any(_is_divided(line, each) for line in bare)]
    return max(shown, key=lambda each: sum(each in line for line in lines), default=None)


def _is_divided(line: str, separator: str) -> bool:
    """Whether the line holds the separator where a single URL would not."""
    if separator not in line or re.fullmatch(r'"[^"]*"', line):
        return False
    if separator == "\t" or not _is_url(line) or f'{separator}"' in line:
        return True
    address = line.partition("?")[0]
    host = address.split("://", 1)[-1].partition("/")[0].rpartition("@")[2]
    after = address.partition(separator)[2]
    return separator in host or " " in after or "://" in after


# A plain list


def _in_list(lines: list[str]) -> list[tuple[int, str]]:
    bare = (_COMMENT.sub("", line).strip().strip('"').strip() for line in lines)
    filled = [(number, text) for number, text in enumerate(bare, 1) if text]
    found = list(dropwhile(lambda each: _is_heading(each[1]), filled)) or filled
    for separator in ";,":
        # In a query or a parameter it is usual. In the path of every URL, it is as likely to begin a column.
        in_paths = [(number, text) for number, text in found if "=" not in text and '"' not in lines[number - 1]]
        if len(found) > 1 and in_paths and all(separator in text for _, text in found):
            number, text = in_paths[0]
            raise _Mistake(
                number,
                f"{text!r} may be one URL or several columns. If the file is a table, give it a header row; "
                "if not, put each URL in double quotes",
            )
    return found


def _is_heading(text: str) -> bool:
    return not _is_url(text) and bool(re.match(r"[\w-]++:?(?:\s|$)", text))


# A table


def _in_table(lines: list[str], separator: str) -> Iterator[tuple[int, str]]:
    rows = list(_rows_of(lines, separator))
    # A column of whole URLs beats one of file names or hosts, which only look like addresses.
    for looks_like_url in (_WITH_SCHEME.match, _WITH_HOST.match):
        if places := [place for place, row in enumerate(rows) if any(map(looks_like_url, row.cells))]:
            break
    else:
        return
    first = places[0]
    header = rows[first - 1].cells if first and len(rows[first - 1].cells) > 1 else []
    columns = {column for row in rows for column, cell in enumerate(row.cells) if looks_like_url(cell)}
    column = _url_column(columns, header, rows[first].line)
    # Rows above the first whole URL are titles and the header, unless they hold a URL that lacks its scheme.
    for line, cells in dropwhile(lambda row: not _is_url("".join(row.cells[column : column + 1])), rows):
        fits = not any(cells[len(header) :]) if header else len(cells) == len(rows[first].cells)
        if not fits and separator != "\t":
            raise _Mistake(line, f"its columns do not match the others'; put a URL that holds {separator!r} in quotes")
        if url := "".join(cells[column : column + 1]):
            if not _is_url(url):
                raise _Mistake(line, f"{url!r} is in the column of URLs, but is no URL")
            yield line, url


def _rows_of(lines: list[str], separator: str) -> Iterator[_Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield _Row(reader.line_num, cells)
    except csv.Error as error:
        raise _Mistake(reader.line_num, str(error)) from None


def _url_column(columns: set[int], header: list[str], line: int) -> int:
    named = {column for column, name in enumerate(header) if name.lower() == "url"}
    if len(chosen := columns & named or columns) > 1:
        numbers = " and ".join(str(column + 1) for column in sorted(columns))
        raise _Mistake(line, f'columns {numbers} hold URLs; name the right one "url" in a header row')
    return min(chosen)
