"""Taking back a refresh."""

import contextlib
from collections import Counter
from pathlib import Path

from crawler.store import lock, undoing
from crawler.store.database import format_of, translating_errors
from crawler.store.disk import Disk
from crawler.store.history import UNDOING


def undo_refresh(path: Path, disk: Disk | None = None) -> Counter[str]:
    """Gives how many changes of each kind were undone. After an undo that was cut short, it only finishes that one."""
    format_of(path)
    disk = disk or Disk()
    with lock.claim(path), translating_errors(path), contextlib.closing(disk.database(path)) as database:
        if not database.get(UNDOING):
            undoing.begin(database, disk)
        return undoing.finish(database, disk)
