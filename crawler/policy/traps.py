"""Endless URL spaces.

A URL's looks alone never condemn it, short of absurd repetition. It is set aside only when it belongs to a
suspect family, that family's recent pages were all stale (no new text, no new links), and the page that
linked to it was stale too. So an archive or a forum that keeps saying new things is never cut short.
"""

import re
from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from crawler.model import ASSET, FRAME, LINK, UNLINKED, Decision, PageFacts, Reason, State, Target, Visit
from crawler.urls import folder_of, origin_of, url_key

_CALENDAR = re.compile(
    r"(?<!\d)[12]\d{3}(?:[-/_.]|%2F)(?:0?[1-9]|1[0-2]|W\d\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"[a-z]*(?!\d)"
    r"|[?&;/][\w-]*(?:date|year|month|week|day)[=/]-?\d|[?&;](?:y|yr|ym)=-?\d{3}"
    r"|[/=](?:(?:19|2\d)\d\d(?:0[1-9]|1[0-2])[0-3]\d|[1-4]\d{9}(?:000)?)(?![\w-])"  # 20240501, or Unix time
    r"|\b(?:cal|[ck]alend\w+|agenda|events?|schedule)\b[^\d]{0,40}\d",
    re.I,
)
_DATE_PART = re.compile(r"-?\d+|(?<=[/=-])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b", re.I)
_TOKEN = re.compile(r"(?<==)(?=[a-z_-]*+\d)[\w-]{16,}|(?<=/)(?=[a-z]*+\d)[a-z0-9]{24,}(?=/)", re.I)
_FILTER_SEGMENTS = re.compile(r"(?:/[a-z]++[-_=:,][^/]++){3,}/?$", re.I)
_DOWNLOAD = re.compile(r"\.(?:pdf|zip|gz|docx?|xlsx?|csv|txt|jpe?g|png|mp[34])$", re.I)
_STATIC = re.compile(r"\.(?:css|js|png|jpe?g|gif|webp|svg|ico|woff2?)$", re.I)
_IMAGE_ID = re.compile(r"(?:^|&)\w*(?:id|file|name|img|image|photo|date|src|url)=", re.I)
_PIECES = re.compile(r"[/?&;+, ]+")
_HAS_DATE_OR_QUERY = re.compile(r"[\d?;]").search

GROWING = "growing URL"
FILTERS = "filter combinations"

_REPEATS = 4  # of one piece of a URL, to be suspect
_ABSURD_REPEATS = 12
_ABSURD_PIECES = 100
_SHORT = 100  # characters; only a longer URL is refused for its looks alone
_DEEP = 50  # from here on every page is examined
_LONGEST_STALE_CHAIN = 5000
_REMEMBERED = 100_000
_BODIES = 10_000


class _Lead(Enum):
    NONE = auto()
    SUSPECT = auto()
    SOUND = auto()


class Family(NamedTuple):
    kind: str
    pattern: str  # matches its members, as `release` and `exclude` read it
    patience: int  # stale pages in a row


@lru_cache(maxsize=4096)
def family_of(url: str) -> Family | None:
    origin = origin_of(url)
    target = url[len(origin) :]
    path, _, query = target.partition("?")
    if growing := _growing(origin, target):
        return growing
    if _HAS_DATE_OR_QUERY(target):
        if _TOKEN.search(target):
            return Family("session id", origin + _TOKEN.sub("*", target), 5)
        if _CALENDAR.search(target):
            return Family("calendar", origin + _DATE_PART.sub("*", target), 150)
        if len(_choices(query)) >= 3:
            return Family(FILTERS, f"{origin}{path}?*", 200)
    if path.count("/") >= 3 and (filters := _FILTER_SEGMENTS.search(path[:500])):
        return Family(FILTERS, f"{origin}{path[: filters.start()]}/*", 500)
    return None


def _growing(origin: str, target: str) -> Family | None:
    plain = unquote(re.sub(r"%(?:25)+", "%", target)) if "%" in target else target  # a URL nested in its own query
    pieces = _PIECES.split(plain)[1:]
    if "////" in target:
        return Family(GROWING, f"{origin}{target.partition('////')[0]}////*", 5)
    if len(pieces) == len(set(pieces)) and len(pieces) < _ABSURD_PIECES:
        return None
    counts = Counter(piece for piece in pieces if piece).most_common()
    # Short pieces repeat honestly, in paths such as /0/1/0/0/1.
    piece, count = next((each for each in counts if len(each[0]) > 2), ("", 0))
    pattern = f"{origin}{target[: max(1, target.find(piece))]}*"
    if len(pieces) >= _ABSURD_PIECES or count >= _ABSURD_REPEATS:
        return Family(GROWING, pattern, 0)
    if count >= _REPEATS:
        return Family(GROWING, pattern, 5)
    section = f"{origin}/{target.split('/')[1].partition('?')[0]}*"
    if count > 1 and "?" not in target:
        return Family(GROWING, section, 200)
    return Family(GROWING, section, 2000) if counts and counts[0][1] >= _REPEATS and "?" not in target else None


def _choices(query: str) -> list[str]:
    """Each name=value of a query; `colour=red,blue` holds two."""
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return [f"{name}={value}" for name, _, values in pairs for value in re.split(r",|\||%2C|%7C", values)]


