"""URLs as a browser resolves them, and the keys that say when two are the same.

Past this module a URL is a str that is absolute, http or https, ASCII, and has no fragment or password.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

from ada_url import join_url
from yarl import URL

from crawler import limits
from crawler.model import Call

_HAS_SCHEME = re.compile(r"tel:|[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)  # "host:8000" has none
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_SESSION_NAME = r"(?:jsessionid|phpsessid|aspsessionid\w*|oscsid|zenid|cftoken|cfid)"
_SESSION_ID = re.compile(rf";{_SESSION_NAME}=[^/?;]*|(?<=[?&]){_SESSION_NAME}=[^&]*&?|/\(S\(\w+\)\)", re.I)
_MAY_NEED_KEY = re.compile(r"[%?;(]").search
_PLACEHOLDER = "~the-page-itself~"
_ASCII = "".join(map(chr, range(128)))


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Where `href` leads from a page in `encoding`; None if it is not a usable web address."""
    if not href.isascii() and not encoding.startswith("utf"):
        href = _encode_query(href, encoding)
    try:
        url = join_url(base, href).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url:
        scheme, _, authority, path = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    return url[: limits.URL_LENGTH + 1]  # enough to be refused as too long


def resolver(base: str, encoding: str = "utf-8") -> Callable[[str], str | None]:
    """`resolve` for the many links of one page. Pages of one folder share most of the work."""
    root, folder = origin_of(base) + "/", folder_of(base)

    def resolve_here(href: str) -> str | None:
        href = href[: href.find("#") + 1 or None]
        if len(href) > limits.URL_LENGTH:  # data: URLs, mostly, which would fill the cache
            return resolve(base, href, encoding)
        url = _resolve_in(root if href[:1] == "/" else folder, href, encoding)
        return resolve(base, href, encoding) if url == _PLACEHOLDER else url

    return resolve_here


def resolve_all(base: str, hrefs: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """The distinct URLs that `hrefs` lead to, in order."""
    return list(filter(None, dict.fromkeys(map(resolver(base, encoding), dict.fromkeys(hrefs)))))


@lru_cache(maxsize=16_384)
def _resolve_in(folder: str, href: str, encoding: str) -> str | None:
    url = resolve(folder + _PLACEHOLDER, href, encoding)
    return _PLACEHOLDER if url and _PLACEHOLDER in url else url


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a query in the page's encoding; ada knows only UTF-8."""
    rest, hash_sign, fragment = href.partition("#")
    path, question_mark, query = rest.partition("?")
    query = "".join(_encode_character(character, encoding) for character in query)
    return path + question_mark + query + hash_sign + fragment


def _encode_character(character: str, encoding: str) -> str:
    if character.isascii():
        return character
    try:
        return quote(character.encode(encoding))
    except (UnicodeEncodeError, LookupError):
        return f"%26%23{ord(character)}%3B"


def resolve_header(base: str, value: str) -> str | None:
    """Resolve a URL from a header read as Latin-1. Its raw bytes are escaped as they came."""
    return resolve(base, quote(value.encode("latin-1"), safe=_ASCII))


def parse_typed(text: str, scheme: str = "http") -> tuple[str, str | None]:
    """A URL as a person types it, and the `user:password` in it, if any. Raises ValueError."""
    text = text.strip()
    authority = re.split(r"[/?#]", text, maxsplit=1)[0]
    maybe_password = "://" not in text and not text.lower().startswith(("mailto:", "xmpp:", "sip:", "javascript:"))
    if not _HAS_SCHEME.match(authority.rpartition("@")[2] if maybe_password else text) or text.startswith("//"):
        text = f"{scheme}://{text.removeprefix('//')}"
    shown = re.sub(r"(?<=//).*@", "", text)
    if not text.lower().startswith(("http:", "https:")):
        raise ValueError(f"{shown!r} is not a web address: only http and https can be crawled")
    url = resolve("about:blank", text) if not re.match(r"\w+:///", text) else None
    if url is None:
        raise ValueError(f"{shown!r} is not a valid URL")
    userinfo = join_url("about:blank", text).split("/", 3)[2].rpartition("@")[0]
    return url, unquote(userinfo) or None


def url_key(url: str) -> str:
    """Equal for spellings of one URL (RFC 3986, section 6.2.2), and whatever its session id."""
    if not _MAY_NEED_KEY(url):
        return url
    key, session_ids = _SESSION_ID.subn("", _ESCAPE.sub(_normalise_escape, url))
    if session_ids:
        key = key.rstrip("&")
    return key[:-1] if key.find("?") == len(key) - 1 else key  # yarl never sends an empty query


def _normalise_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


def request_key(url: str, call: Call | None) -> str:
    if call is None or (call.method == "GET" and not call.body):
        return url_key(url)
    return f"{call.method} {url_key(url)} {hashlib.sha1(call.body).hexdigest()}"


def on_the_wire(url: str) -> URL:
    """The URL for aiohttp. Without `encoded`, yarl would turn %26 into & and ask for another page."""
    return URL(url, encoded=True)


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def folder_of(url: str) -> str:
    return url[: url.partition("?")[0].rindex("/") + 1]


def path_of(url: str) -> str:
    return url[url.index("/", 8) :].partition("?")[0]


def host_of(url: str) -> str:
    return on_the_wire(origin_of(url)).raw_host or ""


def site_of(url: str) -> str:
    """Host and port. www and bare, http and https, are one site."""
    return url.split("/", 3)[2].removeprefix("www.")


def matches(pattern: str, url: str) -> bool:
    """Whether `pattern`, with * as its only wildcard, is a piece of `url`."""
    position = 0
    if "%" in url:
        url = _ESCAPE.sub(_normalise_escape, url)
    for piece in _pieces(pattern):
        position = url.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True


@lru_cache(maxsize=1024)
def _pieces(pattern: str) -> list[str]:
    return _ESCAPE.sub(_normalise_escape, quote(pattern, safe=_ASCII.replace(" ", ""))).split("*")
