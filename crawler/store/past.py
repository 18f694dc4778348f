"""The database as it stood after each refresh. The first crawl counts as refresh 0.

Each table has a twin, such as `past_urls`, whose rows also say `since` and `until` which refresh they stood. A row
that stays the same is kept once. The twins are made from the tables when a folder is first refreshed, so a first crawl
pays nothing, and a new table or column needs no code here.

What holds for the latest refresh is only in the tables themselves. `record` copies it just before the next begins.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from crawler.store import moves
from crawler.store.sql import Tables, statements

STILL = 1 << 30  # as `until`: the row stood when the tables were last recorded

_OWN_TABLES = Path(__file__).with_name("past.sql")
_DERIVED = Path(__file__).with_name("derived.sql")
_WITHOUT_TWIN = {"names", "tally", "totals", "refreshes", "same_texts", "older_files"}
# These are about the disk, or are what the user chose. Going back in time leaves them as they are.
_TIMELESS = """name IN ('settings', 'needs', 'entries', 'by_scrapy', 'identity', 'salt', 'had_login',
                        'private_entries', 'synced', 'flushes', 'undoing')"""
# What is compared in place of a column that each request changes. Without these, no row would ever stay the same.
_COMPARED = {
    "urls.elapsed": "0",
    "urls.attempts": "0",
    "urls.fetched_at": "{} IS NULL",
    "urls.status": "nullif(nullif({}, 304), 200)",
    "copies.headers": "0",
    "copies.saved_at": "0",
    "copies.next_digest": "0",
    "items.json": "iif(json_valid({0}), json_remove({0}, '$.fetched_at'), {0})",
}


def span(database: Tables) -> range:
    """The refreshes that the folder can show. The last is the present."""
    latest = database.get("refresh", 0, present=True)
    has_any = database.value("SELECT 1 FROM sqlite_master WHERE name = 'refreshes'")
    oldest = database.value("SELECT min(number) FROM refreshes") if has_any else None
    return range(latest if oldest is None else oldest, latest + 1)


def table_at(table: str, refresh: int | str) -> str:
    """To follow FROM: a table as it stood after a refresh that is not the latest."""
    return f"(SELECT * FROM past_{table} WHERE since <= {refresh} AND until >= {refresh})"


def tables(database: Tables) -> list[str]:
    """Those that have twins. A folder from someone else may have tables of any name."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'past_*'"
    ours = set(re.findall(r"CREATE TABLE (\w+)", Path(__file__).with_name("schema.sql").read_text()))
    return [name for (name,) in database.execute(query).fetchall() if name in ours - _WITHOUT_TWIN]


def columns(database: Tables, table: str, *, key_only: bool = False) -> list[str]:
    found = database.execute(f"PRAGMA main.table_info({table})").fetchall()
    names = [column[1] for column in found if column[5] or not key_only]
    return ['"' + name.replace('"', '""') + '"' for name in names]


def make_tables(database: Tables) -> None:
    for table in tables(database):
        key = ", ".join(columns(database, table, key_only=True))
        twin = f"SELECT CAST(0 AS INT) AS since, CAST(0 AS INT) AS until, * FROM {table} WHERE 0"
        database.execute(f"CREATE TABLE IF NOT EXISTS past_{table} AS {twin}")
        database.execute(f"CREATE UNIQUE INDEX IF NOT EXISTS past_{table}_rows ON past_{table} ({key}, until)")
    for statement in statements(_OWN_TABLES):
        database.execute(statement)


def snapshot(database: Tables, refresh: int, sources: Mapping[str, str] | None = None) -> None:
    """Note the tables as the outcome of `refresh`, in place of any earlier note. `sources` may stand in for some."""
    forget_from(database, refresh)
    for table in tables(database):
        source = (sources or {}).get(table, table)
        if table == "meta":
            source = f"(SELECT * FROM {source} WHERE NOT {_TIMELESS})"
        same_key = " AND ".join(f"old.{name} = now.{name}" for name in columns(database, table, key_only=True))
        same = " AND ".join(_is_same(table, name) for name in columns(database, table))
        database.execute(
            f"""UPDATE past_{table} AS old SET until = ? WHERE until = {STILL}
                AND NOT EXISTS (SELECT 1 FROM {source} AS now WHERE {same_key} AND {same})""",
            (refresh - 1,),
        )
        if table == "items":  # they are shown while the next run lasts, so even their times must be the latest
            database.execute(
                f"""UPDATE past_items AS old SET json = now.json FROM {source} AS now
                    WHERE until = {STILL} AND {same_key} AND old.json != now.json"""
            )
        database.execute(
            f"""INSERT INTO past_{table} SELECT ?, {STILL}, * FROM {source} AS now
                WHERE NOT EXISTS (SELECT 1 FROM past_{table} AS old WHERE {same_key} AND until = {STILL})""",
            (refresh,),
        )


def _is_same(table: str, column: str) -> str:
    value = _COMPARED.get(f"{table}.{column[1:-1]}", "{}")
    return f"({value.format(f'old.{column}')}) IS ({value.format(f'now.{column}')})"


def forget_from(database: Tables, refresh: int) -> None:
    for table in tables(database):
        database.execute(f"DELETE FROM past_{table} WHERE since >= ?", (refresh,))
        database.execute(
            f"UPDATE past_{table} SET until = {STILL} WHERE until >= ? AND until < {STILL}", (refresh - 1,)
        )


def forget_before(database: Tables, refresh: int) -> None:
    for table in tables(database):
        database.execute(f"DELETE FROM past_{table} WHERE until < ?", (refresh,))
    database.execute("DELETE FROM refreshes WHERE number < ?", (refresh,))
    database.execute("DELETE FROM same_texts WHERE refresh <= ?", (refresh,))


def go_back(database: Tables, refresh: int) -> None:
    """Make the tables what they were after `refresh`, and forget all that came later."""
    for table in tables(database):
        rows = _rows_at(database, table, refresh)
        if table == "urls":
            moves.restore(database, rows)
        else:
            database.execute(f"DELETE FROM {table}" + f" WHERE NOT {_TIMELESS}" * (table == "meta"))
            database.execute(f"INSERT INTO {table} {rows}")
    forget_from(database, refresh)
    database.execute("DELETE FROM refreshes WHERE number > ?", (refresh,))
    database.execute("DELETE FROM same_texts WHERE refresh > ?", (refresh,))


def look_back(database: Tables, refresh: int) -> None:
    """Have a reader's every query see the tables as they were after `refresh`. A temporary view hides its namesake."""
    views = {table: _rows_at(database, table, refresh) for table in tables(database)}
    views["meta"] += f" UNION ALL SELECT * FROM main.meta WHERE {_TIMELESS}"
    derived = _DERIVED.read_text()
    views |= dict(re.findall(r"^CREATE VIEW (\w+) AS([^;]*)", derived, re.M))
    for table, query in re.findall(r"^INSERT INTO (\w+) (SELECT[^;]*)", derived, re.M):  # the running counts
        views[f"{table} ({', '.join(columns(database, table))})"] = query
    database.execute("PRAGMA query_only = OFF")
    for name, query in views.items():
        database.execute(f"CREATE TEMP VIEW {name} AS {query}")
    database.execute("PRAGMA query_only = ON")


def _rows_at(database: Tables, table: str, refresh: int) -> str:
    return f"SELECT {', '.join(columns(database, table))} FROM {table_at(table, refresh)}"
