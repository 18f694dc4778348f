"""The tables of a link check."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.store.temporary import scratch_database


class Holder(NamedTuple):
    """A place where a link stands."""

    url: str
    kind: str  # link, image, script...
    text: str
    times: int = 1  # that the page has this very link


class LinkNotes:
    """What a link check must remember until every page is read."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._files_taken = 0
        connection.executescript(
            """CREATE TABLE anchors (page BLOB PRIMARY KEY, names BLOB);
               CREATE TABLE anchor_links (target TEXT, page TEXT, texts BLOB);
               CREATE TABLE faults (target TEXT, fragment TEXT, page TEXT, kind TEXT, text TEXT, times INTEGER);
               CREATE UNIQUE INDEX by_target ON faults (target, fragment, page, kind, text);
               CREATE TABLE keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
               CREATE TABLE files (name BLOB UNIQUE);"""
        )

    def add_anchors(self, page: str, names: bytes) -> None:
        """`page` may be a file's name, which need not be Unicode."""
        self._connection.execute("INSERT INTO anchors VALUES (?, ?)", (os.fsencode(page), names))

    def anchors(self, page: str) -> bytes | None:
        row = self._connection.execute("SELECT names FROM anchors WHERE page = ?", (os.fsencode(page),)).fetchone()
        return row[0] if row else None

    def add_anchor_links(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        self._connection.executemany("INSERT INTO anchor_links VALUES (?, ?, ?)", rows)

    def anchor_links(self) -> Iterator[tuple[str, str, bytes]]:
        """Each (target, page, texts), with those of one target together."""
        return self._connection.execute("SELECT * FROM anchor_links ORDER BY target, rowid")

    def add_fault(self, target: str, fragment: str, holder: Holder) -> None:
        self._connection.execute("INSERT OR IGNORE INTO faults VALUES (?, ?, ?, ?, ?, ?)", (target, fragment, *holder))

    def faults(self) -> Iterator[tuple[str, str, int]]:
        """Each (target, fragment, number of pages): whole URLs before anchors, then the most widely held first."""
        return self._connection.execute(
            """SELECT target, fragment, count(DISTINCT page) FROM faults GROUP BY target, fragment
               ORDER BY fragment != '', 3 DESC, target, fragment"""
        )

    def holders(self, target: str, fragment: str) -> Iterator[Holder]:
        query = "SELECT page, kind, text, times FROM faults WHERE target = ? AND fragment = ? ORDER BY rowid"
        return map(Holder._make, self._connection.execute(query, (target, fragment)))

    def has_holder(self, target: str) -> bool:
        return any(self.holders(target, ""))

    def add_keys(self, keys: Iterable[str]) -> None:
        """Of URLs that no answer is known for."""
        self._connection.executemany("INSERT OR IGNORE INTO keys VALUES (?)", zip(keys))

    def distinct_keys(self) -> Iterator[str]:
        return (key for (key,) in self._connection.execute("SELECT key FROM keys"))

    def add_files(self, names: Iterable[str]) -> None:
        """To be read, each of them once."""
        self._connection.executemany("INSERT OR IGNORE INTO files VALUES (?)", zip(map(os.fsencode, names)))

    def take_files(self) -> list[str]:
        """The next few; none when all have been taken."""
        query = "SELECT name FROM files WHERE rowid > ? ORDER BY rowid LIMIT 1000"
        names = [os.fsdecode(name) for (name,) in self._connection.execute(query, (self._files_taken,))]
        self._files_taken += len(names)
        return names


@contextlib.contextmanager
def open_link_notes() -> Iterator[LinkNotes]:
    with scratch_database() as connection:
        yield LinkNotes(connection)
