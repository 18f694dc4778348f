"""The SQL behind `why`, `check` and `report`."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.errors import CrawlerError
from crawler.model import Reason, State
from crawler.store.folder import CrawlFolder, Record
from crawler.store.rows import UNSAVED, Rows

_CURRENT_COPY = "file IS NOT NULL AND NOT gone AND state != 'redirected'"  # Record.has_copy
OUTSIDE = (Reason.OFF_SITE, Reason.OFF_SITE_ASSET, Reason.OUTSIDE_PREFIX)


def unsaved(folder: CrawlFolder) -> Iterator[Record]:
    return folder.select("state != 'saved'")


def copies(folder: CrawlFolder) -> Iterator[Record]:
    return folder.select(_CURRENT_COPY)


def is_external(record: Record) -> bool:
    return record.state == State.SKIPPED and record.rule in OUTSIDE


def external_urls(folder: CrawlFolder) -> list[str]:
    """Those that were skipped only because they lie outside the site."""
    return [record.url for record in folder.select(f"{UNSAVED} AND state = 'skipped'") if is_external(record)]


def targets(folder: CrawlFolder, source: Record) -> set[int]:
    """The ids of what `source` leads to."""
    return set(map(abs, Rows(folder.database).leads(source.id)))


def sources(folder: CrawlFolder, target: Record) -> Iterator[Record]:
    """Whatever links or redirects to `target`. The text search spares parsing most of the arrays."""
    holders = """SELECT source FROM leads WHERE instr(targets, CAST(?1 AS TEXT))
                 AND EXISTS (SELECT 1 FROM json_each(targets) WHERE abs(value) = ?1)"""
    return folder.select(f"urls.id IN ({holders}) AND (state = 'redirected' OR ({_CURRENT_COPY}))", target.id)


def robots_files(folder: CrawlFolder) -> list[tuple[str, str]]:
    """Each (origin, text)."""
    return folder.database.execute("SELECT origin, text FROM robots WHERE text != ''").fetchall()


def duplicate_pages(folder: CrawlFolder) -> Iterator[list[int]]:
    """The ids of each set of pages with the same bytes, largest set first."""
    rows = folder.database.execute(
        f"""SELECT group_concat(id) FROM urls JOIN copies USING (id) WHERE page AND NOT damaged AND {_CURRENT_COPY}
            GROUP BY coalesce(rendered_digest, digest) HAVING count(*) > 1 ORDER BY count(*) DESC, min(id)"""
    )
    return (sorted(map(int, ids.split(","))) for (ids,) in rows)


class Holder(NamedTuple):
    """A place where a link stands."""

    url: str
    kind: str  # link, image, script...
    text: str


class Ledger:
    """What a link check must remember until every page is read. It grows with the site, so it is kept on disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(
            """PRAGMA journal_mode = OFF;
               PRAGMA cache_size = -8000;
               CREATE TABLE anchors (page INTEGER PRIMARY KEY, names BLOB);
               CREATE TABLE anchor_links (target TEXT, page TEXT, texts BLOB);
               CREATE TABLE faults (target TEXT, fragment TEXT, page TEXT, kind TEXT, text TEXT);
               CREATE INDEX by_target ON faults (target, fragment);"""
        )

    def add_anchors(self, page: int, names: bytes) -> None:
        self._connection.execute("INSERT INTO anchors VALUES (?, ?)", (page, names))

    def anchors(self, page: int) -> bytes | None:
        row = self._connection.execute("SELECT names FROM anchors WHERE page = ?", (page,)).fetchone()
        return row[0] if row else None

    def add_anchor_links(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        self._connection.executemany("INSERT INTO anchor_links VALUES (?, ?, ?)", rows)

    def anchor_links(self) -> Iterator[tuple[str, str, bytes]]:
        """Each (target, page, texts), with those of one target together."""
        return self._connection.execute("SELECT * FROM anchor_links ORDER BY target, rowid")

    def add_fault(self, target: str, fragment: str, holder: Holder) -> None:
        self._connection.execute("INSERT INTO faults VALUES (?, ?, ?, ?, ?)", (target, fragment, *holder))

    def faults(self) -> Iterator[tuple[str, str, int]]:
        """Each (target, fragment, number of holders): whole URLs before anchors, then the most widely held first."""
        return self._connection.execute(
            """SELECT target, fragment, count(*) FROM faults GROUP BY target, fragment
               ORDER BY fragment != '', count(*) DESC, target, fragment"""
        )

    def holders(self, target: str, fragment: str) -> Iterator[Holder]:
        query = "SELECT page, kind, text FROM faults WHERE target = ? AND fragment = ? ORDER BY rowid"
        return map(Holder._make, self._connection.execute(query, (target, fragment)))


@contextlib.contextmanager
def open_ledger() -> Iterator[Ledger]:
    """In a file with no name, which goes when the process does."""
    try:
        with contextlib.closing(sqlite3.connect("")) as connection:
            yield Ledger(connection)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR_WRITE")):
            raise
        raise CrawlerError(f"cannot write a temporary file: {error}. Make room, or set TMPDIR") from None
