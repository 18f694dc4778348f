"""What an entry URL's answer adds to the crawl, beyond its links: where the site is, and its sitemaps."""

from collections.abc import Callable

from crawler import limits
from crawler.frontier.graph import Graph
from crawler.model import ENTRY, GUESS, SITEMAP, UNLINKED, Target
from crawler.policy.admission import Admission
from crawler.policy.robots import RobotsCache
from crawler.policy.scope import Place
from crawler.store.rows import Rows
from crawler.urls import folder_of, origin_of, resolve_all

_MOST_ENTRY_FOLDERS = 20  # a longer list of entries names pages, and not the folders of sites


class Entries:
    def __init__(
        self, rows: Rows, graph: Graph, admission: Admission, robots: RobotsCache, notify: Callable[[str], None]
    ) -> None:
        self._rows = rows
        self._graph = graph
        self._admission = admission
        self._settings = admission.settings
        self._robots = robots
        self._notify = notify
        self._sitemap_folders: dict[str, set[str]] = {}  # in which one has been looked for, by origin

    def add_sitemaps(self, entry: Target) -> None:
        """A site that lives in a folder cannot write to its host's root, so its sitemap is in that folder."""
        if self._settings.spider:
            return
        origin = origin_of(entry.url)
        if origin not in self._sitemap_folders:
            self._graph.add(Target(0, f"{origin}/sitemap.xml", 0, GUESS), entry.id)
            for url in resolve_all(f"{origin}/robots.txt", self._robots.sitemaps(origin)):
                self._graph.add(Target(0, url, UNLINKED, SITEMAP), entry.id)
        tried = self._sitemap_folders.setdefault(origin, {f"{origin}/"})
        if len(self._settings.urls) <= _MOST_ENTRY_FOLDERS and (folder := folder_of(entry.url)) not in tried:
            tried.add(folder)
            self._graph.add(Target(0, f"{folder}sitemap.xml", 0, GUESS), entry.id)

    def follow_forward(self, entry: Target, url: str) -> None:
        """An entry page that sends its reader out of the prefix moves the crawl, as a redirect does."""
        scope, database = self._admission.scope, self._rows.database
        forwards = database.get("forwards", {})
        place = scope.place_of(url) if url else Place.INSIDE
        moves = forwards.pop(entry.url, None) == url or place is Place.OUTSIDE_PREFIX
        if place is Place.OFF_SITE:
            self._notify(f"{entry.url} forwards to {url.partition('?')[0]}, which is another site and is not crawled.")
        elif moves and entry.hops < limits.REDIRECTS and not self._admission.actions.of_url(url):
            forwards[entry.url] = url
            self.move_scope(entry, url)
            self._graph.add(Target(0, url, entry.depth, ENTRY, entry.hops + 1), entry.id)
        if forwards or database.get("forwards"):
            database.set("forwards", forwards)

    def move_scope(self, entry: Target, location: str) -> None:
        scope = self._admission.scope
        if not scope.holds_site(location):
            self._notify(f"{entry.url} redirects to {location.partition('?')[0]}, so the crawl goes on there.")
        scope.follow(entry.url, location)
        self._graph.rules_have_changed()
        if len(self._settings.urls) > 1 or entry.last_status:  # links there may have been skipped already
            self._rows.database.set("scope_moved", True)
