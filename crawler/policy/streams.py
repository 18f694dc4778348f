"""Telling a broadcast, which never ends, from a file that is sent with no declared length."""

import math
import re
from typing import NamedTuple

from crawler import limits
from crawler.model import Response
from crawler.urls import path_of

_NEVER_END = ("text/event-stream", "multipart/x-mixed-replace")
_RADIO_HEADERS = ("icy-name", "icy-br", "icy-metaint")
_FILE_HEADERS = ("etag", "last-modified", "content-disposition")
_MEDIA_FILE = re.compile(r"\.(mp[34]|m4[abv]|og[agv]|opus|aac|flac|wav|webm|mov|mkv)$", re.I)
_LIVE_NAME = re.compile(r"(?<![a-z])(live|stream|radio|listen|cam)", re.I)


class Patience(NamedTuple):
    """How much of a body is read before it is taken for a broadcast."""

    seconds: float = math.inf
    size: float = math.inf


_ENDLESS = Patience()


def patience_for(url: str, head: Response) -> Patience | None:
    """None for what is a broadcast by its headers alone."""
    headers = head.headers
    if headers.get("content-length"):
        return _ENDLESS
    if head.content_type in _NEVER_END or any(name in headers for name in _RADIO_HEADERS):
        return None
    if not head.content_type.startswith(("audio/", "video/", "application/ogg")):
        return _ENDLESS
    if _looks_recorded(path_of(url), headers):
        return Patience(limits.RECORDING_SECONDS)
    return Patience(limits.STREAM_SECONDS, limits.STREAM_BYTES)


def _looks_recorded(path: str, headers: dict[str, str]) -> bool:
    if any(name in headers for name in _FILE_HEADERS) or headers.get("accept-ranges") == "bytes":
        return True
    return bool(_MEDIA_FILE.search(path)) and not _LIVE_NAME.search(path.rpartition("/")[2])
