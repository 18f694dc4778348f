"""The links that will not be fetched, which stay with their page and get no rows.

Most links of most pages lead off the site, or to what the settings leave out. A crawl only writes them down, as one
blob for each page. A reader that asks for them gets them unpacked into a temporary table.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from crawler.model import Depth, Reason
from crawler.store import lock
from crawler.store.bits import from_bits
from crawler.store.database import Database
from crawler.store.temporary import explaining_lack_of_room, new_scratch_database

FIRST_ID = 1 << 40  # of those that a reader unpacks; no row's id comes near it
COUNTED = "skipped_links"  # in the meta table: `Unpacked.counts`, while no run has changed them
_FEW_QUESTIONS = 4
_REMEMBERED = 50_000  # URLs, which need not be unpacked again for each page that has them

_TABLE = """CREATE TABLE met (key TEXT NOT NULL UNIQUE, url TEXT, rule TEXT, detail TEXT, roles INTEGER, depth,
                              referrer INTEGER)"""
# A URL that is both linked and embedded has one rule, as in a row: the asset's, unless assets are off.
_IS_TO_DECIDE = f"excluded.rule = '{Reason.OFF_SITE_ASSET}' OR rule = '{Reason.ASSETS_OFF}'"
_ADD = f"""INSERT INTO met SELECT key, nullif(value, key), ?, ?, ?, ?, ? FROM json_each(?) WHERE true
           ON CONFLICT DO UPDATE SET roles = roles | excluded.roles, depth = min(depth, excluded.depth),
               referrer = iif(excluded.depth < depth, excluded.referrer, referrer),
               rule = iif({_IS_TO_DECIDE}, excluded.rule, rule),
               detail = iif({_IS_TO_DECIDE}, excluded.detail, detail)"""
_MET = f"""SELECT {FIRST_ID} + rowid, coalesce(url, key), 'skipped', rule, rule, detail, roles,
                  iif(typeof(depth) = 'integer', depth, NULL), referrer FROM met"""


class Refused(msgspec.Struct, array_like=True, gc=False):
    """Links of one page that were met in one way, and refused by one rule."""

    roles: int  # see bits.py
    rule: str
    detail: str
    urls: list[str]


class SkippedLinks(msgspec.Struct, array_like=True, gc=False):
    """A page's blob. The rest is what a row would need to know of its page, should other settings let a link in."""

    groups: list[Refused]
    in_doubt: bool = False
    withheld: dict[str, int] = {}  # see read/referrers.py


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(SkippedLinks).decode


def save(database: Database, page: int, links: SkippedLinks) -> None:
    if links.groups:
        database.execute("REPLACE INTO skipped_links VALUES (?, ?)", (page, _encode(_without_other_urls(links))))
    else:
        database.execute("DELETE FROM skipped_links WHERE page = ?", (page,))


def _without_other_urls(links: SkippedLinks) -> SkippedLinks:
    """`withheld` names a page's links as they were written, tokens and all. Its empty key is for the whole page."""
    if not links.withheld:
        return links
    own = {""}.union(*(group.urls for group in links.groups))
    return msgspec.structs.replace(links, withheld={url: kind for url, kind in links.withheld.items() if url in own})


def of_page(database: Database, page: int) -> SkippedLinks:
    blob = database.value("SELECT links FROM skipped_links WHERE page = ?", page)
    return _decode(blob) if blob else SkippedLinks([])


def pages_with(database: Database, key: str) -> Iterator[int]:
    """A search of the text spares decoding most of the blobs."""
    from crawler.urls import url_key

    pages = of_all_pages(database, holding="/".join(key.split("/", 3)[:3]))  # the rest may be spelled in other ways
    return (page for page, _, links in pages if any(key in map(url_key, each.urls) for each in links.groups))


def of_all_pages(database: Database, holding: str = "") -> Iterator[tuple[int, Depth, SkippedLinks]]:
    """Each page with its depth. Each is read at its turn, so the caller may change any of them on the way."""
    query = """SELECT page, depth, links FROM skipped_links CROSS JOIN urls ON id = page
               WHERE page > ? AND roles AND instr(links, ?) ORDER BY page LIMIT 1"""
    page = 0
    while found := database.execute(query, (page, holding.encode())).fetchall():
        [(page, depth, blob)] = found
        yield page, depth, _decode(blob)


