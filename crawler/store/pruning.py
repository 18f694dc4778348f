"""Keeping the folder's history small, after each refresh. What `undo` needs for two steps is never touched."""

import contextlib
from itertools import islice

from crawler.store import past, previous
from crawler.store.database import Database
from crawler.store.files import PAGES, Files
from crawler.store.history import History

_EXACT_UNDOS = 2


def prune(database: Database, files: Files, keep: int | None) -> None:
    """`keep` is for how many refreshes back the folder is to go; None is all."""
    kept, history = past.span(database), History(database)
    if len(kept) < 2:
        return
    exact_from = min(islice(history.those_that_changed(), _EXACT_UNDOS), default=history.refresh) - 1
    oldest = kept.start if keep is None else min(history.refresh - keep, exact_from)
    shown = f"SELECT value - 1 FROM {past.table_at('meta', oldest)} WHERE name = 'items_shown' AND value != 'null'"
    oldest = min(database.execute(shown).fetchone() or (oldest,))  # its items may be those of an earlier run
    if oldest > kept.start:
        past.forget_before(database, oldest)
    if _merge_same_texts(database, exact_from) or oldest > kept.start:
        database.flush()
        previous.remove_unwanted(database, files)
    database.commit()
    _share_renamed_files(database, files)


def _merge_same_texts(database: Database, before: int) -> int:
    """Let a page stand for its next version, if that showed the same and gave way before the refresh `before`."""
    query = """SELECT id, since, until FROM same_texts JOIN past_copies USING (id)
               WHERE is_same AND since = refresh AND until < ? ORDER BY since"""
    versions = database.execute(query, (before,)).fetchall()
    for id, since, until in versions:
        if _can_stand_in(database, id, since, until):
            _prolong(database, "past_copies", "id", id, since, until)
            _prolong(database, "past_links", "source", id, since, until)
    database.connection.executemany(
        "DELETE FROM same_texts WHERE id = ? AND refresh = ?", [each[:2] for each in versions]
    )
    return len(versions)


def _can_stand_in(database: Database, id: int, since: int, until: int) -> bool:
    """Whether the version before `since` is to be had, and its styles and pictures were still those of the page."""
    copies = "SELECT count(*) FROM past_copies WHERE id = ? AND (until = ? OR since = ?) AND NOT gone AND NOT damaged"
    change = f"SELECT change FROM {past.table_at('urls', since)} WHERE id = ?"  # all that format 2 knew of the text
    if database.value(copies, id, since - 1, since) != 2 or database.value(change, id):
        return False
    parts = f"""SELECT DISTINCT digest FROM {past.table_at("links", "?2")} AS links, json_each(CAST(targets AS TEXT))
                JOIN {past.table_at("copies", "?3")} AS part ON part.id = -value WHERE source = ?1 AND NOT gone"""
    return all(
        set(database.execute(parts, (id, since - 1, time))) == set(database.execute(parts, (id, time, time)))
        for time in {since, until}
    )


def _prolong(database: Database, twin: str, key: str, id: int, since: int, until: int) -> None:
    """The row that stood just before `since` takes the place of those from then to `until`."""
    row, values = f"{key} = ?1", (id, since, until)
    database.execute(f"DELETE FROM {twin} WHERE {row} AND since >= ?2 AND until <= ?3", values)
    database.execute(f"UPDATE {twin} SET since = ?3 + 1 WHERE {row} AND since BETWEEN ?2 AND ?3", values)
    database.execute(f"UPDATE {twin} SET until = ?3 WHERE {row} AND since < ?2 AND until BETWEEN ?2 - 1 AND ?3", values)


def _share_renamed_files(database: Database, files: Files) -> None:
    """A stylesheet that only gets a new address, as by ?v=, takes its room once."""
    query = """SELECT file, first, digest FROM (
                   SELECT id, file, digest, first_value(file) OVER (PARTITION BY digest ORDER BY id) AS first
                   FROM copies WHERE NOT page AND NOT damaged)
               WHERE id > ? AND file != first"""
    for name, first, digest in database.execute(query, (database.get("last_id_before_refresh", 0),)).fetchall():
        if files.digest(first) == digest:
            with contextlib.suppress(OSError):  # then it only takes more room
                files.link(files.path(first), name, PAGES)
