"""Searching the copy beside the server's other work. The first search reads every page, which may take long."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crawler.index.search import Hit

_HITS = 30


class _Stopped(Exception):
    """The server is closing."""


class Searching:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._say = say
        self._turn = asyncio.Lock()  # or two searches would both build the index
        self._is_stopped = False

    async def hits(self, words: str) -> list["Hit"]:
        from crawler.index.search import search

        async with self._turn:
            return await asyncio.to_thread(search, self._folder, words, _HITS, self._say, self._track)

    def stop(self) -> None:
        """A thread cannot be cancelled, and the process would wait for it."""
        self._is_stopped = True

    def _track(self, things: Iterable[Any], total: int, label: str) -> Iterator[Any]:
        for thing in things:
            if self._is_stopped:
                raise _Stopped
            yield thing
