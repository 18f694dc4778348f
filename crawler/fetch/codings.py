"""Undoing content codings a piece at a time.

aiohttp can do this, but it accepts truncated streams, leaves stacked codings packed, and bounds no expansion.
"""

import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import brotli

from crawler import limits
from crawler.fetch import Problem
from crawler.model import Reason, Request, Response
from crawler.read import fields
from crawler.urls import path_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, deflate, br, zstd"
_PIECE = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_BROTLI_REPLAYED = 4 * limits.MB  # stray bytes come from scripts that make pages, and pages are smaller
_USED_UNPACKED = re.compile(r"html|css|script|wasm|^(image|font)/")  # types that a browser loads into a page


def may_label_an_archive(request: Request, head: Response) -> bool:
    """Many servers give a .tar.gz a gzip coding. Unpacked, it would match neither its name nor its checksum."""
    is_for_the_folder = request.id and not request.call  # and not for a spider or a rendered page to use
    if head.headers["content-encoding"].lower() not in ("gzip", "x-gzip") or not is_for_the_folder:
        return False
    if _USED_UNPACKED.search(head.content_type):
        return False
    name = fields.download_name(head.headers.get("content-disposition", "")) or path_of(request.url)
    return name.lower().endswith((".gz", ".tgz")) or head.content_type.endswith("gzip")


def is_packed_twice(start: bytes) -> bool:
    """Then the coding is a true one, laid over the archive's own."""
    try:
        return zlib.decompressobj(31).decompress(start, len(_GZIP_MAGIC)) == _GZIP_MAGIC
    except zlib.error:
        return False


class _Zlib:
    def __init__(self) -> None:
        self._stream: Any = None
        self._unread = b""

    @property
    def finished(self) -> bool:
        return self._stream is not None and self._stream.eof

    def decode(self, data: bytes) -> Iterator[bytes]:
        data, self._unread = self._unread + data, b""
        while self._stream is None or self._stream.eof:
            if len(data) < 2:
                self._unread = data
                return
            if self._stream is not None and not data.startswith(_GZIP_MAGIC):
                return  # browsers ignore what follows the stream, unless it is another gzip member
            # "deflate" is sent both with and without the zlib header that it should have.
            has_header = data.startswith(_GZIP_MAGIC) or (data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0)
            self._stream = zlib.decompressobj(47 if has_header else -15)
            yield from self._drain(data)
            data = self._stream.unused_data
        yield from self._drain(data)
        if self._stream.eof:
            yield from self.decode(self._stream.unused_data)

    def _drain(self, data: bytes) -> Iterator[bytes]:
        while not self._stream.eof and (piece := self._stream.decompress(data, _PIECE)):
            yield piece
            data = self._stream.unconsumed_tail


class _Brotli:
    """The library fails on bytes after the stream, and loses the output of that call. Browsers ignore them."""

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()
        self._earlier = bytearray()  # the input so far, up to a size
        self._given = 0

    @property
    def finished(self) -> bool:
        return bool(self._stream.is_finished())

    def decode(self, data: bytes) -> Iterator[bytes]:
        try:
            for piece in self._drain(data):
                self._given += len(piece)
                yield piece
        except brotli.error:
            if len(self._earlier) >= _BROTLI_REPLAYED:
                raise
            yield from self._replay(data)
        if len(self._earlier) < _BROTLI_REPLAYED:
            self._earlier += data

    def _drain(self, data: bytes) -> Iterator[bytes]:
        while not self.finished and (piece := self._stream.process(data, output_buffer_limit=_PIECE)):
            yield piece
            data = b""

    def _replay(self, last: bytes) -> Iterator[bytes]:
        """Start again, and go through `last` byte by byte, so as to stop where the stream does."""
        self._stream = brotli.Decompressor()
        to_skip = self._given
        for data in chain([bytes(self._earlier)], (last[at : at + 1] for at in range(len(last)))):
            for piece in self._drain(data):
                yield piece[to_skip:]
                to_skip = max(0, to_skip - len(piece))


class _Zstd:
    def __init__(self) -> None:
        self._stream = zstd.ZstdDecompressor()

    @property
    def finished(self) -> bool:
        return self._stream.eof

    def decode(self, data: bytes) -> Iterator[bytes]:
        while data or not (self._stream.eof or self._stream.needs_input):
            if self._stream.eof:  # another frame
                self._stream = zstd.ZstdDecompressor()
            yield self._stream.decompress(data, _PIECE)
            data = self._stream.unused_data if self._stream.eof else b""


_CODINGS: dict[str, type[_Zlib | _Brotli | _Zstd]] = {
    "gzip": _Zlib,
    "x-gzip": _Zlib,
    "deflate": _Zlib,
    "br": _Brotli,
    "zstd": _Zstd,
}


class Decoder:
    """For one response. A coding that we do not know, such as "none" or "utf-8", is taken for no coding."""

    def __init__(self, content_encoding: str) -> None:
        names = [name.strip() for name in content_encoding.lower().split(",")]
        self._steps = [_CODINGS[name]() for name in reversed(names) if name in _CODINGS]
        self._received = 0
        self._produced = 0
        if len(self._steps) > limits.CONTENT_CODINGS:
            raise Problem(Reason.OVER_LIMIT, f"more than {limits.CONTENT_CODINGS} content codings")

    def decode(self, data: bytes) -> Iterator[bytes]:
        self._received += len(data)
        pieces: Iterable[bytes] = [data]
        for step in self._steps:
            pieces = self._through(step, pieces)
        try:
            yield from pieces
        except (zlib.error, brotli.error, zstd.ZstdError):
            raise Problem(Reason.BAD_RESPONSE, "the body does not match its Content-Encoding") from None

    def _through(self, step: _Zlib | _Brotli | _Zstd, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for packed in pieces:
            for piece in step.decode(packed):
                self._produced += len(piece)
                if self._produced > max(limits.EXPANSION_FROM, limits.EXPANSION * self._received):
                    raise Problem(Reason.OVER_LIMIT, f"the body expands more than {limits.EXPANSION} times")
                yield piece

    def finish(self) -> None:
        if self._received and not all(step.finished for step in self._steps):
            raise Problem(Reason.CUT_OFF, "the compressed stream stops early")
