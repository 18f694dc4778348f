"""The site at earlier times. Each is served at a port of its own, so that a page loads the styles of its day."""

import asyncio
import contextlib
import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from crawler.serve.ports import HOST
from crawler.store.folder import CrawlFolder

Serve = Callable[[CrawlFolder, socket.socket], AbstractAsyncContextManager[object]]

_MOST_AT_ONCE = 20  # each holds a few file descriptors


class EarlierSites:
    def __init__(self, path: Path, serve: Serve) -> None:
        self._path = path
        self._serve = serve
        self._open: dict[int, tuple[int, contextlib.AsyncExitStack]] = {}  # the last to be asked for comes last
        self._turn = asyncio.Lock()

    async def port_for(self, refresh: int) -> int:
        async with self._turn:
            self._open[refresh] = self._open.pop(refresh) if refresh in self._open else await self._start(refresh)
            if len(self._open) > _MOST_AT_ONCE:
                await self._open.pop(next(iter(self._open)))[1].aclose()
            return self._open[refresh][0]

    async def _start(self, refresh: int) -> tuple[int, contextlib.AsyncExitStack]:
        async with contextlib.AsyncExitStack() as stack:
            folder = stack.enter_context(contextlib.closing(CrawlFolder(self._path, as_of=refresh)))
            listener = stack.enter_context(socket.create_server((HOST, 0)))
            await stack.enter_async_context(self._serve(folder, listener))
            return listener.getsockname()[1], stack.pop_all()

    async def close(self) -> None:
        while self._open:
            await self._open.popitem()[1][1].aclose()
