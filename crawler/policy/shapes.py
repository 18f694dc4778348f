"""What a link's URL has in common with the URL of its page, and with the URLs of other links.

No word is known here. Shapes only say which links belong together and which are fetched first. What their pages
turn out to show decides the rest: see `views`.
"""

import re
import zlib
from collections.abc import Callable
from enum import IntFlag
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from crawler.policy.news import words_of
from crawler.urls import PROGRAM_ENDING, origin_of, path_of, route_as_path, url_key

_NUMBER = re.compile(r"-?\d+")
_HAS_DIGIT = re.compile(r"\d").search
_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}$").search
_SCRIPT = re.compile(rf"(?:^/|\.(?:{PROGRAM_ENDING}))$", re.I).search
_DATE = re.compile(r"(?<!\d)(?:[12]\d{3}(?:[-/_.]|%2F)[01]?\d|[12]\d{3}[01]\d[0-3]\d|[1-4]\d{9}(?:000)?)(?!\d)").search
_HEX_ID = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b")
_LONG_ID = re.compile(r"/(?=[a-z]*+\d)[a-z0-9]{20}", re.I).search


class Tie(IntFlag):
    """How a link stands to its page. These values are stored in crawl.db."""

    ABOUT = 1  # it is made of a page's URL or name: /Tides?action=history, /LinksTo/Tides, /Tides.pdf
    BELOW = 2  # and leads down its own page's path, with no query: /Tides/history, but also /Tides/spring
    REWORDED = 4  # or adds a word to the query: ?sort=name, but not ?page=2
    CHAIN = 8  # it differs in digits alone, as the next page or the next month does
    SAME_PATH = 16
    PAGING = 32  # its label is the number that it adds to the query


_HANDED_ON = Tie.ABOUT | Tie.REWORDED

IsSaved = Callable[[str], bool]  # of a URL


class Address(NamedTuple):
    """A URL, taken apart."""

    origin: str
    path: str
    pairs: list[str]

    @classmethod
    def of(cls, url: str) -> "Address":
        address, _, query = url_key(route_as_path(url)).partition("?")
        return cls(origin_of(address), path_of(address), list(filter(None, query.split("&"))))

    @property
    def name(self) -> str:
        return unquote(self.path.rstrip("/").rpartition("/")[2])

    @property
    def is_script(self) -> bool:
        """One path that serves many pages, so that a query names a page and does not vary one."""
        return bool(_SCRIPT(self.path))


def is_dated(url: str) -> bool:
    return bool(_DATE(url, 12))


def may_be_endless(url: str) -> bool:
    """Whether it holds a date or a long id, of which a site can always make another."""
    return bool(_DATE(url, 12) or _LONG_ID(url, 12))


def links_to_own_variants(url: str, links: list[str]) -> bool:
    """A quick test of all of a page's links, for any that has a query or is about the page."""
    address = url.partition("?")[0].rstrip("/")
    origin, name = origin_of(url), address[address.rfind("/") :]
    text = "\n".join(links) + "\n"
    if "?" in text and any("?" in link and link.startswith(origin) for link in links):
        return True
    if url.endswith(".html") or address == origin or name not in text:
        return False
    others = [link for link in links if name in link and link.rstrip("/") != address and link.startswith(origin)]
    return any(_is_about(Address.of(link), Address.of(url)) for link in others)


def tie_of(link: Address, page: Address, page_tie: Tie, label: str, is_saved: IsSaved) -> Tie:
    """`page_tie` is how the page itself was linked."""
    is_same_path = (link.origin, link.path) == (page.origin, page.path) and bool(link.pairs)
    tie = Tie.SAME_PATH if is_same_path else Tie(0)
    if _without_numbers(link) == _without_numbers(page):
        tie |= Tie.CHAIN | (page_tie & _HANDED_ON)
        return tie | Tie.ABOUT if is_about_a_saved_page(link, is_saved) else tie
    added = [pair for pair in link.pairs if pair not in page.pairs]
    if is_same_path and not link.is_script:
        tie |= page_tie & _HANDED_ON
    if _is_about(link, page) or is_about_a_saved_page(link, is_saved):
        tie |= Tie.ABOUT
    if Tie.ABOUT not in tie:
        return tie
    if not link.pairs:
        return tie | Tie.BELOW if link.path.startswith(page.path.rstrip("/") + "/") else tie
    number = label.rpartition(" ")[2]
    if is_same_path and number.isdecimal() and [pair.partition("=")[2] for pair in added] == [number]:
        return tie | Tie.PAGING | (page_tie & _HANDED_ON)
    return tie | tie_of_query(added)


def tie_of_query(added: list[str]) -> Tie:
    """For the pairs that a link adds to a page's URL."""
    values = (unquote_plus(pair.partition("=")[2]) for pair in added)
    is_numbers = all(_HAS_DIGIT(value) and not words_of(value) for value in values)
    return Tie.ABOUT if is_numbers else Tie.ABOUT | Tie.REWORDED


def _without_numbers(address: Address) -> str:
    return address.origin + _NUMBER.sub("", "&".join([address.path, *address.pairs]))


