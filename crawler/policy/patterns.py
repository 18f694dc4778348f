"""The pattern that a URL belongs to, and what its looks suggest.

Looks decide only when a pattern is sampled and how large the sample is. What its pages turn out to be decides the
rest: see `views`.
"""

import re
from collections import Counter
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from crawler.policy import action_words
from crawler.urls import folder_of, origin_of

CALENDAR = "calendar"
FILTERS = "filter combinations"
GROWING = "growing URL"
SESSION = "session id"
CHAIN = "endless chain"
LONGEST_EMPTY_CHAIN = 5000


class Suspicion(IntEnum):
    NONE = 0
    INSERTED = 1  # it is the URL of the page that links to it, with a folder put in
    ADDED = 2  # a known URL with a query added; its referrer's subject at some revision; or under /print/
    NAMED = 3  # it says that it is a view: `action=history`, `/feed/`, `sort=`


class Pattern(NamedTuple):
    text: str  # matches its members, as `release` and `exclude` read it
    suspicion: Suspicion = Suspicion.NONE
    trap: str = CHAIN  # what it is called if it proves to have no end
    patience: int = LONGEST_EMPTY_CHAIN  # empty pages in a row
    rearranges: bool = False  # it shows known things at another revision or in another order, so figures are no news


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VIEWS = _words("""
    edit history revisions revision rev version oldid diff compare blame annotate info backlink backlinks recent
    print printable preview export raw embed oembed amp feed rss rss2 atom trackback ical
    reply replyto replytocom quote share login signin register signup returnto
""")
# As a folder, most of those words name a section of real pages.
_VIEW_FOLDER = re.compile(r"/(?:edit|diff|blame|print|embed|amp|rss|atom)/").search
_SORTS = _words("sort sortby sort_by sorting order orderby order_by ordering")
_ORDERS = _SORTS | _words("dir direction asc desc c o")
_FORMATS = _words("format fmt export output")
_PLAIN_VERBS = _words("view show display read get open list browse download detail details") | _words(
    "topic thread forum board article page post item category profile home main default anzeigen voir ver"
)
_PAGING = _words("page paged pagenum pageno pg p start offset from after before cursor skip seite pagina continue")

_CALENDAR = re.compile(
    r"(?<!\d)[12]\d{3}(?:[-/_.]|%2F)(?:0?[1-9]|1[0-2]|W\d\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"[a-z]*(?!\d)"
    r"|[?&;/][\w-]*(?:date|year|month|week|day)[=/]-?\d|[?&;](?:y|yr|ym)=-?\d{3}"
    r"|[/=](?:(?:19|2\d)\d\d(?:0[1-9]|1[0-2])[0-3]\d|[1-4]\d{9}(?:000)?)(?![\w-])"  # 20240501, or Unix time
    r"|\b(?:cal|[ck]alend\w+|agenda|events?|schedule)\b[^\d]{0,40}\d",
    re.I,
)
_DATE_PART = re.compile(r"-?\d+|(?<=[/=-])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b", re.I)
TOKEN = re.compile(r"(?<==)(?=[a-z_-]*+\d)[\w-]{16,}|(?<=/)(?=[a-z]*+\d)[a-z0-9]{24,}(?=/)", re.I)
_FILTER_SEGMENTS = re.compile(r"(?:/[a-z]++[-_=:,][^/]++){3,}/?$", re.I)
_SCRIPT = re.compile(r"(?:^/|\.(?:php\d?|aspx?|jsp|cgi|pl|cfm|do))$", re.I).search
_PIECES = re.compile(r"[/?&;+, ]+")
_PAIRS = re.compile(r"([^&;=]+)(=[^&;]*)?")
_HAS_DIGIT = re.compile(r"\d").search
_IS_A_NAME = re.compile(r"[^\d/]").search
_NUMBERED = re.compile(r"(?<=/)\d+(?=/)")

_REPEATS = 4  # of one piece of a URL, to be suspect
_ABSURD_REPEATS = 12
_ABSURD_PIECES = 100
_SECTIONS = 3  # leading folders that tell one kind of page from another


