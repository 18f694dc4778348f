"""Finding the broken links in a folder of built files, with no server."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from crawler import limits
from crawler.model import ASSET, HTML_TYPES, SITEMAP, Body, Reason, Request, Response
from crawler.policy.actions import Actions
from crawler.policy.robots import OUR_TOKEN, Robots
from crawler.policy.tokens import without_tokens
from crawler.read import Unreadable, marks, reading, registry
from crawler.read.html import Document
from crawler.report import redirect_rules
from crawler.report.findings import Fault, LinkCheck, Options, Track, fault_of
from crawler.report.scan import Scan, scan_page
from crawler.report.static_host import File, StaticHost, name_of, type_of
from crawler.report.verdicts import Health, Verdict, judge
from crawler.store.folder import CrawlFolder
from crawler.store.parallel import map_records
from crawler.store.scratch.links import Holder, LinkNotes, open_link_notes
from crawler.urls import origin_of, path_of, resolve_all, site_of, url_key

Ask = Callable[[list[str]], CrawlFolder]  # gets other sites' answers for these URLs

_NOWHERE = "http://folder.invalid"  # stands for the host when none is given, and is never shown
_ROBOTS = "robots.txt"
_NO_FILE = Verdict(Health.BROKEN, "no such file")
_NO_FOLDER = Verdict(Health.UNSURE, "only some hosts serve it with that final /")
_PLACES_KEPT = 30_000


class _Place(Enum):
    PAGE = auto()
    FILE = auto()
    MISSING = auto()
    OUTSIDE = auto()


@contextlib.contextmanager
def check_built(
    path: str, base_url: str | None, track: Track, options: Options, ask: Ask | None = None
) -> Iterator[LinkCheck]:
    """`base_url` is where the folder will be served, and ends in /."""
    with open_link_notes() as notes:
        check = _BuiltCheck(StaticHost(Path(path)), base_url, notes, options)
        check.read_files(track, asks_outside=ask is not None)
        check.judge_outside(ask)
        yield check


class _Site:
    """Which file stands at which URL."""

    def __init__(self, host: StaticHost, base_url: str) -> None:
        self.host = host
        self._base_url = base_url
        self._site, self._prefix = site_of(base_url), path_of(url_key(base_url))
        self.place_of = lru_cache(_PLACES_KEPT)(self._place_of)
        rules = host.path / redirect_rules.FILE
        self._rules = redirect_rules.RedirectRules(rules.read_text("utf-8-sig", "replace")) if rules.is_file() else None

    def url_of(self, file: File) -> str:
        return self._base_url + file.url_path

    def inner_path(self, key: str) -> str | None:
        """None for a URL that is not the folder's."""
        path = path_of(key)
        is_inside = site_of(key) == self._site and f"{path}/".startswith(self._prefix)
        return path[len(self._prefix) :] if is_inside else None

    def end_of(self, key: str) -> str:
        """Where the host's redirects lead from a URL that has no file. Their paths start at the top of the folder."""
        if self._rules is None:
            return key
        for _ in range(limits.REDIRECTS):
            path = self.inner_path(key)
            target = None if path is None or self.host.serves(path) else self._rules.target_of(f"/{path}")
            if not target or not (urls := resolve_all(self._base_url, ["." * target.startswith("/") + target])):
                break
            key = url_key(urls[0])
        return key

    def name_at(self, key: str) -> str | None:
        return None if (path := self.inner_path(self.end_of(key))) is None else self.host.serves(path)

    def _place_of(self, key: str) -> _Place:
        if name := self.name_at(key):
            return _Place.PAGE if type_of(name) in HTML_TYPES else _Place.FILE
        return _Place.OUTSIDE if self.inner_path(self.end_of(key)) is None else _Place.MISSING


