"""The refreshes of a folder, and what each changed. past.py keeps the rows of earlier times, and previous.py the files.

A run that makes the items anew starts with none, and the earlier ones are shown in their place until it has ended well.
"""

from collections import Counter

from crawler.store import past
from crawler.store.database import Database

UNDOING = "undoing"  # in the meta table, while the files of an undo have yet to be moved
QUICK = "quick"  # in the meta table: how far the latest refresh has come, if it is a quick one
_UNLISTED = "changed only in markup"


def earlier_items(refresh: int) -> str:
    """To follow FROM: the items that users saw when a refresh began."""
    shown = f"SELECT value FROM {past.table_at('meta', refresh - 1)} WHERE name = 'items_shown' AND value != 'null'"
    return past.table_at("items", f"(coalesce(({shown}), {refresh:d}) - 1)")


def shown_items(database: Database) -> str:
    """To follow FROM: the items that users see, as `page`, `position` and `json`."""
    refresh = database.get("items_shown")
    return "items" if refresh is None else earlier_items(refresh)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute
        self.refresh: int = database.get("refresh", 0)  # the number of the latest

    def snapshot(self) -> None:
        """Keep the folder as it stands, before a run changes anything. It does no harm if no refresh follows."""
        past.make_tables(self._database)
        first = "INSERT OR IGNORE INTO refreshes SELECT ?, coalesce(min(fetched_at), 0), 0 FROM urls"
        self._execute(first, (self.refresh,))
        self._note_whether_changed()
        past.snapshot(self._database, self.refresh)

    def begin_refresh(self, date: float, *, is_quick: bool) -> None:
        """After `snapshot`."""
        self.refresh += 1
        self._execute("INSERT INTO refreshes VALUES (?, ?, 0)", (self.refresh, date))
        self._database.set("refresh", self.refresh)
        self._database.set(QUICK, {} if is_quick else None)
        self._database.set("last_id_before_refresh", self._database.value("SELECT max(id) FROM urls"))
        self._execute("UPDATE urls SET change = NULL WHERE change IS NOT NULL")

    def begin_items_anew(self) -> None:
        """After `begin_refresh`."""
        if self._database.get("items_shown") is None and self._database.value("SELECT 1 FROM items"):
            self._database.set("items_shown", self.refresh)
        self._execute("DELETE FROM items")

    def show_new_items(self) -> None:
        self._database.set("items_shown", None)

    # While a refresh runs

    def note(self, id: int, change: str) -> None:
        """The first of a refresh stands: a kill may have it found twice."""
        self._execute("UPDATE urls SET change = coalesce(change, ?) WHERE id = ?", (change, id))

    def note_replacement(self, id: int, *, is_same_text: bool) -> set[bytes]:
        """Before a row's files are replaced. Gives the digests of those that the past needs."""
        if not self._has_past():
            return set()
        query = "SELECT digest, rendered_digest FROM past_copies WHERE id = ? ORDER BY until DESC LIMIT 1"
        self._execute(
            "INSERT INTO same_texts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET is_same = is_same AND ?3",
            (self.refresh, id, is_same_text),
        )
        return set(filter(None, self._execute(query, (id,)).fetchone() or ()))

    def is_new(self, id: int) -> bool:
        """Whether the row has a copy, or is there at all, only since the latest refresh or the first crawl began."""
        if self.is_newly_met(id):
            return True
        query = """SELECT 1 FROM copies WHERE id = ?1
                   AND NOT EXISTS (SELECT 1 FROM past_copies WHERE id = ?1 AND since < ?2)"""
        return self._has_past() and bool(self._database.value(query, id, self.refresh))

    def is_newly_met(self, id: int) -> bool:
        return id > int(self._database.get("last_id_before_refresh", 0))

    def was_forgotten(self, id: int) -> bool:
        """Whether it was no part of the crawl, and had no file, when the latest refresh began."""
        urls, copies = (past.table_at(name, self.refresh - 1) for name in ("urls", "copies"))
        query = f"""SELECT 1 FROM {urls} WHERE id = ?1 AND state = 'absent'
                    AND NOT EXISTS (SELECT 1 FROM {copies} WHERE id = ?1)"""
        return self._has_past() and bool(self._database.value(query, id))

    def unlist(self, id: int) -> None:
        """The page has proved to differ only in its site's template. Its earlier copy stays."""
        self._execute("UPDATE urls SET change = NULL WHERE id = ?", (id,))

    def note_return(self, id: int) -> bool:
        """A URL that redirected has stopped doing so. True if it had moved, and this is not the end of a bounce."""
        return not self._execute("UPDATE urls SET change = NULL WHERE id = ? AND change = 'moved'", (id,)).rowcount

    # Afterwards

    def those_that_changed(self) -> list[int]:
        """The refreshes that can be undone, the latest first."""
        self._note_whether_changed()
        query = "SELECT number FROM refreshes WHERE has_changed AND number > ? ORDER BY number DESC"
        return [number for (number,) in self._execute(query, (past.span(self._database).start,))]

    def count_changes(self, refresh: int) -> Counter[str]:
        """By kind. A page that has other bytes counts, although no list of changes names it."""
        urls, copies = (
            name if refresh == self.refresh else past.table_at(name, refresh) for name in ("urls", "copies")
        )
        query = f"""SELECT coalesce(change, ?) AS kind, count(*)
                    FROM {urls} AS urls LEFT JOIN {copies} AS now USING (id)
                    WHERE change IS NOT NULL OR digest IS NOT NULL AND NOT EXISTS (
                        SELECT 1 FROM {past.table_at("copies", refresh - 1)} AS old
                        WHERE old.id = now.id AND old.digest = now.digest
                        AND old.rendered_digest IS now.rendered_digest)
                    GROUP BY kind"""
        return Counter(dict(self._execute(query, (_UNLISTED,))))

    def _note_whether_changed(self) -> None:
        if self._has_past():
            has_changed = bool(self.count_changes(self.refresh))
            self._execute("UPDATE refreshes SET has_changed = ? WHERE number = ?", (has_changed, self.refresh))

    def _has_past(self) -> bool:
        return bool(self.refresh) and len(past.span(self._database)) > 1


def drop_copy(database: Database, id: int) -> tuple[str, bool]:
    """As if the URL had never been saved, but for its file. Gives that, and whether it counted toward max_pages."""
    found = database.execute("DELETE FROM copies WHERE id = ? RETURNING file, page AND NOT frame", (id,)).fetchall()
    database.execute("DELETE FROM items WHERE page = ?", (id,))
    database.execute("DELETE FROM links WHERE source = ?", (id,))
    database.execute("DELETE FROM skipped_links WHERE page = ?", (id,))
    return (found[0][0], bool(found[0][1])) if found else ("", False)
