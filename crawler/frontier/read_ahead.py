"""Parsing saved pages for `judging` while other requests are in flight, so that the site need not wait between waves.

What a body shows depends on that body alone, so it makes no difference to the crawl whether it was parsed ahead.
"""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import msgspec

_MOST_BYTES = 8_000_000  # a page takes a few thousand; those that find no room are parsed at their turn
_OVERHEAD_BYTES = 150  # of each


class Shown(NamedTuple):
    """What a saved body shows."""

    digest: bytes
    blocks: list[str]
    is_page: bool = False
    is_archive: bool = False
    labels: dict[str, list[str]] = {}
    says_noindex: bool = False


ReadShown = Callable[[int], Shown | None]

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Shown).decode


class ReadAhead:
    def __init__(self, read_shown: ReadShown) -> None:
        self._read_shown = read_shown
        self._packed: dict[int, bytes] = {}  # by the id of the row
        self._bytes = 0

    @property
    def has_room(self) -> bool:
        return self._bytes + len(self._packed) * _OVERHEAD_BYTES < _MOST_BYTES

    def read(self, id: int) -> None:
        self.drop(id)
        if shown := self._read_shown(id):
            self._packed[id] = packed = zlib.compress(_encode(shown), 1)
            self._bytes += len(packed)

    def take(self, id: int) -> Shown | None:
        """What the row's copy shows. It is read now, if it was not read ahead."""
        packed = self.drop(id)
        return _decode(zlib.decompress(packed)) if packed else self._read_shown(id)

    def drop(self, id: int) -> bytes:
        """For a row that has a new answer, or that need not be judged after all."""
        packed = self._packed.pop(id, b"")
        self._bytes -= len(packed)
        return packed