def _is_about(link: Address, page: Address) -> bool:
    if link.path == page.path:
        return set(link.pairs) > set(page.pairs) and (bool(page.pairs) or not page.is_script)
    if page.is_script:
        return False
    own, name = page.path.rstrip("/"), page.name
    if link.path.startswith((f"{own}/", f"{own}.")):
        return True
    values = (unquote_plus(pair.partition("=")[2]).replace(" ", "_").rstrip("/") for pair in link.pairs)
    return not name.isdecimal() and name in (link.name, *(value.rpartition("/")[2] for value in values))


def is_about_a_saved_page(link: Address, is_saved: IsSaved) -> bool:
    """That page's URL with a query, or with an ending."""
    if link.is_script:
        return len(link.pairs) > 1 and is_saved(f"{link.origin}{link.path}?{link.pairs[0]}")
    if (ending := _ENDING(link.path)) and is_saved(link.origin + link.path[: ending.start()]):
        return True
    return bool(link.pairs) and is_saved(link.origin + link.path)


def choices_in(pairs: list[str]) -> list[str]:
    """Each pair of a query, or only its name if its value is a number: action=edit, but oldid=."""
    return [_NUMBER.sub("", pair) for pair in pairs]


def without_ids(label: str) -> str:
    """An id is a name only where it stands alone."""
    return _HEX_ID.sub("", label).strip() or label


def is_growing(link: Address) -> bool:
    """Whether its path repeats itself, as relative links make it do on a server that answers any path."""
    segments = link.path.rstrip("/").split("/")
    return len(segments) - len(set(segments)) > 1


class Shape(NamedTuple):
    section: str  # the origin and the first segment of the path
    ending: str
    names: str  # of the pairs of its query that its page's URL does not have
    depth: int


def shape_of(link: Address, page: Address, tie: Tie) -> Shape:
    """A site sorts and filters all of its lists in one way, so the paths of such links do not matter."""
    first = link.path.split("/")[1]
    names_one_page = _HAS_DIGIT(first) or (unquote(first).partition(".")[0] == page.name and not page.is_script)
    ending = _ENDING(link.path)
    names = "&".join(pair.partition("=")[0] for pair in link.pairs if pair not in page.pairs)
    if Tie.REWORDED in tie and not link.is_script:
        return Shape(link.origin, ending[0] if ending else "", names, 0)
    section = f"{link.origin}/{'*' if names_one_page else first}"
    return Shape(section, ending[0] if ending else "/" * link.path.endswith("/"), names, link.path.count("/"))


def rank_of(link: Address, tie: Tie) -> int:
    """Lower ranks are fetched first. So a sorted list is judged after plain paging has shown all of its rows."""
    return len(link.pairs) + (100 if Tie.REWORDED in tie else 0)


def turn_of(url: str) -> int:
    """An order that is the same in every crawl, and spreads a sample over its group."""
    return zlib.crc32(url_key(url).split("/", 3)[3].encode())


# Patterns, as `release` and `exclude` read them


def pattern_of(link: Address, page: Address, tie: Tie) -> str:
    """For the link alone. `widened` makes it take in others of its shape."""
    own = [pair for pair in link.pairs if pair not in page.pairs]
    star = "*" * (len(own) < len(link.pairs))
    target = link.path + ("?" + "&".join(star + pair for pair in own) if link.pairs else "")
    return link.origin + (re.sub(r"(%[0-9A-F]{2})|\d[\d.:-]*(?<=\d)", _star, target) if Tie.CHAIN in tie else target)


def _star(match: re.Match[str]) -> str:
    return match[1] or "*"


def widened(pattern: str, other: str) -> str:
    """One pattern for two of the same shape."""
    (address, mark, query), (their_address, their_mark, their_query) = pattern.partition("?"), other.partition("?")
    ours, theirs = address.split("/"), their_address.split("/")
    if len(ours) != len(theirs):
        ours, theirs = [*ours[:3], ours[-1]], [*theirs[:3], f"*{theirs[-1]}"]
    segments = map(_common_segment, ours, theirs)
    pairs = map(_common_pair, query.split("&"), their_query.split("&"))
    return "/".join(segments) + (f"?{'&'.join(pairs)}" if mark and their_mark else "")


def _common_segment(one: str, other: str) -> str:
    ending = _ENDING(one)
    return one if one == other else "*" + (ending[0] if ending and other.endswith(ending[0]) else "")


def _common_pair(one: str, other: str) -> str:
    star = "*" * (one.startswith("*") or other.startswith("*"))
    one, other = one.lstrip("*"), other.lstrip("*")
    return star + (one if one == other else one.partition("=")[0] + "=" * ("=" in one and "=" in other) + "*")


def rough_pattern(url: str) -> str:
    """For any URL, whatever page links to it: its first segment, its ending, and the names in its query."""
    link = Address.of(url)
    first, slash, rest = link.path[1:].partition("/")
    ending = _ENDING(link.path)
    path = f"/{'*' if _HAS_DIGIT(first) and slash else first}{slash}"
    if rest or (not slash and first and not link.pairs):
        path = f"{path if slash else '/'}*{ending[0] if ending else ''}"
    names = "&".join(f"{pair.partition('=')[0]}=*" if "=" in pair else "*" for pair in link.pairs)
    return link.origin + path + (f"?{names}" if names else "")
