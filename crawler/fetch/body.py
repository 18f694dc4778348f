"""Reading a response's body within the limits: into memory, or into a temporary file if it is big."""

import asyncio
import contextlib
import hashlib
import math
import os
import time
from collections.abc import AsyncGenerator
from pathlib import Path

import aiofiles
from aiohttp import StreamReader

from crawler import limits
from crawler.fetch import Problem
from crawler.fetch.codings import Decoder
from crawler.model import HTML_TYPES, Body, Reason, Response

_IN_MEMORY = 2 * limits.MB
_NEVER_END = ("text/event-stream", "multipart/x-mixed-replace")


def content_of(body: Body, most: int = -1) -> bytes:
    """Wherever it is; at most `most` bytes of one that is on disk."""
    if not body.spool:
        return body.data
    with open(body.spool, "rb") as file:
        return file.read(most)


def body_of(data: bytes) -> Body:
    return Body(data, len(data), hashlib.sha1(data).digest())


def discard(body: Body) -> None:
    if body.spool:
        Path(body.spool).unlink(missing_ok=True)


class BodyReader:
    def __init__(self, spool_folder: str, max_size: int | None, silence: float) -> None:
        self._spool_folder = spool_folder
        self._max_size = max_size or math.inf
        self._silence = silence

    async def read_start(self, stream: StreamReader, head: Response, most: int) -> Body:
        """For a body that will not be saved: an error page, or robots.txt."""
        data = bytearray()
        async with contextlib.aclosing(self._pieces(stream, head)) as pieces:
            async for piece in pieces:
                data += piece
                if len(data) >= most:
                    break
        return body_of(bytes(data[:most]))

    async def read(self, stream: StreamReader, head: Response) -> Body:
        """Raises Problem."""
        headers = head.headers
        declared = headers.get("content-length", "")
        if not declared and (head.content_type in _NEVER_END or "icy-name" in headers):
            raise Problem(Reason.STREAM, head.content_type)
        if stream.is_eof() and "content-encoding" not in headers:  # the usual case: it came with the headers
            body = body_of(stream.read_nowait())
            self._check_size(head, body.size)
            return body
        if declared.isdecimal() and len(declared) < 30:
            self._check_size(head, int(declared))
        maybe_live = not declared and head.content_type.startswith(("audio/", "video/", "application/ogg"))
        spool = os.path.join(self._spool_folder, os.urandom(12).hex())
        try:
            return await self._collect(
                stream, head, spool, time.monotonic() + limits.STREAM_SECONDS if maybe_live else 0
            )
        except BaseException:
            discard(Body(spool=spool))
            raise

    async def _collect(self, stream: StreamReader, head: Response, spool: str, live_after: float) -> Body:
        digest = hashlib.sha1()
        held: list[bytes] = []
        size = spooled = 0
        async with contextlib.aclosing(self._pieces(stream, head)) as pieces:
            async for piece in pieces:
                size += len(piece)
                self._check_size(head, size)
                if live_after and (size > limits.STREAM_BYTES or time.monotonic() > live_after):
                    raise Problem(Reason.STREAM, f"{head.content_type} of no declared length")
                digest.update(piece)
                held.append(piece)
                if size - spooled > _IN_MEMORY:
                    await _append(spool, held)
                    held, spooled = [], size
        if not spooled:
            return Body(b"".join(held), size, digest.digest())
        await _append(spool, held)
        return Body(b"", size, digest.digest(), spool)

    async def _pieces(self, stream: StreamReader, head: Response) -> AsyncGenerator[bytes]:
        coding = head.headers.get("content-encoding")
        decoder = Decoder(coding) if coding else None
        while not stream.at_eof():
            data = stream.read_nowait()
            if not data:
                # aiohttp's own sock_read time-out does not fire after a bad chunk header.
                async with asyncio.timeout(self._silence):
                    data = await stream.readany()
            for piece in decoder.decode(data) if decoder else (data,):
                yield piece
        if decoder:
            decoder.finish()

    def _check_size(self, head: Response, size: int) -> None:
        if size > self._max_size:
            raise Problem(Reason.MAX_FILE_SIZE, f"more than {self._max_size:,} bytes")
        if size > limits.HTML_BYTES and head.content_type in HTML_TYPES:
            raise Problem(Reason.OVER_LIMIT, f"the page is larger than {limits.HTML_BYTES // limits.MB} MB")


async def _append(spool: str, pieces: list[bytes]) -> None:
    try:
        async with aiofiles.open(spool, "ab") as file:
            await file.writelines(pieces)
    except OSError as error:
        raise Problem(Reason.DISK, error.strerror or str(error)) from None
