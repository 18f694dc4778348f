"""The last step of a migration from format 2, whose `earlier` tables held what two refreshes had replaced."""

from crawler.model import GUESS, Reason, Response, State
from crawler.policy.decide import by_status
from crawler.store import past
from crawler.store.bits import to_bits
from crawler.store.sql import Tables

_COPY = """id, file, status, headers, content_type, size, digest, rendered_digest, title, page, frame, shell, noindex,
           saved_at, gone"""
_REBUILT = ("urls", "copies", "links", "items", "meta")


def convert_history(database: Tables) -> None:
    if not database.value("SELECT 1 FROM sqlite_master WHERE name = 'earlier'"):
        return
    if latest := database.get("refresh", 0):
        past.make_tables(database)
        changed = {refresh for (refresh,) in database.execute("SELECT DISTINCT refresh FROM earlier")}
        times = sorted({latest - 1, *changed, *(refresh - 1 for refresh in changed)} - {latest})
        for time in times:
            _snapshot(database, time)
        for time in range(times[0], latest + 1):  # their dates were not kept, but those of their files were
            copies = "copies" if time == latest else past.table_at("copies", time)
            query = f"INSERT INTO refreshes SELECT ?, coalesce(max(saved_at), 0), ? FROM {copies}"
            database.execute(query, (time, time in changed))
        for tree, digest in ("pages", "digest"), ("rendered", "rendered_digest"):
            database.execute(  # a page that was gone or had moved left its file where it was
                f"""INSERT OR IGNORE INTO older_files SELECT {digest}, refresh || '/{tree}/' || file FROM earlier
                    WHERE {digest} IS NOT NULL AND change IN ('changed', 'new') ORDER BY change"""
            )
    database.execute("DROP TABLE earlier")
    database.execute("DROP TABLE earlier_items")


def _snapshot(database: Tables, time: int) -> None:
    """Rebuild the tables as they stood after a refresh, from the first change to each URL that followed it."""
    run = database.execute
    for table in _REBUILT:
        key = ", ".join(past.columns(database, table, key_only=True))
        run(f"CREATE TEMP TABLE then_{table} AS SELECT * FROM {table}")
        run(f"CREATE UNIQUE INDEX temp.then_{table}_key ON then_{table} ({key})")
    run("CREATE TEMP TABLE replaced AS SELECT min(refresh), * FROM earlier WHERE refresh > ? GROUP BY id", (time,))
    run("DELETE FROM then_copies WHERE id IN (SELECT id FROM replaced)")
    run(f"INSERT INTO then_copies ({_COPY}, damaged) SELECT {_COPY}, 0 FROM replaced WHERE file IS NOT NULL")
    run("DELETE FROM then_links WHERE source IN (SELECT id FROM replaced)")
    run(
        "INSERT INTO then_links (source, targets) SELECT id, links FROM replaced WHERE links IS NOT NULL AND file != ''"
    )
    run("UPDATE then_urls SET change = (SELECT change FROM earlier WHERE refresh = ? AND id = then_urls.id)", (time,))
    query = """SELECT id, file IS NOT NULL, gone, replaced.status, replaced.change, roles,
                      (SELECT url FROM urls AS target WHERE target.id = urls.target)
               FROM replaced JOIN urls USING (id)"""
    for id, *before in run(query).fetchall():
        change = (
            "UPDATE then_urls SET state = ?, rule = ?, reason = ?, status = ?, location = ?, detail = '' WHERE id = ?"
        )
        run(change, (*_answer_before(*before), id))
    next_items = database.value("SELECT min(refresh) FROM earlier_items WHERE refresh > ?", time)
    run("DELETE FROM then_items")
    run("INSERT INTO then_items SELECT page, position, json FROM earlier_items WHERE refresh = ?", (next_items,))
    last_id = database.value("SELECT max(id) FROM urls")
    for name, value in ("refresh", time), ("last_id_before_refresh", last_id), ("items_shown", "null"):
        run("REPLACE INTO then_meta VALUES (?, ?)", (name, value))
    past.snapshot(database, time, {table: f"then_{table}" for table in _REBUILT})
    for table in (*(f"then_{table}" for table in _REBUILT), "replaced"):
        run(f"DROP TABLE temp.{table}")


def _answer_before(
    had_copy: bool, gone: bool, status: int | None, change: str, roles: int, target: str | None
) -> tuple[str, str, str, int | None, str | None]:
    """A URL's state, rule, reason, status and location, from what `earlier` says of it."""
    if had_copy and gone:
        return State.GONE, Reason.STATUS, "404 Not Found", 404, None
    if had_copy and change == "new" and target:  # it counted as new although it had a copy, so it had moved
        return State.REDIRECTED, Reason.STATUS, "", 301, target
    if had_copy:
        return State.SAVED, "", "", status, None
    if status in (None, 200) or roles == to_bits(GUESS):
        return State.ABSENT, "", "", None, None
    if (status or 0) >= 400 and (decision := by_status(Response(status or 0))).state is State.ERROR:
        return State.ERROR, decision.rule, decision.reason, status, None
    return State.QUEUED, "", "", None, None
