"""index.db, which holds nothing that cannot be made again from the saved files.

A text is found by a key that is a digest of all that it was made from, so a row is never out of date: it is only wanted
or not. Each write is one short transaction, so a kill loses a batch at most, and several commands can share the file.
It has no write-ahead log, whose side files would outlive a deleted index and spoil the next.
"""

import atexit
import contextlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from crawler.errors import CrawlerError
from crawler.store import database
from crawler.store.folder import CrawlFolder, Record
from crawler.store.journals import refuse_planted_journal
from crawler.version import __version__

NAME = "index.db"
_EDITION = f"{__version__} 5"  # raise the number when the same files would give other texts or rows
_PASSAGES = """fts5 (
    names, heading, context, body, url UNINDEXED, headings UNINDEXED, demerit UNINDEXED,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'")"""
_ADD_PASSAGE = """INSERT INTO passages (rowid, names, heading, context, body, url, headings, demerit)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
_SCHEMA = f"""
    PRAGMA page_size = 8192;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, key BLOB UNIQUE, url TEXT, problem TEXT, ties, text);
    -- Small results that take reading several files, such as a site's template, by a digest of those files.
    CREATE TABLE IF NOT EXISTS memos (key BLOB PRIMARY KEY, memo BLOB);
    -- The texts that a search covers, each with its run of rows in `passages`.
    CREATE TABLE IF NOT EXISTS searched (id INTEGER PRIMARY KEY, first INTEGER, last INTEGER);
    CREATE VIRTUAL TABLE IF NOT EXISTS passages USING {_PASSAGES};
    INSERT OR IGNORE INTO meta VALUES ('edition', '{_EDITION}');
    COMMIT;
