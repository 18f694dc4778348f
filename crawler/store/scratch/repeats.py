"""The chunks of an export, held until it is known which of them repeat one another."""

import sqlite3
from collections.abc import Iterator

_SCHEMA = """
    CREATE TABLE places (position INTEGER PRIMARY KEY, said BLOB, demerit INTEGER, url TEXT);
    CREATE INDEX by_text ON places (said, demerit);
    CREATE TABLE chunks (position INTEGER PRIMARY KEY, chunk BLOB);
"""


class Repeats:
    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.executescript(_SCHEMA)
        self._run = connection.execute

    def add(self, said: bytes, demerit: int, url: str, chunk: bytes) -> None:
        """Of those with the same `said`, the first with the least demerit stands for all."""
        is_beaten = self._run("SELECT 1 FROM places WHERE said = ? AND demerit <= ?", (said, demerit)).fetchone()
        position = self._run("INSERT INTO places VALUES (NULL, ?, ?, ?)", (said, demerit, url)).lastrowid
        if not is_beaten:
            self._run("INSERT INTO chunks VALUES (?, ?)", (position, chunk))

    def distinct(self) -> Iterator[tuple[bytes, list[str]]]:
        """Each chunk that stands for its kind, in order, with the URLs of all that are of that kind."""
        query = "SELECT position, said, chunk FROM chunks CROSS JOIN places USING (position) ORDER BY position"
        for position, said, chunk in self._run(query):
            places = self._run("SELECT position, url FROM places WHERE said = ? ORDER BY demerit, position", (said,))
            first, *others = places
            if first[0] == position:
                yield chunk, [url for _, url in others]
