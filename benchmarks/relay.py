"""Makes a server on loopback seem far away: `python -m benchmarks.relay PORT SERVER_PORT SECONDS`.

Whatever a client sends is held for one round trip, and answers pass at once. It relays bytes, so a TLS handshake pays
its round trips too. A new connection first waits one more, for TCP's handshake. Bandwidth has no limit.
"""

import asyncio
import sys
from collections import deque
from typing import cast

import uvloop

from benchmarks.server import HOST


class Client(asyncio.Protocol):
    def __init__(self, server_port: int, round_trip: float) -> None:
        self.server_port = server_port
        self.round_trip = round_trip
        self.loop = asyncio.get_running_loop()
        self.held: deque[bytes] = deque()  # an empty one ends the connection

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.established_at = self.loop.time() + self.round_trip
        server = Server(cast(asyncio.Transport, transport))
        self.connecting = self.loop.create_task(self.loop.create_connection(lambda: server, HOST, self.server_port))

    def data_received(self, data: bytes) -> None:
        self.held.append(data)
        self.loop.call_at(max(self.loop.time(), self.established_at) + self.round_trip, self._pass_on)

    def connection_lost(self, exc: Exception | None) -> None:
        self.data_received(b"")

    def _pass_on(self) -> None:
        if not self.connecting.done():
            self.connecting.add_done_callback(lambda _: self._pass_on())
            return
        server, data = self.connecting.result()[0], self.held.popleft()
        if not data:
            server.close()
        elif not server.is_closing():
            server.write(data)


class Server(asyncio.Protocol):
    def __init__(self, client: asyncio.Transport) -> None:
        self.client = client

    def data_received(self, data: bytes) -> None:
        if not self.client.is_closing():
            self.client.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.client.close()


async def relay(port: int, server_port: int, round_trip: float) -> None:
    listener = await asyncio.get_running_loop().create_server(lambda: Client(server_port, round_trip), HOST, port)
    await listener.serve_forever()


if __name__ == "__main__":
    uvloop.run(relay(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