"""
_LOCK_SECONDS = 60
_WAITING_MEMOS = 1000
_CANNOT_WRITE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_BUSY", "SQLITE_PERM")

T = TypeVar("T")

_elsewhere: dict[Path, Path] = {}  # for each folder that cannot be written, its index while this process lasts


class Unusable(Exception):
    """The index is damaged or was deleted, or else it cannot be written."""

    def __init__(self, why: object, *, is_unwritable: bool = False) -> None:
        super().__init__(why)
        self.is_unwritable = is_unwritable


class StoredText(NamedTuple):
    """A row of the `texts` table, with its `Relations` and `Text` in msgpack."""

    key: bytes
    url: str
    problem: str  # why it has no text
    relations: bytes  # in the column `ties`
    text: bytes


class TextInfo(NamedTuple):
    """What the index knows of a text, short of the text itself."""

    id: int
    key: bytes
    problem: str
    relations: bytes


class Passage(NamedTuple):
    """A section, or a piece of a long one, as a row of the FTS5 table. The first four fields are searched."""

    names: str  # see `name_token` and `mention_token` in index/words.py
    heading: str
    context: str  # the headings above its own
    body: str
    url: str
    headings: str  # all of them, in JSON, to be shown
    demerit: int  # of equal passages, the one with the least is shown


def stamp_of(folder: Path) -> str:
    """A value that changes whenever a run commits to crawl.db. It takes no time, however large the crawl is."""
    stamps = []
    for name in database.NAME, f"{database.NAME}-wal":
        with contextlib.suppress(FileNotFoundError):
            if (found := (folder / name).stat()).st_size:
                stamps.append(f"{found.st_size} {found.st_mtime_ns}")
    return " ".join(stamps)


def shown_digest(folder: CrawlFolder, record: Record) -> bytes:
    """The digest of what `CrawlFolder.html` gives: the rendered page if there is one, and otherwise the body."""
    query = "SELECT rendered_digest FROM copies WHERE id = ?"
    return (folder.database.value(query, record.id) if record.rendered else record.digest) or b""


class IndexFile:
    """A folder's index.db. Any query may raise Unusable, so make them within `healing`, which starts a new file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._connection: sqlite3.Connection | None = None
        self._memos: dict[bytes, bytes] = {}

    @property
    def _path(self) -> Path:
        return _elsewhere.get(self._folder, self._folder / NAME)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def healing(self, work: Callable[[], T]) -> T:
        """Do `work`. If the index fails it, do it again with a new one, which is kept elsewhere if need be."""
        for is_second_try in False, True:
            try:
                return work()
            except Unusable as error:
                if error.is_unwritable or is_second_try or not self._remove():
                    self._move_elsewhere(keep_contents=error.is_unwritable)
        try:
            return work()
        except Unusable as error:
            raise CrawlerError(f"cannot write {NAME}, nor a temporary one: {error}. Make room, or set TMPDIR") from None

    def _remove(self) -> bool:
        self.close()
        with contextlib.suppress(OSError):
            self._path.unlink(missing_ok=True)
            return True
        return False

    def _move_elsewhere(self, *, keep_contents: bool) -> None:
        import tempfile

        path = Path(tempfile.mkdtemp(prefix="crawler-")) / NAME
        atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
        if keep_contents and self._connection:
            with contextlib.suppress(sqlite3.Error):
                self._connection.execute("VACUUM INTO ?", (str(path),))
        self.close()
        _elsewhere[self._folder] = path

    def _open(self) -> sqlite3.Connection:
        if os.path.lexists(self._path) and (self._path.is_symlink() or not self._path.is_file()):
            raise Unusable("it is not a plain file", is_unwritable=True)  # a link could lead out of the folder
        refuse_planted_journal(self._path)
        self._connection = connection = sqlite3.connect(self._path, timeout=_LOCK_SECONDS, isolation_level=None)
        connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000;")
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            connection.executescript(_SCHEMA)
        if self.get("edition") != _EDITION:
            raise Unusable("another version made it")
        return connection

    def _run(self, query: str, *parameters: Any, many: Iterable[Sequence[Any]] | None = None) -> list[Any]:
        try:
            connection = self._connection or self._open()
            cursor = connection.execute(query, parameters) if many is None else connection.executemany(query, many)
            return cursor.fetchall()
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            raise Unusable(error, is_unwritable=name.startswith(_CANNOT_WRITE) and "DBMOVED" not in name) from None

    def _value(self, query: str, *parameters: Any) -> Any:
        return next((row[0] for row in self._run(query, *parameters)), None)

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE" if writes else "BEGIN")
        try:
            yield
            self._run("COMMIT")
        finally:
            if self._connection:
                self._connection.rollback()

    def get(self, name: str) -> Any:
        return self._value("SELECT value FROM meta WHERE name = ?", name)

    def set(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO meta VALUES (?, ?)", name, value)

    # Texts

    def info(self, key: bytes) -> TextInfo | None:
        rows = self._run("SELECT id, key, problem, ties FROM texts WHERE key = ?", key)
        return TextInfo(*rows[0]) if rows else None

    def text(self, key: bytes) -> tuple[str, bytes] | None:
        """Its problem, and the text."""
        return next(iter(self._run("SELECT problem, text FROM texts WHERE key = ?", key)), None)

    def add(self, texts: list[StoredText]) -> list[TextInfo]:
        with self.transaction():
            self._run("INSERT OR IGNORE INTO texts VALUES (NULL, ?, ?, ?, ?, ?)", many=texts)
            ids = [self._value("SELECT id FROM texts WHERE key = ?", each.key) for each in texts]
        return [TextInfo(id, each.key, each.problem, each.relations) for id, each in zip(ids, texts, strict=True)]

    def ids(self, *, without_passages: bool = False) -> Iterator[int]:
        condition = "AND id NOT IN (SELECT id FROM searched)" if without_passages else ""
        rows = [(0,)]
        while rows := self._run(f"SELECT id FROM texts WHERE id > ? {condition} ORDER BY id LIMIT 1000", rows[-1][0]):
            yield from (id for (id,) in rows)

    def remove(self, ids: list[int]) -> None:
        with self.transaction():
            for id in ids:
                for run in self._run("DELETE FROM searched WHERE id = ? RETURNING first, last", id):
                    self._run("DELETE FROM passages WHERE rowid BETWEEN ? AND ?", *run)
                self._run("DELETE FROM texts WHERE id = ?", id)
            self.set("stamp", None)

    def memo(self, key: bytes) -> bytes | None:
        return self._memos[key] if key in self._memos else self._value("SELECT memo FROM memos WHERE key = ?", key)

    def add_memo(self, key: bytes, memo: bytes) -> None:
        """It waits for others, since each transaction syncs the disk."""
        self._memos[key] = memo
        if len(self._memos) >= _WAITING_MEMOS:
            self.write_memos()

    def write_memos(self) -> None:
        if self._memos:
            with self.transaction():
                self._run("REPLACE INTO memos VALUES (?, ?)", many=self._memos.items())
            self._memos.clear()

    # The search

    def stored(self, id: int) -> StoredText | None:
        return next(
            map(StoredText._make, self._run("SELECT key, url, problem, ties, text FROM texts WHERE id = ?", id)), None
        )

    def add_passages(self, texts: list[tuple[bytes, list[Passage]]]) -> None:
        """Each list after the key of its text. Another command may have added or removed that meanwhile."""
        with self.transaction():
            last = self._value("SELECT rowid FROM passages ORDER BY rowid DESC LIMIT 1") or 0
            added = []
            for key, passages in texts:
                wanted = "SELECT id FROM texts WHERE key = ? AND id NOT IN (SELECT id FROM searched)"
                for (id,) in self._run(wanted, key):
                    self._run("INSERT INTO searched VALUES (?, ?, ?)", id, last + 1, last + len(passages))
                    added += [(row, *passage) for row, passage in enumerate(passages, last + 1)]
                    last += len(passages)
            self._run(_ADD_PASSAGE, many=added)

    def count(self, query: str, most: int) -> int:
        """How many passages match an FTS5 query, up to `most`."""
        return int(self._value("SELECT count(*) FROM (SELECT 1 FROM passages(?) LIMIT ?)", query, most))

    def best(self, query: str, weights: Sequence[float], among: int, most: int) -> list[tuple[int, float]]:
        """The rows and BM25 scores of the best of the first `among` passages that match."""
        scored = "SELECT rowid, -bm25(passages, ?, ?, ?, ?) AS score FROM passages(?) LIMIT ?"
        return self._run(f"SELECT * FROM ({scored}) ORDER BY score DESC LIMIT ?", *weights, query, among, most)

    def passages(self, rows: Iterable[int]) -> dict[int, Passage]:
        found = self._run(f"SELECT rowid, * FROM passages WHERE rowid IN ({', '.join(map(str, rows))})")
        return {row: Passage(*columns) for row, *columns in found}


class Shortlist:
    """A few passages in a search table of their own, in memory.

    In the whole index, asking whether one row matches may read on through all the rows after it.
    """

    def __init__(self, passages: dict[int, Passage]) -> None:
        self._connection = sqlite3.connect(":memory:")
        self._connection.execute(f"CREATE VIRTUAL TABLE passages USING {_PASSAGES}")
        self._connection.executemany(_ADD_PASSAGE, [(row, *passages[row]) for row in sorted(passages)])

    def close(self) -> None:
        self._connection.close()

    def matching(self, query: str) -> list[int]:
        return [row for (row,) in self._connection.execute("SELECT rowid FROM passages(?)", (query,))]

    def marked_body(self, query: str, row: int, start: str, end: str) -> str | None:
        """With each match between `start` and `end`. None if the passage does not match."""
        marked = "SELECT highlight(passages, 3, ?, ?) FROM passages(?) WHERE rowid = ?"
        return next((body for (body,) in self._connection.execute(marked, (start, end, query, row))), None)
