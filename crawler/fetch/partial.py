"""Big bodies on disk, and taking one up again where it stopped.

A download that could be continued grows in ID.part, where ID is its row's. Beside it, ID.note says which version of
which URL that is, and the size and digest of what has been written. The note is written after the bytes, and they are
checked against it before any more are asked for, so neither a kill nor a power cut can spoil a file.
"""

import contextlib
import hashlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import aiofiles
import aiofiles.os
import msgspec

from crawler import limits
from crawler.fetch import Problem
from crawler.model import Body, Purpose, Reason, Request, Response
from crawler.read import fields
from crawler.urls import is_plain_get

if TYPE_CHECKING:
    from hashlib import _Hash

_IN_MEMORY = 2 * limits.MB
_KEPT_NAME = re.compile(r"([0-9]{1,18})\.(?:part|note)")
_CONTENT_RANGE = re.compile(r"bytes[ =]([0-9]{1,19})-[0-9]+/([0-9]{1,19})", re.I)
_RANGE_REFUSED = (400, 405, 412, 416, 501)


def row_of(name: str) -> int | None:
    """The row whose unfinished download a file of this name belongs to."""
    return int(match[1]) if (match := _KEPT_NAME.fullmatch(name)) else None


def _validator(headers: dict[str, str]) -> tuple[str, str] | None:
    """The header that tells this version from any other, byte for byte (RFC 9110, section 13.1.5)."""
    if tag := headers.get("etag"):
        return ("etag", tag) if tag.isascii() and not tag.startswith("W/") else None
    modified, sent = (fields.timestamp(headers.get(name, "")) for name in ("last-modified", "date"))
    # A file that was served in the second of its last change could have changed again within it.
    return ("last-modified", headers["last-modified"]) if modified and sent and modified < sent else None


class _Note(msgspec.Struct, frozen=True):
    url: str
    headers: dict[str, str]  # of the answer that began it
    size: int
    digest: bytes


class Download:
    """One body as it arrives: in memory, and on disk once it is big."""

    def __init__(self, folder: str, request: Request, headers: dict[str, str], *, resumable: bool) -> None:
        self.headers = headers
        self.size = 0
        self.total: int | None = None  # as a Content-Range gives it
        self.resumable = resumable
        self._url = request.url
        self._spool = os.path.join(folder, os.urandom(12).hex())
        self._path = os.path.join(folder, f"{request.id}.part") if resumable else self._spool
        self._digest: _Hash = hashlib.sha1()
        self._held: list[bytes] = []
        self._written = 0

    async def add(self, piece: bytes) -> None:
        self.size += len(piece)
        self._digest.update(piece)
        self._held.append(piece)
        if self.size - self._written > _IN_MEMORY:
            await self.flush()

    async def flush(self) -> None:
        held, self._held = self._held, []
        note = _Note(self._url, self.headers, self.size, self._digest.digest()) if self.resumable else None
        try:
            await aiofiles.os.wrap(_write)(self._path, self._written, held, note)
        except OSError as error:
            raise Problem(Reason.DISK, error.strerror or str(error)) from None
        self._written = self.size

    async def finish(self) -> Body:
        if not self._written:
            return Body(b"".join(self._held), self.size, self._digest.digest())
        await self.flush()
        if self.resumable:
            os.replace(self._path, self._spool)
            _remove(self._path)
        return Body(b"", self.size, self._digest.digest(), self._spool)

    def discard(self) -> None:
        _remove(self._path)

    # Taking it up again

    async def catch_up(self, note: _Note) -> bool:
        """Read what is on disk and not yet in the digest. False if it is not what the note says."""
        async with aiofiles.open(self._path, "rb") as file:
            await file.seek(self.size)
            while self.size < note.size and (piece := await file.read(min(_IN_MEMORY, note.size - self.size))):
                self._digest.update(piece)
                self.size += len(piece)
        self._written = self.size
        return self._digest.digest() == note.digest

    def range_headers(self) -> dict[str, str]:
        validator = _validator(self.headers)
        return {"Range": f"bytes={self.size}-", "If-Range": validator[1]} if validator else {}

    def is_continued_by(self, head: Response) -> bool:
        """False for an answer of its own. Raises Problem for one that is neither that nor the rest of this version."""
        if head.status != 206 and head.status not in _RANGE_REFUSED:
            return False
        old, new = self.headers, head.headers
        span = _CONTENT_RANGE.fullmatch(new.get("content-range", ""))
        fits = span and int(span[1]) == self.size and old.get("content-length", span[2]) == span[2]
        # A server may ignore If-Range. One that obeys it must repeat the ETag, and need not repeat the rest.
        is_same = old.get("etag") == new.get("etag") and all(
            new[name] == old.get(name) for name in ("last-modified", "content-encoding") if name in new
        )
        if not (head.status == 206 and span and fits and is_same):
            self.discard()
            raise Problem(Reason.CUT_OFF, "the server did not send the rest of the same file")
        self.total = int(span[2])
        return True


def _write(path: str, offset: int, pieces: list[bytes], note: _Note | None) -> None:
    with open(path, "r+b" if offset else "wb") as file:
        file.seek(offset)
        file.writelines(pieces)
        file.truncate()
    if note:
        (draft := Path(path).with_suffix(".draft")).write_bytes(msgspec.json.encode(note))
        draft.replace(draft.with_suffix(".note"))


def _remove(path: str) -> None:
    Path(path).with_suffix(".note").unlink(missing_ok=True)
    Path(path).unlink(missing_ok=True)


class Partials:
    """The unfinished downloads in one folder, which several processes may share."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._from_earlier_runs = set(map(row_of, os.listdir(folder))) if os.path.isdir(folder) else set()
        self._put_down: dict[int, Download] = {}  # so that a file that drops often is not read through each time

    def begin(self, request: Request, head: Response, *, as_sent: bool) -> Download:
        """`as_sent` is whether it is kept with no coding undone, as a range counts the bytes that are sent."""
        is_file = head.status == 200 and as_sent and head.headers.get("accept-ranges") != "none"
        resumable = is_file and _may_resume(request) and _validator(head.headers) is not None
        return Download(self._folder, request, head.headers, resumable=resumable)

    async def put_down(self, request: Request, download: Download) -> bool:
        """For one that was cut off. True if it is kept."""
        if not download.resumable or download.size < limits.RESUME_BYTES:
            download.discard()
            return False
        await download.flush()
        self._put_down[request.id] = download
        return True

    def may_hold(self, request: Request) -> bool:
        """Asks nothing of the disk."""
        return (request.is_retry or request.id in self._from_earlier_runs) and _may_resume(request)

    async def take_up(self, request: Request) -> Download | None:
        known = self._put_down.pop(request.id, None)
        with contextlib.suppress(OSError, msgspec.DecodeError):
            note = msgspec.json.decode(Path(self._folder, f"{request.id}.note").read_bytes(), type=_Note)
            if known is None or known.headers != note.headers or known.size > note.size:
                known = Download(self._folder, request, note.headers, resumable=True)
            if note.url == request.url and await known.catch_up(note):
                return known
            known.discard()
        return None


def _may_resume(request: Request) -> bool:
    """What a rendered page asks for has no row."""
    call = request.call
    is_plain = call is None or is_plain_get(call)
    return bool(request.id) and request.purpose is Purpose.CONTENT and is_plain
