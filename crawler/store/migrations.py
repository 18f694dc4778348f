"""From each released format to the next. Only this file and old_history.py know an old format.

A migration runs inside the caller's transaction, and changes only the tables that the old format had. Afterwards
the other tables of schema.sql are made. All that derived.sql makes is dropped before, and made anew after.
"""

import json
import math
import re
import sqlite3
from collections.abc import Callable

from crawler.policy.tokens import without_tokens
from crawler.urls import url_key


def _from_1(connection: sqlite3.Connection) -> None:
    for change in (
        "urls RENAME COLUMN barren TO stale_pages",
        "urls ADD COLUMN rule TEXT NOT NULL DEFAULT ''",
        "urls ADD COLUMN target INTEGER",
        "urls ADD COLUMN view_of TEXT",
        "links ADD COLUMN replaced BLOB",
        "copies ADD COLUMN frame INTEGER NOT NULL DEFAULT 0",
        "copies ADD COLUMN noindex INTEGER NOT NULL DEFAULT 0",
    ):
        connection.execute(f"ALTER TABLE {change}")
    _name_rules(connection)
    _mend_depths(connection)
    _link_redirects(connection)
    _hide_tokens(connection)
    _drop_tracking_from_keys(connection)
    _name_the_stop(connection)
    hidden = "SELECT id FROM copies WHERE gone UNION SELECT id FROM urls WHERE state = 'redirected'"
    connection.execute(f"DELETE FROM items WHERE page IN ({hidden})")  # format 1 kept these out of sight
    frames = "SELECT id FROM urls WHERE roles & 8"
    connection.execute(f"UPDATE copies SET page = 1, frame = 1 WHERE id IN ({frames}) AND content_type LIKE '%html%'")
    # Format 1 was written by a crawler that followed actions, and kept none of their links' marks.
    connection.execute("REPLACE INTO meta VALUES ('links_unmarked', 'true'), ('selection', 'null')")


def _name_rules(connection: sqlite3.Connection) -> None:
    """Format 1 had only the words."""
    connection.execute("UPDATE urls SET reason = 'action', detail = 'it logs out' WHERE reason = 'logout link'")
    connection.execute(
        """UPDATE urls SET rule = CASE
               WHEN state = 'redirected' THEN iif(detail = '', 'its status', 'a redirect that sets a cookie')
               WHEN reason GLOB '[0-9]*' THEN iif(detail = '', 'its status', 'the status of robots.txt')
               WHEN state = 'set aside' THEN 'looks like a trap'
               ELSE reason END
           WHERE reason != '' OR state = 'redirected'"""
    )


def _mend_depths(connection: sqlite3.Connection) -> None:
    """A billion or more stood for no clicks, and two billion for a link on a nofollow page, which is a click."""
    behind_nofollow = "SELECT depth + 1 FROM urls AS source WHERE source.id = urls.referrer"
    connection.execute(
        f"UPDATE urls SET depth = coalesce(({behind_nofollow}), depth) WHERE depth = 2e9 AND roles & 128"
    )
    connection.execute("UPDATE urls SET depth = ? WHERE depth >= 1e9", (math.inf,))


def _link_redirects(connection: sqlite3.Connection) -> None:
    """A redirect's target was among the links, except where it closed a loop."""
    query = """SELECT id, location, call IS NOT NULL, CAST(targets AS TEXT) FROM urls LEFT JOIN links ON source = id
               WHERE location IS NOT NULL AND state IN ('redirected', 'queued')"""
    for id, location, has_call, targets in connection.execute(query).fetchall():
        steps = json.loads(targets or "[]")
        by_key = connection.execute("SELECT id FROM urls WHERE key = ?", (url_key(location),)).fetchone()
        by_link = -steps[0] if len(steps) == 1 and steps[0] < 0 else None
        target = by_link if has_call and by_link else by_key and by_key[0]
        connection.execute("UPDATE urls SET target = ? WHERE id = ?", (target, id))