class _BuiltCheck(LinkCheck):
    def __init__(self, host: StaticHost, base_url: str | None, notes: LinkNotes, options: Options) -> None:
        super().__init__(notes, options, origin_of(base_url) if base_url else "")
        self._base_url = base_url or f"{_NOWHERE}/"
        self._files = _Site(host, self._base_url)

    def read_files(self, track: Track, *, asks_outside: bool) -> None:
        """Every page; then the stylesheets and other files that they lead to, and those that these lead to."""
        host = self._files.host
        scanner = _Scanner(self._base_url, anchors=self.options.anchors, asks_outside=asks_outside)
        total = sum(1 for _ in host.pages())
        self._take_all(track(map_records(scanner, host, host.pages()), total, "Checking links"))
        self._notes.add_files(filter(None, map(host.serves, (_ROBOTS, "sitemap.xml"))))
        while names := self._notes.take_files():
            self._take_all((file, scanner(host, file)) for file in map(host.file, names))
        self._match_anchors(self._files.name_at)

    def _take_all(self, scans: Iterable[tuple[File, Scan]]) -> None:
        files = self._files
        for file, scan in scans:
            self._take_in(file.name, scan)
            outside = {key for key in scan.keys if files.place_of(key) is _Place.OUTSIDE}
            self._notes.add_keys(outside)
            self._notes.add_files(filter(None, map(files.name_at, scan.keys - outside)))
            for key in scan.faults.keys() - outside - self._faults.keys():
                is_near_miss = path_of(key).endswith("/") and files.name_at(origin_of(key) + path_of(key)[:-1])
                self._faults[key] = Fault(without_tokens(key), _NO_FOLDER if is_near_miss else _NO_FILE)

    def judge_outside(self, ask: Ask | None) -> None:
        """Only what the scanner found safe to request has had its holders noted."""
        end_of = self._files.end_of
        safe = [end_of(key) for key in self._notes.distinct_keys() if self._notes.has_holder(key)] if ask else []
        answers = ask(safe) if ask and safe else None
        for key in self._notes.distinct_keys():
            if answers and (asked := answers.find(end_of(key))):
                end = answers.end_of(asked)
                self._faults[key] = fault_of(asked, end, judge(end, external=True))
            elif ask:
                self.unchecked[Reason.ACTION] += 1
            else:
                is_own_site = site_of(end_of(key)) == site_of(self._base_url)
                self.unchecked[Reason.OUTSIDE_PREFIX if is_own_site else Reason.OFF_SITE] += 1

    def blindness(self) -> str:
        if not self.pages:
            return f"{self._files.host.path} holds neither a crawl nor an HTML file that can be read"
        if self.shells == self.pages:
            return "no page shows anything without scripts; serve the folder, and check its URL with --render auto"
        return ""

    def file_of(self, url: str) -> str | None:
        path = self._files.inner_path(url_key(url if self.site else _NOWHERE + url))
        return os.path.relpath(self._files.host.path / name_of(path)) if path else None

    def _shown(self, url: str) -> str:
        return url.removeprefix(_NOWHERE)


class _Scanner:
    """Reads one file, perhaps in another process. Of its keys, it keeps those that lead to no page of the folder."""

    def __init__(self, base_url: str, *, anchors: bool, asks_outside: bool) -> None:
        self._base_url = base_url
        self._anchors = anchors
        self._suspect = (_Place.MISSING, _Place.OUTSIDE) if asks_outside else (_Place.MISSING,)
        self._site: _Site | None = None  # made where it is used, as its caches do not pickle

    def __call__(self, host: StaticHost, file: File) -> Scan:
        site = self._site = self._site or _Site(host, self._base_url)
        try:
            with reading():
                scan = self._read_page(site, file) if file.is_html else self._read_other(site, file)
        except (OSError, Unreadable):
            return Scan(unreadable=True)
        scan.keys = {key for key in scan.keys if site.place_of(key) in (_Place.FILE, _Place.OUTSIDE)}
        return scan

    def _read_page(self, site: _Site, file: File) -> Scan:
        body = _read(site.host, file, limits.HTML_BYTES + 1)
        page = Document.from_bytes(site.url_of(file), body, file.content_type)
        return _without_actions(site, scan_page(page, self._is_suspect, anchors=self._anchors), page)

    def _read_other(self, site: _Site, file: File) -> Scan:
        scan, url = Scan(), site.url_of(file)
        for kind, target in _references(site.host, file, url):
            scan.keys.add(key := url_key(target))
            if self._is_suspect(key):
                scan.faults[key] = [Holder(url, kind, "")]
        return _without_actions(site, scan, None)

    def _is_suspect(self, key: str) -> bool:
        return self._site is not None and self._site.place_of(key) in self._suspect


def _read(host: StaticHost, file: File, most: int) -> bytes:
    with open(host.path / file.name, "rb") as stream:
        return stream.read(min(most, file.size))


def _references(host: StaticHost, file: File, url: str) -> Iterator[tuple[str, str]]:
    """Each (kind, URL) in a file that is no page, as a crawl would read it."""
    if file.name == _ROBOTS:
        text = _read(host, file, limits.ROBOTS_BYTES).decode("utf-8-sig", errors="replace")
        yield from (("sitemap", each) for each in resolve_all(url, Robots(text, OUR_TOKEN).sitemaps))
        return
    request = Request(url, roles=SITEMAP if "sitemap" in file.name.rpartition("/")[2] else ASSET)
    response = Response(200, content_type=file.content_type, body=Body(size=file.size))
    served = registry.Served(request, response, lambda most: _read(host, file, most))
    facts = registry.read(served, registry.Habits(_actions(), None, parses_for_spiders=False))
    for way, urls in facts.links:
        kind = "sitemap" if facts.is_sitemap else "asset" if way.embedded else "link"
        yield from ((kind, each) for each in urls)


def _without_actions(site: _Site, scan: Scan, page: Document | None) -> Scan:
    """Suspects on other sites will be requested, so none may be an action."""
    if outside := [key for key in scan.faults if site.place_of(key) is _Place.OUTSIDE]:
        marked = marks.marked_links(outside, _actions(), page)
        for key in outside:
            if key in marked or _actions().of_url(key) or _actions().of_url(site.end_of(key)):
                del scan.faults[key]
    return scan


@lru_cache(1)
def _actions() -> Actions:
    return Actions([], signed_in=False)