def pattern_of(url: str, referrer: str, is_known: Callable[[str], bool]) -> Pattern | None:
    """None for a URL with nothing to remark on, whose pattern is `of_folder`."""
    trap = trap_of(url)
    if (trap and trap.trap == GROWING) or (url.endswith(".html") and "?" not in url):  # a static page is no view
        return trap
    address, _, query = url.partition("?")
    origin = origin_of(url)
    path = address[len(origin) :]
    rest, _, last = path.removesuffix("/").rpartition("/")
    if last in _VIEWS:
        return Pattern(f"{origin}/{'*/' * bool(rest)}{path[len(rest) + 1 :]}{_form(query)}", Suspicion.NAMED)
    if not trap and (folder := _VIEW_FOLDER(path)):
        return Pattern(f"{origin}{_NUMBERED.sub('*', path[: folder.end()])}*{_form(query)}", Suspicion.ADDED)
    if not query:
        if trap and trap.trap == SESSION and _is_part_of_known(url, is_known):
            return Pattern(trap.text, Suspicion.ADDED)
        return trap or (_inserted(url, referrer) if referrer.endswith(path[len(rest) :]) else None)
    pairs = [(name.lower(), value[1:].lower()) for name, value in _PAIRS.findall(query)]
    names = {name for name, _ in pairs}
    is_sorted = _is_reordering(url, referrer)
    if is_sorted or _names_a_view(pairs) or names <= _ORDERS:
        return Pattern(origin + (path if _SCRIPT(path) else "/*") + _form(query), Suspicion.NAMED, rearranges=is_sorted)
    if trap and trap.trap != SESSION:
        return trap
    picks_a_page = not (names.isdisjoint(_PAGING) and names.isdisjoint(action_words.NAMING))
    is_of_referrer = trap and picks_a_page and _is_about_the_same(url, referrer)
    if (trap or not picks_a_page) and not _SCRIPT(path) and (is_of_referrer or is_known(address)):
        text = origin + (_section(path) if picks_a_page else "/*") + _form(query)
        return Pattern(text, Suspicion.ADDED, trap.trap if trap else CHAIN, rearranges=bool(trap))
    return trap or Pattern(origin + _section(path) + _form(query))


def of_folder(url: str) -> Pattern:
    return Pattern(_NUMBERED.sub("*", folder_of(url)) + "*")


def _is_reordering(url: str, referrer: str) -> bool:
    """The page that links to it, by one of its columns; or a page so sorted, in another format."""
    (address, _, query), (their_address, _, their_query) = url.partition("?"), referrer.partition("?")
    ours, theirs = set(_PAIRS.findall(query.lower())), set(_PAIRS.findall(their_query.lower()))
    may_differ = _ORDERS | _FORMATS if _is_sorted(theirs) else _ORDERS
    return _is_sorted(ours) and address == their_address and all(name in may_differ for name, _ in ours ^ theirs)


def _is_sorted(pairs: set[tuple[str, str]]) -> bool:
    """`o=2.-1` gives columns by number, but `order=7` is a thing."""
    return any(name == "o" or (name in _SORTS and not _HAS_DIGIT(value)) for name, value in pairs)


def _is_part_of_known(url: str, is_known: Callable[[str], bool]) -> bool:
    """/commit/ID/a.txt, where /commit/ID is a page. That id names a thing, and no session."""
    token = TOKEN.search(url)
    return bool(token and is_known(url[: token.end()]))


def _is_about_the_same(url: str, referrer: str) -> bool:
    """/patch/a.txt?id=1 on /commit/a.txt, or /patch/?id=1 on /commit/?id=1."""
    (address, _, query), (their_address, _, their_query) = url.partition("?"), referrer.partition("?")
    name = address.rpartition("/")[2]
    return address != their_address and (query == their_query or (bool(name) and their_address.endswith(f"/{name}")))


def _inserted(url: str, referrer: str) -> Pattern | None:
    """/wiki/LinksTo/Tides, on /wiki/Tides."""
    ours, theirs = url.split("/"), referrer.split("/")
    shared = next((place for place, part in enumerate(theirs) if ours[place : place + 1] != [part]), 0)
    name = "/".join(theirs[shared:])
    if shared < 3 or len(ours) <= len(theirs) or not url.endswith(f"/{name}") or not _IS_A_NAME(name):
        return None
    return Pattern(url.removesuffix(name) + "*", Suspicion.INSERTED)


