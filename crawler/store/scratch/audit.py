"""The tables of an audit."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple


class Twin(NamedTuple):
    """A page that shares its title, description or content with others."""

    kind: str
    url: str
    quote: str  # of what is shared
    others: int
    other_url: str


class AuditNotes:
    """What an audit must remember until every page is read."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(
            """CREATE TABLE pages (id INTEGER PRIMARY KEY, traits BLOB, opening BLOB, source BLOB, is_whole INTEGER);
               CREATE TABLE features (kind TEXT, digest BLOB, identity TEXT, url TEXT, quote TEXT);
               CREATE UNIQUE INDEX by_digest ON features (kind, digest, identity);
               CREATE TABLE findings (kind TEXT, url TEXT, fact TEXT);
               CREATE INDEX by_kind ON findings (kind, url);"""
        )

    def add_page(self, id: int, traits: bytes, opening: bytes, source: bytes, is_whole: bool) -> None:
        self._connection.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", (id, traits, opening, source, is_whole))

    def take_out_undecided(self) -> Iterator[int]:
        """Remove and give each page that was not read whole, and opens like one that was or that has another source."""
        self._connection.executescript(
            """CREATE TABLE undecided AS SELECT id FROM pages WHERE NOT is_whole AND opening IN (
                   SELECT opening FROM pages GROUP BY opening HAVING min(source) != max(source) OR max(is_whole));
               DELETE FROM pages WHERE id IN undecided;"""
        )
        return (id for (id,) in self._connection.execute("SELECT id FROM undecided"))

    def page(self, id: int) -> bytes | None:
        row = self._connection.execute("SELECT traits FROM pages WHERE id = ?", (id,)).fetchone()
        return row[0] if row else None

    def pages(self) -> Iterator[tuple[int, bytes]]:
        return self._connection.execute("SELECT id, traits FROM pages")

    def add_feature(self, kind: str, digest: bytes, identity: str, url: str, quote: str) -> None:
        """Pages of one `identity` are one page, and so are no twins."""
        query = "INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?, ?)"
        self._connection.execute(query, (kind, digest, identity, url, quote))

    def twins(self) -> Iterator[Twin]:
        rows = self._connection.execute(
            """SELECT kind, url, quote, number - 1, iif(url = first, last, first) FROM features JOIN (
                   SELECT kind, digest, count(*) AS number, min(url) AS first, max(url) AS last FROM features
                   GROUP BY kind, digest HAVING number > 1
               ) USING (kind, digest)"""
        )
        return map(Twin._make, rows)

    def add_finding(self, kind: str, url: str, fact: str) -> None:
        self._connection.execute("INSERT INTO findings VALUES (?, ?, ?)", (kind, url, fact))

    def findings(self, kind: str) -> Iterator[tuple[str, str]]:
        """Each (URL, fact)."""
        return self._connection.execute("SELECT url, fact FROM findings WHERE kind = ? ORDER BY url, rowid", (kind,))

    def counts(self) -> dict[str, int]:
        return dict(self._connection.execute("SELECT kind, count(*) FROM findings GROUP BY kind"))
