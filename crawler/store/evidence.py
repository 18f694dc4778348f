"""The tables in which views are told from content: the links that wait for evidence, their groups and their labels."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import astuple

from crawler.model import ASSET, LISTED, Decision, Reason, State
from crawler.policy.shapes import Tie, turn_of
from crawler.policy.views import Candidate, Group, Stage
from crawler.store import skipped_links
from crawler.store.bits import from_bits, to_bits
from crawler.store.moves import Move, move
from crawler.store.rows import Rows
from crawler.urls import url_key

_WAITING = Decision(State.QUEUED, Reason.UNSAMPLED)
# A query must say just these to use the indexes of derived.sql.
_IS_WAITING = f"rule = '{Reason.UNSAMPLED}'"
_IS_OPEN = f"stage IN ({Stage.OWED}, {Stage.UNREAD})"
_IS_UNCHOSEN = f"stage = {Stage.UNCHOSEN}"

_UNDECIDED = f"rule IN ('{Reason.UNSAMPLED}', '{Reason.VIEW}', '{Reason.TRAP}')"
# What an earlier release left out stays so, until other settings queue it.
_IS_OPEN_TO_EVIDENCE = f"+{_UNDECIDED} AND (+{_IS_WAITING} OR urls.id IN (SELECT id FROM evidence))"
_IS_MEDIA = "substr(content_type, 1, 6) IN ('image/', 'video/', 'audio/') OR content_type = 'application/octet-stream'"
_LEADS = "SELECT abs(value) FROM links, json_each(CAST(targets AS TEXT)) WHERE source = ?"
_CANDIDATE = "stage, turn, rank, link_group, page, tie, named, near, steps, news, repeats, noindex, cost, settled"
_SAVE_CANDIDATE = f"""INSERT INTO evidence (id, {_CANDIDATE}) VALUES (?{", ?" * 14})
                 ON CONFLICT DO UPDATE SET ({_CANDIDATE}) = ({", ".join(f"?{place}" for place in range(2, 16))})"""
_GROUP = "id, pattern, tie, patience, near, steps, fetched, finds, credit"


class Undecided(NamedTuple):
    """A row that waits, or was left out for want of evidence."""

    id: int
    url: str
    stage: int | None  # None if no page has offered it


def _candidate(row: tuple[Any, ...]) -> Candidate:
    candidate = Candidate(*row)
    candidate.stage, candidate.tie = Stage(candidate.stage), Tie(candidate.tie)
    return candidate


def _number(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=7).digest())


class Evidence:
    """The queries on those tables."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._database = rows.database
        self._execute = rows.database.execute

    def _ids(self, query: str, *parameters: object) -> list[int]:
        return [id for (id,) in self._execute(query, parameters).fetchall()]

    # Rows that wait

    def wait(self, id: int) -> None:
        move(self._database, Move.WAIT, _WAITING, id)

    def waiting(self) -> Iterator[int]:
        return self._rows.ids_where(_IS_WAITING)

    def waiting_unoffered(self) -> Iterator[int]:
        return self._rows.ids_where(f"{_IS_WAITING} AND id NOT IN (SELECT id FROM evidence)")

    def owe_the_waiting(self, steps: int) -> None:
        """Those that were left out, and are at most so many steps from a find."""
        query = f"""UPDATE evidence SET stage = {Stage.OWED}
                    WHERE id IN (SELECT id FROM urls WHERE {_IS_WAITING}) AND +{_IS_UNCHOSEN} AND steps <= ?"""
        self._execute(query, (steps,))

    def refuse_the_waiting(self) -> None:
        """Each for the reason that its group gives. A later wave may still take it."""
        query = f"""SELECT link_group, json_group_array(id) FROM (
                        SELECT id, link_group FROM urls CROSS JOIN evidence USING (id) WHERE {_IS_WAITING}
                            AND link_group IS NOT NULL LIMIT 10000)
                    GROUP BY link_group"""
        while groups := self._execute(query).fetchall():
            for id, ids in groups:
                group = self.group(id)
                assert group
                self._refuse(ids, group)

    def is_undecided(self, id: int) -> bool:
        """Whether it waits, or was left out for want of evidence."""
        return bool(self._database.value(f"SELECT {_UNDECIDED} FROM urls WHERE id = ?", id))

    def undecided_links_of(self, page: int) -> list[Undecided]:
        query = f"""SELECT id, url, stage FROM urls LEFT JOIN evidence USING (id)
                    WHERE id IN ({_LEADS} AND value > 0) AND +{_UNDECIDED} AND (+{_IS_WAITING} OR stage IS NOT NULL)"""
        return list(map(Undecided._make, self._execute(query, (page,))))

    def leads_to_the_unoffered(self, page: int) -> bool:
        """Whether it links to a row that is likely to wait, and that no page has offered."""
        query = """SELECT 1 FROM links CROSS JOIN json_each(CAST(targets AS TEXT)) CROSS JOIN urls ON urls.id = value
                   WHERE source = ? AND +state = 'queued' AND status IS NULL AND NOT roles & ?
                       AND (instr(url, '?') OR in_doubt AND url NOT LIKE '%.html')
                       AND urls.id NOT IN (SELECT id FROM evidence) LIMIT 1"""
        return bool(self._database.value(query, page, to_bits(LISTED | ASSET)))

    def is_saved(self, url: str) -> bool:
        return bool(self._database.value("SELECT state = 'saved' FROM urls WHERE key = ?", url_key(url)))

    def linked_from_plain_pages(self) -> Iterator[int]:
        """The undecided rows to which a page leads that casts no doubt, of the pages saved since this was asked."""
        since, until = self._database.get("links_seen", 0), self._database.value("SELECT max(seq) FROM names") or 0
        query = f"""SELECT DISTINCT urls.id FROM names CROSS JOIN links ON source = owner
                    CROSS JOIN json_each(CAST(targets AS TEXT)) AS step CROSS JOIN urls ON urls.id = step.value
                    WHERE seq > ? AND {_IS_OPEN_TO_EVIDENCE} AND in_doubt
                        AND NOT EXISTS (SELECT 1 FROM evidence WHERE evidence.id = owner AND casts_doubt)"""
        yield from self._ids(query, since)
        self._database.set("links_seen", until)

    def lift_doubt(self, id: int) -> None:
        self._execute("UPDATE urls SET in_doubt = 0 WHERE id = ?", (id,))

    def pictures_of(self, page: int) -> list[bytes | str]:
        """The digest of each. One that the settings keep us from is known by its address, if that has no query."""
        query = f"""SELECT coalesce(digest, url) FROM urls LEFT JOIN copies USING (id)
                    WHERE id IN ({_LEADS} AND value < 0)
                        AND ({_IS_MEDIA} OR state = 'skipped' AND NOT instr(url, '?'))"""
        groups = (each for each in skipped_links.of_page(self._database, page).groups if from_bits(each.roles).embedded)
        skipped = [url for group in groups for url in group.urls if "?" not in url]
        return [*(picture for (picture,) in self._execute(query, (page,))), *skipped]

    def answers_at(self, address: str, count: int) -> list[tuple[int, bytes]]:
        """The size and digest of some of the pictures that it has given under a query."""
        query = """SELECT size, digest FROM urls CROSS JOIN copies USING (id)
                   WHERE key > ?1 || '?' AND key < ?1 || '@' AND content_type LIKE 'image/%' LIMIT ?2"""
        return self._execute(query, (address, count)).fetchall()

    def mark_view(self, candidate: Candidate) -> None:
        """In its row, for the exports: whether it is one."""
        if group := self.group_of(candidate):
            pattern = group.pattern if candidate.is_view else None
            self._execute("UPDATE urls SET view_of = ?1 WHERE id = ?2 AND view_of IS NOT ?1", (pattern, candidate.id))

    # Links

    def candidate(self, id: int) -> Candidate | None:
        row = self._execute(f"SELECT id, {_CANDIDATE} FROM evidence WHERE id = ?", (id,)).fetchone()
        return _candidate(row) if row else None

    def save(self, candidate: Candidate, group: Group | None = None) -> None:
        """With its group, if that has changed too."""
        self._execute(_SAVE_CANDIDATE, astuple(candidate))
        if group:
            self.save_group(group)

    def note_answer(self, id: int, url: str, *, casts_doubt: bool, keeps_judgement: bool) -> None:
        query = """INSERT INTO evidence (id, stage, turn, casts_doubt, settled) VALUES (?1, ?2, ?3, ?4, ?5)
                    ON CONFLICT DO UPDATE SET stage = ?2, casts_doubt = ?4, settled = ?5 AND (settled OR stage > ?2)"""
        self._execute(query, (id, Stage.UNREAD, turn_of(url), casts_doubt, keeps_judgement))

    def unread(self, count: int) -> list[int]:
        """In an order that does not depend on when they answered."""
        query = f"""SELECT id FROM evidence CROSS JOIN urls USING (id)
                    WHERE {_IS_OPEN} AND stage = {Stage.UNREAD} AND state != 'queued'
                    ORDER BY rank, depth, turn LIMIT ?"""
        return self._ids(query, count)

    def latest_read(self, count: int) -> list[int]:
        query = f"SELECT id FROM evidence WHERE stage = {Stage.READ} OR settled ORDER BY id DESC LIMIT ?"
        return self._ids(query, count)

    def lowest_rank(self) -> int | None:
        """Of the links that may be fetched next."""
        query = f"""SELECT min(rank) FROM (
                        SELECT min(rank) AS rank FROM evidence WHERE {_IS_OPEN} AND stage = {Stage.OWED}
                        UNION SELECT min(next_rank) FROM link_groups WHERE next_rank IS NOT NULL)"""
        rank: int | None = self._database.value(query)
        return rank

    def owed(self, rank: int) -> list[int]:
        return self._ids(f"SELECT id FROM evidence WHERE {_IS_OPEN} AND stage = {Stage.OWED} AND rank = ?", rank)

    def unchosen(self, group: Group, count: int = -1) -> list[int]:
        """The simplest first, then the nearest to a find."""
        query = f"SELECT id FROM evidence WHERE {_IS_UNCHOSEN} AND link_group = ? ORDER BY rank, steps, turn LIMIT ?"
        return self._ids(query, group.id, count)

    # Labels

    def count_label(self, key: object, id: int, *, is_new_link: bool) -> tuple[int, int]:
        """The first row that had this label, and how many have had it."""
        query = """INSERT INTO labels VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET count = count + (?3 AND first != ?2)
                   RETURNING first, count"""
        ((first, count),) = self._execute(query, (_number(key), id, is_new_link)).fetchall()
        return first, count

    def add_labels(self, keys: list[str], id: int) -> None:
        self._database.connection.executemany(
            "INSERT OR IGNORE INTO labels VALUES (?, ?, 1)", [(_number(key), id) for key in keys]
        )

    def has_label(self, key: object) -> bool:
        return bool(self._database.value("SELECT 1 FROM labels WHERE id = ?", _number(key)))

    # Groups

    def group_for(self, key: object, pattern: str, tie: Tie) -> Group:
        return self.group(_number(key)) or Group(_number(key), pattern, tie)

    def group_of(self, candidate: Candidate) -> Group | None:
        return None if candidate.group is None else self.group(candidate.group)

    def group(self, id: int) -> Group | None:
        row = self._execute(f"SELECT {_GROUP} FROM link_groups WHERE id = ?", (id,)).fetchone()
        return row and Group(row[0], row[1], Tie(row[2]), *row[3:])

    def save_group(self, group: Group) -> None:
        """After its links."""
        next_rank = f"iif(?, (SELECT min(rank) FROM evidence WHERE {_IS_UNCHOSEN} AND link_group = ?), NULL)"
        query = f"REPLACE INTO link_groups ({_GROUP}, next_rank) VALUES ({'?, ' * 9}{next_rank})"
        self._execute(query, (*astuple(group), group.wave, group.id))

    def groups_at(self, rank: int) -> list[Group]:
        ids = self._ids("SELECT id FROM link_groups WHERE next_rank = ?", rank)
        return list(filter(None, map(self.group, ids)))

    def restate_refusal(self, group: Group) -> None:
        """For the rows that it has left out, as its pattern has widened."""
        self._refuse(json.dumps(self.unchosen(group)), group)

    def _refuse(self, ids: str, group: Group) -> None:
        """`ids` is a JSON array."""
        those = f"id IN (SELECT value FROM json_each(?)) AND +{_UNDECIDED}"
        move(self._database, Move.REFUSE, group.refusal, those, ids)