def worth_examining(target: Target) -> bool:
    """Reading a page's text costs as much as parsing it, so it is done only where a trap is possible."""
    is_deep = target.depth > _DEEP and (target.depth < UNLINKED or not target.met.listed)
    return target.call is None and ("?" in target.url or is_deep or bool(family_of(target.url)))


class Traps:
    """What this run has seen. Forgetting only makes pages look new, which errs toward crawling."""

    def __init__(self) -> None:
        self._blocks: set[int] = set()
        self._choices: set[int] = set()
        self._stale: dict[str, int] = {}  # pages in a row, by family
        self._levels: dict[bytes, int] = {}  # how deep in the path each body was first seen

    def observe(self, target: Target, visit: Visit, new_links: Callable[[Target, Visit], list[str]]) -> int:
        """Learn from a fetched page, and give the `stale_pages` count that its links inherit."""
        facts = visit.facts
        if facts is None:
            return 0
        if self._is_echo(target, visit, facts):
            return target.stale_pages + _LONGEST_STALE_CHAIN // 2  # so two in a row end the chain
        if facts.blocks is None:  # not examined; but /news/ that links to /news/news/ vouches for nothing
            namesake = f"{target.url}{target.url[:-1].rpartition('/')[2]}/"
            return int(target.url.endswith("/") and namesake in facts.urls(LINK))
        for memory in (self._blocks, self._choices, self._stale):
            if len(memory) > _REMEMBERED:
                memory.clear()
        family = family_of(target.url)
        shown = facts.urls(ASSET, FRAME)
        blocks = [*facts.blocks, *(hash(_picture(url, target.url, family)) for url in shown)]
        is_new = not self._blocks.issuperset(blocks)
        leads = set() if is_new else {self._lead(target.url, family, url) for url in new_links(target, visit)}
        self._blocks.update(blocks)
        self._choices.update(_choice_keys(target.url))
        if family:
            # Families that only lead to each other must not keep each other alive.
            count = self._stale.get(family.pattern, 0) + (_Lead.SUSPECT not in leads)
            self._stale[family.pattern] = 0 if is_new or _Lead.SOUND in leads else max(1, count)
        return 0 if is_new or leads - {_Lead.NONE} else target.stale_pages + 1

    def _is_echo(self, target: Target, visit: Visit, facts: PageFacts) -> bool:
        """The very bytes of a page higher up. A server that answers any path so makes relative links multiply."""
        if visit.rendered or not any(way.link for way, _ in facts.links):  # an application serves one shell for all
            return False
        if len(self._levels) > _BODIES:
            self._levels.clear()
        level = target.url.count("/")
        return level > self._levels.setdefault(visit.response.body.digest, level)

    def _lead(self, page: str, ours: Family | None, link: str) -> _Lead:
        """What a link that is new to the crawl promises."""
        theirs = family_of(link)
        path = link.partition("?")[0]
        if _DOWNLOAD.search(path):
            return _Lead.SOUND
        if theirs is None:
            more_of_the_same = path == page.partition("?")[0] or _DATE_PART.sub("", link) == _DATE_PART.sub("", page)
            grows = ours is not None and ours.kind == GROWING and link.startswith(folder_of(page))
            return _Lead.NONE if more_of_the_same or grows else _Lead.SOUND
        # A family promises nothing unless its latest page showed something.
        return _Lead.SUSPECT if theirs != ours and self._stale.get(theirs.pattern) == 0 else _Lead.NONE

    def refusal(self, target: Target) -> Decision | None:
        if target.stale_pages >= _LONGEST_STALE_CHAIN:
            origin = origin_of(target.url)
            start = re.split(r"(?<=.)[/\d]", target.url[len(origin) :], maxsplit=1)[0]
            family = Family("endless chain", f"{origin}{start}*", 0)
        elif (not target.stale_pages and len(target.url) < _SHORT) or (found := family_of(target.url)) is None:
            return None
        else:
            family = found
        if family.patience:
            if not target.stale_pages or self._stale.get(family.pattern, 0) < family.patience:
                return None
            if family.kind == FILTERS and not self._choices.issuperset(_choice_keys(target.url)):
                return None  # a value never tried, such as the next page number
        return Decision(State.SET_ASIDE, Reason.TRAP, family.pattern, f"{Reason.TRAP}: {family.kind}")


def _picture(asset: str, page: str, family: Family | None) -> str:
    """An archive of pictures may say nothing but the date. This is an asset, less what only makes it look new."""
    if family and family.kind == GROWING and asset.startswith(folder_of(page)):
        return ""
    path, _, query = url_key(asset).partition("?")
    if (
        _STATIC.search(path) or not _IMAGE_ID.search(query) or "sid=" in query.lower()
    ):  # the query is a version or a nonce
        query = ""
    if (session := _TOKEN.search(page)) and page[session.end() : session.end() + 1] == "/":  # relative, under it
        path = path.replace(session[0], "")
    return f"{path}?{query}"


def _choice_keys(url: str) -> list[int]:
    path, _, query = url.partition("?")
    return [hash((path, choice)) for choice in _choices(query)]
