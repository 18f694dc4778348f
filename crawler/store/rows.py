"""The frontier's view of the `urls` table."""

import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from crawler.model import (
    ALSO,
    ASSET,
    FETCHED,
    HTML_TYPES,
    UNLINKED,
    Call,
    Copy,
    Decision,
    Depth,
    Look,
    Met,
    Reason,
    State,
    Target,
    Visit,
)
from crawler.store.bits import WITHHELD, WITHHELD_SHIFT, from_bits, to_bits
from crawler.store.database import Database
from crawler.store.history import History

_encode = msgspec.json.Encoder().encode
_decode_call = msgspec.json.Decoder(Call).decode
_decode_ids = msgspec.json.Decoder(list[int]).decode
_decode_headers = msgspec.json.Decoder(dict[str, str]).decode

UNSAVED = "state != 'queued' AND state != 'saved'"  # a query must say just this to use the `unsaved` index
_ROW = "SELECT id, url, depth, roles, state, rule, location FROM urls"
_TARGET = """SELECT (SELECT url FROM urls AS source WHERE source.id = urls.referrer),
                    id, url, depth, roles, hops, stale_pages, call, urls.status, location, attempts,
                    headers, damaged OR rendered_digest IS NOT NULL, fetched_at IS NOT NULL,
                    title, size, digest
             FROM urls LEFT JOIN copies USING (id)"""
_ADD = "INSERT INTO urls (key, url, site, roles, depth, referrer, hops, stale_pages, call, state, rule, reason, detail)"
_SHARED = ", ".join("?" * 11)
_REQUEUE = "UPDATE urls SET state = 'queued', rule = '', reason = '', detail = '', attempts = 0"
_STILL_WANTED = "state IN ('queued', 'failed')"
_WAYS = f"roles & ~{WITHHELD}"
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_QUEUED = ("queued", "", "", "")

Queued = tuple[Target, int]  # with the retries that it has used up


class Row(NamedTuple):
    id: int
    url: str
    depth: Depth
    met: Met
    state: str
    rule: str
    location: str | None


def _row(found: tuple[Any, ...]) -> Row:
    id, url, depth, roles, state, rule, location = found
    return Row(id, url, depth, from_bits(roles), state, rule, location)


def _queued(found: tuple[Any, ...]) -> Queued:
    referrer, id, url, depth, roles, hops, stale_pages, call, status, location, attempts = found[:11]
    headers, fetch_whole, counts, *look = found[11:]
    call = _decode_call(call) if call else None
    copy = None
    if headers is not None:
        # A page made by scripts can change behind a 304, and a condition on a POST means something else.
        saved = {} if fetch_whole or (call and call.method != "GET") else _decode_headers(headers)
        copy = Copy({ask: saved[had] for had, ask in _CONDITIONS.items() if had in saved}, Look(*look), bool(counts))
    return Target(
        id, url, depth, from_bits(roles), hops, stale_pages, call, copy, status or 0, location or "", referrer or ""
    ), attempts


def _columns(decision: Decision) -> tuple[str, str, str, str]:
    return decision.state, decision.rule, decision.reason, decision.detail


def _standing(target: Target, referrer: int | None, refusal: Decision | None) -> tuple[Any, ...]:
    return (
        *(to_bits(target.met), target.depth, referrer, target.hops, target.stale_pages),
        target.call and _encode(target.call),
        *(_columns(refusal) if refusal else _QUEUED),
    )


