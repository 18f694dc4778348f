"""Each row's fingerprint, and the table of the rows that await a second look."""

import contextlib
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from crawler.model import GUESS, Decision, Reason, State, Visit
from crawler.store.bits import to_bits
from crawler.store.database import Database
from crawler.store.moves import Move, move

_HELD = Decision(State.QUEUED, Reason.PROVISIONAL)
_SHARING = f"FROM urls WHERE fingerprint = ? AND roles != {to_bits(GUESS)}"  # many sites answer a guess with a page

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Visit).decode


class Awaiting(NamedTuple):
    seq: int  # rises with each that is added, and is never used again
    id: int  # of its row
    fingerprint: int
    is_held: bool


class Provisional:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute
        self._in_memory: dict[int, Visit] = {}  # those that hold a spider's own objects; a kill costs their request

    # Fingerprints

    def note(self, id: int, fingerprint: int | None) -> None:
        self._execute("UPDATE urls SET fingerprint = ? WHERE id = ?", (fingerprint, id))

    def count_others(self, fingerprint: int, id: int, most: int = 1) -> int:
        """How many rows have it beside the row `id`."""
        return len(self.others(fingerprint, id, most))

    def others(self, fingerprint: int, id: int, most: int) -> list[int]:
        found = self._execute(f"SELECT id {_SHARING} AND id != ? LIMIT ?", (fingerprint, id, most))
        return [other for (other,) in found.fetchall()]

    def referrer_with(self, fingerprint: int, id: int) -> int | None:
        """The page that once led to the row, if it has the fingerprint, is no entry, and its answer is not held."""
        query = f"""SELECT id {_SHARING} AND id = (SELECT referrer FROM urls WHERE id = ?) AND depth > 0
                    AND NOT EXISTS (SELECT 1 FROM provisional WHERE id = urls.id AND answer IS NOT NULL)"""
        referrer: int | None = self._database.value(query, fingerprint, id)
        return referrer

    def rows_with(self, fingerprint: int) -> list[int]:
        return [id for (id,) in self._execute("SELECT id FROM urls WHERE fingerprint = ?", (fingerprint,))]

    # Awaiting a second look

    def add(self, id: int, answer: bytes | None = None) -> None:
        query = """REPLACE INTO provisional (id, site, fingerprint, answer)
                   SELECT id, site, fingerprint, ? FROM urls WHERE id = ? AND fingerprint IS NOT NULL"""
        self._execute(query, (answer, id))

    def add_if_new(self, id: int) -> None:
        if not self.has(id):
            self.add(id)

    def hold(self, id: int, visit: Visit) -> None:
        """The answer waits here, and leaves the row's copy and links as they are. Its body must be in memory."""
        cookies = [(url, "") for url, _ in visit.response.cookies]  # they are in the jar, and are secrets
        visit, answer = replace(visit, response=replace(visit.response, cookies=cookies)), b""
        if not (visit.harvest and visit.harvest.objects):
            with contextlib.suppress(TypeError, UnicodeError):
                answer = _encode(visit)
        if not answer:
            self._in_memory[id] = visit
        move(self._database, Move.WAIT, _HELD, id)
        self.add(id, answer)

    def add_latest(self, count: int) -> None:
        """The rows that were saved last."""
        query = "SELECT id FROM names CROSS JOIN urls ON id = owner WHERE state = ? ORDER BY seq DESC LIMIT ?"
        for (id,) in self._execute(query, (State.SAVED, count)).fetchall():
            self.add_if_new(id)

    def drop_unrecorded(self) -> None:
        """Those whose result a kill kept from the folder."""
        query = (
            "DELETE FROM provisional WHERE answer IS NULL AND (SELECT state FROM urls WHERE id = provisional.id) = ?"
        )
        self._execute(query, (State.QUEUED,))

    def has(self, id: int) -> bool:
        return bool(self._database.value("SELECT 1 FROM provisional WHERE id = ?", id))

    def has_unsaved(self, site: str) -> bool:
        """Whether an error, a redirect or a held answer of the site awaits its second look."""
        query = "SELECT 1 FROM provisional JOIN urls USING (id) WHERE provisional.site = ? AND state != ? LIMIT 1"
        return bool(self._database.value(query, site, State.SAVED))

    def held_answer(self, id: int) -> Visit | None:
        answer = self._database.value("SELECT answer FROM provisional WHERE id = ?", id)
        return _decode(answer) if answer else None

    def count_held(self, site: str, fingerprint: int) -> int:
        query = "SELECT count(*) FROM provisional WHERE site = ? AND fingerprint = ? AND typeof(answer) = 'blob'"
        return int(self._database.value(query, site, fingerprint))

    def stands(self, awaiting: Awaiting) -> bool:
        """False if its row has moved on since."""
        return bool(self._database.value("SELECT 1 FROM provisional WHERE seq = ?", awaiting.seq))

    def answer_of(self, awaiting: Awaiting) -> Visit | None:
        """For one that is held."""
        answer = self._database.value("SELECT answer FROM provisional WHERE seq = ?", awaiting.seq)
        return _decode(answer) if answer else self._in_memory.get(awaiting.id)

    def remove(self, awaiting: Awaiting) -> None:
        self._execute("DELETE FROM provisional WHERE seq = ?", (awaiting.seq,))
        self._in_memory.pop(awaiting.id, None)

    def put_off(self, awaiting: Awaiting) -> None:
        """It awaits another look, as if it had just come."""
        query = """REPLACE INTO provisional (id, site, fingerprint, answer)
                   SELECT id, site, fingerprint, answer FROM provisional WHERE seq = ?"""
        self._execute(query, (awaiting.seq,))

    def clear(self) -> None:
        self._execute("DELETE FROM provisional")

    def latest(self) -> int:
        return int(self._database.value("SELECT max(seq) FROM provisional") or 0)

    def sites(self, *, holding: bool = False) -> list[str]:
        query = "SELECT DISTINCT site FROM provisional" + " WHERE typeof(answer) = 'blob'" * holding
        return sorted(site for (site,) in self._execute(query))

    def groups(self, site: str, until: int, after: int, count: int) -> list[list[Awaiting]]:
        """Those up to the seq `until`, for each of the first `count` fingerprints above `after`."""
        those = "FROM provisional WHERE site = ? AND seq <= ? AND fingerprint"
        query = f"SELECT DISTINCT fingerprint {those} > ? ORDER BY fingerprint LIMIT ?"
        members = f"SELECT seq, id, fingerprint, typeof(answer) = 'blob' {those} = ? ORDER BY seq"
        return [
            list(map(Awaiting._make, self._execute(members, (site, until, fingerprint))))
            for (fingerprint,) in self._execute(query, (site, until, after, count)).fetchall()
        ]
