"""The queries that exports need beyond those of CrawlFolder."""

from collections.abc import Iterator

from crawler.store.folder import CrawlFolder
from crawler.store.history import earlier_items, shown_items
from crawler.store.names import fold
from crawler.store.rows import Rows


def last_id(folder: CrawlFolder) -> int:
    return int(folder.database.value("SELECT coalesce(max(id), 0) FROM urls"))


def url_of(folder: CrawlFolder, id: int | None) -> str | None:
    url: str | None = folder.database.value("SELECT url FROM urls WHERE id = ?", id)
    return url


def parts_of(folder: CrawlFolder, id: int) -> list[int]:
    """What a URL leads to without a click: its assets and frames, or where it redirects."""
    return [-target for target in Rows(folder.database).leads(id) if target < 0]


def is_name_taken(folder: CrawlFolder, name: str) -> bool:
    """Whether a file or folder under pages/ has this name, on any file system."""
    return bool(folder.database.value("SELECT 1 FROM names WHERE folded = ?", fold(name)))


def items_with_urls(folder: CrawlFolder, *, before_refresh: int = 0) -> Iterator[tuple[str, str]]:
    """Those of `CrawlFolder.item_texts`, or those that a refresh began with, each after the URL of its page."""
    items = earlier_items(before_refresh) if before_refresh else shown_items(folder.database)
    url = "coalesce((SELECT url FROM urls WHERE id = page), '')"
    return folder.database.execute(f"SELECT {url}, json FROM {items} ORDER BY page, position")
