"""URLs as a browser resolves them, and the keys that say when two are the same.

Past this module a URL is a str that is absolute, http or https, ASCII, and has no password. It has no fragment either,
unless it is the route of a rendered app: see read/routes.py.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

from ada_url import join_url
from yarl import URL

from crawler import limits
from crawler.errors import BadUrl
from crawler.model import Call

# The endings of the programs that make pages and send files. They say nothing of what is sent.
PROGRAM_ENDINGS = (
    *(".php", ".php3", ".php4", ".php5", ".php7", ".php8", ".asp", ".aspx", ".ashx", ".asmx", ".axd"),
    *(".jsp", ".jspx", ".do", ".action", ".cgi", ".cfm", ".pl"),
)
PROGRAM_ENDING = "|".join(ending[1:] for ending in PROGRAM_ENDINGS)  # for a regular expression, without the dot

_HAS_SCHEME = re.compile(r"tel:|[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)  # "host:8000" has none
# As a rule: a port of its own, an IP address, a name of one word, or one under localhost.
_HAS_NO_CERTIFICATE = re.compile(r":|\A[\d.]++\Z|\A[^.]*+\Z|\.localhost\Z").search
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNTIDY_ESCAPE = re.compile(r"%(?!2[0-9A-CF]|3[A-F]|[89A-F][0-9A-F])[0-9a-fA-F]{2}")  # passes over the commonest
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_SESSION_NAME = r"(?:jsessionid|phpsessid|aspsessionid\w*|oscsid|zenid|cftoken|cfid)"
_TRACKING_NAME = r"(?:utm_\w+|[gd]clid|[gw]braid|fbclid|msclkid|yclid|ttclid|igshid|mc_[ce]id|_hs(?:enc|mi)|_g[al])"
_ABOUT_THE_VISITOR = re.compile(
    rf";{_SESSION_NAME}=[^/?;]*|(?<=[?&])(?:{_SESSION_NAME}|{_TRACKING_NAME})=[^&]*&?|/\(S\(\w+\)\)", re.I
)
# The same, for a URL in lower case. A pattern that starts with a set of characters is searched far faster.
_MAY_BE_ABOUT_THE_VISITOR = re.compile(rf"[?&;(](?:{_SESSION_NAME}=|{_TRACKING_NAME}=|s\()").search
_THE_PAGE = "~the-page-itself~"
# An href with nothing to escape or tidy: where it starts from, and the rest.
_SEGMENT = r"(?!\.|%2[eE])[\w!$%&()*+,.:;=@~-]*+"
_HOST = r"(?:(?!xn--)[a-z0-9-]{1,63}+\.)++[a-z]{2,}+"
_PLAIN_HREF = re.compile(
    rf"((?:https?:)?//{_HOST}/|/(?!/)|(?:\.\./)*+(?=[^/?#:]++(?!:)))"
    rf"({_SEGMENT}(?:/{_SEGMENT})*+(?:\?[\w!$%&()*+,./:;=?@~-]*+)?+)#?",
    re.A,
).fullmatch
_ALIKE_IN_EVERY_FOLDER = ("/", "http://", "https://")
_NO_DOCUMENT = ("data:", "javascript:", "mailto:", "tel:")
_LINKS_OF_A_FOLDER = 4000
_CLOCK_SLACK = 600  # seconds; a number further from now is taken for an id or a date
_FAMILIES = 4096  # further shapes share a number, so that counting them takes bounded memory
_NO_DIGITS = str.maketrans("", "", "0123456789")
_ASCII = "".join(map(chr, range(128)))


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Where `href` leads from a page in `encoding`; None if it is not a usable web address."""
    if href == "#" and base.startswith("http"):  # most pages link to their own sections
        return base.partition("#")[0]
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
    known = _links_in(folder_of(base), encoding)

    def resolve_here(href: str) -> str | None:
        url = known[href[: href.find("#") + 1 or None]]
        return resolve(base, href, encoding) if url is _THE_PAGE else url

    return resolve_here