class Rows:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._execute = database.execute
        self.history = History(database)

    # One row

    def find(self, key: str) -> Row | None:
        found = self._execute(f"{_ROW} WHERE key = ?", (key,)).fetchone()
        return _row(found) if found else None

    def get(self, id: int) -> Row:
        return _row(self._execute(f"{_ROW} WHERE id = ?", (id,)).fetchone())

    def target(self, id: int) -> Queued:
        return _queued(self._execute(f"{_TARGET} WHERE id = ?", (id,)).fetchone())

    def is_still_wanted(self, id: int) -> bool:
        return bool(self.database.value(f"SELECT {_STILL_WANTED} FROM urls WHERE id = ?", id))

    def source_of(self, id: int) -> Target | None:
        """The row that led to it."""
        referrer = self.database.value("SELECT referrer FROM urls WHERE id = ?", id)
        return self.target(referrer)[0] if referrer else None

    def lacking(self, keys: Collection[str]) -> list[str]:
        """Those of `keys` that no row has, in their order."""
        query = (
            "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM urls WHERE urls.key = value) ORDER BY id"
        )
        return [key for (key,) in self._execute(query, (_encode(list(keys)).decode(),)).fetchall()]

    def add(
        self, urls: dict[str, str], site: str, like: Target, referrer: int | None, refusal: Decision | None
    ) -> range:
        """Rows that differ only in their keys and URLs, and their ids. One statement for all takes half the time."""
        shared = (site, *_standing(like, referrer, refusal))
        if len(urls) == 1:  # SQLite would make a temporary table even for one
            cursor = self._execute(f"{_ADD} VALUES (?, ?, {_SHARED})", (*next(iter(urls.items())), *shared))
        else:
            query = f"{_ADD} SELECT key, value, {_SHARED} FROM json_each(?)"
            cursor = self._execute(query, (*shared, _encode(urls).decode()))
        end = (cursor.lastrowid or 0) + 1
        return range(end - len(urls), end)

    def meet_again(self, id: int, target: Target, referrer: int | None, refusal: Decision | None) -> None:
        """Like `add`, for a row that was forgotten. Its copy stays as a cache, and a trap does not start afresh."""
        self._execute(
            """UPDATE urls SET url = ?, roles = ?, depth = ?, referrer = ?, hops = ?,
                               stale_pages = max(stale_pages, ?), call = ?,
                               state = ?, rule = ?, reason = ?, detail = ?, attempts = 0, fetched_at = NULL
               WHERE id = ?""",
            (target.url, *_standing(target, referrer, refusal), id),
        )

    def improve(self, row: Row, referrer: int | None) -> None:
        """Store how it has now been met, and its depth."""
        self._execute(
            f"""UPDATE urls SET roles = ?1 | (roles & {WITHHELD}), referrer = iif(?2 < depth, ?3, referrer), depth = ?2
                WHERE id = ?4""",
            (to_bits(row.met), row.depth, referrer, row.id),
        )
        if row.met.shown and row.state == State.SAVED:
            query = "UPDATE copies SET page = 1, frame = ? WHERE id = ? AND NOT page AND content_type IN (?, ?)"
            self._execute(query, (row.met.frame, row.id, *HTML_TYPES))

    def withheld(self, id: int) -> int:
        """From the Referer of its request."""
        return (int(self.database.value("SELECT roles FROM urls WHERE id = ?", id)) & WITHHELD) >> WITHHELD_SHIFT

    def withhold(self, ids: list[int], withheld: int) -> None:
        """On top of what is withheld already, since any document that leads to a row may become its referrer."""
        query = """UPDATE urls SET roles = roles | ?1
                   WHERE id IN (SELECT value FROM json_each(?2)) AND roles != 0 AND roles & ?1 != ?1"""
        self._execute(query, (withheld << WITHHELD_SHIFT, _encode(ids).decode()))

    def set_state(self, id: int, decision: Decision) -> None:
        query = "UPDATE urls SET state = ?, rule = ?, reason = ?, detail = ? WHERE id = ?"
        self._execute(query, (*_columns(decision), id))

    def set_attempts(self, id: int, attempts: int) -> None:
        self._execute("UPDATE urls SET attempts = ? WHERE id = ?", (attempts, id))

    def set_hop(self, id: int, url: str, hops: int) -> None:
        self._execute("UPDATE urls SET url = ?, hops = ? WHERE id = ?", (url, hops, id))

    def drop_validators(self, id: int) -> None:
        headers = _decode_headers(self.database.value("SELECT headers FROM copies WHERE id = ?", id) or b"{}")
        kept = {name: value for name, value in headers.items() if name not in _CONDITIONS}
        self._execute("UPDATE copies SET headers = ? WHERE id = ?", (_encode(kept), id))

    def record(self, target: Target, visit: Visit, decision: Decision) -> None:
        """An answer that brings no new copy."""
        response, id = visit.response, target.id
        self._execute(
            """UPDATE urls SET state = ?, rule = ?, reason = ?, detail = ?,
                               status = ?, location = ?, elapsed = ?, fetched_at = ? WHERE id = ?""",
            (
                *_columns(decision),
                response.status or None,
                response.location or None,
                response.elapsed,
                time.time(),
                id,
            ),
        )
        if visit.harvest:
            self.set_items(id, visit.harvest.items)
        elif target.copy and not target.call and decision.state in (State.GONE, State.REDIRECTED):
            self.set_items(id, ())
        if target.copy is None:
            return
        is_error = decision.state not in (State.SAVED, State.REDIRECTED)
        if is_error and target.last_location and self.history.note_return(id):
            # It had moved, and an error must not make its old copy stand for it again.
            self._execute("UPDATE copies SET gone = 1 WHERE id = ?", (id,))
        elif decision.state in (State.GONE, State.SAVED):
            gone = decision.state == State.GONE
            has_returned = not gone and target.last_location and self.history.note_return(id)
            if has_returned or self.database.value("SELECT gone FROM copies WHERE id = ?", id) != gone:
                self.history.note(id, "gone" if gone else "new")
                self._execute("UPDATE copies SET gone = ? WHERE id = ?", (gone, id))
        elif decision.state == State.REDIRECTED and not target.last_location:
            self.history.note(id, "moved")

    def set_items(self, page: int, items: Iterable[bytes]) -> None:
        self._execute("DELETE FROM items WHERE page = ?", (page,))
        rows = [(page, position, item.decode()) for position, item in enumerate(items)]
        self.database.connection.executemany("INSERT INTO items VALUES (?, ?, ?)", rows)

    def clear_items(self) -> None:
        self._execute("DELETE FROM items")

    def has_items(self) -> bool:
        """Of the latest run, whether they are shown or not."""
        return bool(self.database.value("SELECT 1 FROM items LIMIT 1"))

    def add_item(self, page: int, position: int, item: bytes) -> None:
        self._execute("INSERT INTO items VALUES (?, ?, ?)", (page, position, item.decode()))

    def forget(self, id: int) -> None:
        """As if it had not been met, until it is met again."""
        self._execute("UPDATE urls SET state = 'absent', rule = '', reason = '', roles = 0 WHERE id = ?", (id,))

    def forget_all(self) -> None:
        """Only a good copy stays in sight, until `retire_unmet`. How each URL was met is gone."""
        has_copy = "location IS NULL AND id IN (SELECT id FROM copies WHERE NOT gone)"
        self._execute(
            f"UPDATE urls SET state = iif({has_copy}, 'saved', 'absent'), rule = '', reason = '', roles = 0 "
            "WHERE roles != 0 OR state != 'absent'"
        )

    def retire_unmet(self) -> None:
        """A run from the start has ended well, so a copy that it did not come to is no longer a part of the site."""
        for id in self.ids_where("roles = 0 AND id IN (SELECT id FROM copies WHERE id = urls.id AND NOT gone)"):
            self.history.note(id, "gone")
            self._execute("UPDATE copies SET gone = 1 WHERE id = ?", (id,))
            self.set_state(id, Decision(State.GONE, Reason.UNLISTED))

    def robots_text(self, origin: str) -> str | None:
        text: str | None = self.database.value("SELECT text FROM robots WHERE origin = ?", origin)
        return text

    def save_robots(self, origin: str, text: str) -> None:
        self._execute("REPLACE INTO robots VALUES (?, ?)", (origin, text))

    # What leads where

    def set_links(self, source: int, targets: list[int]) -> None:
        self._execute(
            """INSERT INTO links (source, targets) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET replaced = nullif(targets, ?2), targets = ?2""",
            (source, _encode(targets)),
        )

    def set_redirect(self, source: int, target: int | None) -> None:
        self._execute("UPDATE urls SET target = ? WHERE id = ?", (target, source))

    def leads(self, source: int) -> list[int]:
        """The ids of its links, or of where it redirects; negative where the step is no click."""
        targets = self.database.value("SELECT targets FROM leads WHERE source = ?", source)
        return _decode_ids(targets) if targets else []

    def chain(self, start: int) -> list[int]:
        """`start`, and each row that its redirects lead to. A loop ends before its first repeat."""
        chain, query = {start: None}, "SELECT targets FROM leads WHERE source = ? AND redirects"
        while (targets := self.database.value(query, start)) and (start := -_decode_ids(targets)[0]) not in chain:
            chain[start] = None
        return list(chain)

    def sources_of(self, ids: Collection[int]) -> list[int]:
        """The rows that lead to any of these."""
        return [source for source, _ in self._leading_to(ids)]

    def led_to(self, ids: Collection[int]) -> set[int]:
        """Those of `ids` that some row leads to."""
        return {abs(step) for _, steps in self._leading_to(ids) for step in steps}

    def _leading_to(self, ids: Collection[int]) -> Iterator[tuple[int, set[int]]]:
        """It reads every row."""
        wanted = {*ids, *(-id for id in ids)}
        for source, targets in self._execute("SELECT source, targets FROM leads") if ids else ():
            if targets and (steps := wanted.intersection(_decode_ids(targets))):
                yield source, steps

    # The queue

    def queued_sites(self) -> Iterator[str]:
        site = ""
        while site := self.database.value("SELECT min(site) FROM urls WHERE state = 'queued' AND site > ?", site):
            yield site

    def queued(self, site: str, start: tuple[Depth, int], count: int) -> list[Queued]:
        """In order of (depth, id), from `start`. In two steps, as SQLite would scan a depth to find an id."""
        query = f"{_TARGET} WHERE state = 'queued' AND site = ? AND "
        rows = self._execute(query + "depth = ? AND id >= ? ORDER BY id LIMIT ?", (site, *start, count)).fetchall()
        if len(rows) < count:
            rows += self._execute(query + "depth > ? ORDER BY depth, id LIMIT ?", (site, start[0], count - len(rows)))
        return [_queued(row) for row in rows]

    def queued_last(self, site: str, count: int) -> list[Queued]:
        query = f"{_TARGET} WHERE state = 'queued' AND site = ? ORDER BY depth DESC, id DESC LIMIT ?"
        return [_queued(row) for row in self._execute(query, (site, count))]

    # Many rows

    def ids_where(self, condition: str, *parameters: Any) -> Iterator[int]:
        """Read in slices, so the caller may change the rows as they come."""
        query = f"SELECT id FROM urls WHERE id > ? AND {condition} ORDER BY id LIMIT 1000"
        last = 0
        while rows := self._execute(query, (last, *parameters)).fetchall():
            yield from (id for (id,) in rows)
            last = rows[-1][0]

    def redirects(self, *, with_copy: bool = False) -> Iterator[Row]:
        """`with_copy` keeps to the URLs that gave a body at some earlier time."""
        had_body = " AND EXISTS (SELECT 1 FROM copies WHERE id = urls.id)" * with_copy
        return map(self.get, self.ids_where(f"state = 'redirected'{had_body}"))

    def ids_still_wanted(self) -> Iterator[int]:
        return self.ids_where(_STILL_WANTED)

    def ids_failed_for(self, rule: Reason) -> Iterator[int]:
        return self.ids_where(f"{UNSAVED} AND state = 'failed' AND rule = ?", rule)

    def ids_to_review(self, *states: State) -> Iterator[int]:
        marks = ", ".join("?" * len(states))
        return self.ids_where(f"state IN ({marks}) AND NOT (state = 'skipped' AND rule = ?)", *states, Reason.MAX_PAGES)

    def ids_past_max_pages(self) -> Iterator[int]:
        """In the order of meeting, but those known only from a sitemap last."""
        for depths in ("depth < ?", "depth = ?"):
            yield from self.ids_where(
                f"{UNSAVED} AND state = 'skipped' AND rule = ? AND {depths}", Reason.MAX_PAGES, UNLINKED
            )

    def a_saved_page(self, site: str) -> Target | None:
        """The first that was saved, which is most often the site's home page."""
        is_current = "NOT gone AND NOT damaged AND location IS NULL AND state IN ('saved', 'queued')"
        query = f"{_TARGET} WHERE page AND {is_current} AND site = ? AND call IS NULL LIMIT 1"
        found = self._execute(query, (site,)).fetchone()
        return _queued(found)[0] if found else None

    def unmet_pages(self, site: str, count: int) -> list[Target]:
        """The first few that `retire_unmet` would find."""
        query = f"{_TARGET} WHERE roles = 0 AND state = 'saved' AND page AND NOT damaged AND site = ? LIMIT ?"
        return [_queued(row)[0] for row in self._execute(query, (site, count))]

    def last_saved(self, count: int) -> list[Target]:
        """About the latest, as rows are asked for in order."""
        latest = "SELECT id FROM copies ORDER BY id DESC LIMIT ?"
        query = f"{_TARGET} WHERE id IN ({latest}) AND state = 'saved' AND change IS NULL AND NOT damaged"
        return [_queued(row)[0] for row in self._execute(query, (count,))]

    def pages_counted(self) -> int:
        """Toward max_pages."""
        cached = """SELECT count(*) FROM copies JOIN urls USING (id)
                    WHERE page AND NOT frame AND NOT gone AND (roles = 0 OR fetched_at IS NULL)"""
        return int(self.database.value(f"SELECT pages - frames - ({cached}) FROM totals"))

    def count(self, state: State, rule: Reason | None = None) -> int:
        query = "SELECT total(count) FROM tally WHERE state = ? AND rule = coalesce(?, rule)"
        return int(self.database.value(query, state, rule))

    # Asking again

    def requeue(self, id: int) -> None:
        self._execute(f"{_REQUEUE} WHERE id = ? AND roles != 0", (id,))

    def requeue_failed(self) -> None:
        self._execute(f"{_REQUEUE}, hops = 0 WHERE {UNSAVED} AND state = 'failed'")

    def requeue_forbidden(self, site: str | None = None) -> None:
        self._execute(
            f"""{_REQUEUE} WHERE {UNSAVED} AND site = coalesce(?, site)
                AND ((state = 'error' AND status IN (401, 403)) OR (state = 'failed' AND rule = ?))""",
            (site, Reason.LOGIN_REQUIRED),
        )

    def requeue_for_refresh(self) -> None:
        """But for assets that no page names any more and that have a query: a site may make up new ones for ever.

        Nor the data of scripts, which is queued when its page has fetched it again.
        """
        versioned = list(self.ids_where(f"state = 'saved' AND {_WAYS} = ? AND instr(url, '?')", to_bits(ASSET)))
        self._execute(
            f"""{_REQUEUE}, hops = 0 WHERE {_WAYS} NOT IN (0, ?) AND state != 'queued' AND state != 'set aside'
                AND (state != 'skipped' OR rule = ? OR id IN (SELECT id FROM copies))
                AND id NOT IN (SELECT value FROM json_each(?))""",
            (to_bits(FETCHED), Reason.ROBOTS, _encode(list(set(versioned) - self.led_to(versioned))).decode()),
        )

    def requeue_unrendered(self, *, shells_only: bool) -> None:
        unrendered = "SELECT id FROM copies WHERE rendered_digest IS NULL AND (shell OR (page AND NOT ?))"
        self._execute(f"{_REQUEUE} WHERE state = 'saved' AND roles AND id IN ({unrendered})", (shells_only,))

    def requeue_pages(self, *, rendered_only: bool) -> None:
        pages = "SELECT id FROM copies WHERE rendered_digest IS NOT NULL OR (page AND NOT ?)"
        self._execute(f"{_REQUEUE} WHERE state = 'saved' AND id IN ({pages})", (rendered_only,))

    def mark_old_also(self) -> None:
        """Release 0.2.0 stored what `also` named as an asset that no page led to, like where that redirected."""
        query = """WITH RECURSIVE named (id) AS (
                       SELECT id FROM urls WHERE roles & ?1 AND referrer IS NULL
                       UNION SELECT target FROM urls JOIN named USING (id) WHERE location IS NOT NULL)
                   UPDATE urls SET roles = roles | ?2 WHERE id IN named AND roles & ?1"""
        self._execute(query, (to_bits(ASSET), to_bits(ALSO)))

    def distrust_copy(self, id: int) -> None:
        """The file is not what was served. It stays where it is until a better one comes."""
        self._execute("UPDATE copies SET damaged = 1 WHERE id = ?", (id,))
        self.requeue(id)

    def unanswer(self, id: int) -> None:
        """As if it had never been asked for."""
        self._execute(f"{_REQUEUE}, status = NULL, location = NULL, change = NULL WHERE id = ?", (id,))
        self._execute("DELETE FROM earlier WHERE refresh = ? AND id = ?", (self.history.refresh, id))

    def set_marks(self, id: int, met: Met, url: str) -> None:
        """For a row from before actions were known: how it was really met, and its URL as it may be kept."""
        self._execute("UPDATE urls SET roles = ?, url = ? WHERE id = ?", (to_bits(met), url, id))
