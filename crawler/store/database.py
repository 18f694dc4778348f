"""Creating and opening crawl.db, and refusing one that cannot be trusted.

Only SQLite may open the file: closing any other descriptor of it would drop this process's locks on it.
"""

import contextlib
import glob
import json
import os
import re
import sqlite3
import stat
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from crawler.errors import CrawlerError, FolderError
from crawler.store import disks
from crawler.store.journals import refuse_planted_journal
from crawler.store.sql import statements

NAME = "crawl.db"
DRAFT = "crawl.db.new"
FORMAT = 3
_LEAST_SQLITE = (3, 35)  # for ON CONFLICT with no target, and RETURNING
_TABLES = Path(__file__).with_name("schema.sql")
_DERIVED = Path(__file__).with_name("derived.sql")
_APPLICATION_ID = int.from_bytes(b"crwl")
_HEADER_FIELDS = ("application_id", "user_version")
_PAUSES = (0.01, 0.1, 0.5, 0)  # seconds; a reader that may not write must wait until a new run has indexed the log
_CHECKED_WHOLE = 100_000_000  # bytes; a larger file would delay the start, so damage shows when it is reached


class Database:
    """A connection, always in the current format. Changes gather in one open transaction until `commit`."""

    def __init__(self, folder: Path, *, read_only: bool = False, untouched: bool = False) -> None:
        """A reader tidies the write-ahead log away when it closes, unless the folder must stay `untouched`.

        A writer migrates an older folder. A reader migrates a temporary copy of it.
        """
        self.folder = folder
        found = format_of(folder)
        with translating_errors(folder), contextlib.ExitStack() as stack:
            untouched = untouched or (read_only and not _is_writable(folder))
            if disks.is_on_network(folder):
                stack.enter_context(disks.on_this_machine_alone(folder, untouched=untouched))
            if not read_only:
                self.connection = _connect(folder, "mode=rw")
            elif found < FORMAT:
                self.connection = _temporary_copy(folder)
            else:
                self.connection = _connect_reader(folder, untouched=untouched)
            stack.callback(self.connection.close)
            self.execute = self.connection.execute
            self._prepare(read_only=read_only)
            self._closing = stack.pop_all()

    def _prepare(self, *, read_only: bool) -> None:
        self.execute("PRAGMA trusted_schema = OFF")
        self.execute("PRAGMA fullfsync = ON")  # on macOS, or a power cut could damage the file
        self.execute("PRAGMA cache_size = -8000")
        if (found := _check_format(self.folder, self.value("PRAGMA user_version"))) < FORMAT:
            _migrate(self, found)
        self.execute("PRAGMA temp_store = " + ("FILE" if read_only else "MEMORY"))
        if read_only:
            self.execute("PRAGMA query_only = ON")
        else:
            self.execute("PRAGMA synchronous = NORMAL")  # in WAL mode, a power cut loses only the tail
            self.execute("PRAGMA wal_autocheckpoint = 4000")
            self.execute("PRAGMA secure_delete = ON")  # a held answer has its page's tokens; builds differ on this
        self._check_contents()

    def _check_contents(self) -> None:
        present = {name for (name,) in self.execute("SELECT name FROM sqlite_master")}
        if missing := set(re.findall(r"CREATE \w+ (\w+)", _TABLES.read_text() + _DERIVED.read_text())) - present:
            raise FolderError(f"{self.folder / NAME} is damaged: it lacks {min(missing)}")
        meta = {name: self.get(name) for (name,) in self.execute("SELECT name FROM meta").fetchall()}
        settings = meta.get("settings")
        if not (isinstance(settings, dict) and settings.get("urls") and isinstance(meta.get("needs"), dict)):
            raise FolderError(f"{self.folder / NAME} is damaged: its settings are missing")

    def value(self, query: str, *parameters: Any) -> Any:
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def get(self, name: str, default: Any = None, *, present: bool = False) -> Any:
        """From the meta table. With `present`, as it is now even for a reader that looks at the past."""
        value = self.value(f"SELECT value FROM {'main.' * present}meta WHERE name = ?", name)
        try:
            return default if value is None else json.loads(value)
        except (ValueError, TypeError):
            raise FolderError(f"{self.folder / NAME} is damaged: its {name} cannot be read") from None

    def set(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))

    def commit(self) -> None:
        self.connection.commit()

    def flush(self) -> None:
        """Commit, and wait until a power cut can no longer undo that."""
        self.commit()
        self.execute("PRAGMA synchronous = FULL")
        self.set("flushes", self.get("flushes", 0) + 1)  # SQLite syncs its log only for a commit that changes it
        self.commit()
        self.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._closing.close()


def _connect(folder: Path, mode: str) -> sqlite3.Connection:
    refuse_planted_journal(folder / NAME)
    # One thread uses it at a time, but the library hands it to a crawl's thread and back.
    return sqlite3.connect(
        f"{disks.sqlite_uri((folder / NAME).absolute())}?{mode}", uri=True, timeout=10, check_same_thread=False
    )


