"""A crawl's items: the file that holds them outside the database, and making them anew."""

import os
from collections.abc import Iterable

from crawler.store.database import Database
from crawler.store.folder import CrawlFolder, Record
from crawler.store.history import shown_items
from crawler.store.rows import Rows

ITEMS_FILE = "items.jsonl"


def write_items_file(folder: CrawlFolder) -> None:
    """Written whole from the database each time, so it never holds an item twice."""
    draft = folder.path / f"{ITEMS_FILE}.new"
    draft.unlink(missing_ok=True)
    with open(draft, "x", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{text}\n" for text in folder.item_texts())
    os.replace(draft, folder.path / ITEMS_FILE)


def item_texts_of(folder: CrawlFolder, record: Record) -> list[str]:
    query = f"SELECT json FROM {shown_items(folder.database)} WHERE page = ? ORDER BY position"
    return [text for (text,) in folder.database.execute(query, (record.id,))]


class Replacement:
    """New items in place of all the old, inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = Rows(database)
        self._pages: set[int] = set()

    def add(self, page: int, items: Iterable[bytes]) -> None:
        self._rows.set_items(page, items)
        self.keep(page)

    def keep(self, page: int) -> None:
        self._pages.add(page)

    def finish(self) -> None:
        self._rows.history.show_new_items()
        for (page,) in self._database.execute("SELECT DISTINCT page FROM items").fetchall():
            if page not in self._pages:
                self._rows.set_items(page, ())
