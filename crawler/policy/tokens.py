"""Tokens in a URL's query: which of them authorise something, and the URL without their values.

A token that guards against forged requests always marks an action. Any other may only sign a file, and is then
part of that file's address. But a value that recurs across URLs signs none of them: it is a key, and a secret.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from crawler.urls import PROGRAM_ENDING

HIDDEN = "REDACTED"

# Also inside a URL that is another one's parameter.
_PARAMETER = re.compile(r"(?:[?&;]|%3F|%26)([\w.\[\]-]{1,60})(?:=|%3D)((?:(?!%26|%3F)[^&;])*+)", re.I)
_AGAINST_FORGERY = re.compile(
    r"nonce|csrf|xsrf|sectok|sesskey|authenticity|form_?(?:key|hash|token)|post_?key|verification_?token"
    r"|security_?token|^_token$",
    re.I,
)
_GRANTING = re.compile(r"token$|^tok$|^(?:auth|access|activation|confirm(?:ation)?|reset)_?(?:key|code)$", re.I)
_OF_A_SESSION = re.compile(r"session|secret|passw|jwt|api_?key|authorization|cookie|forgery|(?<![a-z])crumb", re.I)
_PAGING = re.compile(r"page|paging|next|prev|cursor|continu|resum|skip|after|before", re.I)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?:[0-9a-f]{10,}|[a-z0-9]{16,}|(?=(?:.*\d){4})[\w+/=-]{32,})", re.I | re.A)
# Long random values that name a thing or a visit, or that sign an address for reading.
_IDENTIFYING = re.compile(
    r"id\d?$|^(?:h|hb|hp|hpb|sha1?|commit|rev(?:ision)?|ref|v|ver|version|tag|name|title|slug|file|path|q|s)$"
    r"|page|cursor|after|before|sess|^utm_|^x-(?:amz|goog)-|signature|policy",
    re.I,
)
_PAGE_ENDING = rf"{PROGRAM_ENDING}|[sx]?html?|py|atom|rss|xml|json|ics"
_FILE = re.compile(rf"\.(?!(?:{_PAGE_ENDING})$)(?:[a-z][a-z0-9]{{1,4}}|7z)$", re.I)
_VALUES_REMEMBERED = 10_000
_DOWNLOADS = re.compile(r"/(?:downloads?|attachments?|files?|media)\b", re.I)


@lru_cache(maxsize=1024)
def is_token_name(name: str) -> bool:
    return bool(_AGAINST_FORGERY.search(name) or (_GRANTING.search(name) and not _PAGING.search(name)))


def is_secret_header(name: str) -> bool:
    """Whether a response header hands out a token or a session, as X-CSRF-Token and X-Session-Id do."""
    name = name.replace("-", "_")
    return is_token_name(name) or bool(_OF_A_SESSION.search(name))


def tokens_in(url: str, *, clicked: bool, wary: bool = False, known: Collection[str] = ()) -> Iterator[re.Match[str]]:
    """Each token that authorises something, as a match of its name and its value.

    A URL that is not `clicked` is loaded or redirected to, and its signature only grants reading. To a `wary`
    reader any random value that names nothing is a token. `known` are values that the page itself calls tokens.
    """
    for match in _PARAMETER.finditer(url, max(0, url.find("?"))) if "=" in url else ():
        name, value = match.groups()
        if not (wary or known or value == HIDDEN or is_token_name(name)):  # as for nearly all
            continue
        is_certain = value == HIDDEN or value in known or _AGAINST_FORGERY.search(name)
        may_be_token = clicked and (_is_granting(name, value) or (wary and _is_random(name, value)))
        if value and (is_certain or (may_be_token and not _names_file(url))):
            yield match


def has_token(url: str, *, wary: bool = False, known: Collection[str] = ()) -> bool:
    """For a link that needs a click."""
    return any(tokens_in(url, clicked=True, wary=wary, known=known)) if wary or known else _has_plain_token(url)


@lru_cache(maxsize=4096)
def _has_plain_token(url: str) -> bool:
    """Many links stand on every page of a site."""
    return any(tokens_in(url, clicked=True))


def without_tokens(url: str, *, clicked: bool = True, wary: bool = False, known: Collection[str] = ()) -> str:
    for match in reversed(list(tokens_in(url, clicked=clicked, wary=wary, known=known))):
        url = url[: match.start(2)] + HIDDEN + url[match.end(2) :]
    return url


def lacks_token(url: str) -> bool:
    """Whether a value was left out of it, so that it cannot be requested as it stands."""
    return HIDDEN in url and any(match[2] == HIDDEN for match in _PARAMETER.finditer(url))


class Secrets:
    """The long random values that a member's links have carried to more than one address."""

    def __init__(self) -> None:
        self._first_at: dict[str, str] = {}
        self._recurring: set[str] = set()

    def among(self, urls: Collection[str]) -> set[str]:
        if len(self._first_at) > _VALUES_REMEMBERED:
            self._first_at.clear()
        values = set()
        for url in urls:
            for name, value in _PARAMETER.findall(url, url.find("?")) if "?" in url else ():
                if len(value) >= 16 and _is_random(name, value):
                    values.add(value)
                    address = url.partition("?")[0]
                    if self._first_at.setdefault(value, address) != address:
                        self._recurring.add(value)
        return less_ids(values & self._recurring, urls)


def less_ids(values: set[str], urls: Iterable[str]) -> set[str]:
    """A value that also stands in a path names a thing, as a commit's hash does."""
    paths = "\n".join(url.partition("?")[0] for url in urls) if values else ""
    return {value for value in values if f"/{value}" not in paths}


def _is_granting(name: str, value: str) -> bool:
    """`?token=eth` names a thing: a secret is not one short word."""
    return is_token_name(name) and (len(value) >= 16 or (len(value) >= 6 and not value.isalpha()))


def _is_random(name: str, value: str) -> bool:
    return len(value) < 500 and not _IDENTIFYING.search(name) and bool(_RANDOM.fullmatch(unquote(value)))


def _names_file(url: str) -> bool:
    address, _, query = url.partition("?")
    path = address[address.find("/", 8) :]
    values = (pair.partition("=")[2] for pair in query.split("&") if "@" not in pair and "%40" not in pair)
    return bool(_FILE.search(path) or _DOWNLOADS.search(path) or any(map(_FILE.search, values)))
