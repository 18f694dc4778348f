"""Sorting more lines than should be held in memory."""

import contextlib
import sqlite3
from collections.abc import Iterator

from crawler.store.temporary import scratch_database


class SortedLines:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self._execute("CREATE TABLE lines (line TEXT)")

    def add(self, line: str) -> None:
        self._execute("INSERT INTO lines VALUES (?)", (line,))

    def __iter__(self) -> Iterator[str]:
        """In the order of their bytes."""
        return (line for (line,) in self._execute("SELECT line FROM lines ORDER BY line"))


@contextlib.contextmanager
def sorted_lines() -> Iterator[SortedLines]:
    with scratch_database() as connection:
        yield SortedLines(connection)
