"""The queries that exports need beyond those of CrawlFolder."""

from collections.abc import Iterator
from itertools import islice

from crawler.store.bits import from_bits
from crawler.store.folder import CrawlFolder, Record, as_shown
from crawler.store.history import earlier_items, shown_items
from crawler.store.names import fold
from crawler.store.rows import Rows

_LAST = "\x7f"  # sorts after any character of a key


def last_id(folder: CrawlFolder) -> int:
    return int(folder.database.value("SELECT coalesce(max(id), 0) FROM urls"))


def version(folder: CrawlFolder) -> int:
    """It changes whenever a run commits."""
    return int(folder.database.value("PRAGMA data_version"))


def url_of(folder: CrawlFolder, id: int | None) -> str | None:
    """As its record has it."""
    found = folder.database.execute("SELECT url, roles FROM urls WHERE id = ?", (id,)).fetchone()
    return as_shown(found[0], from_bits(found[1])) if found else None


def parts_of(folder: CrawlFolder, id: int) -> list[int]:
    """What a URL leads to without a click: its assets and frames, or where it redirects."""
    return [-target for target in Rows(folder.database).leads(id) if target < 0]


def with_prefix(folder: CrawlFolder, prefix: str, most: int) -> Iterator[Record]:
    """The first records whose keys start so."""
    return islice(folder.select("key >= ? AND key < ?", prefix, prefix + _LAST, order="key"), most)


def has_copies_from(folder: CrawlFolder, origin: str) -> bool:
    query = "SELECT 1 FROM urls CROSS JOIN copies USING (id) WHERE key >= ? AND key < ?"
    return bool(folder.database.value(query, f"{origin}/", f"{origin}/{_LAST}"))


def is_name_taken(folder: CrawlFolder, name: str) -> bool:
    """Whether a file or folder under pages/ has this name, on any file system."""
    return bool(folder.database.value("SELECT 1 FROM names WHERE folded = ?", fold(name)))


def items_with_urls(folder: CrawlFolder, *, before_refresh: int = 0) -> Iterator[tuple[str, str]]:
    """Those of `CrawlFolder.item_texts`, or those that a refresh began with, each after the URL of its page."""
    items = earlier_items(before_refresh) if before_refresh else shown_items(folder.database)
    url = "coalesce((SELECT url FROM urls WHERE id = page), '')"
    return folder.database.execute(f"SELECT {url}, json FROM {items} ORDER BY page, position")
