"""Numbered messages between two of our own processes."""

import asyncio
import contextlib
import socket
import struct
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

_HEAD = struct.Struct("<II")  # number, length
_BUFFER_BYTES = 1 << 20
_MOST_IN_A_BATCH = 256  # else all that are sent in one turn of the event loop share a system call


class Channel(asyncio.BufferedProtocol):
    def __init__(self, on_message: Callable[[int, memoryview], None]) -> None:
        """The view given to `on_message` is good only until it returns."""
        self._batch = _MOST_IN_A_BATCH
        self.closed = asyncio.get_running_loop().create_future()
        self._on_message = on_message
        self._buffer = bytearray(_BUFFER_BYTES)
        self._filled = 0
        self._unsent: list[bytes] = []

    @contextlib.asynccontextmanager
    async def over(self, connection: socket.socket) -> AsyncIterator[None]:
        await asyncio.get_running_loop().create_connection(lambda: self, sock=connection)
        try:
            yield
        finally:
            self._transport.abort()

    async def unless_closed(self, work: Coroutine[Any, Any, None]) -> None:
        """Do `work`, but stop as soon as the other process has gone."""
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task, self.closed], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                task.result()
        finally:
            task.cancel()

    def expect(self, concurrency: int) -> None:
        """Messages share a system call, but only so many that the other side is never left waiting."""
        self._batch = max(1, concurrency // 4)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.Transport = transport  # type: ignore[assignment]

    def connection_lost(self, error: Exception | None) -> None:
        if not self.closed.done():
            self.closed.set_result(None)

    def send(self, number: int, message: bytes) -> None:
        self._unsent += (_HEAD.pack(number, len(message)), message)
        if len(self._unsent) >= 2 * self._batch:
            self._flush()
        elif len(self._unsent) == 2:
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent and not self._transport.is_closing():
            self._transport.writelines(unsent)

    def get_buffer(self, sizehint: int) -> memoryview:
        return memoryview(self._buffer)[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        buffer, position, wanted = memoryview(self._buffer), 0, 0
        while self._filled - position >= _HEAD.size:
            number, length = _HEAD.unpack_from(buffer, position)
            wanted = _HEAD.size + length
            if position + wanted > self._filled:
                break
            self._on_message(number, buffer[position + _HEAD.size : position + wanted])
            position, wanted = position + wanted, 0
        if (size := max(_BUFFER_BYTES, wanted)) != len(buffer):
            self._buffer = bytearray(size)
        elif not position:
            return
        self._filled -= position
        memoryview(self._buffer)[: self._filled] = buffer[position : position + self._filled]
