"""A port for each site whose documents are shown. That makes each an origin of its own, as it was when live."""

import socket
from collections.abc import Awaitable, Callable

from aiohttp import web

from crawler.urls import site_of

HOST = "127.0.0.1"

_MOST = 200  # each takes a file descriptor


class Ports:
    def __init__(self, home: str, listen: Callable[[socket.socket], Awaitable[None]]) -> None:
        """`home` is the origin of the entry page."""
        self._listen = listen
        self._home = home
        self._origins: dict[int, str] = {}
        self._by_site: dict[str, int] = {}
        self.main = 0

    async def start(self, listener: socket.socket) -> None:
        self.main = await self._add(self._home, listener)

    async def port_for(self, origin: str) -> int | None:
        """None once no more can be opened."""
        if (port := self._by_site.get(site_of(origin))) or len(self._origins) >= _MOST:
            return port
        try:
            return await self._add(origin, socket.create_server((HOST, 0)))
        except OSError:
            return None

    async def _add(self, origin: str, listener: socket.socket) -> int:
        port: int = listener.getsockname()[1]
        self._origins[port], self._by_site[site_of(origin)] = origin, port
        await self._listen(listener)
        return port

    def origin_shown_to(self, request: web.BaseRequest) -> str | None:
        """None for a request under another name. Any site can have its own lead here, and could then read the copy."""
        name, _, port = request.headers.get("Host", "").lower().partition(":")
        is_ours = name in (HOST, "localhost") and len(port) <= 5 and (port or "80").isdecimal()
        return self._origins.get(int(port or 80)) if is_ours else None


def local_origin(name: str, port: int) -> str:
    return f"http://{name}" if port == 80 else f"http://{name}:{port}"
