"""A crawl's items outside the database."""

import os

from crawler.store.folder import CrawlFolder

ITEMS_FILE = "items.jsonl"


def write_items_file(folder: CrawlFolder) -> None:
    """Written whole from the database each time, so it never holds an item twice."""
    draft = folder.path / f"{ITEMS_FILE}.new"
    draft.unlink(missing_ok=True)
    with open(draft, "x", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{text}\n" for text in folder.item_texts())
    os.replace(draft, folder.path / ITEMS_FILE)
