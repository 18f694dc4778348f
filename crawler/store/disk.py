"""The disk, as a crawl uses it. A run is handed its disk, so that a simulator can hand it one that fails."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import aiofiles.os

from crawler.store import disks
from crawler.store.database import Database
from crawler.store.files import Files

T = TypeVar("T")


class Disk:
    def database(self, folder: Path) -> Database:
        return Database(folder)

    def files(self, folder: Path) -> Files:
        return Files(folder)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        result: T = await aiofiles.os.wrap(work)(*arguments)
        return result

    def begin_sync(self, folder: Path) -> Callable[[], bool]:
        """Gives a function that says whether all that was written before has reached the disk."""
        thread = threading.Thread(target=_sync, args=(folder,), daemon=True)  # a slow sync must not delay a stop
        thread.start()
        return lambda: not thread.is_alive()


def _sync(folder: Path) -> None:
    """Only the folder's file system, where the system can: someone else's slow mount would stall a sync of all."""
    import ctypes

    syncfs = getattr(ctypes.CDLL(None), "syncfs", None)
    with contextlib.suppress(FileNotFoundError):  # a temporary crawl has ended
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if syncfs:
                syncfs(descriptor)
            else:
                os.sync()
                disks.flush(descriptor)  # which on macOS empties the drive's whole cache
        finally:
            os.close(descriptor)
