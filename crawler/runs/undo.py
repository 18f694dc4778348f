"""Taking back a refresh."""

import contextlib
from collections import Counter
from pathlib import Path

from crawler.store import lock
from crawler.store.database import Database, format_of, translating_errors
from crawler.store.files import Files
from crawler.store.folder import CrawlFolder
from crawler.store.history import History
from crawler.store.items import ITEMS_FILE, write_items_file


def undo_refresh(path: Path) -> Counter[str]:
    """Gives how many changes of each kind were undone."""
    format_of(path)
    with lock.claim(path), translating_errors(path), contextlib.closing(Database(path)) as database:
        undone = History(database).undo(Files(path))
        database.commit()
        if (path / ITEMS_FILE).exists():
            write_items_file(CrawlFolder(path, database))
    return undone
