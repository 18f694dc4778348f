"""Temporary databases, for what a command must remember of every page, so that memory does not grow with the site."""

import contextlib
import sqlite3
from collections.abc import Iterator

from crawler.errors import CrawlerError


@contextlib.contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """In a file with no name, which goes when the process does."""
    try:
        with contextlib.closing(sqlite3.connect("")) as connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000;")
            yield connection
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR_WRITE")):
            raise
        raise CrawlerError(f"cannot write a temporary file: {error}. Make room, or set TMPDIR") from None
