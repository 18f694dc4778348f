"""One writer to a folder at a time, and only to a folder that is ours."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from crawler.errors import FolderError
from crawler.store import database

_LOCK = "crawl.lock"
# What a system leaves in an empty folder, and what a crawl that was killed as it began does.
_HARMLESS = {"lost+found", ".DS_Store", _LOCK, *(database.DRAFT + end for end in ("", "-journal", "-wal", "-shm"))}


def has_crawl(folder: Path) -> bool:
    return os.path.lexists(folder / database.NAME)


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold the folder, making it if need be. The system drops the lock if the process dies."""
    from filelock import FileLock, Timeout

    with database.translating_errors(folder):
        if has_crawl(folder):
            database.format_of(folder)
        elif folder.exists() and not folder.is_dir():
            raise FolderError(f"{folder} is a file, not a folder")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            if not _HARMLESS.issuperset(os.listdir(folder)):
                raise FolderError(f"{folder} holds other files and no {database.NAME}; choose another with -o")
        lock = FileLock(folder / _LOCK, thread_local=False)
        try:
            lock.acquire(timeout=0.3)  # long enough to outwait `is_running`
        except Timeout:
            raise FolderError(f"{folder} is in use by another crawler") from None
    try:
        if has_crawl(folder):
            database.check_pages(folder)
        yield
    finally:
        lock.release()


def is_running(folder: Path) -> bool:
    if not (folder / _LOCK).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a folder that we may only read
        return False