def _hide_tokens(connection: sqlite3.Connection) -> None:
    """Of links that are neither entries nor parts of a page. A key that is taken already gets the row's id."""
    connection.create_function("without_tokens", 1, without_tokens, deterministic=True)
    connection.create_function("url_key", 1, url_key, deterministic=True)
    clicked = "roles & 61 = 0 AND (call IS NULL OR key NOT LIKE '% %')"
    has_token = f"{clicked} AND instr(url, '=') AND url != without_tokens(url)"
    connection.execute(f"UPDATE OR IGNORE urls SET key = url_key(without_tokens(url)) WHERE {has_token}")
    connection.execute(
        f"""UPDATE urls SET url = without_tokens(url),
                key = iif(key = url_key(without_tokens(url)), key, url_key(without_tokens(url)) || '#' || id)
            WHERE {has_token}"""
    )
    connection.execute(f"UPDATE urls SET location = without_tokens(location) WHERE {clicked} AND instr(location, '=')")


def _drop_tracking_from_keys(connection: sqlite3.Connection) -> None:
    """Where that key is taken, both rows stay."""
    connection.execute("UPDATE OR IGNORE urls SET key = url_key(key) WHERE instr(key, '?') AND NOT instr(key, ' ')")


def _name_the_stop(connection: sqlite3.Connection) -> None:
    found = connection.execute("DELETE FROM meta WHERE name = 'stopped_because' RETURNING value").fetchall()
    if text := found and json.loads(found[0][0]):
        causes = {"max_time is up": "out of time", ".*401 Unauthorized.*": "unauthorised"}
        cause = next((cause for words, cause in causes.items() if re.fullmatch(words, text, re.S)), "error")
        connection.execute("INSERT INTO meta VALUES ('stop', ?)", (json.dumps({"cause": cause, "text": text}),))


def _from_2(connection: sqlite3.Connection) -> None:
    for change in (
        "urls RENAME COLUMN stale_pages TO in_doubt",
        "urls ADD COLUMN fingerprint INTEGER",
        "urls ADD COLUMN withheld INTEGER NOT NULL DEFAULT 0",
        "copies ADD COLUMN fingerprint INTEGER",
        "links DROP COLUMN replaced",
    ):
        connection.execute(f"ALTER TABLE {change}")
    _mark_also(connection)
    _queue_the_doubted(connection)
    _drop_patterns(connection)


def _mark_also(connection: sqlite3.Connection) -> None:
    """What `also` named was stored as an asset that no page led to, like where that redirected."""
    connection.execute(
        """WITH RECURSIVE named (id) AS (
               SELECT id FROM urls WHERE roles & 4 AND referrer IS NULL
               UNION SELECT target FROM urls JOIN named USING (id) WHERE location IS NOT NULL)
           UPDATE urls SET roles = roles | 1 << 24 WHERE id IN named AND roles & 4"""
    )


def _queue_the_doubted(connection: sqlite3.Connection) -> None:
    """A run that was cut short left two lists of the rows whose answers it had yet to believe."""
    lists = "FROM meta, json_each(meta.value) AS each WHERE name IN ('unproven', 'login_suspects')"
    those = f"id IN (SELECT each.value {lists})"
    connection.execute(f"UPDATE copies SET damaged = 1 WHERE {those}")
    connection.execute(
        f"UPDATE urls SET state = 'queued', rule = '', reason = '', status = NULL, location = NULL WHERE {those}"
    )
    connection.execute("DELETE FROM meta WHERE name IN ('unproven', 'login_suspects')")


def _drop_patterns(connection: sqlite3.Connection) -> None:
    """A sample was a view only if its pattern was shunned. A pattern that was due had yet to be sampled."""
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'patterns'").fetchone():  # format 1 had none
        connection.execute(
            "UPDATE urls SET view_of = NULL WHERE view_of IN (SELECT pattern FROM patterns WHERE NOT shunned)"
        )
        connection.execute(
            """UPDATE urls SET state = 'queued', rule = '', reason = '', detail = '', in_doubt = 1
               WHERE rule = 'view' AND detail IN (SELECT pattern FROM patterns WHERE due)"""
        )
        connection.execute("DROP TABLE patterns")


FROM_FORMAT: dict[int, Callable[[sqlite3.Connection], None]] = {1: _from_1, 2: _from_2}
