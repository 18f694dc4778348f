"""A folder of built files, as a static host would serve it.

A name is looked up in its folder's listing, never opened on trust. So its case must match on any file system, as it
must on the host, and no URL can name a file outside the folder.
"""

import mimetypes
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from crawler.model import HTML_TYPES

_INDEXES = ("index.html", "index.htm")
_LISTINGS_KEPT = 2000
_DEEPEST = 100  # folders; each costs a level of recursion
_UNESCAPED = "/!$&'()*+,;=:@[]"  # as a browser leaves them
_types = mimetypes.MimeTypes()  # Python's own table, and not the machine's
_types.add_type("application/xhtml+xml", ".xhtml")


class File(NamedTuple):
    name: str  # from the top of the folder, with / between its parts
    size: int

    @property
    def content_type(self) -> str:
        return type_of(self.name)

    @property
    def is_html(self) -> bool:
        return self.content_type in HTML_TYPES

    @property
    def url_path(self) -> str:
        return quote(os.fsencode(self.name), safe=_UNESCAPED)


def type_of(name: str) -> str:
    return _types.types_map[True].get(os.path.splitext(name)[1].lower(), "")


def name_of(url_path: str) -> str:
    return os.fsdecode(unquote_to_bytes(url_path))


class StaticHost:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files_in = lru_cache(_LISTINGS_KEPT)(self._list)

    def serves(self, url_path: str) -> str | None:
        """The name of the file that answers for a path, which is given without its first /."""
        folder, _, last = "/".join(filter(None, name_of(url_path).split("/"))).rpartition("/")
        whole = f"{folder}/{last}" if folder else last
        choices = [] if url_path.endswith("/") else [(folder, last), (folder, f"{last}.html")]
        for place, name in [*choices, *((whole, index) for index in _INDEXES)]:
            if self._files_in(place).get(name):
                return f"{place}/{name}" if place else name
        return None

    def _list(self, folder: str) -> dict[str, bool]:
        """Whether each name is a file's. Any other may be a folder's."""
        parent, _, name = folder.rpartition("/")
        if folder and (folder.count("/") > _DEEPEST or name not in self._files_in(parent)):
            return {}
        return {entry.name: _is_file(entry) for entry in self._entries(folder)}

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.path / folder) as entries:
                return list(entries)
        except PermissionError:  # which must not pass for a folder with nothing broken in it
            raise
        except OSError:
            return []

    def file(self, name: str) -> File:
        return File(name, (self.path / name).stat().st_size)

    def pages(self, folder: str = "", above: frozenset[str] = frozenset()) -> Iterator[File]:
        """Every HTML file. Symbolic links are followed, but not round in a circle."""
        real = os.path.realpath(self.path / folder)
        if real in above:
            return
        for entry in sorted(self._entries(folder), key=lambda entry: entry.name):
            name = f"{folder}/{entry.name}" if folder else entry.name
            if not _is_file(entry):
                yield from self.pages(name, above | {real})
            elif type_of(name) in HTML_TYPES:
                yield self.file(name)


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except OSError:  # a symbolic link to itself
        return False
