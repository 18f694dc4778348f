"""Numbered messages between two of our own processes."""

import asyncio
import struct
from collections.abc import Callable

_HEAD = struct.Struct("<II")  # number, length


class Channel(asyncio.Protocol):
    def __init__(self, on_message: Callable[[int, memoryview], None]) -> None:
        """The view given to `on_message` is good only until it returns."""
        self.closed = asyncio.get_running_loop().create_future()
        self._on_message = on_message
        self._unread = bytearray()
        self._unsent: list[bytes] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.Transport = transport  # type: ignore[assignment]

    def connection_lost(self, error: Exception | None) -> None:
        if not self.closed.done():
            self.closed.set_result(None)

    def send(self, number: int, message: bytes) -> None:
        if not self._unsent:  # one system call for all that this turn of the loop sends
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent += (_HEAD.pack(number, len(message)), message)

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if not self._transport.is_closing():
            self._transport.writelines(unsent)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        position = 0
        with memoryview(self._unread) as unread:
            while len(unread) - position >= _HEAD.size:
                number, length = _HEAD.unpack_from(unread, position)
                start = position + _HEAD.size
                if start + length > len(unread):
                    break
                position = start + length
                with unread[start:position] as message:
                    self._on_message(number, message)
        del self._unread[:position]

    def close(self) -> None:
        self._transport.abort()
