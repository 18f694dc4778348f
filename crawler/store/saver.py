"""Saving bodies in batches, in the order that makes any crash harmless.

1. Commit the names that the batch will use (with whatever else the frontier has learned).
2. Write the files.
3. Commit the results and their items.

A crash before step 3 leaves those rows queued, and `recovery` finds their files by the names of step 1.
Before a file is replaced or removed, what the database says of that is flushed, since a power cut could undo a commit.
"""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crawler.clock import Clock
from crawler.model import HTML_TYPES, RENDERED_TYPE, PageFacts, Response, Settled, Target
from crawler.policy.tokens import without_tokens
from crawler.store import previous
from crawler.store.disk import Disk
from crawler.store.files import PAGES, RENDERED, Files, is_about_the_name
from crawler.store.history import drop_copy
from crawler.store.moves import Move, move
from crawler.store.names import Names, fold
from crawler.store.recovery import Syncer
from crawler.store.rows import Rows

UNSAVED_ANSWERS = "unsaved"  # in the meta table
_INTERVAL = 0.05
_IDLE_SECONDS = 1  # between commits while no answer comes
_MOST_BLOCKING = 0.005  # seconds of writing on the event loop, for each batch
_BATCH_BYTES = 4_000_000
_MOST_BYTES = 12_000_000
_OVERHEAD_BYTES = 4000  # of a waiting page, beyond its body

_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class _Pending:
    settled: Settled
    id: int
    response: Response
    rendered: bytes
    weight: int
    name: str = ""
    old_digest: bytes | None = None  # set if this replaces a copy
    was_rendered: bool = False  # that copy
    was_page: bool = False
    on_disk: bool = False  # the file already holds this body
    change: str | None = None
    wanted: Collection[bytes] = ()  # the digests of the files that this replaces, if the history needs them


