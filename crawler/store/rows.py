"""The frontier's view of the `urls` table."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from crawler.model import (
    ENTRY,
    GUESS,
    HTML_TYPES,
    LINK,
    PAGE_LIMITS,
    SITEMAP,
    UNLINKED,
    Call,
    Copy,
    Decision,
    Depth,
    Reason,
    Roles,
    State,
    Target,
    Visit,
)
from crawler.store.bits import from_bits, to_bits
from crawler.store.database import Database
from crawler.store.history import History
from crawler.store.moves import ABSENT, QUEUED, Move, move

_encode = msgspec.json.Encoder().encode
_decode_call = msgspec.json.Decoder(Call).decode
_decode_ids = msgspec.json.Decoder(list[int]).decode
_decode_headers = msgspec.json.Decoder(dict[str, str]).decode

UNSAVED = "state != 'queued' AND state != 'saved'"  # a query must say just this to use the `unsaved` index
_ROW = "SELECT id, url, depth, roles, state, rule, location, referrer, hops FROM urls"
_TARGET = """SELECT (SELECT url FROM urls AS source WHERE source.id = urls.referrer),
                    id, url, depth, roles, hops, in_doubt, call, urls.status, location, withheld, attempts,
                    headers, damaged OR rendered_digest IS NOT NULL, fetched_at IS NOT NULL,
                    content_type, size, digest, copies.fingerprint
             FROM urls LEFT JOIN copies USING (id)"""
_DUE = f"state = 'queued' AND rule NOT IN ('{Reason.PROVISIONAL}', '{Reason.ANSWER_LOST}', '{Reason.UNSAMPLED}')"
_ADD = """INSERT INTO urls (key, url, site, roles, depth, referrer, hops, in_doubt, call, withheld,
                            state, rule, reason, detail)"""
_SHARED = ", ".join("?" * 12)
_STILL_WANTED = f"state IN ('queued', 'failed') AND rule != '{Reason.ANSWER_LOST}'"
_HTML_ASSET = "NOT page AND content_type IN (?, ?)"  # of a copy, given HTML_TYPES
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_SENT = Decision(State.QUEUED, Reason.ANSWER_LOST)
_LOST = Decision(State.FAILED, Reason.ANSWER_LOST, "the site may have acted on it")

Queued = tuple[Target, int]  # with the retries that it has used up


class Row(NamedTuple):
    id: int
    url: str
    depth: Depth
    roles: Roles
    state: str
    rule: str
    location: str | None
    referrer: int | None
    hops: int

    @property
    def is_held(self) -> bool:
        """Whether its answer is kept aside, unrecorded, until a second look."""
        return self.rule == Reason.PROVISIONAL


def _row(found: tuple[Any, ...]) -> Row:
    return Row(found[0], found[1], found[2], from_bits(found[3]), *found[4:])


def _queued(found: tuple[Any, ...]) -> Queued:
    referrer, id, url, depth, bits, hops, in_doubt, call, status, location, withheld, attempts = found[:12]
    call = _decode_call(call) if call else None
    copy = None
    if (headers := found[12]) is not None:
        fetch_whole, counts, content_type, size, digest, fingerprint = found[13:]
        # A page made by scripts can change behind a 304, and a condition on a POST means something else.
        saved, is_whole = _decode_headers(headers), fetch_whole or (call and call.method != "GET")
        conditions = {} if is_whole else {ask: saved[had] for had, ask in _CONDITIONS.items() if had in saved}
        copy = Copy(conditions, content_type, size, digest, fingerprint, bool(counts), "retry-after" in saved)
    earlier = (status or 0, location or "", referrer or "", withheld)
    return Target(id, url, depth, from_bits(bits), hops, bool(in_doubt), call, copy, *earlier), attempts


def _way_in(target: Target, referrer: int | None) -> dict[str, Any]:
    """How it was met, in the order of `_ADD`."""
    return {
        "roles": to_bits(target.roles),
        "depth": target.depth,
        "referrer": referrer,
        "hops": target.hops,
        "in_doubt": target.in_doubt,
        "call": target.call and _encode(target.call),
        "withheld": target.withheld,
    }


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

    def saved_like(self, start: str, most: int = 1000) -> list[str]:
        """The saved URLs that begin so."""
        query = "SELECT url FROM urls WHERE key >= ?1 AND key < ?1 || char(127) AND +state = 'saved' LIMIT ?2"
        return [url for (url,) in self._execute(query, (start, most))]

    def ways_of(self, keys: Collection[str]) -> dict[str, tuple[int, Depth, Roles]]:
        """The id, the depth and the roles of those `keys` that have rows."""
        query = "SELECT value, urls.id, depth, roles FROM json_each(?) CROSS JOIN urls ON urls.key = value"
        found = self._execute(query, (_encode(list(keys)).decode(),))
        return {key: (id, depth, from_bits(roles)) for key, id, depth, roles in found}

    def add(
        self, urls: dict[str, str], site: str, like: Target, referrer: int | None, refusal: Decision | None
    ) -> range:
        """Rows that differ only in their keys and URLs, and their ids. One statement for all takes half the time."""
        to = refusal or QUEUED
        shared = (site, *_way_in(like, referrer).values(), to.state, to.rule, to.reason, to.detail)
        if len(urls) == 1:  # SQLite would make a temporary table even for one
            cursor = self._execute(f"{_ADD} VALUES (?, ?, {_SHARED})", (*next(iter(urls.items())), *shared))
        else:
            query = f"{_ADD} SELECT key, value, {_SHARED} FROM json_each(?)"
            cursor = self._execute(query, (*shared, _encode(urls).decode()))
        end = (cursor.lastrowid or 0) + 1
        return range(end - len(urls), end)

    def meet_again(self, id: int, target: Target, referrer: int | None, refusal: Decision | None) -> None:
        """Like `add`, for a row that was forgotten. Its copy stays as a cache."""
        columns = _way_in(target, referrer)
        move(self.database, Move.QUEUE, QUEUED, id, url=target.url, attempts=0, fetched_at=None, **columns)
        if refusal:
            self.refuse(id, refusal)

    def improve(self, row: Row, referrer: int | None) -> None:
        """Store how it has now been met, and its depth."""
        self._execute(
            "UPDATE urls SET roles = ?1, referrer = iif(?2 < depth, ?3, referrer), depth = ?2 WHERE id = ?4",
            (to_bits(row.roles), row.depth, referrer, row.id),
        )

    def is_html_asset(self, id: int) -> bool:
        return bool(self.database.value(f"SELECT 1 FROM copies WHERE id = ? AND {_HTML_ASSET}", id, *HTML_TYPES))

    def make_page(self, row: Row) -> None:
        self._execute("UPDATE copies SET page = 1, frame = ? WHERE id = ?", (row.roles.frame, row.id))

    def set_way(self, id: int, depth: Depth, referrer: int | None) -> None:
        self._execute("UPDATE urls SET depth = ?, referrer = ? WHERE id = ?", (depth, referrer, id))

    def withhold(self, ids: list[int], withheld: int) -> None:
        """On top of what is withheld already, since any document that leads to a row may become its referrer."""
        query = """UPDATE urls SET withheld = withheld | ?1
                   WHERE id IN (SELECT value FROM json_each(?2)) AND withheld & ?1 != ?1"""
        self._execute(query, (withheld, _encode(ids).decode()))

    def set_attempts(self, id: int, attempts: int) -> None:
        self._execute("UPDATE urls SET attempts = ? WHERE id = ?", (attempts, id))

    def set_hop(self, id: int, url: str, hops: int) -> None:
        self._execute("UPDATE urls SET url = ?, hops = ? WHERE id = ?", (url, hops, id))

    def drop_validators(self, id: int) -> None:
        headers = _decode_headers(self.database.value("SELECT headers FROM copies WHERE id = ?", id) or b"{}")
        kept = {name: value for name, value in headers.items() if name not in _CONDITIONS}
        self._execute("UPDATE copies SET headers = ? WHERE id = ?", (_encode(kept), id))

    # Moves

    def refuse(self, id: int, refusal: Decision) -> None:
        move(self.database, Move.REFUSE, refusal, id)

    def blame(self, id: int, mistake: str) -> None:
        move(self.database, Move.BLAME, Decision(State.FAILED, Reason.USER_CODE, mistake), id)

    def requeue(self, id: int, **columns: Any) -> None:
        """Unless it is forgotten."""
        move(self.database, Move.QUEUE, QUEUED, "id = ? AND roles != 0", id, attempts=0, **columns)

    def note_sent(self, id: int) -> None:
        """For a request that changes the site. It is on the disk before the request leaves."""
        move(self.database, Move.WAIT, _SENT, id)
        self.database.commit()

    def note_unsent(self, id: int) -> None:
        """The site turned it away."""
        move(self.database, Move.WAIT, QUEUED, id)

    def fail_the_sent(self) -> None:
        """Those that the last run sent, and did not live to record."""
        move(self.database, Move.ANSWER, _LOST, "state = 'queued' AND rule = ?", Reason.ANSWER_LOST)

    def distrust_copy(self, id: int) -> None:
        """The file is not what was served. It stays where it is until a better one comes."""
        self._execute("UPDATE copies SET damaged = 1 WHERE id = ?", (id,))
        self.requeue(id)

    def unanswer(self, id: int) -> None:
        """As if it had never been asked for."""
        self.requeue(id, **dict.fromkeys(("status", "location", "change", "view_of", "fingerprint")))

    def forget(self, id: int) -> None:
        """As if it had not been met, until it is met again."""
        move(self.database, Move.FORGET, ABSENT, id, roles=0, fingerprint=None)

    def forget_all(self) -> None:
        """Only a good copy stays in sight, until `retire_unmet`. How each URL was met is gone."""
        has_copy = "location IS NULL AND id IN (SELECT id FROM copies WHERE NOT gone)"
        is_met = "(roles != 0 OR state != 'absent')"
        for to, those in ((Decision(State.SAVED), has_copy), (ABSENT, f"NOT ({has_copy})")):
            move(self.database, Move.FORGET, to, f"{is_met} AND {those}", roles=0, fingerprint=None)
        self._execute("DELETE FROM provisional")

    def retire_unmet(self) -> None:
        """A run from the start has ended well, so a copy that it did not come to is no longer a part of the site."""
        for id in self.ids_where("roles = 0 AND id IN (SELECT id FROM copies WHERE id = urls.id AND NOT gone)"):
            self.history.note(id, "gone")
            self._execute("UPDATE copies SET gone = 1 WHERE id = ?", (id,))
            move(self.database, Move.RETIRE, Decision(State.GONE, Reason.UNLISTED), "id = ?", id)

    def record(self, target: Target, visit: Visit, decision: Decision, date: float) -> None:
        """An answer that brings no new copy."""
        response, id = visit.response, target.id
        answer = {"status": response.status or None, "location": response.location or None}
        move(self.database, Move.ANSWER, decision, id, elapsed=response.elapsed, fetched_at=date, **answer)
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

    # Items and robots.txt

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

    def robots_text(self, origin: str) -> str | None:
        text: str | None = self.database.value("SELECT text FROM robots WHERE origin = ?", origin)
        return text

    def save_robots(self, origin: str, text: str) -> None:
        if self.robots_text(origin) not in (None, text):  # it may allow what pages have left out
            self.database.set("scope_moved", True)
        self._execute("REPLACE INTO robots VALUES (?, ?)", (origin, text))

    # What leads where

    def set_links(self, source: int, targets: list[int]) -> None:
        self._execute("REPLACE INTO links VALUES (?, ?)", (source, _encode(targets)))

    def add_links(self, source: int, targets: list[int]) -> None:
        had = _decode_ids(self.database.value("SELECT targets FROM links WHERE source = ?", source) or b"[]")
        self.set_links(source, list(dict.fromkeys(had + targets)))

    def set_redirect(self, source: int, target: int | None) -> None:
        self._execute("UPDATE urls SET target = ? WHERE id = ?", (target, source))

    def leads(self, source: int) -> list[int]:
        """The ids of its links, or of where it redirects; negative where the step is no click."""
        targets = self.database.value("SELECT targets FROM leads WHERE source = ?", source)
        return _decode_ids(targets) if targets else []

    def has_links(self, source: int) -> bool:
        """Whether they have rows or not."""
        return bool(self.leads(source) or self.database.value("SELECT 1 FROM skipped_links WHERE page = ?", source))

    def shortcuts(self, source: int, depth: Depth) -> list[int]:
        """Those of its leads that it brings nearer, now that it lies at `depth`."""
        query = """SELECT value FROM json_each(?) AS step CROSS JOIN urls ON urls.id = abs(value)
                   WHERE depth > ? + (value > 0) ORDER BY step.id"""
        steps = self.leads(source)
        return [step for (step,) in self._execute(query, (_encode(steps).decode(), depth))] if steps else []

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
        for source, _, leads in self.all_leads() if ids else ():
            if steps := wanted.intersection(leads):
                yield source, steps

    # The queue

    def queued_sites(self) -> Iterator[str]:
        site = ""
        while site := self.database.value("SELECT min(site) FROM urls WHERE state = 'queued' AND site > ?", site):
            yield site

    def queued(self, site: str, start: tuple[Depth, int], count: int) -> list[Queued]:
        """In order of (depth, id), from `start`. In two steps, as SQLite would scan a depth to find an id."""
        query = f"{_TARGET} WHERE {_DUE} AND site = ? AND "
        rows = self._execute(query + "depth = ? AND id >= ? ORDER BY id LIMIT ?", (site, *start, count)).fetchall()
        if len(rows) < count:
            rows += self._execute(query + "depth > ? ORDER BY depth, id LIMIT ?", (site, start[0], count - len(rows)))
        return [_queued(row) for row in rows]

    def queued_last(self, site: str, count: int) -> list[Queued]:
        query = f"{_TARGET} WHERE {_DUE} AND site = ? ORDER BY depth DESC, id DESC LIMIT ?"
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

    def sitemaps(self) -> Iterator[int]:
        return self.ids_where("state = 'saved' AND roles & ?", to_bits(SITEMAP | GUESS))

    def ids_still_wanted(self) -> Iterator[int]:
        return self.ids_where(_STILL_WANTED)

    def ids_to_review(self, *states: State) -> Iterator[int]:
        marks = ", ".join("?" * len(states))
        return self.ids_where(
            f"state IN ({marks}) AND NOT (state = 'skipped' AND rule IN (?, ?))", *states, *PAGE_LIMITS
        )

    def ids_past_max_pages(self, spent_sites: list[str]) -> Iterator[int]:
        """In the order of meeting, but those known only from a sitemap last."""
        rule = "rule IN (?, ?) AND NOT (rule = ? AND site IN (SELECT value FROM json_each(?)))"
        values = (*PAGE_LIMITS, Reason.MAX_PAGES_PER_SITE, _encode(spent_sites).decode(), UNLINKED)
        for depths in ("depth < ?", "depth = ?"):
            yield from self.ids_where(f"{UNSAVED} AND state = 'skipped' AND {rule} AND {depths}", *values)

    def ids_of_html_assets(self) -> Iterator[int]:
        has_one = f"EXISTS (SELECT 1 FROM copies WHERE id = urls.id AND {_HTML_ASSET})"
        return self.ids_where(f"state = 'saved' AND {has_one}", *HTML_TYPES)

    def targets_where(self, condition: str, *parameters: Any) -> list[Target]:
        return [_queued(row)[0] for row in self._execute(f"{_TARGET} WHERE {condition}", parameters)]

    def all_leads(self) -> Iterator[tuple[int, Depth, list[int]]]:
        """Each row that leads anywhere, with its depth and its `leads`."""
        query = "SELECT source, depth, targets FROM leads JOIN urls ON id = source WHERE targets IS NOT NULL AND roles"
        return ((source, depth, _decode_ids(targets)) for source, depth, targets in self._execute(query))

    def pages_counted(self) -> int:
        """Toward max_pages."""
        cached = """SELECT count(*) FROM copies JOIN urls USING (id)
                    WHERE page AND NOT frame AND NOT gone AND (roles = 0 OR fetched_at IS NULL)"""
        return int(self.database.value(f"SELECT pages - frames - ({cached}) FROM totals"))

    def pages_counted_by_site(self) -> dict[str, int]:
        query = """SELECT site, count(*) FROM copies JOIN urls USING (id)
                   WHERE page AND NOT frame AND NOT gone AND roles != 0 AND fetched_at IS NOT NULL GROUP BY site"""
        return dict(self._execute(query))

    def demote_entry(self, key: str) -> None:
        """It is no longer in the list of entry URLs, so the scope applies to it as to any link."""
        self._execute("UPDATE urls SET roles = roles & ~? | ? WHERE key = ?", (to_bits(ENTRY), to_bits(LINK), key))

    def count(self, state: State, rule: Reason | None = None) -> int:
        query = "SELECT total(count) FROM tally WHERE state = ? AND rule = coalesce(?, rule)"
        return int(self.database.value(query, state, rule))

    def set_signs(self, id: int, roles: Roles, url: str) -> None:
        """For a row from before actions were known: how it was really met, and its URL as it may be kept."""
        self._execute("UPDATE urls SET roles = ?, url = ? WHERE id = ?", (to_bits(roles), url, id))