def _connect_reader(folder: Path, *, untouched: bool = True) -> sqlite3.Connection:
    """By the first way that works. A run may begin or end at any moment, and its log comes and goes with it."""
    for pause in _PAUSES:
        for mode in _ways_to_read(folder, untouched=untouched):
            try:
                return _begin_reading(_connect(folder, mode))
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname.startswith("SQLITE_BUSY"):  # SQLite has waited already
                    raise
                failure = error
        time.sleep(pause)
    raise failure


def _begin_reading(connection: sqlite3.Connection) -> sqlite3.Connection:
    """SQLite opens the log at the first read. From then on, a run that ends leaves it in place."""
    try:
        connection.execute("PRAGMA user_version")
    except BaseException:
        connection.close()
        raise
    return connection


def _ways_to_read(folder: Path, *, untouched: bool) -> Iterator[str]:
    # These share a run's locks, so either is right whatever has become of the log. "rw" would fold a killed run's log
    # into crawl.db when it closes, and "ro" would leave behind a log that it made.
    if _is_writable(folder) and not (untouched and disks.is_on_network(folder)):
        yield "mode=ro" if untouched and _has_log(folder) else "mode=rw"
    # The rest are for a folder where the log's index may not be written, or has no room. They come last, since a
    # read-only index is so for the whole process, and an "immutable" reader is blind to a run that begins later.
    if has_index := (folder / f"{NAME}-shm").exists():
        yield "mode=ro&readonly_shm=1"
    if not _has_log(folder):
        yield "immutable=1"
    elif not has_index:
        yield "mode=ro"


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and os.access(folder / NAME, os.W_OK)


def _has_log(folder: Path) -> bool:
    try:
        return (folder / f"{NAME}-wal").stat().st_size > 0
    except FileNotFoundError:
        return False


def _temporary_copy(folder: Path) -> sqlite3.Connection:
    """In a file with no name, which goes when the connection does."""
    copy = sqlite3.connect("")
    with contextlib.closing(_connect_reader(folder)) as original:
        original.backup(copy)
    return copy


def _migrate(database: Database, found: int) -> None:
    """In one transaction, so that a kill leaves the folder as it was."""
    from crawler.store.migrations import FROM_FORMAT
    from crawler.store.old_history import convert_history

    connection = database.connection
    connection.execute("BEGIN IMMEDIATE")
    derived = "SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL AND (type != 'table' OR name IN (?, ?))"
    for kind, name in connection.execute(derived, ("tally", "totals")).fetchall():
        quoted = name.replace('"', '""')
        connection.execute(f'DROP {kind} IF EXISTS "{quoted}"')
    for old in range(found, FORMAT):
        FROM_FORMAT[old](connection)
    for statement in statements(_TABLES):  # `executescript` would commit first
        connection.execute(statement.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"))
    for statement in statements(_DERIVED):
        connection.execute(statement)
    if found < 3:
        convert_history(database)
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    connection.commit()


def create(folder: Path, meta: Mapping[str, Any]) -> None:
    """Built under another name, so that a crawl.db is whole from the moment it exists."""
    _check_sqlite()
    draft = folder / DRAFT
    with translating_errors(folder):
        for leftover in folder.glob(f"{DRAFT}*"):
            leftover.unlink()
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(_TABLES.read_text() + _DERIVED.read_text())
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


def format_of(folder: Path) -> int:
    """Refuses what is no crawl folder, or one that cannot be read, and changes nothing."""
    _check_sqlite()
    path = folder / NAME
    try:
        if stat.S_ISLNK(path.lstat().st_mode):
            raise FolderError(f"{path} is a symbolic link, and could lead to another crawl. Copy the file here")
    except (FileNotFoundError, NotADirectoryError):
        if str(folder).startswith(("http:", "https:")):
            problem = "this command takes a crawl folder, not a URL; `crawler crawl URL` makes one"
        else:
            why = f"it has no {NAME}" if folder.is_dir() else "there is no such folder"
            problem = f"{folder} is not a crawl folder: {why}"
        here = ", ".join(sorted(map(os.path.dirname, glob.glob(f"*/{NAME}")))[:5])
        raise FolderError(problem + f". Crawl folders here: {here}" * bool(here)) from None
    except OSError as error:
        raise FolderError(f"cannot read {path}: {error.strerror}") from None
    try:
        with contextlib.closing(_connect_reader(folder)) as connection:
            owner, found = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in _HEADER_FIELDS)
    except sqlite3.OperationalError as error:
        raise FolderError(f"cannot read {path}: {error}") from None
    except sqlite3.DatabaseError:
        owner = found = 0
    if owner != _APPLICATION_ID or found < 1:
        raise FolderError(f"{path} is damaged, or is not a crawl's database")
    return _check_format(folder, found)


def _check_format(folder: Path, found: int) -> int:
    if found > FORMAT:
        raise FolderError(f"{folder / NAME} has a newer format ({found}) than this crawler reads ({FORMAT}); upgrade")
    return found


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _LEAST_SQLITE:
        least = ".".join(map(str, _LEAST_SQLITE))
        raise CrawlerError(f"this Python has SQLite {sqlite3.sqlite_version}, and {least} or later is needed")


def check_pages(folder: Path) -> None:
    """Refuse a damaged database before anything is written to it."""
    if (folder / NAME).stat().st_size > _CHECKED_WHOLE:
        return
    with translating_errors(folder), contextlib.closing(_connect_reader(folder)) as connection:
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