class Saver:
    def __init__(self, rows: Rows, files: Files | None, disk: Disk, clock: Clock) -> None:
        """With no `files`, results are recorded and bodies dropped."""
        self.before_commit: Callable[[], None] = lambda: None
        self.on_saved: Callable[[list[int]], None] = lambda ids: None
        self.take_room: Callable[[Target], bool] = lambda target: True  # for an asset that has become a page
        self.refreshing = False
        self._rows = rows
        self._database = rows.database
        self._files = files
        self._disk = disk
        self._clock = clock
        self._names = Names(self._database)
        self.syncer = Syncer(self._database, disk)
        self._pending: list[_Pending] = []
        self._bytes = 0
        # The first body waits for no others: without it, a resume would have no true page to tell a notice by.
        self._is_folder_empty = not self._database.value("SELECT 1 FROM copies LIMIT 1")
        self._unsaved: list[int] = []
        self._withdrawn: list[str] = []  # the names of files that are to go
        self._has_news = asyncio.Event()
        self._due = asyncio.Event()
        self._room = asyncio.Event()
        self._closing = False
        self._abandoned = False

    def add(self, settled: Settled) -> None:
        target, visit, decision = settled
        if visit.facts:  # its links can take more memory than its body
            settled = Settled(target, replace(visit, facts=replace(visit.facts, links=[])), decision)
        weight = len(visit.response.body.data) + len(visit.rendered) + _OVERHEAD_BYTES
        self._pending.append(_Pending(settled, target.id, visit.response, visit.rendered, weight))
        self._bytes += weight
        self._has_news.set()
        if self._bytes > _BATCH_BYTES or self._is_folder_empty:
            self._is_folder_empty = False
            self._due.set()

    def commit_soon(self) -> None:
        """Have the database committed with the next batch, even if that has no bodies."""
        self._has_news.set()

    def hurry(self) -> None:
        """Save the pending bodies now, since the crawl has nothing else to do."""
        if self._pending:
            self._due.set()

    def withdraw(self, id: int) -> bool:
        """Take the row's copy away. True if it had counted toward max_pages."""
        name, has_counted = drop_copy(self._database, id)
        if name:
            self._names.renew(id, name)  # so that `recovery` finds the file, if we do not get to remove it
            self._withdrawn.append(name)
        return has_counted

    async def wait_for_room(self) -> None:
        while self._bytes > _MOST_BYTES:
            self._room.clear()
            await self._room.wait()

    def close(self) -> None:
        """Make `run` end, once all that was added is saved."""
        self._closing = True
        self._has_news.set()
        self._due.set()

    def abandon(self) -> None:
        """Commit nothing more."""
        self._abandoned = True

    async def run(self) -> None:
        while True:
            await self._wait(self._has_news, _IDLE_SECONDS)
            await self._wait(self._due, _INTERVAL)
            self._has_news.clear()
            self._due.clear()
            last = self._closing
            await self._save_batch()
            if last:
                return

    async def _wait(self, event: asyncio.Event, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, event.set)
        await event.wait()
        timer.cancel()

    async def _save_batch(self) -> None:
        if self._abandoned:
            return
        if self._withdrawn and self._files:
            self._remove_withdrawn(self._files)
        batch, self._pending = self._pending, []
        for each in batch:
            self._name(each)
        if replacements := [each for each in batch if each.old_digest is not None]:
            await self._prepare(replacements)
        if self._abandoned:
            return
        self.before_commit()
        self._commit(batch, flush=any(not each.on_disk or each.wanted for each in replacements))
        if not batch:
            return
        if self._files:
            await self._write(self._files, batch)
            self.syncer.written(self._names.latest, self._clock.now())
        if self._abandoned:
            return
        self._record(batch)
        self._commit([])
        for each in batch:
            if each.response.body.spool and (each.on_disk or not self._files):  # so nothing has moved it
                Path(each.response.body.spool).unlink(missing_ok=True)
            self._bytes -= each.weight
        self.on_saved([each.id for each in batch])
        self._room.set()

    def _commit(self, batch: list[_Pending], *, flush: bool = False) -> None:
        """The links of the answers that wait are in this commit, so the folder notes whose they are."""
        unsaved = [each.id for each in (*batch, *self._pending)]
        if unsaved != self._unsaved:
            self._database.set(UNSAVED_ANSWERS, unsaved)
            self._unsaved = unsaved
        if flush:
            self._database.flush()
        else:
            self._database.commit()

    def _remove_withdrawn(self, files: Files) -> None:
        self._commit([], flush=True)
        while self._withdrawn:
            files.remove(name := self._withdrawn.pop())
            self._database.execute("DELETE FROM names WHERE folded = ?", (fold(name),))

    async def _write(self, files: Files, batch: list[_Pending]) -> None:
        """New files are written here for as long as the disk is quick: a thread would fight for the GIL over each."""
        waiting, refused = deque(batch), []
        until = self._clock.now() + _MOST_BLOCKING
        while waiting and waiting[0].old_digest is None and self._clock.now() < until:
            refused += _write_all(files, [waiting.popleft()])
        if waiting:
            refused += await self._disk.in_thread(_write_all, files, waiting)  # one thread hop for them all
        if refused and not self._abandoned:
            for each in refused:
                each.name, each.on_disk = self._names.shorten(each.id, each.name), False
            self._commit(batch)
            for each in refused:
                await self._disk.in_thread(_write_one, files, each)

    async def _prepare(self, replacements: list[_Pending]) -> None:
        """Note what has changed while the old copies are still there to compare with."""
        assert self._files
        await self._disk.in_thread(_compare_all, self._files, replacements)
        for each in replacements:
            self._database.execute(
                "UPDATE copies SET next_digest = ? WHERE id = ?", (each.response.body.digest, each.id)
            )
            if each.change and self.refreshing:
                self._rows.history.note(each.id, each.change)
            if not each.on_disk or each.rendered or each.was_rendered:
                each.wanted = self._rows.history.note_replacement(each.id, is_same_text=not each.change)

    def _name(self, each: _Pending) -> None:
        """Choose the name of a new file, or look up that of the copy that it replaces."""
        target = each.settled.target
        if target.copy:
            query = "SELECT file, digest, rendered_digest IS NOT NULL, page, gone FROM copies WHERE id = ?"
            found = self._database.execute(query, (target.id,)).fetchone()
            each.name, each.old_digest, each.was_rendered, each.was_page, gone = found
            has_returned = target.last_location and self._rows.history.note_return(target.id)
            each.change = "new" if gone or has_returned else None
            self._names.renew(target.id, each.name)
        elif self._files:
            url = without_tokens(target.url, clicked=bool(target.roles.signs)) if "=" in target.url else target.url
            disposition = each.response.headers.get("content-disposition", "")
            each.name = self._names.claim(target.id, url, each.response.content_type, disposition)

    def _record(self, batch: list[_Pending]) -> None:
        """Write each saved file's row, copy and items."""
        now = self._clock.date()
        copies, replaced = [], []
        for each in batch:
            target, visit, decision = each.settled
            response, facts = visit.response, visit.facts or PageFacts()
            is_page = each.settled.is_page and (each.was_page or not target.is_counted)  # it has its room already
            if not is_page and response.content_type in HTML_TYPES:  # a link to it may have turned up meanwhile
                target = replace(target, roles=self._rows.get(target.id).roles)
                is_page = Settled(target, visit, decision).is_page and self.take_room(target)
            rendered = hashlib.sha1(visit.rendered).digest() if visit.rendered else None
            copies.append(
                (
                    *(target.id, each.name, response.status, _encode(response.headers), response.content_type),
                    *(response.body.size, response.body.digest, rendered, facts.title),
                    *(is_page, is_page and target.roles.frame, facts.shell and not rendered, facts.noindex, now),
                    visit.fingerprint,
                )
            )
            if each.old_digest is not None:
                replaced.append((target.id,))
            elif self.refreshing:
                self._rows.history.note(target.id, "new")
            if visit.harvest or (each.old_digest is not None and not target.call):
                self._rows.set_items(target.id, visit.harvest.items if visit.harvest else ())
            answer = {"status": response.status, "location": None, "elapsed": response.elapsed, "fetched_at": now}
            move(self._database, Move.ANSWER, decision, target.id, **answer)
        run = self._database.connection.executemany
        run("DELETE FROM copies WHERE id = ?", replaced)
        run(
            """INSERT INTO copies (id, file, status, headers, content_type, size, digest, rendered_digest, title,
                                  page, frame, shell, noindex, saved_at, fingerprint)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            copies,
        )


def _write_all(files: Files, batch: Iterable[_Pending]) -> list[_Pending]:
    """Gives those whose names the system refused."""
    refused = []
    for each in batch:
        try:
            _write_one(files, each)
        except OSError as error:
            if not is_about_the_name(error):
                raise
            refused.append(each)
    return refused


def _write_one(files: Files, each: _Pending) -> None:
    """The longest paths come first, so that the body's spool is still there if one is refused."""
    body, replaces = each.response.body, each.old_digest is not None
    if each.wanted:
        previous.keep(files, each.name, PAGES, each.wanted, body.digest)
        previous.keep(files, each.name, RENDERED, each.wanted, hashlib.sha1(each.rendered).digest())
    if each.rendered:
        files.write(each.name, each.rendered, tree=RENDERED, replace=replaces)
    if not each.on_disk:
        files.write(each.name, body.data, body.spool, replace=replaces)
    if replaces and not each.rendered:
        files.remove(each.name, (RENDERED,))


def _compare_all(files: Files, replacements: list[_Pending]) -> None:
    for each in replacements:
        found = files.digest(each.name)
        each.on_disk = found == each.response.body.digest
        if not each.change and _has_changed(files, each, intact=found == each.old_digest):
            each.change = "changed"


def _has_changed(files: Files, each: _Pending, *, intact: bool) -> bool:
    """A page that shows the same has not changed, whatever else its markup does."""
    from crawler.read.changes import text_has_changed  # slow to load, and only a refresh needs it

    response, body = each.response, each.response.body
    if each.rendered and files.digest(each.name, RENDERED):
        old, new, content_type = files.read(each.name, RENDERED), each.rendered, RENDERED_TYPE
    elif body.digest == each.old_digest or not intact or response.content_type not in HTML_TYPES:
        return body.digest != each.old_digest
    else:
        old, new = files.read(each.name), Path(body.spool).read_bytes() if body.spool else body.data
        content_type = response.headers.get("content-type", "")
    return text_has_changed(each.settled.target.url, old, new, content_type)
