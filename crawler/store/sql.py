"""What the code that a migration runs needs of a database, and the statements of a script."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol


class Tables(Protocol):
    """A Database, which cannot be imported by what it imports."""

    @property
    def execute(self) -> Callable[..., sqlite3.Cursor]: ...
    def value(self, query: str, *parameters: Any) -> Any: ...
    def get(self, name: str, default: Any = None, *, present: bool = False) -> Any: ...


def statements(script: Path) -> Iterator[str]:
    statement = ""
    for line in script.read_text().splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""
