"""The frontier's view of the `urls` table."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from crawler.model import UNLINKED, Call, Job, Outcome, Reason, Result, State
from crawler.store.database import Database

_encode = msgspec.json.Encoder().encode
_decode_call = msgspec.json.Decoder(Call).decode
_decode_ids = msgspec.json.Decoder(list[int]).decode
_decode_headers = msgspec.json.Decoder(dict[str, str]).decode

UNSAVED = "state != 'queued' AND state != 'saved'"  # a query must say just this to use the `unsaved` index
_ROW = "SELECT id, url, depth, roles, state, reason, detail, location, referrer FROM urls"
_JOB = """SELECT id, url, depth, roles, attempts, hops, barren, call, headers, urls.status IS NOT NULL,
                 damaged OR rendered_digest IS NOT NULL
          FROM urls LEFT JOIN copies USING (id)"""
_REQUEUE = "UPDATE urls SET state = 'queued', reason = '', detail = '', attempts = 0"
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class Row(NamedTuple):
    id: int
    url: str
    depth: int
    roles: int
    state: str
    reason: str
    detail: str
    location: str | None
    referrer: int | None


def _job(row: tuple[Any, ...]) -> Job:
    job = Job(*row[:7])
    call, headers, answered, fetch_whole = row[7:]  # a page made by scripts can change behind a 304
    job.answered_before = bool(answered)
    if call:
        job.call = _decode_call(call)
    if headers is not None:
        saved = {} if fetch_whole else _decode_headers(headers)
        job.validators = {ask: saved[had] for had, ask in _CONDITIONS.items() if had in saved}
    return job


class Rows:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._execute = database.execute

    def find(self, key: str) -> Row | None:
        row = self._execute(f"{_ROW} WHERE key = ?", (key,)).fetchone()
        return Row._make(row) if row else None

    def get(self, id: int) -> Row:
        return Row._make(self._execute(f"{_ROW} WHERE id = ?", (id,)).fetchone())

    def job(self, id: int) -> Job:
        return _job(self._execute(f"{_JOB} WHERE id = ?", (id,)).fetchone())

    def add(self, key: str, site: str, job: Job, referrer: int | None, refusal: Result | None) -> int:
        verdict = (refusal.state, refusal.reason, refusal.detail) if refusal else ("queued", "", "")
        call = job.call and _encode(job.call)
        cursor = self._execute(
            """INSERT INTO urls (key, url, site, roles, depth, referrer, hops, barren, call, state, reason, detail)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (key, job.url, site, job.roles, job.depth, referrer, job.hops, job.barren, call, *verdict),
        )
        return cursor.lastrowid or 0

    def improve(self, id: int, roles: int, depth: int, referrer: int | None) -> None:
        self._execute(
            "UPDATE urls SET roles = ?1, referrer = iif(?2 < depth, ?3, referrer), depth = ?2 WHERE id = ?4",
            (roles, depth, referrer, id),
        )

    def links(self, source: int) -> list[int]:
        targets = self.database.value("SELECT targets FROM links WHERE source = ?", source)
        return _decode_ids(targets) if targets else []

    def set_links(self, source: int, targets: list[int]) -> None:
        self._execute("REPLACE INTO links VALUES (?, ?)", (source, _encode(targets)))

    def queued_sites(self) -> Iterator[str]:
        site = ""
        while site := self.database.value("SELECT min(site) FROM urls WHERE state = 'queued' AND site > ?", site):
            yield site

    def queued(self, site: str, start: tuple[int, int], count: int) -> list[Job]:
        """In order of (depth, id), from `start`. In two steps, as SQLite would scan a depth to find an id."""
        query = f"{_JOB} WHERE state = 'queued' AND site = ? AND "
        rows = self._execute(query + "depth = ? AND id >= ? ORDER BY id LIMIT ?", (site, *start, count)).fetchall()
        if len(rows) < count:
            rows += self._execute(query + "depth > ? ORDER BY depth, id LIMIT ?", (site, start[0], count - len(rows)))
        return [_job(row) for row in rows]

    def queued_last(self, site: str, count: int) -> list[Job]:
        query = f"{_JOB} WHERE state = 'queued' AND site = ? ORDER BY depth DESC, id DESC LIMIT ?"
        return [_job(row) for row in self._execute(query, (site, count))]

    def _ids(self, condition: str, *parameters: Any) -> Iterator[int]:
        """Read in slices, so the caller may change the rows as they come."""
        query = f"SELECT id FROM urls WHERE id > ? AND {condition} ORDER BY id LIMIT 1000"
        last = 0
        while rows := self._execute(query, (last, *parameters)).fetchall():
            yield from (id for (id,) in rows)
            last = rows[-1][0]

    def redirects(self) -> Iterator[Row]:
        return map(self.get, self._ids("state = 'redirected'"))

    def ids_failed_for(self, reason: Reason) -> Iterator[int]:
        return self._ids(f"{UNSAVED} AND state = 'failed' AND reason = ?", reason)

    def ids_to_review(self, *states: State) -> Iterator[int]:
        marks = ", ".join("?" * len(states))
        return self._ids(f"state IN ({marks}) AND NOT (state = 'skipped' AND reason = ?)", *states, Reason.MAX_PAGES)

    def ids_past_max_pages(self) -> Iterator[int]:
        """In the order of meeting, but those known only from a sitemap last."""
        for depths in (f"depth < {UNLINKED}", f"depth >= {UNLINKED}"):
            yield from self._ids(f"{UNSAVED} AND state = 'skipped' AND reason = ? AND {depths}", Reason.MAX_PAGES)

    def a_saved_url(self, site: str) -> str:
        query = "SELECT url FROM urls JOIN copies USING (id) WHERE page AND site = ? AND call IS NULL LIMIT 1"
        return self.database.value(query, site) or ""

    def set_state(self, id: int, result: Result) -> None:
        query = "UPDATE urls SET state = ?, reason = ?, detail = ? WHERE id = ?"
        self._execute(query, (result.state, result.reason, result.detail, id))

    def set_attempts(self, job: Job) -> None:
        self._execute("UPDATE urls SET attempts = ? WHERE id = ?", (job.attempts, job.id))

    def set_hop(self, id: int, url: str, hops: int) -> None:
        self._execute("UPDATE urls SET url = ?, hops = ? WHERE id = ?", (url, hops, id))

    def change_call(self, id: int, referrer: int, call: Call) -> bool:
        """Only the page that first asked may. If it differs, the copy loses its validators: a 304 runs no callback."""
        query = "UPDATE urls SET call = ?1 WHERE id = ?2 AND referrer = ?3 AND call != ?1"
        if changed := bool(self._execute(query, (_encode(call), id, referrer)).rowcount):
            self.drop_validators(id)
        return changed

    def drop_validators(self, id: int) -> None:
        headers = _decode_headers(self.database.value("SELECT headers FROM copies WHERE id = ?", id) or b"{}")
        kept = {name: value for name, value in headers.items() if name not in _CONDITIONS}
        self._execute("UPDATE copies SET headers = ? WHERE id = ?", (_encode(kept), id))

    def record(self, job: Job, outcome: Outcome, result: Result) -> None:
        """An answer that brings no new copy."""
        self._execute(
            """UPDATE urls SET state = ?, reason = ?, detail = ?, status = ?, location = ?, elapsed = ?, fetched_at = ?
               WHERE id = ?""",
            (
                *(result.state, result.reason, result.detail),
                *(outcome.status or None, outcome.location or None, outcome.elapsed, time.time(), job.id),
            ),
        )
        if job.validators is None:
            if outcome.items or job.call:
                self.set_items(job.id, outcome.items)  # from an errback
        elif result.state in (State.GONE, State.SAVED):
            gone = result.state == State.GONE
            if self._execute("UPDATE copies SET gone = ?1 WHERE id = ?2 AND gone != ?1", (gone, job.id)).rowcount:
                self._execute("UPDATE urls SET change = ? WHERE id = ?", ("gone" if gone else "new", job.id))

    def set_items(self, page: int, items: Iterable[bytes]) -> None:
        self._execute("DELETE FROM items WHERE page = ?", (page,))
        rows = [(page, position, item.decode()) for position, item in enumerate(items)]
        self.database.connection.executemany("INSERT INTO items VALUES (?, ?, ?)", rows)

    def save_robots(self, origin: str, text: str) -> None:
        self._execute("REPLACE INTO robots VALUES (?, ?)", (origin, text))

    def pages_saved(self) -> int:
        return int(self.database.value("SELECT pages FROM totals"))

    def count(self, state: State, reason: str | None = None) -> int:
        query = "SELECT total(count) FROM tally WHERE state = ? AND reason = coalesce(?, reason)"
        return int(self.database.value(query, state, reason))

    def requeue(self, id: int) -> None:
        self._execute(f"{_REQUEUE} WHERE id = ?", (id,))

    def forget(self, id: int) -> None:
        """As if it had not been met, until it is met again."""
        self._execute("UPDATE urls SET state = 'absent', reason = '', roles = 0 WHERE id = ?", (id,))

    def requeue_failed(self) -> None:
        self._execute(f"{_REQUEUE}, hops = 0 WHERE {UNSAVED} AND state = 'failed'")

    def requeue_forbidden(self, site: str | None = None) -> None:
        self._execute(
            f"""{_REQUEUE} WHERE {UNSAVED} AND site = coalesce(?, site)
                AND ((state = 'error' AND status IN (401, 403)) OR (state = 'failed' AND reason = ?))""",
            (site, Reason.LOGIN_REQUIRED),
        )

    def requeue_for_refresh(self) -> None:
        self._execute("UPDATE urls SET change = NULL WHERE change IS NOT NULL")
        self._execute(
            f"""{_REQUEUE}, hops = 0 WHERE roles != 0 AND state != 'queued' AND state != 'set aside'
                AND (state != 'skipped' OR reason = ? OR id IN (SELECT id FROM copies))""",
            (Reason.ROBOTS,),
        )

    def requeue_unrendered(self, *, shells_only: bool) -> None:
        unrendered = "SELECT id FROM copies WHERE rendered_digest IS NULL AND (shell OR (page AND NOT ?))"
        self._execute(f"{_REQUEUE} WHERE state = 'saved' AND id IN ({unrendered})", (shells_only,))

    def distrust_copy(self, id: int) -> None:
        """The file is not what was served. It stays where it is until a better one comes."""
        self._execute("UPDATE copies SET damaged = 1 WHERE id = ?", (id,))
        self.requeue(id)
