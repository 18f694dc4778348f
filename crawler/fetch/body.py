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
from crawler.model import HTML_TYPES, Outcome, Reason

_IN_MEMORY = 2 * limits.MB
_NEVER_END = ("text/event-stream", "multipart/x-mixed-replace")


def content_of(outcome: Outcome, most: int = -1) -> bytes:
    """The body, wherever it is; at most `most` bytes of one that is on disk."""
    if not outcome.spool:
        return outcome.body
    with open(outcome.spool, "rb") as file:
        return file.read(most)


def set_content(outcome: Outcome, body: bytes) -> None:
    discard_spool(outcome)
    outcome.body, outcome.size, outcome.digest = body, len(body), hashlib.sha1(body).digest()


def discard_spool(outcome: Outcome) -> None:
    if outcome.spool:
        Path(outcome.spool).unlink(missing_ok=True)
        outcome.spool = ""


class BodyReader:
    def __init__(self, spool_folder: str, max_size: int | None, silence: float) -> None:
        self._spool_folder = spool_folder
        self._max_size = max_size or math.inf
        self._silence = silence

    async def read_start(self, stream: StreamReader, outcome: Outcome, most: int) -> None:
        """For a body that will not be saved: an error page, or robots.txt."""
        body = bytearray()
        async with contextlib.aclosing(self._pieces(stream, outcome)) as pieces:
            async for piece in pieces:
                body += piece
                if len(body) >= most:
                    break
        set_content(outcome, bytes(body[:most]))

    async def read(self, stream: StreamReader, outcome: Outcome) -> None:
        """Raises Problem."""
        headers = outcome.headers
        declared = headers.get("content-length", "")
        if not declared and (outcome.content_type in _NEVER_END or "icy-name" in headers):
            raise Problem(Reason.STREAM, outcome.content_type)
        if stream.is_eof() and "content-encoding" not in headers:  # the usual case: it came with the headers
            set_content(outcome, stream.read_nowait())
            self._check_size(outcome, outcome.size)
            return
        if declared.isdecimal() and len(declared) < 30:
            self._check_size(outcome, int(declared))
        maybe_live = not declared and outcome.content_type.startswith(("audio/", "video/", "application/ogg"))
        try:
            await self._collect(stream, outcome, time.monotonic() + limits.STREAM_SECONDS if maybe_live else 0)
        except BaseException:
            discard_spool(outcome)
            raise

    async def _collect(self, stream: StreamReader, outcome: Outcome, live_after: float) -> None:
        digest = hashlib.sha1()
        held: list[bytes] = []
        spooled = 0
        async with contextlib.aclosing(self._pieces(stream, outcome)) as pieces:
            async for piece in pieces:
                outcome.size += len(piece)
                self._check_size(outcome, outcome.size)
                if live_after and (outcome.size > limits.STREAM_BYTES or time.monotonic() > live_after):
                    raise Problem(Reason.STREAM, f"{outcome.content_type} of no declared length")
                digest.update(piece)
                held.append(piece)
                if outcome.size - spooled > _IN_MEMORY:
                    await self._spool(outcome, held)
                    held, spooled = [], outcome.size
        if spooled:
            await self._spool(outcome, held)
        else:
            outcome.body = b"".join(held)
        outcome.digest = digest.digest()

    async def _pieces(self, stream: StreamReader, outcome: Outcome) -> AsyncGenerator[bytes]:
        coding = outcome.headers.get("content-encoding")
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

    def _check_size(self, outcome: Outcome, size: int) -> None:
        if size > self._max_size:
            raise Problem(Reason.MAX_FILE_SIZE, f"more than {self._max_size:,} bytes")
        if size > limits.HTML_BYTES and outcome.content_type in HTML_TYPES:
            raise Problem(Reason.OVER_LIMIT, f"the page is larger than {limits.HTML_BYTES // limits.MB} MB")

    async def _spool(self, outcome: Outcome, pieces: list[bytes]) -> None:
        outcome.spool = outcome.spool or os.path.join(self._spool_folder, os.urandom(12).hex())
        try:
            async with aiofiles.open(outcome.spool, "ab") as file:
                await file.writelines(pieces)
        except OSError as error:
            raise Problem(Reason.DISK, error.strerror or str(error)) from None
