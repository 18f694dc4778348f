"""What `check` and `audit` share: their subject, which is a crawl folder or a site that is crawled for them."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from crawler.api import summary
from crawler.api.commands import resume_command
from crawler.api.given import NOT_FOR_INSPECTING
from crawler.api.observing import UNOBSERVED, Observer
from crawler.config import DEFINITIONS, Given
from crawler.config.settings import flag_of
from crawler.errors import ConfigError, CrawlerError
from crawler.policy.completeness import Lack
from crawler.store.folder import CrawlFolder

if TYPE_CHECKING:
    from crawler.api.running import Run
    from crawler.runs.plan import Plan


def is_url(target: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]*://", target, re.I))


def _unattended(run: "Run") -> None:
    from crawler.api.background import finish

    finish(run.to_the_end)


class Inspection(contextlib.ExitStack):
    """One such job. The temporary folders that it crawls into go when it ends."""

    def __init__(
        self,
        given: Given,
        typed: Collection[str],
        observer: Observer = UNOBSERVED,
        attend: "Callable[[Run], None]" = _unattended,
    ) -> None:
        """`typed` are the settings that were given for this job. A config file may hold others, which it ignores.

        `attend` takes each crawl that the job needs to its end.
        """
        super().__init__()
        self.given: Given = {key: value for key, value in given.items() if key not in NOT_FOR_INSPECTING}
        self.observer = observer
        self._typed = typed
        self._attend = attend
        self.refuse_settings("a check or an audit", but=DEFINITIONS.keys() - NOT_FOR_INSPECTING)

    def refuse_settings(self, subject: str, *, but: Collection[str]) -> None:
        for key in self._typed:
            if key not in but:
                raise ConfigError(f"{flag_of(key)} has no effect on {subject}")

    def open_target(self, target: str, *, usable: Collection[str]) -> CrawlFolder:
        """A URL is crawled afresh. `usable` are the settings that mean something for a folder."""
        if is_url(target):
            from crawler.runs.plan import make_plan

            output = self.enter_context(tempfile.TemporaryDirectory(prefix="crawler-"))
            return self.crawl(make_plan(self.given | {"urls": [target], "output": output}))
        self.refuse_settings("a folder that is already crawled", but=usable)
        try:
            return self.enter_context(CrawlFolder(target))
        except CrawlerError as error:
            if not os.path.exists(target):
                error.add_note("For a live site, give its URL with the scheme, as in https://example.com/")
            raise

    def crawl(self, plan: "Plan") -> CrawlFolder:
        from crawler.api.running import Mode, open_run

        run = self.enter_context(open_run(plan, Mode.CRAWL, self.observer.notify))
        self._attend(run)
        return run.folder


def coverage(folder: CrawlFolder, *, is_kept: bool) -> Iterator[str]:
    """How much of the site the crawl got, and what to do, unless that is all of it."""
    status, completeness = folder.status(running=None if is_kept else False), folder.completeness(running=False)
    if status.state == "complete" and not summary.limits_reached(status):
        return
    yield from summary.conclusion(folder, status, resume_command(folder) if is_kept else None)
    # A new crawl tries everything again by itself.
    lifts = {gap.lack: gap.flags for gap in completeness.gaps if gap.flags and gap.lack is not Lack.FAILED}
    if lifts and not is_kept:
        condition = "If the site is your own" if Lack.NOFOLLOW in lifts else "To get the rest"
        yield f"{condition}, run it again with {' '.join(lifts.values())}"
    yield "This covers only part of the site."


def error_about(folder: CrawlFolder | None, message: str) -> CrawlerError:
    """With the entry URL and its status, if the subject is a crawl."""
    entry = next(iter(folder.entries()), None) if folder else None
    return CrawlerError(message, url=entry.url, status=entry.shown_status or None) if entry else CrawlerError(message)
