"""Fingerprints: equal for the answers of one site that say the same, whatever their URL, id or time.

One is taken of every answer, so it works on the bytes and needs no parser. An ordinary page is known by its title
and by how many words each of its elements holds. One with no title, or next to no links, is known by its words.
So is one that proves to share only its title and its shape with another page: see `of_words`.
"""

import hashlib
import re
import zlib
from urllib.parse import quote, unquote

from crawler import limits
from crawler.model import HTML_TYPES, Response
from crawler.urls import path_of, site_of

NONE = 0  # for an answer that can be no notice, such as a picture

_SHORT_BYTES = 4000
_FEW_LINKS = 3
_FEW_WORDS = 3
_UNSEEN = re.compile(
    rb"<(?:(script|style|title)\b(?:[^<]++|<(?!/\1))*+|!--(?:[^-]++|-(?!->))*+)?[^>]*+>?", re.I | re.S
).sub
_ADDRESSES = re.compile(rb"""\b(?:href|src)=["']?([^"'\s>]++)""", re.I).findall
_WORDS = re.compile(rb"[!-~]++|[\x80-\xff]++").findall
_HAS_FIGURE_OR_PATH = re.compile(rb"[\d/]").search
_IS_ID_TIME_OR_PATH = re.compile(rb"/|\d:\d|(?<!\w)(?=\w{6})[a-z_]*+\d").search
_ALL_BUT_GAPS = bytes(set(range(256)) - set(b" <"))
_ID_IN_PATH = re.compile(r"(?<![\w-])(?=[\w-]{8})(?=[\d_-]*+[a-z])(?:[a-z_-]*+\d){3}[\w-]*+", re.I).sub
_AS_WORDS = bytes.maketrans(b"-_+", b"   ")


def of_answer(url: str, response: Response) -> int:
    """For an error or a redirect."""
    return _number(url, response.status, _destination(url, response.location).encode(errors="replace"))


def of_body(url: str, response: Response, body: bytes, title: str, *, figures_count: bool = False) -> int:
    """`figures_count` is for records, which may differ in nothing else. Ids and times still do not count."""
    kind = response.content_type
    if kind in HTML_TYPES:
        if response.body.size > limits.NOTICE_BYTES:
            return _number(url, response.status, response.body.digest)
        return _number(url, response.status, _gist_of_page(url, body, title, figures_count))
    if response.body.size > _SHORT_BYTES or not _may_be_notice(kind, body):
        return NONE
    return _number(url, response.status, b" ".join(_words(url, body, figures_count)) or body)


def words_of(url: str, body: bytes) -> set[bytes]:
    """What a page shows and where it leads, for telling how much of it another answer has kept."""
    return {*_words(url, _UNSEEN(b" ", body), figures_count=False), *_ADDRESSES(body)}


def say_different_things(url: str, body: bytes, other_url: str, other_body: bytes) -> bool:
    """For two pages with one fingerprint."""
    words, others = _words_beyond_its_url(url, body), _words_beyond_its_url(other_url, other_body)
    return min(len(words - others), len(others - words)) >= _FEW_WORDS


def of_words(url: str, body: bytes) -> int:
    """A dearer fingerprint, for a page whose title and shape do not tell it from others."""
    return _number(url, 0, b" ".join(sorted(_words_beyond_its_url(url, body))))


def _words_beyond_its_url(url: str, body: bytes) -> set[bytes]:
    """A notice may repeat any part of the URL, as in a trail of links."""
    address = unquote(url).lower().encode(errors="replace")
    return {word for word in set(_words(url, _UNSEEN(b" ", body), figures_count=False)) if word not in address}


def _may_be_notice(content_type: str, body: bytes) -> bool:
    return not body or content_type in ("", "text/plain") or content_type.endswith("json")


def _gist_of_page(url: str, body: bytes, title: str, figures_count: bool) -> bytes:
    if (title or len(body) > _SHORT_BYTES) and _has_many_links(body):
        return b"%b %d" % (_heading(url, title), zlib.crc32(body.translate(None, _ALL_BUT_GAPS)))
    words = _words(url, _UNSEEN(b" ", body), figures_count)
    if len(set(words)) < _FEW_WORDS:  # such as a page of pictures or of bare links
        echoes = (own := path_of(url)).encode(), quote(own, safe="").encode()
        words += (_heading(url, title), *(each for each in _ADDRESSES(body) if not each.endswith(echoes)))
    return b" ".join(words)


def _has_many_links(body: bytes) -> bool:
    position = links = 0
    while links <= _FEW_LINKS and (position := body.find(b"<a ", position) + 1):
        links += 1
    return links > _FEW_LINKS


def _heading(url: str, title: str) -> bytes:
    return b" ".join(_words(url, title.encode(errors="replace"), figures_count=True))


def _words(url: str, text: bytes, figures_count: bool) -> list[bytes]:
    """Less those that repeat the URL: any path, and the URL's last segment unless that is one common word."""
    text = text.lower()
    name = url.partition("?")[0].rstrip("/").rpartition("/")[2]
    if not name.isalnum():
        slug = unquote(name).lower().encode(errors="replace")
        text = text.replace(slug, b"").replace(slug.translate(_AS_WORDS), b"")
    is_noise = _IS_ID_TIME_OR_PATH if figures_count else _HAS_FIGURE_OR_PATH
    return [word for word in _WORDS(text) if word.isalpha() or not is_noise(word)]


def _destination(url: str, location: str) -> str:
    """Less its query, which so often holds a ticket or the way back."""
    address, own = location.partition("#")[0].partition("?")[0], path_of(url).rstrip("/")
    return _ID_IN_PATH("", address.replace(own, "") if own else address)


def _number(url: str, status: int, gist: bytes) -> int:
    """It fits SQLite's integers, and is the same in every process."""
    digest = hashlib.blake2b(b"%b %d %b" % (site_of(url).encode(), status, gist), digest_size=7).digest()
    return int.from_bytes(digest) + 1
