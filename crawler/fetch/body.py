"""Reading a response's body within the limits: into memory, or into a temporary file if it is big."""

import asyncio
import contextlib
import hashlib
import math
import os
import time
from collections.abc import AsyncGenerator
from pathlib import Path

from aiohttp import ClientError, StreamReader
from aiohttp.http_exceptions import HttpProcessingError

from crawler import limits
from crawler.fetch import Problem, codings
from crawler.fetch.framing import TolerantResponse
from crawler.fetch.partial import Download, Partials
from crawler.model import HTML_TYPES, Body, Reason, Request, Response
from crawler.policy.streams import Patience, patience_for

_PEEKED_BYTES = 2000  # enough of a gzip stream to unpack its first bytes


def content_of(body: Body, most: int = -1) -> bytes:
    """Wherever it is; at most `most` bytes of one that is on disk."""
    if not body.spool:
        return body.data
    with open(body.spool, "rb") as file:
        return file.read(most)


def body_of(data: bytes) -> Body:
    return Body(data, len(data), hashlib.sha1(data).digest())


def spooled(body: Body, folder: str) -> Body:
    """The same body in a temporary file. If the disk refuses, it stays in memory, and the saver will say why."""
    on_disk = Body(b"", body.size, body.digest, os.path.join(folder, os.urandom(12).hex()))
    try:
        Path(on_disk.spool).write_bytes(body.data)
    except OSError:
        discard(on_disk)
        return body
    return on_disk


def discard(body: Body) -> None:
    if body.spool:
        Path(body.spool).unlink(missing_ok=True)


class Unfinished(Problem):
    """A body was cut off, but a good part of it came, which the next try will not ask for again."""


class BodyReader:
    """Each method raises Problem."""

    def __init__(self, partials: Partials, max_size: int | None, silence: float) -> None:
        self._partials = partials
        self._max_size = max_size or math.inf
        self._silence = silence

    async def read_start(self, answer: TolerantResponse, head: Response, most: int) -> Body:
        """For a body that will not be saved: an error page, or robots.txt."""
        data = bytearray()
        async with contextlib.aclosing(self._pieces(answer, head.headers.get("content-encoding", ""))) as pieces:
            async for piece in pieces:
                data += piece
                if len(data) >= most:
                    break
        return body_of(bytes(data[:most]))

    async def read(self, request: Request, answer: TolerantResponse, head: Response) -> Body:
        if (patience := patience_for(request.url, head)) is None:
            raise Problem(Reason.STREAM, head.content_type)
        coding, start = head.headers.get("content-encoding", ""), b""
        if answer.content.is_eof() and not coding and not answer.was_reset:  # usually it came with the headers
            body = body_of(answer.content.read_nowait())
            self._check_size(head, body.size)
            return body
        if (declared := head.headers.get("content-length", "")).isdecimal() and len(declared) < 30:
            self._check_size(head, int(declared))
        if coding and codings.may_label_an_archive(request, head):
            while len(start) < _PEEKED_BYTES and not answer.content.at_eof():
                start += await self._next_bytes(answer.content)
            coding = coding if codings.is_packed_twice(start) else ""
        download = self._partials.begin(request, head, as_sent=not coding)
        return await self._collect(request, self._pieces(answer, coding, start), head, download, patience)

    async def read_rest(self, request: Request, answer: TolerantResponse, head: Response, download: Download) -> Body:
        return await self._collect(request, self._pieces(answer, ""), head, download, Patience())

    async def _collect(
        self, request: Request, pieces: AsyncGenerator[bytes], head: Response, download: Download, patience: Patience
    ) -> Body:
        had, deadline = download.size, time.monotonic() + patience.seconds
        try:
            self._check_size(head, download.total or 0)
            async with contextlib.aclosing(pieces):
                async for piece in pieces:
                    self._check_size(head, download.size + len(piece))
                    if download.size > patience.size or time.monotonic() > deadline:
                        raise Problem(Reason.STREAM, f"{head.content_type} of no declared length")
                    await download.add(piece)
            if download.total is not None and download.size > download.total:
                raise Problem(Reason.BAD_RESPONSE, "the body is longer than its Content-Range")
            if download.size < (download.total or 0):
                raise Problem(Reason.CUT_OFF, "the server sent only a part of the rest")
            return await download.finish()
        except asyncio.CancelledError:
            if not download.resumable:
                download.discard()
            raise
        except Problem as problem:
            if problem.reason not in (Reason.CUT_OFF, Reason.DISK) or not download.resumable:
                download.discard()
            elif problem.reason is Reason.CUT_OFF:
                is_kept = await self._partials.put_down(request, download)
                if is_kept and download.size - had >= limits.RESUME_BYTES:
                    raise Unfinished(problem.reason, problem.detail) from None
            raise

    async def _pieces(self, answer: TolerantResponse, coding: str, start: bytes = b"") -> AsyncGenerator[bytes]:
        """`start` has been read from the answer already."""
        decoder = codings.Decoder(coding) if coding else None
        while start or not answer.content.at_eof():
            data, start = start or await self._next_bytes(answer.content), b""
            for piece in decoder.decode(data) if decoder else (data,):
                yield piece
        if answer.was_reset:
            raise Problem(Reason.CUT_OFF, "the connection was reset")
        if decoder:
            decoder.finish()

    async def _next_bytes(self, stream: StreamReader) -> bytes:
        try:
            if data := stream.read_nowait():
                return data
            async with asyncio.timeout(self._silence):
                return await stream.readany()
        except TimeoutError:
            raise Problem(Reason.CUT_OFF, f"timed out after {self._silence:g} s of silence") from None
        except (ClientError, OSError, HttpProcessingError):
            raise Problem(Reason.CUT_OFF) from None

    def _check_size(self, head: Response, size: int) -> None:
        if size > self._max_size:
            raise Problem(Reason.MAX_FILE_SIZE, f"more than {self._max_size:,} bytes")
        if size > limits.HTML_BYTES and head.content_type in HTML_TYPES:
            raise Problem(Reason.OVER_LIMIT, f"the page is larger than {limits.HTML_BYTES // limits.MB} MB")
