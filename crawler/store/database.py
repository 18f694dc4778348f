"""Creating and opening crawl.db, and refusing one that cannot be trusted."""

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from crawler.errors import FolderError

NAME = "crawl.db"
DRAFT = "crawl.db.new"
FORMAT = 1
_SCHEMA = Path(__file__).with_name("schema.sql")
_APPLICATION_ID = int.from_bytes(b"crwl")
_HEADER_FIELDS = ("application_id", "user_version")
_CHECKED_WHOLE = 100_000_000  # bytes; a larger file would delay the start, so damage shows when it is reached


class Database:
    """A connection. Changes gather in one open transaction until `commit`."""

    def __init__(self, folder: Path, *, read_only: bool = False, untouched: bool = False) -> None:
        """A reader tidies the write-ahead log away when it closes, unless the folder must stay `untouched`."""
        self.folder = folder
        check_header(folder)
        with translating_errors(folder):
            hands_off = untouched or (read_only and not os.access(folder, os.W_OK))
            self.connection = _connect(folder, _hands_off(folder) if hands_off else "mode=rw")
            self.execute = self.connection.execute
            try:
                self.execute("PRAGMA trusted_schema = OFF")
                self.execute("PRAGMA temp_store = " + ("FILE" if read_only else "MEMORY"))
                self.execute("PRAGMA cache_size = -8000")
                if read_only:
                    self.execute("PRAGMA query_only = ON")
                else:
                    self.execute("PRAGMA synchronous = NORMAL")  # in WAL mode, a power cut loses only the tail
                    self.execute("PRAGMA wal_autocheckpoint = 4000")
                _check_format(folder, self.value("PRAGMA user_version"))
                self._check_contents()
            except BaseException:
                self.connection.close()
                raise

    def _check_contents(self) -> None:
        present = {name for (name,) in self.execute("SELECT name FROM sqlite_master")}
        if missing := set(re.findall(r"CREATE \w+ (\w+)", _SCHEMA.read_text())) - present:
            raise FolderError(f"{self.folder / NAME} is damaged: it lacks {min(missing)}")
        meta = {name: self.get(name) for (name,) in self.execute("SELECT name FROM meta").fetchall()}
        settings = meta.get("settings")
        if not (isinstance(settings, dict) and settings.get("urls") and isinstance(meta.get("needs"), dict)):
            raise FolderError(f"{self.folder / NAME} is damaged: its settings are missing")

    def value(self, query: str, *parameters: Any) -> Any:
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def get(self, name: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM meta WHERE name = ?", name)
        try:
            return default if value is None else json.loads(value)
        except (ValueError, TypeError):
            raise FolderError(f"{self.folder / NAME} is damaged: its {name} cannot be read") from None

    def set(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))

    def commit(self) -> None:
        self.connection.commit()

    def close(self) -> None:
        self.connection.close()


def _connect(folder: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{(folder / NAME).absolute().as_uri()}?{mode}", uri=True, timeout=10)


def _hands_off(folder: Path) -> str:
    """Even read-only, SQLite creates the log's files if they are not there."""
    return "mode=ro" if (folder / f"{NAME}-wal").exists() else "immutable=1"


def create(folder: Path, meta: Mapping[str, Any]) -> None:
    """Built under another name, so that a crawl.db is whole from the moment it exists."""
    draft = folder / DRAFT
    with translating_errors(folder):
        for leftover in folder.glob(f"{DRAFT}*"):
            leftover.unlink()
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(_SCHEMA.read_text())
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT}")
            connection.executemany("INSERT INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()])
            connection.commit()
            with contextlib.closing(sqlite3.connect(draft)) as copy:
                connection.backup(copy)
                copy.execute("PRAGMA journal_mode = WAL")
        for log in folder.glob(f"{NAME}-*"):  # of a database that this one replaces
            log.unlink()
        draft.replace(folder / NAME)


def check_header(folder: Path) -> None:
    """Only SQLite may open the file: closing any other descriptor of it would drop this process's locks on it."""
    path = folder / NAME
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        if str(folder).startswith(("http:", "https:")):
            raise FolderError("this command takes a crawl folder, not a URL; `crawler crawl URL` makes one") from None
        raise FolderError(f"{folder} is not a crawl folder: it has no {NAME}") from None
    except OSError as error:
        raise FolderError(f"cannot read {path}: {error.strerror}") from None
    try:
        with contextlib.closing(_connect(folder, _hands_off(folder))) as connection:
            owner, found = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in _HEADER_FIELDS)
    except sqlite3.OperationalError as error:
        raise FolderError(f"cannot read {path}: {error}") from None
    except sqlite3.DatabaseError:
        owner = found = 0
    if owner != _APPLICATION_ID:
        raise FolderError(f"{path} is damaged, or is not a crawl's database")
    _check_format(folder, found)


def _check_format(folder: Path, found: int) -> None:
    if found > FORMAT:
        raise FolderError(f"{folder / NAME} has a newer format ({found}) than this crawler reads ({FORMAT}); upgrade")


def check_pages(folder: Path) -> None:
    """Refuse a damaged database before anything is written to it."""
    if (folder / NAME).stat().st_size > _CHECKED_WHOLE:
        return
    with translating_errors(folder), contextlib.closing(_connect(folder, _hands_off(folder))) as connection:
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise FolderError(f"{folder / NAME} is damaged")


@contextlib.contextmanager
def translating_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise FolderError(f"{folder / NAME} is damaged: {error}") from None
        raise FolderError(f"cannot write to {folder / NAME}: {error}. Is the disk full?") from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FolderError(f"cannot use {error.filename or folder}: {error.strerror or error}") from None