def resolve_all(base: str, hrefs: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """The distinct URLs that `hrefs` lead to, in order."""
    known = _links_in(folder_of(base), encoding)
    distinct = dict.fromkeys([href[: href.find("#") + 1 or None] for href in dict.fromkeys(hrefs)])
    urls = [resolve(base, href, encoding) if (url := known[href]) is _THE_PAGE else url for href in distinct]
    return list(filter(None, dict.fromkeys(urls)))


class _Links(dict[str, str | None]):
    """Where each href leads from one folder; `_THE_PAGE` if that depends on the page, as `?a=1` does."""

    def __init__(self, folder: str, encoding: str) -> None:
        self._folder = folder
        self._encoding = encoding
        self._root = origin_of(folder) + "/"

    def __missing__(self, href: str) -> str | None:
        url: str | None
        if href.startswith(_ALIKE_IN_EVERY_FOLDER) and self._folder != self._root:
            url = _links_in(self._root, self._encoding)[href]
        elif plain := _PLAIN_HREF(href):  # a call to ada costs five times as much
            start, rest = plain.groups()
            url = (_start_of(start, self._folder) + rest)[: limits.URL_LENGTH + 1]
        elif href.startswith(_NO_DOCUMENT):
            url = None
        else:
            url = resolve(self._folder + _THE_PAGE, href, self._encoding)
            url = _THE_PAGE if url and _THE_PAGE in url else url
        if len(self) > _LINKS_OF_A_FOLDER:
            self.clear()
        if len(href) < 500:  # not data: URLs, which would fill the memory
            self[href] = url
        return url


@lru_cache(maxsize=1024)
def _start_of(start: str, folder: str) -> str:
    """Where the start of a plain href leads: none, some `../`, a slash, or a host."""
    if not start:
        return folder
    if start[0] == ".":
        ups = min(len(start) // len("../"), folder.count("/") - 3)
        return folder.rsplit("/", ups + 1)[0] + "/"
    if start == "/":
        return origin_of(folder) + "/"
    return folder.partition("//")[0] + start if start[0] == "/" else start


_links_in = lru_cache(maxsize=24)(_Links)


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


def parse_typed(text: str, scheme: str = "") -> tuple[str, str | None]:
    """A URL as a person types it, and the `user:password` in it, if any. Raises BadUrl.

    If it has no scheme it gets `scheme`, or by default the one that a browser tries first.
    """
    if not scheme:
        plain, secure = parse_typed(text, "http"), parse_typed(text, "https")  # each drops its own usual port
        is_secure = origin_of(plain[0]).endswith(":443") or not _HAS_NO_CERTIFICATE(secure[0].split("/")[2])
        return secure if is_secure else plain
    text = text.strip()
    authority = re.split(r"[/?#]", text, maxsplit=1)[0]
    maybe_password = "://" not in text and not text.lower().startswith(("mailto:", "xmpp:", "sip:", "javascript:"))
    if not _HAS_SCHEME.match(authority.rpartition("@")[2] if maybe_password else text) or text.startswith("//"):
        text = f"{scheme}://{text.removeprefix('//')}"
    shown = re.sub(r"\A((?>.*?//)).*@", r"\1", text, flags=re.S)
    if not text.lower().startswith(("http:", "https:")):
        raise BadUrl(f"{shown!r} is not a web address: only http and https can be crawled")
    url = resolve("about:blank", text) if not re.match(r"\w+:///", text) else None
    if url is None:
        raise BadUrl(f"{shown!r} is not a valid URL")
    userinfo = join_url("about:blank", text).split("/", 3)[2].rpartition("@")[0]
    return url, unquote(userinfo) or None


def url_key(url: str) -> str:
    """Equal for spellings of one URL (RFC 3986, section 6.2.2), and whatever its session id or tracking parameters."""
    if not ("?" in url or "%" in url or ";" in url or "(" in url):
        return url
    key = plain_url(_UNTIDY_ESCAPE.sub(_normalise_escape, url) if "%" in url else url)
    return key[:-1] if key.find("?") == len(key) - 1 else key  # yarl never sends an empty query


def plain_url(url: str) -> str:
    """Without its session id and tracking parameters: the name by which a page is given out."""
    if not _MAY_BE_ABOUT_THE_VISITOR(url.lower()):
        return url
    plain, dropped = _ABOUT_THE_VISITOR.subn("", url)
    plain = plain.rstrip("&") if dropped else plain
    return plain[:-1] if plain.find("?") == len(plain) - 1 else plain


def _normalise_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


def is_plain_get(call: Call) -> bool:
    return call.method == "GET" and not call.body and not range_of(call)


def range_of(call: Call | None) -> str:
    """The Range header of a spider's request, if it asks for only a part."""
    return next((value for name, value in call.headers.items() if name.lower() == "range"), "") if call else ""


def request_key(url: str, call: Call | None) -> str:
    if call is None or (is_plain_get(call) and not call.repeat):
        return url_key(url)
    return f"{call.method} {url_key(url)} {hashlib.sha1(call.body).hexdigest()} {call.repeat} {range_of(call)}".rstrip()


def on_the_wire(url: str) -> URL:
    """The URL for aiohttp. Without `encoded`, yarl would turn %26 into & and ask for another page."""
    return URL(url, encoded=True)


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def over_http(url: str) -> str:
    return "http:" + url.partition(":")[2]


def folder_of(url: str) -> str:
    return url[: url.partition("#")[0].partition("?")[0].rindex("/") + 1]


def path_of(url: str) -> str:
    return url[url.index("/", 8) :].partition("#")[0].partition("?")[0]


def route_as_path(url: str) -> str:
    """`/app/#/guide` as `/app/guide`, for whatever goes by the words of a path."""
    return folder_of(url) + url.partition("#")[2].lstrip("!/") if "#" in url else url


def family_of(url: str) -> int:
    """A number for the URLs of one shape: the same first segment, number of segments and names in the query."""
    segments = path_of(route_as_path(url)).removesuffix("/index.html").strip("/").split("/")
    names = sorted({pair.partition("=")[0] for pair in url.partition("?")[2].split("&")})
    section = segments[0].translate(_NO_DIGITS) if len(segments) > 1 else bool(segments[0])
    return zlib.crc32(repr((section, len(segments), names)).encode()) % _FAMILIES


def without_time(url: str, now: float) -> str:
    """Scripts add the time to a query in order to get past caches. It is no part of the file's address."""

    def is_time(value: str) -> bool:
        return len(value) in (10, 13) and value.isdecimal() and abs(int(value[:10]) - now) < _CLOCK_SLACK

    address, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if not is_time(pair.rpartition("=")[2])]
    return f"{address}?{'&'.join(kept)}" if query and kept else address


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
