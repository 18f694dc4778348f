"""The formats of an export, and how a file's name chooses one."""

import os
import re
from typing import Literal, get_args

from crawler.errors import ConfigError

Format = Literal["mirror", "markdown", "chunks", "warc", "wacz", "jsonl", "csv", "sitemap", "links"]
FORMATS: tuple[Format, ...] = get_args(Format)
CHUNK_SIZE = 2000

_BY_ENDING: dict[str, Format] = {
    ".md": "markdown",
    ".warc": "warc",
    ".warc.gz": "warc",
    ".wacz": "wacz",
    ".jsonl": "jsonl",
    ".csv": "csv",
    ".xml": "sitemap",
}
_TABLES_OF_URLS = ("jsonl", "csv")
_OTHER_TABLES = {"chunks": "--format chunks", "links": "--format links", "items": "--items"}


def format_called(name: str) -> str:
    """A format may also be called by the ending of its files, such as md, in any letter case."""
    name = name.lower().lstrip(".")
    return _BY_ENDING.get(f".{name}", name)


def format_of(path: str) -> Format:
    """By its ending. A file such as chunks.jsonl says by its name which kind of JSON Lines it is to hold."""
    for ending, format in _BY_ENDING.items():
        if path.lower().endswith(ending):
            return "chunks" if format == "jsonl" and _table_named_in(path) == "chunks" else format
    raise ConfigError(f"say what to export: --items, or --format with one of {', '.join(FORMATS)}")


def doubt_about_name(path: str) -> str:
    """For a file whose ending chose the table of URLs, while its name suggests another table."""
    other = _table_named_in(path)
    if other and format_of(path) in _TABLES_OF_URLS:
        return f"That is the table of URLs, as the file's ending chose. For the {other}: {_OTHER_TABLES[other]}"
    return ""


def _table_named_in(path: str) -> str:
    words = re.findall("[a-z]+", os.path.basename(path).lower())
    return next((name for name in _OTHER_TABLES if name in words or name[:-1] in words), "")
