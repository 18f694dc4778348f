"""Where a link leads in the mirror: to a file, or else to the live site."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from crawler.export.source import LEFT_BY_SPIDER
from crawler.export.tree import free_name
from crawler.model import Reason, State
from crawler.read.routes import Route
from crawler.store.folder import CrawlFolder, Record
from crawler.store.names import better_ending
from crawler.urls import PROGRAM_ENDINGS, resolver

_REMEMBERED = 30_000
_SPACE = "".join(map(chr, range(33)))  # what a browser trims from a URL


class Place(NamedTuple):
    name: str = ""  # of its file; empty if the mirror lacks it...
    why: str = ""  # ...for this reason
    id: int = 0


_NOWHERE = Place()


class Places:
    """The file of each URL. `wanted` has a flag for each record's id."""

    def __init__(self, wanted: bytearray) -> None:
        self._wanted = wanted
        self._found: dict[str, Place] = {}

    def holds(self, record: Record) -> bool:
        is_wanted = record.id < len(self._wanted) and self._wanted[record.id]  # a running crawl adds records
        return bool(is_wanted) and record.has_copy and record.is_get

    def name_of(self, folder: CrawlFolder, record: Record) -> str:
        name = record.file or ""
        if record.is_html and name.lower().endswith(".xhtml"):  # it is written as HTML, which is not valid XML
            return free_name(folder, name, ".html")
        if name.lower().endswith(PROGRAM_ENDINGS):  # a folder from before downloads were given their own endings
            disposition = record.headers.get("content-disposition", "")
            if ending := better_ending(name[name.rindex(".") :], record.content_type or "", disposition):
                return free_name(folder, name, ending)
        return name

    def find(self, folder: CrawlFolder, url: str) -> Place:
        if (place := self._found.get(url)) is None:
            if len(self._found) >= _REMEMBERED:
                self._found.clear()
            place = self._found[url] = self._look_up(folder, url)
        return place

    def _look_up(self, folder: CrawlFolder, url: str) -> Place:
        if (record := folder.find(url)) is None:
            return Place(why=LEFT_BY_SPIDER if folder.had_spider else "never asked for")
        record = folder.end_of(record)
        if self.holds(record):
            return Place(self.name_of(folder, record), id=record.id)
        if record.has_copy:
            return Place(why="left out of this export")
        return Place(why=record.state if record.state == State.FAILED else record.reason or record.state)


class Linker:
    """Rewrites the links of the file `name`, and notes the assets and pages that it lacks."""

    def __init__(self, places: Places, folder: CrawlFolder, name: str) -> None:
        self.folder = folder
        self.lacking: dict[str, str] = {}  # why, by URL
        self.lacking_pages: dict[str, str] = {}
        self._places = places
        self._directory = name.rpartition("/")[0]
        self._resolve: Callable[[str], str | None] = lambda href: None
        self._is_own_base = True
        self._known: dict[str, tuple[str, str, Place]] = {}

    def resolve_from(self, base: str, encoding: str, *, is_own: bool = True) -> None:
        """`is_own` is whether `base` is the file's own URL."""
        self._resolve, self._is_own_base = resolver(base, encoding), is_own
        self._known = {}

    def href(self, href: str, is_asset: bool) -> str:
        address, hash_sign, fragment = href.partition("#")
        if not address and (self._is_own_base or is_asset):
            return href
        new, url, place = self._known.get(address) or self._learn(address)
        if is_asset and place.why:
            self.lacking[url] = place.why
        return new + hash_sign + fragment

    def link(self, href: str, route: Route | None = None) -> str | None:
        """For what a reader clicks. None for an action: a click in a copy must not change the live site."""
        address = href.partition("#")[0]
        if route:  # each route of an app has a file of its own
            url, place = route.url, self._places.find(self.folder, route.url)
        else:
            _, url, place = self._known.get(address) or self._learn(address)
        if place.why and place.why != Reason.OFF_SITE:
            self.lacking_pages[url] = place.why
        if place.why == Reason.ACTION:
            return None
        if not route:
            return self.href(href, False)
        return self.to_file(place.name) + f"#{route.anchor}" * bool(route.anchor) if place.name else url

    def to_file(self, name: str) -> str:
        return relative_href(self._directory, name)

    def place(self, href: str) -> Place:
        address = href.partition("#")[0]
        return (self._known.get(address) or self._learn(address))[2]

    def _learn(self, address: str) -> tuple[str, str, Place]:
        new, place = address, _NOWHERE
        if url := self._resolve(address) or "":  # none for mailto:, data: and the like
            place = self._places.find(self.folder, url)
            if place.name:
                new = relative_href(self._directory, place.name)
            elif not address.lstrip(_SPACE).startswith(("http://", "https://")):
                new = url
        self._known[address] = new, url, place
        return new, url, place


@lru_cache(maxsize=_REMEMBERED)
def relative_href(directory: str, name: str) -> str:
    """Escaped so that it means the same in an attribute, a srcset, a refresh and a stylesheet."""
    here, there = directory.split("/") if directory else [], name.split("/")
    shared = 0
    while shared < min(len(here), len(there) - 1) and here[shared] == there[shared]:
        shared += 1
    return "../" * (len(here) - shared) + quote("/".join(there[shared:]), safe="/@=$+")
