"""What pages asked for and the folder lacks, and the command that gets it."""

import shlex
import time
from collections.abc import Callable

from crawler.model import Reason, State
from crawler.policy.admission import RULE_FOR
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import path_of, site_of, without_time

_MOST_NOTED = 1000
_RENDER = "--render always"


class Lacking:
    def __init__(self, folder: CrawlFolder, home: str, resume: str, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._home = home
        self._resume = resume
        self._say = say
        self._flags: dict[str, list[str] | None] = {}  # that get each URL; None if none do
        self._has_advised_rendering = False

    def note(self, url: str, record: Record | None, *, is_navigation: bool) -> str:
        """Says so the first time, and gives the same words."""
        url = url if record else without_time(url, time.time())  # the page will never ask for that time again
        why, flags = self._explain(url, record, is_navigation=is_navigation)
        remedy = "" if flags is None else f" To get it: {self._command(flags)}"
        words = f"The folder lacks {url[:500]} ({why}).{remedy}"
        is_browsers_own = record is None and path_of(url) == "/favicon.ico"
        if url not in self._flags and len(self._flags) < _MOST_NOTED and not is_browsers_own:
            self._flags[url] = flags
            self._say(words)
        return words

    def note_script_at_work(self) -> None:
        """A script asked for a file that no page names. There may be more on every page."""
        if not self._has_advised_rendering and self._folder.settings.get("render") != "always":
            self._has_advised_rendering = True
            self._say(
                f"This site's scripts load files of their own. To get those of every page: {self._command([_RENDER])}"
            )

    def conclude(self) -> None:
        gettable = [flags for flags in self._flags.values() if flags is not None]
        if len(gettable) > 1:
            rendering = [_RENDER] * self._has_advised_rendering
            command = self._command([*rendering, *(flag for flags in gettable for flag in flags)])
            self._say(f"To get all {len(gettable):,} files that were asked for: {command}")

    def _command(self, flags: list[str]) -> str:
        return " ".join([self._resume, *dict.fromkeys(flags)])

    def _explain(self, url: str, record: Record | None, *, is_navigation: bool) -> tuple[str, list[str] | None]:
        if record is None:
            return "the crawl never met it", self._flags_for_unmet(url, is_navigation=is_navigation)
        if record.state == State.QUEUED:
            return "it is still queued", []
        if record.state == State.FAILED:
            return record.reason, ["--retry-failed"]
        rule = RULE_FOR.get(record.rule)
        # Whether robots.txt may be ignored is not for a pasted command to decide.
        has_remedy = rule and rule.remedy and rule.reason not in (Reason.ROBOTS, Reason.NOFOLLOW)
        return record.reason or record.state, [rule.remedy] if rule and has_remedy else None

    def _flags_for_unmet(self, url: str, *, is_navigation: bool) -> list[str] | None:
        settings = self._folder.settings
        if is_navigation:  # a form may have led there, and so it may be an action
            return None if settings.get("render") == "always" else [_RENDER]
        is_elsewhere = site_of(url) != site_of(self._home) and not settings.get("external_assets")
        needed = {"--assets": not settings.get("assets", True), "--external-assets": is_elsewhere}
        return [*(flag for flag, is_needed in needed.items() if is_needed), f"--also {shlex.quote(url)}"]
