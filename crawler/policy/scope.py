"""Which URLs belong to the crawl."""

import re
from collections import defaultdict
from collections.abc import Collection

from crawler import limits
from crawler.config import Settings
from crawler.model import UNLINKED, Reason, Result, Role, State
from crawler.policy.actions import Actions, Sign, binds
from crawler.policy.suffixes import registered_domain
from crawler.policy.tokens import lacks_token
from crawler.urls import folder_of, host_of, matches, origin_of, path_of, site_of, url_key

MARKS = {sign: Role.MARK << place for place, sign in enumerate(Sign)}


def _skip(reason: Reason, detail: str = "") -> Result:
    return Result(State.SKIPPED, reason, detail)


class Scope:
    def __init__(
        self, settings: Settings, landings: dict[str, str], *, signed_in: bool, domains: Collection[str] = ()
    ) -> None:
        """`landings` maps each entry URL that redirected to where it has got so far."""
        self._landings = landings
        self.origins: set[str] = set()
        self._settings = settings
        self.actions = Actions(settings.release, signed_in=signed_in)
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
        tails = [site_of(url), *(".".join(labels[start:]) for start in range(len(labels)))]
        return not self._domains.isdisjoint(tails)

    def released(self, url: str) -> bool:
        return any(matches(pattern, url) for pattern in self._settings.release)

    def refusal(self, url: str, roles: int, depth: int, *, redirected: bool = False) -> Result | None:
        """Why this URL is not to be fetched, or None."""
        settings = self._settings
        if len(url) > limits.URL_LENGTH:
            return _skip(Reason.URL_TOO_LONG)
        for pattern in settings.exclude:
            if matches(pattern, url):
                return _skip(Reason.EXCLUDED, pattern)
        if roles & Role.ENTRY:
            return None
        sign = self.action_sign(url, roles, redirected=redirected)
        if sign and (not self.actions.is_released(url) or lacks_token(url)):
            return _skip(Reason.ACTION, sign)
        if roles & Role.SUPPORT:
            refusal = self._support_refusal(url, roles, depth)
            if refusal is None or not roles & Role.FOLLOWED:
                return refusal
            return refusal if refusal.reason == Reason.OFF_SITE_ASSET else self._page_refusal(url, roles, depth)
        return self._page_refusal(url, roles, depth)

    def _support_refusal(self, url: str, roles: int, depth: int) -> Result | None:
        if roles & Role.SUPPORT == Role.ASSET and not self._settings.assets:
            return _skip(Reason.ASSETS_OFF)
        if self.holds_site(url):
            unwanted = self._settings.max_depth is not None and not roles & Role.EMBEDDED
            if unwanted and (depth >= UNLINKED or roles == Role.GUESS):  # all that it lists would be too deep
                return _skip(Reason.MAX_DEPTH, str(self._settings.max_depth))
            return None
        if not roles & Role.ASSET:
            return _skip(Reason.OFF_SITE)
        return None if self._settings.external_assets else _skip(Reason.OFF_SITE_ASSET)

    def _page_refusal(self, url: str, roles: int, depth: int) -> Result | None:
        settings = self._settings
        prefixes = self._prefixes.get(site_of(url), ())
        if "/" not in prefixes and not self._in_domains(url):
            if not prefixes:
                return _skip(Reason.OFF_SITE)
            path = path_of(url_key(url)) + "/"
            if not any(path[: slash.end()] in prefixes for slash in re.finditer("/", path)):
                return _skip(Reason.OUTSIDE_PREFIX, ", ".join(sorted(prefixes)) if len(prefixes) <= 5 else "")
        if settings.include and not any(matches(pattern, url) for pattern in settings.include):
            return _skip(Reason.NOT_INCLUDED)
        if not roles & Role.FOLLOWED and roles & Role.NOFOLLOW and not settings.ignore_robots:
            return _skip(Reason.NOFOLLOW)
        if settings.max_depth is not None and depth > settings.max_depth:
            return _skip(Reason.MAX_DEPTH, str(settings.max_depth))
        return None

    def action_sign(self, url: str, roles: int, *, redirected: bool = False) -> Sign | None:
        if roles & (Role.ENTRY | Role.NAMED):
            return None
        if roles & Role.SUPPORT:
            return self.actions.of_loaded(url)
        if sign := self.actions.of_url(url, clicked=not redirected):
            return sign
        marks = (sign for sign, bit in MARKS.items() if roles & bit) if roles & Role.MARKS else ()
        return next((sign for sign in marks if binds(sign, url) or not roles & Role.FOLLOWED), None)


def _prefix_of(url: str) -> str:
    """The folder of `url`. /docs counts as a folder, as the whole host was clearly not meant."""
    path = path_of(url_key(url))
    folder = path[: path.rindex("/") + 1]
    return path + "/" if folder == "/" and path != "/" and "." not in path else folder
