"""What browsers put up with on the wire, and aiohttp does not.

aiohttp's C parser reads every answer first. If it refuses one, the same bytes go to aiohttp's Python parser with
their head tidied, so nothing is asked for twice. This is the only file that reaches under aiohttp's connections, and
tests/fetch/test_framing.py pins each thing that it leans on.
"""

import asyncio
import re
from collections.abc import Iterable
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http_exceptions import BadHttpMessage, HttpProcessingError
from aiohttp.http_parser import HttpResponseParserPy, RawResponseMessage

from crawler import limits

_Parsed = tuple[list[tuple[RawResponseMessage, aiohttp.StreamReader]], bool, bytes]

_STATUS_LINE = re.compile(rb"\s*.{0,4}?HTTP(?:/\S*)?[ \t]*(\d{3})?", re.I | re.S)  # Chromium skips 4 stray bytes
_FIELD = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.S)
_BUFFER_BYTES = 1 << 18

# A byte that is not UTF-8 travels as one of U+F780 to U+F7FF, as in the Encoding Standard's x-user-defined.
# Unlike a lone surrogate, that survives JSON, a browser and a text file.
_STAND_INS = {0xDC00 + byte: 0xF700 + byte for byte in range(128, 256)}
_STAND_IN = re.compile(rb"\xef[\x9e\x9f][\x80-\xbf]")


def cookie_text(raw: bytes) -> str:
    """A Set-Cookie value as text, from which `TolerantRequest` gets the same bytes back."""
    return raw.decode() if raw.isascii() else raw.decode(errors="surrogateescape").translate(_STAND_INS)


class TolerantResponse(aiohttp.ClientResponse):
    parser: "_TwoParsers"

    @property
    def was_reset(self) -> bool:
        """Whether a body that runs until the connection ends was ended by an error. aiohttp takes that for whole."""
        ending = self.parser.ending
        return bool(ending and ending.done() and not ending.cancelled() and ending.exception())


class TolerantRequest(aiohttp.ClientRequest):
    """For a session whose response class is TolerantResponse."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        protocol: Any = conn.protocol
        protocol._parser = parser = _TwoParsers(protocol, has_body=self.method != "HEAD")
        if not self.headers.get("Cookie", "").isascii():
            protocol.transport = _RawCookies(protocol)
        response: Any = await super().send(conn)
        response.parser = parser
        return response  # type: ignore[no-any-return]


class _TwoParsers:
    """Stands in for a connection's parser during one answer."""

    def __init__(self, protocol: ResponseHandler, *, has_body: bool) -> None:
        self.ending: asyncio.Future[None] | None = None  # of the connection, if that is what ends the body
        self._protocol = protocol
        self._parser: Any = protocol._parser
        self._has_body = has_body
        self._received = b""  # until the head is accepted
        self._body: aiohttp.StreamReader | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parser, name)

    def feed_data(self, data: bytes) -> _Parsed:
        if self._body is None:
            self._received += data
        try:
            parsed: _Parsed = self._parser.feed_data(data)
        except HttpProcessingError:
            if self._body is not None and not self._body.is_eof():  # or its reader would wait for ever
                self._body.set_exception(aiohttp.ClientPayloadError())
            if isinstance(self._parser, _TidyingParser) or not _STATUS_LINE.match(self._received):
                raise
            parsed = self._start_over()
        for message, body in parsed[0]:
            if message.code >= 200:
                self._note_head(message, body)
                break
        return parsed

    def _start_over(self) -> _Parsed:
        self._protocol.force_close()  # no one can tell where a next answer would begin
        self._parser = _TidyingParser(
            self._protocol,
            asyncio.get_running_loop(),
            _BUFFER_BYTES,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            max_headers=limits.HEADER_COUNT,
            payload_exception=aiohttp.ClientPayloadError,
            response_with_body=self._has_body,
            read_until_eof=True,
            auto_decompress=False,
            max_msg_queue_size=1,  # so what follows the answer is left unread
        )
        parsed: _Parsed = self._parser.feed_data(self._received)
        return parsed

    def _note_head(self, message: RawResponseMessage, body: aiohttp.StreamReader) -> None:
        self._received, self._body = b"", body
        if not body.is_eof() and not message.chunked and "Content-Length" not in message.headers:
            self.ending = self._protocol.closed
            if self.ending:  # asyncio would log an exception that no one had asked for
                self.ending.add_done_callback(lambda ending: ending.cancelled() or ending.exception())


class _TidyingParser(HttpResponseParserPy):
    lax = True  # even in Python's development mode

    def feed_data(self, data: bytes, *args: Any, **kwargs: Any) -> _Parsed:
        messages, upgraded, tail = super().feed_data(data, b"\n")
        while messages and messages[0][0].code < 200:  # such as 103 Early Hints: the answer is still to come
            self.message_consumed()
            messages, upgraded, tail = super().feed_data(b"", b"\n")
        return messages, upgraded, tail

    def parse_message(self, lines: list[bytes]) -> RawResponseMessage:
        if not (status := _STATUS_LINE.match(lines[0])):
            raise BadHttpMessage("no status line")
        fields = _with_one_framing(_fields(lines[1:]))
        return super().parse_message([b"HTTP/1.1 " + (status[1] or b"200"), *map(b":".join, fields), b""])


def _fields(lines: list[bytes]) -> list[tuple[bytes, bytes]]:
    """Folded lines are joined, and what is no header is left out."""
    unfolded = re.sub(rb"(?<![\r\n])[\r\n]++[ \t]+", b" ", b"\n".join(lines))
    return [(field[1], field[2]) for line in unfolded.splitlines() if (field := _FIELD.fullmatch(line))]


def _with_one_framing(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Chunks outrank a length, equal lengths are one, and a length that is no number is none."""

    def values_of(wanted: bytes) -> set[bytes]:
        return {each.strip().lower() for name, value in fields if name.lower() == wanted for each in value.split(b",")}

    others = [field for field in fields if field[0].lower() not in (b"content-length", b"transfer-encoding")]
    if b"chunked" in values_of(b"transfer-encoding"):
        return [*others, (b"Transfer-Encoding", b"chunked")]
    lengths = values_of(b"content-length") - {b""}
    if len(lengths) > 1:
        raise BadHttpMessage("different lengths")
    return [*others, *((b"Content-Length", length) for length in lengths if length.isdigit() and len(length) < 20)]


class _RawCookies:
    """Stands in for a connection's transport until a request's head is written: aiohttp writes only UTF-8."""

    def __init__(self, protocol: Any) -> None:
        self._protocol = protocol
        self._transport = protocol.transport

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        self._protocol.transport = self._transport
        head, gap, body = bytes(data).partition(b"\r\n\r\n")
        head = _STAND_IN.sub(lambda match: bytes([ord(match[0].decode()) & 0xFF]), head)
        self._transport.write(head + gap + body)

    def writelines(self, pieces: Iterable[bytes]) -> None:
        self.write(b"".join(pieces))
