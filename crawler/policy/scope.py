"""Where the crawl is: its sites, and on each the folders that it keeps to. It follows the entry URLs' redirects."""

import re
from collections import defaultdict
from collections.abc import Collection, Set
from enum import IntEnum, auto

from crawler.config import Settings
from crawler.policy.suffixes import registered_domain
from crawler.urls import folder_of, host_of, origin_of, path_of, site_of, url_key

ANY_DOMAIN = "."


class Place(IntEnum):
    INSIDE = auto()
    OUTSIDE_PREFIX = auto()
    OFF_SITE = auto()


class Scope:
    def __init__(self, settings: Settings, landings: dict[str, str], domains: Collection[str] = ()) -> None:
        """`landings` maps each entry URL that redirected to where it has got so far."""
        self._landings = landings
        self.origins: set[str] = set()
        self._settings = settings
        self._domains = {domain.lower().strip(".") for domain in domains}
        self._prefixes: dict[str, set[str]] = defaultdict(set)  # by site
        self._entries = set(settings.urls)
        self._landed_at: dict[str, set[str]] = defaultdict(set)  # the entries that led to each URL
        for entry, landing in landings.items():
            self._landed_at[landing].add(entry)
        for entry in settings.urls:
            self._add(entry)

    def follow(self, source: str, target: str) -> None:
        """An entry URL, or where it led, has redirected."""
        entries = self._landed_at.pop(source, None) or self._entries & {source}
        self._landed_at[target] |= entries
        for entry in entries:
            if self._settings.scope == "prefix" and site_of(target) == site_of(source):
                self._prefixes[site_of(source)].discard(_prefix_of(source))
            self._landings[entry] = target
            self._add(entry)

    def _add(self, entry: str) -> None:
        landing = self._landings.get(entry, entry)
        self.origins |= {origin_of(entry), origin_of(landing)}
        if self._settings.scope == "prefix":
            if site_of(landing) == site_of(entry) and landing.startswith(folder_of(entry)):
                # A folder that redirects to its own first page is still the folder that was meant.
                landing = landing if not entry.endswith("/") else entry
            self._prefixes[site_of(landing)].add(_prefix_of(landing))
            return
        self._prefixes[site_of(entry)].add("/")
        self._prefixes[site_of(landing)].add(_prefix_of(landing))
        if self._settings.scope == "domain":
            self._domains.add(registered_domain(host_of(entry)))

    def holds_site(self, url: str) -> bool:
        return site_of(url) in self._prefixes or self._in_domains(url)

    def _in_domains(self, url: str) -> bool:
        if not self._domains:
            return False
        labels = host_of(url).split(".")
        tails = [site_of(url), *(".".join(labels[start:]) for start in range(len(labels) + 1))]
        return not self._domains.isdisjoint(tails)

    def prefixes_at(self, url: str) -> Set[str]:
        return self._prefixes.get(site_of(url)) or frozenset()

    def place_of(self, url: str) -> Place:
        prefixes = self._prefixes.get(site_of(url))
        if (prefixes and "/" in prefixes) or self._in_domains(url):
            return Place.INSIDE
        if prefixes is None:
            return Place.OFF_SITE
        path = path_of(url_key(url)) + "/"
        is_inside = any(path[: slash.end()] in prefixes for slash in re.finditer("/", path))
        return Place.INSIDE if is_inside else Place.OUTSIDE_PREFIX


def _prefix_of(url: str) -> str:
    """The folder of `url`. /docs counts as a folder, as the whole host was clearly not meant."""
    path = path_of(url_key(url))
    folder = path[: path.rindex("/") + 1]
    return path + "/" if folder == "/" and path != "/" and "." not in path else folder
