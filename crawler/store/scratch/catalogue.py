"""The pages of a Markdown export, held until all are known, and then put in order.

Reading order starts at the entry page. Each page is followed by the one that it names as `next`, or else by the pages
that it is the first to link to, each of those with its own before the one after it. Nothing here depends on the order
in which the crawl happened to meet the pages.
"""

import sqlite3
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from crawler.markdown.text import Relations
from crawler.store.folder import Record
from crawler.urls import folder_of, url_key

_SCHEMA = """
    PRAGMA page_size = 16384;
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY, url TEXT, depth INTEGER, said BLOB, served BLOB, demerit INTEGER, next TEXT,
        name TEXT, text_key BLOB,
        parent INTEGER,  -- 0 for a page that no other leads to
        placed INTEGER,  -- counts up as pages get their parent
        position INTEGER,  -- in reading order
        left_out TEXT,
        twin INTEGER);  -- of a duplicate: the page that stands for it
    CREATE INDEX by_placing ON pages (placed);
    CREATE INDEX by_parent ON pages (parent);
    CREATE TABLE bulk (id INTEGER PRIMARY KEY, links TEXT, entries TEXT);
    CREATE TABLE addresses (key TEXT PRIMARY KEY, page INTEGER) WITHOUT ROWID;
    CREATE TABLE tags (key TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE digests (digest BLOB PRIMARY KEY, page INTEGER) WITHOUT ROWID;
"""
_ADD_ADDRESS = "INSERT INTO addresses VALUES (?, ?) ON CONFLICT DO UPDATE SET page = min(page, excluded.page)"
_IN_ORDER = "SELECT id, name, text_key, demerit FROM pages WHERE {} ORDER BY position"
_UNPLACED_LINKS = """
    SELECT pages.id, url FROM bulk CROSS JOIN json_each(links) AS link
    CROSS JOIN addresses ON addresses.key = link.value CROSS JOIN pages ON pages.id = page
    WHERE bulk.id = ? AND placed IS NULL ORDER BY link.key"""
_DEPTH_FIRST = """
    WITH RECURSIVE walk (id, level, placed) AS (
        SELECT id, 0, placed FROM pages WHERE parent = 0
        UNION ALL SELECT pages.id, level + 1, pages.placed FROM walk JOIN pages ON parent = walk.id
        ORDER BY 2 DESC, 3)
    SELECT id FROM walk"""
_WITH_A_SHARED_DIGEST = """
    WITH shared AS (
        SELECT digest FROM (SELECT served AS digest FROM pages UNION ALL SELECT said FROM pages)
        GROUP BY digest HAVING count(digest) > 1)
    SELECT id, served, said FROM pages WHERE left_out IS NULL AND (served IN shared OR said IN shared)
    ORDER BY demerit, position"""
_NO_DEPTH = 2**40

DUPLICATE, TAG_LIST = "duplicate", "tag list"


class Placed(NamedTuple):
    id: int  # of its record
    name: str  # of the file that it gets in a folder
    text_key: bytes  # in the index
    demerit: int


