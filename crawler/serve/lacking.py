"""What pages asked for and the folder lacks: why, and the command that gets it."""

import shlex
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from crawler.model import Reason, State
from crawler.policy.actions import Actions
from crawler.policy.admission import RULE_FOR
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import matches, path_of, site_of, without_time

_MOST_NOTED = 1000
_RENDER = "--render always"
# A script may have asked because a button was pressed, so the doubt that a login calls for is always due.
_ACTIONS = Actions([], signed_in=True)
_IN_PLAIN_WORDS: dict[str, str] = {
    Reason.EXCLUDED: "it matches the exclude pattern {detail}",
    Reason.NOT_INCLUDED: "it matches no include pattern",
    Reason.OUTSIDE_PREFIX: "it is outside the part of the site that was crawled",
    Reason.OFF_SITE: "it is on another site",
    Reason.OFF_SITE_ASSET: "it is on another host",
    Reason.MAX_DEPTH: "it is more clicks away than the crawl was allowed to go",
    Reason.MAX_PAGES_PER_SITE: "the crawl had reached its limit of pages for this site",
    Reason.MAX_PAGES: "the crawl had reached its limit of pages",
    Reason.MAX_FILE_SIZE: "it is larger than the crawl's limit",
    Reason.ROBOTS: "the site's robots.txt forbids it",
    Reason.NOFOLLOW: "the site asks crawlers not to follow the links to it",
    Reason.VIEW: "it looks like another view of a page that is saved",
    Reason.TRAP: "it looks like one of an endless row of pages",
}


class Lack(NamedTuple):
    url: str
    why: str
    flags: list[str] | None = None  # that make `resume` get it; None if none do
    is_action: bool = False
    undoes_a_choice: bool = False  # the flags change patterns that the user chose, so they join no other advice


class Lacking:
    def __init__(self, folder: CrawlFolder, resume: str, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._resume = resume
        self._say = say
        self._noted: dict[str, Lack] = {}
        self._has_advised_rendering = False

    def explain(self, url: str, record: Record | None, *, is_navigation: bool) -> Lack:
        url = record.url if record else without_time(url, time.time())  # the page will never ask for that time again
        if record.rule == Reason.ACTION if record else _ACTIONS.of_url(url):
            return Lack(url, "asking for it may change something on the site", is_action=True)
        if record is None and (pattern := next((each for each in self._excluded if matches(each, url)), None)):
            return Lack(url, _IN_PLAIN_WORDS[Reason.EXCLUDED].format(detail=pattern))
        if record is None:
            return Lack(url, "the crawl never met it", self._flags_for_unmet(url, is_navigation=is_navigation))
        if record.state == State.QUEUED:
            return Lack(url, "it is still queued", [])
        if record.state == State.FAILED:
            return Lack(url, f"its request failed: {record.reason}", ["--retry-failed"])
        why = _IN_PLAIN_WORDS.get(record.rule, "").format(detail=record.detail) or record.reason or record.state
        if not record.roles.embedded and _ACTIONS.of_url(url):  # an earlier rule refused it before it was judged
            return Lack(url, why, is_action=True)
        if flags := self._flags_for_patterns(record):
            return Lack(url, why, flags, undoes_a_choice=True)
        rule = RULE_FOR.get(record.rule)
        # Whether robots.txt may be ignored is not for a pasted command to decide.
        has_remedy = rule and rule.remedy and rule.reason not in (Reason.ROBOTS, Reason.NOFOLLOW)
        return Lack(url, why, [rule.remedy] if rule and has_remedy else None)

    @property
    def _settings(self) -> dict[str, Any]:
        """As they are now: the reader may have run a command that was advised."""
        return dict(self._folder.database.get("settings"))

    @property
    def _excluded(self) -> list[str]:
        return list(self._settings.get("exclude", []))

    def _flags_for_patterns(self, record: Record) -> list[str]:
        """A flag replaces the saved list, so it repeats what is to stay."""
        settings = self._settings
        if record.rule == Reason.EXCLUDED:
            name, patterns = "exclude", [each for each in self._excluded if not matches(each, record.url)]
        elif record.rule == Reason.NOT_INCLUDED or record.state == State.SET_ASIDE:
            name = "include" if record.rule == Reason.NOT_INCLUDED else "release"
            patterns = [*settings.get(name, []), record.url]
        else:
            return []
        return [f"--{name} {shlex.quote(pattern)}" for pattern in patterns or [""]]

    def _flags_for_unmet(self, url: str, *, is_navigation: bool) -> list[str] | None:
        settings = self._settings
        if is_navigation and ("?" in url or "#" in url):  # a form may have led there, and so it may be an action
            return None if settings.get("render") == "always" else [_RENDER]
        is_elsewhere = site_of(url) != site_of(self._folder.home_url()) and not settings.get("external_assets")
        needed = {"--assets": not settings.get("assets", True), "--external-assets": is_elsewhere}
        return [*(flag for flag, is_needed in needed.items() if is_needed), f"--also {shlex.quote(url)}"]

    def command(self, flags: list[str]) -> str:
        return " ".join([self._resume, *dict.fromkeys(flags)])

    def in_a_line(self, lack: Lack) -> str:
        is_advised = lack.flags is not None and not lack.undoes_a_choice
        remedy = f" To get it: {self.command(lack.flags or [])}" if is_advised else ""
        return f"Not in the copy: {lack.url[:500]} ({lack.why}).{remedy}"

    def note(self, lack: Lack) -> None:
        """Says so the first time."""
        is_browsers_own = path_of(lack.url) == "/favicon.ico" and not self._folder.find(lack.url)
        if lack.url not in self._noted and len(self._noted) < _MOST_NOTED and not is_browsers_own:
            self._noted[lack.url] = lack
            self._say(self.in_a_line(lack))

    def note_script_at_work(self) -> None:
        """A script asked for a file that no page names. There may be more on every page."""
        if not self._has_advised_rendering and self._settings.get("render") != "always":
            self._has_advised_rendering = True
            self._say(
                f"This site's scripts load files of their own. To get those of every page: {self.command([_RENDER])}"
            )

    def conclude(self) -> None:
        gettable = [each.flags for each in self._noted.values() if each.flags is not None and not each.undoes_a_choice]
        if len(gettable) > 1:
            rendering = [_RENDER] * self._has_advised_rendering
            command = self.command([*rendering, *(flag for flags in gettable for flag in flags)])
            self._say(f"To get all {len(gettable):,} files that were asked for: {command}")
