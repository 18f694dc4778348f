"""Surviving a power cut without an fsync for every file.

The folder's file system is synced now and then, and `synced` notes how far through the `names` table that has reached.
A new run checks every file written since against its digest.
"""

import os
from collections.abc import AsyncIterator, Callable
from typing import Any

from crawler.store.database import Database
from crawler.store.disk import Disk
from crawler.store.files import RENDERED, Files
from crawler.store.rows import Rows

_SYNC_SECONDS = 10
_ALWAYS_CHECKED = 2000  # the latest files: disks have been known to report a sync before it is done


class Syncer:
    def __init__(self, database: Database, disk: Disk) -> None:
        self.enabled = False  # not until the last run's files have been checked
        self._database = database
        self._disk = disk
        self._is_done: Callable[[], bool] | None = None  # for the sync that is under way
        self._covers = 0
        self._next_at: float | None = None

    def written(self, seq: int, now: float) -> None:
        """Every name up to `seq` has its file."""
        if not self.enabled or not hasattr(os, "sync"):
            return
        self._next_at = self._next_at or now + _SYNC_SECONDS
        if self._is_done and self._is_done():
            self._database.set("synced", self._covers)
            self._is_done = None
        if not self._is_done and now >= self._next_at:
            self._covers, self._next_at = seq, now + _SYNC_SECONDS
            self._is_done = self._disk.begin_sync(self._database.folder)


class Recovery:
    def __init__(self, database: Database, files: Files, disk: Disk) -> None:
        self._database = database
        self._disk = disk
        self._files = files
        self._last = database.value("SELECT max(seq) FROM names") or 0
        self._first = min(database.get("synced", 0), self._last - _ALWAYS_CHECKED)

    def remove_uncommitted(self) -> None:
        """Files whose results never reached the database. Their rows are still queued."""
        orphans = self._database.execute(
            """SELECT seq, name FROM names LEFT JOIN copies ON copies.id = owner
               WHERE seq > ? AND owner IS NOT NULL AND file IS NOT name""",
            (self._first,),
        ).fetchall()
        for seq, name in orphans:
            self._files.remove(name)
            self._database.execute("DELETE FROM names WHERE seq = ?", (seq,))
        self._adopt_replacements()
        latest = self._database.value("SELECT max(seq) FROM names") or 0
        self._last = latest
        self._database.set("synced", min(self._database.get("synced", 0), latest))

    def _adopt_replacements(self) -> None:
        """A file that was replaced just before the crash is a good copy all the same."""
        for id, name, digest in self._database.execute(
            """SELECT id, file, next_digest FROM names JOIN copies ON copies.id = owner
               WHERE seq > ? AND next_digest IS NOT NULL""",
            (self._first,),
        ).fetchall():
            if self._files.digest(name) == digest:
                size = self._files.size(name)
                self._database.execute("UPDATE copies SET digest = ?, size = ? WHERE id = ?", (digest, size, id))
                Rows(self._database).drop_validators(id)

    async def damaged(self, *, everywhere: bool) -> AsyncIterator[int]:
        """The ids of copies whose files are not what was served: recent ones, or those of any age."""
        for start in range(0 if everywhere else max(0, self._first), self._last, 500):
            copies = self._database.execute(
                """SELECT id, file, digest, rendered_digest FROM names JOIN copies ON copies.id = owner
                   WHERE seq > ? AND seq <= ?
                   AND (NOT damaged OR (SELECT state FROM urls WHERE urls.id = owner) IN ('saved', ?))""",
                (start, min(start + 500, self._last), "failed" if everywhere else "saved"),
            ).fetchall()
            for id in await self._disk.in_thread(self._mismatches, copies):
                if not self._was_replaced_meanwhile(id):
                    yield id

    def _was_replaced_meanwhile(self, id: int) -> bool:
        """The crawl goes on while its files are checked."""
        query = "SELECT id, file, digest, rendered_digest, next_digest FROM copies WHERE id = ?"
        if (copy := self._database.execute(query, (id,)).fetchone()) is None:
            return True
        return not self._mismatches([copy[:4]]) or (copy[4] is not None and self._files.digest(copy[1]) == copy[4])

    def _mismatches(self, copies: list[Any]) -> list[int]:
        digest = self._files.digest
        return [
            id
            for id, name, served, rendered in copies
            if digest(name) != served or (rendered and digest(name, RENDERED) != rendered)
        ]

    def missing(self) -> list[int]:
        """The ids of all copies whose files are gone or cut. A refresh must not take "not modified" for those."""
        copies = self._database.execute("SELECT id, file, size FROM copies WHERE NOT damaged")
        return [id for id, name, size in copies if self._files.size(name) != size]
