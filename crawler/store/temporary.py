"""Temporary databases, for what a command must remember of every page, so that memory does not grow with the site."""

import contextlib
import sqlite3
from collections.abc import Iterator

from crawler.errors import CrawlerError


def new_scratch_database() -> sqlite3.Connection:
    """In a file with no name, which goes when the process does. Fill it while `explaining_lack_of_room`."""
    connection = sqlite3.connect("", check_same_thread=False)
    connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000;")
    return connection


@contextlib.contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    with explaining_lack_of_room(), contextlib.closing(new_scratch_database()) as connection:
        yield connection


@contextlib.contextmanager
def explaining_lack_of_room() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR_WRITE")):
            raise
        raise CrawlerError(f"cannot write a temporary file: {error}. Make room, or set TMPDIR") from None
