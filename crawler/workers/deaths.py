"""Giving up a document that kills the process which reads it, so that a resume can save the rest.

A process notes in a small file which row it is reading, and wipes the note when it has done. So a note that the next
run finds tells of a death in the middle of that reading. One such death may be chance, as when the user kills the
crawl, and they are all forgotten once the row has been read. The file is mapped, so a note costs no system call.
"""

import contextlib
import mmap
import os
from collections.abc import Iterator

from crawler import limits
from crawler.read import OverLimit

DEATHS_FILE = "crawl.deaths"
FIRST_PROCESS, SECOND_PROCESS = 0, 1  # the places of their notes
_NOTES = 2
_PLACES = 512  # each holds the id of a row, or 0: the notes, and then the latest deaths
_BYTES = 8 * _PLACES


class Deaths:
    """One process's use of the file. With no path, nothing outlasts the process."""

    def __init__(self, path: str = "", process: int = FIRST_PROCESS) -> None:
        self._process = process
        self._memory = _mapped(path) if path else mmap.mmap(-1, _BYTES)
        self._ids = memoryview(self._memory).cast("q")
        self._suspects = set(self._ids.tolist()) - {0}

    def count_the_last_run(self) -> None:
        """Turn the notes that it left into deaths."""
        for process in range(_NOTES):
            if id := self._ids[process]:
                self._ids[_NOTES + 1 :] = self._ids[_NOTES:-1]
                self._ids[_NOTES], self._ids[process] = id, 0

    def begin_reading(self, id: int) -> None:
        """Raises OverLimit for a row that is given up."""
        if id in self._suspects and len(self._places_of(id)) >= limits.DEATHS:
            raise OverLimit(f"the crawler died while reading it, in {limits.DEATHS} runs")
        self._ids[self._process] = id

    def end_reading(self, id: int) -> None:
        self._ids[self._process] = 0
        if id in self._suspects:
            for place in self._places_of(id):
                self._ids[place] = 0

    def close(self) -> None:
        self._ids.release()
        self._memory.close()

    def _places_of(self, id: int) -> list[int]:
        return [place for place in range(_NOTES, _PLACES) if self._ids[place] == id]


@contextlib.contextmanager
def watching(path: str) -> Iterator[Deaths]:
    """For the first process. A run that ends alive has recorded what it gave up, so it leaves no file."""
    deaths = Deaths(path)
    deaths.count_the_last_run()
    try:
        yield deaths
    finally:
        deaths.close()
        with contextlib.suppress(OSError):
            os.unlink(path)


def _mapped(path: str) -> mmap.mmap:
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags, 0o666), "r+b") as file:
        if len(file.read(_BYTES)) < _BYTES:
            file.seek(0)
            file.write(bytes(_BYTES))  # not left sparse: on a full disk, a write to the map would be a crash
            file.flush()
        return mmap.mmap(file.fileno(), _BYTES)
