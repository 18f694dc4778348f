"""The `patterns` table, and the rows that its patterns have left out."""

from collections.abc import Iterator

from msgspec.structs import astuple

from crawler.model import Reason
from crawler.policy.patterns import Pattern
from crawler.policy.views import Ledger
from crawler.store.rows import Rows

_CACHED = 10_000
_COLUMNS = "pattern, sample, patience, suspect, finds, views, empties, due"
# A query must say just this to use the `left_out` index.
_LEFT_OUT = f"(rule = '{Reason.VIEW}' OR rule = '{Reason.TRAP}') AND detail = ? AND +rule = ?"


class Ledgers:
    """Most patterns only ever bring content. Those are not stored, and may be forgotten."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._database = rows.database
        self._cached: dict[str, Ledger | None] = {}
        self._stored: set[str] = set()  # of those cached
        self.has_folders = bool(self._database.value("SELECT 1 FROM patterns WHERE NOT instr(pattern, '?')"))

    def find(self, pattern: str) -> Ledger | None:
        if pattern not in self._cached:
            if len(self._cached) > _CACHED:
                self._cached.clear()
                self._stored.clear()
            row = self._database.execute(f"SELECT {_COLUMNS} FROM patterns WHERE pattern = ?", (pattern,)).fetchone()
            self._cached[pattern] = row and Ledger(*row)
            if row:
                self._stored.add(pattern)
        return self._cached[pattern]

    def open(self, pattern: Pattern) -> Ledger:
        ledger = self._cached[pattern.text] = self.find(pattern.text) or Ledger.of(pattern)
        return ledger

    def save(self, ledger: Ledger, *, always: bool = False) -> None:
        if always or ledger.empties or ledger.is_due or ledger.pattern in self._stored:
            query = f"""INSERT INTO patterns ({_COLUMNS}, shunned) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
                        ON CONFLICT DO UPDATE SET (finds, views, empties, due, shunned) = (?5, ?6, ?7, ?8, ?9)"""
            self._database.execute(query, (*astuple(ledger), ledger.is_suspect or ledger.is_of_views))
            self._stored.add(ledger.pattern)

    def due(self, count: int) -> list[str]:
        """In the order in which they were first stored."""
        query = "SELECT pattern FROM patterns WHERE due = 1 ORDER BY rowid LIMIT ?"
        return [pattern for (pattern,) in self._database.execute(query, (count,))]

    def mark_view(self, id: int, pattern: str) -> None:
        self._database.execute("UPDATE urls SET view_of = ? WHERE id = ?", (pattern, id))

    def count_left_out(self, ledger: Ledger, rule: Reason) -> int:
        return int(self._database.value(f"SELECT count(*) FROM urls WHERE {_LEFT_OUT}", ledger.pattern, rule))

    def left_out(self, ledger: Ledger, rule: Reason) -> Iterator[int]:
        return self._rows.ids_where(_LEFT_OUT, ledger.pattern, rule)
