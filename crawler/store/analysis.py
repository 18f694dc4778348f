"""The SQL behind `why`, `check`, `audit` and `report`."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.errors import CrawlerError
from crawler.model import Reason, State
from crawler.policy.actions import Actions
from crawler.store.folder import CrawlFolder, Record
from crawler.store.rows import UNSAVED, Rows

_CURRENT_COPY = "file IS NOT NULL AND NOT gone AND state != 'redirected'"  # Record.has_copy
ON_OTHER_HOSTS = (Reason.OFF_SITE, Reason.OFF_SITE_ASSET)
OUTSIDE = (*ON_OTHER_HOSTS, Reason.OUTSIDE_PREFIX)


def unsaved(folder: CrawlFolder) -> Iterator[Record]:
    return folder.select("state != 'saved'")


def copies(folder: CrawlFolder) -> Iterator[Record]:
    return folder.select(_CURRENT_COPY)


def is_external(record: Record) -> bool:
    return record.state == State.SKIPPED and record.rule in OUTSIDE


def external_urls(folder: CrawlFolder) -> list[str]:
    """Those that were skipped only because they lie outside the site, and are no actions."""
    actions = Actions(folder.settings.get("release", []), signed_in=False)  # no login goes to another site
    urls = (record.url for record in folder.select(f"{UNSAVED} AND state = 'skipped'") if is_external(record))
    return [url for url in urls if actions.is_released(url) or not actions.of_url(url)]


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


def redirects(folder: CrawlFolder) -> Iterator[list[Record]]:
    """Each chain of redirects from its start, with the record at its end."""
    is_later_hop = "SELECT 1 FROM urls AS source WHERE source.id = urls.referrer AND source.state = 'redirected'"
    return map(folder.follow, folder.select(f"state = 'redirected' AND NOT EXISTS ({is_later_hop})"))


class Holder(NamedTuple):
    """A place where a link stands."""

    url: str
    kind: str  # link, image, script...
    text: str


class Ledger:
    """What a link check must remember until every page is read. It grows with the site, so it is kept on disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._files_taken = 0
        connection.executescript(
            """CREATE TABLE anchors (page BLOB PRIMARY KEY, names BLOB);
               CREATE TABLE anchor_links (target TEXT, page TEXT, texts BLOB);
               CREATE TABLE faults (target TEXT, fragment TEXT, page TEXT, kind TEXT, text TEXT);
               CREATE UNIQUE INDEX by_target ON faults (target, fragment, page);
               CREATE TABLE keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
               CREATE TABLE files (name BLOB UNIQUE);"""
        )

    def add_anchors(self, page: str, names: bytes) -> None:
        """`page` may be a file's name, which need not be Unicode."""
        self._connection.execute("INSERT INTO anchors VALUES (?, ?)", (os.fsencode(page), names))

    def anchors(self, page: str) -> bytes | None:
        row = self._connection.execute("SELECT names FROM anchors WHERE page = ?", (os.fsencode(page),)).fetchone()
        return row[0] if row else None

    def add_anchor_links(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        self._connection.executemany("INSERT INTO anchor_links VALUES (?, ?, ?)", rows)

    def anchor_links(self) -> Iterator[tuple[str, str, bytes]]:
        """Each (target, page, texts), with those of one target together."""
        return self._connection.execute("SELECT * FROM anchor_links ORDER BY target, rowid")

    def add_fault(self, target: str, fragment: str, holder: Holder) -> None:
        self._connection.execute("INSERT OR IGNORE INTO faults VALUES (?, ?, ?, ?, ?)", (target, fragment, *holder))

    def faults(self) -> Iterator[tuple[str, str, int]]:
        """Each (target, fragment, number of holders): whole URLs before anchors, then the most widely held first."""
        return self._connection.execute(
            """SELECT target, fragment, count(*) FROM faults GROUP BY target, fragment
               ORDER BY fragment != '', count(*) DESC, target, fragment"""
        )

    def holders(self, target: str, fragment: str) -> Iterator[Holder]:
        query = "SELECT page, kind, text FROM faults WHERE target = ? AND fragment = ? ORDER BY rowid"
        return map(Holder._make, self._connection.execute(query, (target, fragment)))

    def is_held(self, target: str) -> bool:
        return any(self.holders(target, ""))

    def add_keys(self, keys: Iterable[str]) -> None:
        """Of URLs that no answer is known for."""
        self._connection.executemany("INSERT OR IGNORE INTO keys VALUES (?)", zip(keys))

    def distinct_keys(self) -> Iterator[str]:
        return (key for (key,) in self._connection.execute("SELECT key FROM keys"))

    def add_files(self, names: Iterable[str]) -> None:
        """To be read, each of them once."""
        self._connection.executemany("INSERT OR IGNORE INTO files VALUES (?)", zip(map(os.fsencode, names)))

    def take_files(self) -> list[str]:
        """The next few; none when all have been taken."""
        query = "SELECT name FROM files WHERE rowid > ? ORDER BY rowid LIMIT 1000"
        names = [os.fsdecode(name) for (name,) in self._connection.execute(query, (self._files_taken,))]
        self._files_taken += len(names)
        return names


class Twin(NamedTuple):
    """A page that shares its title, description or content with others."""

    kind: str
    url: str
    quote: str  # of what is shared
    others: int
    other_url: str


class AuditLedger:
    """What an audit must remember until every page is read."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(
            """CREATE TABLE pages (id INTEGER PRIMARY KEY, traits BLOB);
               CREATE TABLE features (kind TEXT, digest BLOB, identity TEXT, url TEXT, quote TEXT);
               CREATE UNIQUE INDEX by_digest ON features (kind, digest, identity);
               CREATE TABLE findings (kind TEXT, url TEXT, fact TEXT);
               CREATE INDEX by_kind ON findings (kind, url);"""
        )

    def add_page(self, id: int, traits: bytes) -> None:
        self._connection.execute("INSERT INTO pages VALUES (?, ?)", (id, traits))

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


@contextlib.contextmanager
def open_ledger() -> Iterator[Ledger]:
    with scratch_database() as connection:
        yield Ledger(connection)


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