def _names_a_view(pairs: list[tuple[str, str]]) -> bool:
    """What a verb's place holds is a view unless it is a plain word for reading."""
    return any(
        name in _VIEWS
        or (name in action_words.VERB_SLOTS and value and value not in _PLAIN_VERBS)
        or (value in _VIEWS and name not in action_words.NAMING)
        for name, value in pairs
    )


def _form(query: str) -> str:
    """Only a value that says what is done is kept."""

    def starred(pair: re.Match[str]) -> str:
        name, value = pair[1].lower(), (pair[2] or "").lower()
        if name in action_words.VERB_SLOTS or (value[1:] in _VIEWS and name not in action_words.NAMING):
            return pair[0]
        return f"{pair[1]}=*" if value else "*"

    return "?" + _PAIRS.sub(starred, query) if query else ""


def _section(path: str) -> str:
    *folders, name = path[1:].split("/")
    if not folders or _SCRIPT(path):
        return _NUMBERED.sub("*", path)
    kept = next((place for place, folder in enumerate(folders[:_SECTIONS]) if _HAS_DIGIT(folder)), _SECTIONS)
    return "".join(f"/{folder}" for folder in folders[:kept]) + "/" + "*" * bool(name or folders[kept:])


# The looks of spaces with no end


@lru_cache(maxsize=4096)
def trap_of(url: str) -> Pattern | None:
    origin = origin_of(url)
    target = url[len(origin) :]
    path, _, query = target.partition("?")
    if growing := _growing(origin, target):
        return Pattern(growing[0], trap=GROWING, patience=growing[1])
    if query or _HAS_DIGIT(target):
        if TOKEN.search(target):
            return Pattern(origin + TOKEN.sub("*", target), trap=SESSION, patience=5)
        if _CALENDAR.search(target):
            return Pattern(origin + re.sub(r"\*+", "*", _DATE_PART.sub("*", target)), trap=CALENDAR, patience=150)
        if len(choices_in(query)) >= 3:
            return Pattern(f"{origin}{path}?*", trap=FILTERS, patience=200)
    if path.count("/") >= 3 and (filters := _FILTER_SEGMENTS.search(path[:500])):
        return Pattern(f"{origin}{path[: filters.start()]}/*", trap=FILTERS, patience=500)
    return None


def _growing(origin: str, target: str) -> tuple[str, int] | None:
    """Its pattern and patience. Absurd repetition is the one look that needs no sample."""
    plain = unquote(re.sub(r"%(?:25)+", "%", target)) if "%" in target else target  # a URL nested in its own query
    pieces = _PIECES.split(plain)[1:]
    if "////" in target:
        return f"{origin}{target.partition('////')[0]}////*", 5
    if len(pieces) == len(set(pieces)) and len(pieces) < _ABSURD_PIECES:
        return None
    counts = Counter(piece for piece in pieces if piece).most_common()
    # Short pieces repeat honestly, in paths such as /0/1/0/0/1.
    piece, count = next((each for each in counts if len(each[0]) > 2), ("", 0))
    pattern = f"{origin}{target[: max(1, target.find(piece))]}*"
    if len(pieces) >= _ABSURD_PIECES or count >= _ABSURD_REPEATS:
        return pattern, 0
    if count >= _REPEATS:
        return pattern, 5
    section = f"{origin}/{target.split('/')[1].partition('?')[0]}*"
    if count > 1 and "?" not in target:
        return section, 200
    return (section, 2000) if counts and counts[0][1] >= _REPEATS and "?" not in target else None


def choices_in(query: str) -> list[str]:
    """Each name=value of a query; `colour=red,blue` holds two."""
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return [f"{name}={value}" for name, _, values in pairs for value in re.split(r",|\||%2C|%7C", values)]


def differ_in_numbers_only(one: str, other: str) -> bool:
    return _DATE_PART.sub("", one) == _DATE_PART.sub("", other)