class Catalogue:
    """Add every page, in any order, then the redirects; `settle`; then read."""

    def __init__(self, connection: sqlite3.Connection, is_named_as_tag_list: Callable[[str], bool]) -> None:
        self._database = connection
        self._is_named_as_tag_list = is_named_as_tag_list
        self._database.executescript(_SCHEMA)
        self._run = self._database.execute
        self._count = self._placed = 0

    def add(self, record: Record, name: str, text_key: bytes, relations: Relations) -> None:
        served = None if record.rendered else record.digest  # in another folder, the same bytes give other links
        depth = _NO_DEPTH if record.depth is None else record.depth
        row = (
            record.id,
            record.url,
            depth,
            relations.digest,
            served,
            relations.demerit,
            relations.next,
            name,
            text_key,
        )
        self._run("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL, NULL)", row)
        lists = (msgspec.json.encode(urls).decode() for urls in (relations.links, relations.listed))
        self._run("INSERT INTO bulk VALUES (?, ?, ?)", (record.id, *lists))
        self._run(_ADD_ADDRESS, (url_key(record.url), record.id))
        if relations.tags:
            self._database.executemany("INSERT OR IGNORE INTO tags VALUES (?)", zip(relations.tags, strict=True))
        self._count += 1

    def add_redirect(self, url: str, to: Record) -> None:
        self._run("INSERT OR IGNORE INTO addresses SELECT ?, id FROM pages WHERE id = ?", (url_key(url), to.id))

    def arrange(self) -> dict[str | None, int]:
        """How many pages are left out for each reason. Those that are kept are counted under None."""
        self._find_parents()
        self._number()
        self._leave_out_tag_lists()
        self._leave_out_duplicates()
        return dict(self._run("SELECT left_out, count(*) FROM pages GROUP BY left_out"))

    def kept(self) -> Iterator[Placed]:
        """In reading order."""
        return map(Placed._make, self._run(_IN_ORDER.format("left_out IS NULL")))

    def with_duplicates(self) -> Iterator[Placed]:
        """Each page that is kept or is a duplicate, in reading order."""
        return map(Placed._make, self._run(_IN_ORDER.format("left_out IS NOT ?"), (TAG_LIST,)))

    def name_for(self, url: str) -> str | None:
        """Of the file that has the text of this URL, if one has."""
        query = """SELECT kept.name FROM addresses JOIN pages ON pages.id = page
                   JOIN pages AS kept ON kept.id = coalesce(pages.twin, pages.id)
                   WHERE key = ? AND kept.left_out IS NULL"""
        return next((name for (name,) in self._run(query, (url_key(url),))), None)

    def _find_parents(self) -> None:
        for (root,) in self._run("SELECT id FROM pages ORDER BY depth, iif(depth = 0, id, 0), url"):
            if self._place(root, 0):
                start = self._placed
                # A page's own folder comes first, so that a passing mention does not pull a page out of its chapter.
                self._claim_links(start, own_folder_only=True)
                self._claim_links(start, own_folder_only=False)

    def _claim_links(self, start: int, *, own_folder_only: bool) -> None:
        turn = start
        while turn <= self._placed < self._count:
            id, url = self._run("SELECT id, url FROM pages WHERE placed = ?", (turn,)).fetchone()
            prefix = folder_of(url) if own_folder_only and turn > start else ""
            for target, target_url in self._run(_UNPLACED_LINKS, (id,)).fetchall():
                if target_url.startswith(prefix):
                    self._place(target, id)
            turn += 1

    def _place(self, id: int, parent: int) -> bool:
        query = "UPDATE pages SET parent = ?, placed = ? WHERE id = ? AND placed IS NULL"
        is_new = self._run(query, (parent, self._placed + 1, id)).rowcount
        self._placed += is_new
        return bool(is_new)

    def _number(self) -> None:
        position = 0
        self._run(f"CREATE TABLE walked AS {_DEPTH_FIRST}")
        for (id,) in self._run("SELECT id FROM walked ORDER BY rowid"):
            while self._run("UPDATE pages SET position = ? WHERE id = ? AND position IS NULL", (position, id)).rowcount:
                position += 1
                following = "SELECT page FROM pages JOIN addresses ON key = next WHERE id = ?"
                (id,) = self._run(following, (id,)).fetchone() or (None,)

    def _leave_out_tag_lists(self) -> None:
        """Only if the pages that they list are here: otherwise the list is all that is known of those."""
        lists = "SELECT id, url, entries FROM pages JOIN bulk USING (id) WHERE entries != '[]' AND depth > 0"
        missing = "SELECT avg(value NOT IN (SELECT key FROM addresses)) FROM json_each(?)"
        tagged = "SELECT 1 FROM tags WHERE key = ?"
        for id, url, entries in self._run(lists):
            is_tag = self._is_named_as_tag_list(url) or self._run(tagged, (url_key(url),)).fetchone()
            if is_tag and self._run(missing, (entries,)).fetchone()[0] < 0.5:
                self._run("UPDATE pages SET left_out = ? WHERE id = ?", (TAG_LIST, id))

    def _leave_out_duplicates(self) -> None:
        claim = "INSERT INTO digests VALUES (?, ?) ON CONFLICT DO UPDATE SET page = page RETURNING page"
        for id, *digests in self._run(_WITH_A_SHARED_DIGEST):
            twin = id
            for digest in filter(None, digests):
                (twin,) = self._run(claim, (digest, twin)).fetchone()
            if twin != id:
                self._run("UPDATE digests SET page = ? WHERE digest = ?", (twin, digests[0]))
                self._run("UPDATE pages SET left_out = ?, twin = ? WHERE id = ?", (DUPLICATE, twin, id))
