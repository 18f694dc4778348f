"""Saving bodies in batches, in the order that makes any crash harmless.

1. Commit the names that the batch will use (with whatever else the frontier has learned).
2. Write the files.
3. Commit the results and their items.

A crash before step 3 leaves those rows queued, and `recovery` finds their files by the names of step 1.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import aiofiles.os
import msgspec

from crawler.model import HTML_TYPES, Job, Outcome, is_page
from crawler.parse import Unreadable, reading, signs
from crawler.parse.html import Document
from crawler.store.files import RENDERED, Files
from crawler.store.names import Names
from crawler.store.recovery import Syncer
from crawler.store.rows import Rows

_INTERVAL = 0.05
_BATCH_BYTES = 4_000_000
_MOST_BYTES = 12_000_000
_OVERHEAD_BYTES = 4000  # of a waiting page, beyond its body

_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class _Pending:
    job: Job
    outcome: Outcome
    name: str = ""
    old_digest: bytes | None = None  # set if this replaces a copy
    on_disk: bool = False  # the file already holds this body
    change: str | None = None


class Saver:
    def __init__(self, rows: Rows, files: Files | None, *, refreshing: bool) -> None:
        """With no `files`, results are recorded and bodies dropped."""
        self.before_commit: Callable[[], None] = lambda: None
        self.on_saved: Callable[[Job], None] = lambda job: None
        self._rows = rows
        self._database = rows.database
        self._files = files
        self._refreshing = refreshing
        self._names = Names(self._database)
        self.syncer = Syncer(self._database)
        self._pending: list[_Pending] = []
        self._bytes = 0
        self._due = asyncio.Event()
        self._room = asyncio.Event()
        self._closing = False
        self._abandoned = False

    def add(self, job: Job, outcome: Outcome) -> None:
        outcome.links = {}
        self._pending.append(_Pending(job, outcome))
        self._bytes += _weight(outcome)
        if self._bytes > _BATCH_BYTES:
            self._due.set()

    async def wait_for_room(self) -> None:
        while self._bytes > _MOST_BYTES:
            self._room.clear()
            await self._room.wait()

    def close(self) -> None:
        """Make `run` end, once all that was added is saved."""
        self._closing = True
        self._due.set()

    def abandon(self) -> None:
        """Commit nothing more."""
        self._abandoned = True

    async def run(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_INTERVAL):
                    await self._due.wait()
            self._due.clear()
            last = self._closing
            await self._save_batch()
            if last:
                return

    async def _save_batch(self) -> None:
        if self._abandoned:
            return
        batch, self._pending = self._pending, []
        for each in batch:
            self._name(each)
        if replacements := [each for each in batch if each.old_digest is not None]:
            await self._prepare(replacements)
        if self._abandoned:
            return
        self.before_commit()
        self._database.commit()
        if not batch:
            return
        if self._files:
            await aiofiles.os.wrap(_write_all)(self._files, batch)  # one thread hop for them all
            self.syncer.written(self._names.latest, time.monotonic())
        if self._abandoned:
            return
        self._record(batch)
        self._database.commit()
        for each in batch:
            self._bytes -= _weight(each.outcome)
            self.on_saved(each.job)
        self._room.set()

    async def _prepare(self, replacements: list[_Pending]) -> None:
        """Note what has changed while the old copies are still there to compare with."""
        assert self._files
        await aiofiles.os.wrap(_compare_all)(self._files, replacements)
        for each in replacements:
            self._database.execute("UPDATE copies SET next_digest = ? WHERE id = ?", (each.outcome.digest, each.job.id))
            if each.change and self._refreshing:
                self._database.execute("UPDATE urls SET change = ? WHERE id = ?", (each.change, each.job.id))

    def _name(self, each: _Pending) -> None:
        job = each.job
        if job.validators is not None:
            query = "SELECT file, digest, gone FROM copies WHERE id = ?"
            each.name, each.old_digest, gone = self._database.execute(query, (job.id,)).fetchone()
            each.change = "new" if gone else None
            self._names.renew(job.id, each.name)
        elif self._files:
            each.name = self._names.claim(job.id, job.url, each.outcome.content_type)
            each.change = "new"

    def _record(self, batch: list[_Pending]) -> None:
        now = time.time()
        copies, results, replaced = [], [], []
        for each in batch:
            job, outcome = each.job, each.outcome
            rendered = hashlib.sha1(outcome.rendered).digest() if outcome.rendered else None
            copies.append(
                (
                    *(job.id, each.name, outcome.status, _encode(outcome.headers), outcome.content_type),
                    *(outcome.size, outcome.digest, rendered, outcome.title, is_page(job, outcome)),
                    *(outcome.shell and not rendered, now),
                )
            )
            results.append((outcome.status, outcome.elapsed, now, each.change if self._refreshing else None, job.id))
            if each.old_digest is not None:
                replaced.append((job.id,))
            if outcome.items or job.call or each.old_digest is not None:
                self._rows.set_items(job.id, outcome.items)
        run = self._database.connection.executemany
        run("DELETE FROM copies WHERE id = ?", replaced)
        run(
            """INSERT INTO copies (id, file, status, headers, content_type, size, digest, rendered_digest, title, page,
                                  shell, saved_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            copies,
        )
        run(
            """UPDATE urls SET state = 'saved', reason = '', detail = '', location = NULL,
               status = ?, elapsed = ?, fetched_at = ?, change = coalesce(change, ?) WHERE id = ?""",
            results,
        )


def _weight(outcome: Outcome) -> int:
    return len(outcome.body) + len(outcome.rendered) + _OVERHEAD_BYTES


def _write_all(files: Files, batch: list[_Pending]) -> None:
    for each in batch:
        outcome, replace = each.outcome, each.old_digest is not None
        if not each.on_disk:
            files.write(each.name, outcome.body, outcome.spool, replace=replace)
        if outcome.rendered:
            files.write(each.name, outcome.rendered, tree=RENDERED, replace=replace)
        elif replace:
            files.remove(each.name, (RENDERED,))


def _compare_all(files: Files, replacements: list[_Pending]) -> None:
    for each in replacements:
        found = files.digest(each.name)
        each.on_disk = found == each.outcome.digest
        if not each.change and _has_changed(files, each, intact=found == each.old_digest):
            each.change = "changed"


def _has_changed(files: Files, each: _Pending, *, intact: bool) -> bool:
    """A page whose text and links are the same has not changed, whatever else its markup does."""
    outcome = each.outcome
    if outcome.rendered and files.digest(each.name, RENDERED):
        old, new, content_type = files.read(each.name, RENDERED), outcome.rendered, "text/html; charset=utf-8"
    elif outcome.digest == each.old_digest or not intact or outcome.content_type not in HTML_TYPES:
        return outcome.digest != each.old_digest
    else:
        old, new = files.read(each.name), Path(outcome.spool).read_bytes() if outcome.spool else outcome.body
        content_type = outcome.headers.get("content-type", "")
    try:
        with reading():
            before, after = (Document.from_bytes(each.job.url, body, content_type) for body in (old, new))
            return signs.content_digest(before) != signs.content_digest(after)
    except Unreadable:
        return True