class Unpacked:
    """Each URL that pages left out and that has no row, once, with the nearest page that has it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._table: sqlite3.Connection | None = None
        self._version = self._own_changes = self._questions = 0
        self._counts: list[tuple[str, str, int]] | None = None

    def select(self, condition: str = "1", *parameters: Any) -> Iterator[tuple[Any, ...]]:
        """The first fields of a Record, in the order of meeting."""
        return self._open().execute(f"{_MET} WHERE {condition} ORDER BY rowid", parameters)

    def may_have(self, key: str) -> bool:
        """Looking up a saved page tries a few spellings that are not there. Those are not worth unpacking for."""
        self._questions += 1
        if self._table or self._questions > _FEW_QUESTIONS:
            return True
        return any(pages_with(self._database, key))

    def counts(self) -> list[tuple[str, str, int]]:
        """Each (rule, site, number). The site is given only for assets on other hosts."""
        if self._own_changes != self._database.connection.total_changes:  # for a run's own view of its folder
            self.close()
        table = self._open()
        if self._counts is None:
            self._counts = _count(table)
        return self._counts

    def bring_rows_nearer(self) -> None:
        """A URL may have a row too, as a redirect's target. One that is skipped leads nowhere, so nothing spreads."""
        query = "UPDATE urls SET depth = ?1, referrer = ?2 WHERE key = ?3 AND state = 'skipped' AND depth > ?1"
        self._database.connection.executemany(query, self._open().execute("SELECT * FROM with_rows"))

    def close(self) -> None:
        if self._table:
            self._table.close()
            self._table = self._counts = None

    def _open(self) -> sqlite3.Connection:
        """A run commits faster than a large folder is unpacked, so the table and its ids stand until that has ended."""
        version = self._database.value("PRAGMA data_version")  # it changes when another process commits
        if self._table is None or (version != self._version and not lock.is_running(self._database.folder)):
            self.close()
            self._table, self._version = self._unpack(), version
            self._own_changes = self._database.connection.total_changes
        return self._table

    @explaining_lack_of_room()
    def _unpack(self) -> sqlite3.Connection:
        from crawler.urls import url_key

        table = new_scratch_database()
        table.execute(_TABLE)
        table.execute("CREATE TABLE with_rows (depth, referrer, key)")
        depths_by_way: dict[int, dict[str, Depth]] = defaultdict(dict)
        for page, page_depth, links in of_all_pages(self._database):
            for group in links.groups:
                depth, depths = page_depth + (not from_bits(group.roles).embedded), depths_by_way[group.roles]
                if not (nearer := [url for url in group.urls if url not in depths or depths[url] > depth]):
                    continue
                if len(depths) > _REMEMBERED:
                    depths.clear()
                depths.update(dict.fromkeys(nearer, depth))
                by_key = msgspec.json.encode(dict(zip(map(url_key, nearer), nearer, strict=True))).decode()
                table.execute(_ADD, (group.rule, group.detail, group.roles, depth, page, by_key))
        self._drop_those_with_rows(table)
        return table

    def _drop_those_with_rows(self, table: sqlite3.Connection) -> None:
        """It goes through whichever are fewer."""
        database, (unpacked,) = self._database, table.execute("SELECT count(*) FROM met").fetchone()
        with_rows = "SELECT key FROM urls WHERE state != 'absent'"
        keys: Iterable[tuple[str]]
        if not unpacked:
            return
        if database.value("SELECT total(count) FROM tally") < 3 * unpacked:
            keys = database.execute(with_rows)
        else:
            keys = [
                key for key in table.execute("SELECT key FROM met") if database.value(f"{with_rows} AND key = ?", *key)
            ]
        for key in keys:
            table.execute("INSERT INTO with_rows SELECT depth, referrer, key FROM met WHERE key = ?", key)
        table.execute("DELETE FROM met WHERE key IN (SELECT key FROM with_rows)")


def _count(table: sqlite3.Connection) -> list[tuple[str, str, int]]:
    from crawler.urls import site_of

    by_rule = table.execute(
        "SELECT rule, '', count(*) FROM met WHERE rule != ? GROUP BY rule", (Reason.OFF_SITE_ASSET,)
    )
    assets = table.execute("SELECT key FROM met WHERE rule = ?", (Reason.OFF_SITE_ASSET,))
    by_site = Counter(site_of(key) for (key,) in assets)
    return [*by_rule, *((Reason.OFF_SITE_ASSET, site, number) for site, number in by_site.items())]
