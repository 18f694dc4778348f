"""One run of a crawl, as the commands and the library both see it."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from crawler.api import items_file, summary
from crawler.api.commands import resume_command
from crawler.config import Given
from crawler.errors import CrawlerError
from crawler.model import Cause, Settled, State
from crawler.policy.tokens import without_tokens
from crawler.runs import build
from crawler.runs.build import Mode
from crawler.runs.engine import Listener
from crawler.runs.plan import SECRET_NAME, Plan, make_plan
from crawler.store.database import translating_errors
from crawler.store.folder import Status
from crawler.urls import folder_of, path_of
from crawler.wording import duration, plainly
from crawler.workers import fork_ahead

if TYPE_CHECKING:
    from crawler.api.changes import Changes

__all__ = ["SECRET_NAME", "Figures", "Mode", "Run", "line_about", "open_run", "plan_run"]

_SLOW_SECONDS = 10  # after which a request is named


def plan_run(given: Given, mode: Mode, items_path: str | None = None) -> Plan:
    """Raises ConfigError or FolderError, and changes nothing. `items_path` is a file that the items are to go to."""
    items_file.check_before_planning(given, items_path)
    plan = make_plan(given, existing=mode is not Mode.CRAWL, command="refresh" if mode is Mode.REFRESH else "resume")
    items_file.check(plan, items_path)
    return plan


@contextlib.contextmanager
def open_run(
    plan: Plan, mode: Mode, notify: Callable[[str], None] = lambda text: None, *, may_fork: bool = False
) -> Iterator["Run"]:
    """Holds the folder. `may_fork` is for a process of our own, which has no thread and has opened nothing yet."""
    if may_fork:
        fork_ahead(plan.settings)
    with build.open_crawl(plan, mode, notify) as crawl:
        yield Run(crawl)


class Figures(NamedTuple):
    """How far a run has come."""

    done: int
    queued: int
    failed: int
    bytes: int
    depth: int
    waiting: str  # what is being waited for, in words


class Run:
    def __init__(self, crawl: build.Crawl) -> None:
        self.folder = crawl.folder
        self.is_kept = crawl.plan.folder is not None
        self._crawl = crawl
        self._began = time.monotonic()

    def prefix_hint(self) -> str:
        """For an entry URL deep in a site, whose user may have meant only that part."""
        plan = self._crawl.plan
        settings, entry = plan.settings, plan.settings.urls[0]
        deep = path_of(entry).count("/") > 1 and len(settings.urls) == 1
        if deep and "scope" not in plan.kept and not settings.spider and not settings.include:
            return f"Crawling the whole host. For only {folder_of(entry)}, add --scope prefix."
        return ""

    def resume_command(self, config: str | None, in_config: frozenset[str]) -> str | None:
        return resume_command(self.folder, config, in_config) if self.is_kept else None

    async def to_the_end(self, listener: Listener | None = None) -> None:
        """Cancel it to stop: all that was fetched is committed first."""
        with translating_errors(self.folder.path):
            await self._crawl.run(listener)

    # While it runs

    def figures(self) -> Figures:
        status, frontier = self.folder.status(running=True), self._crawl.frontier
        counts = status.counts
        queued, failed = counts[State.QUEUED], counts[State.FAILED]
        done = sum(counts.values()) - queued - failed - counts[State.SKIPPED] - counts[State.SET_ASIDE]
        return Figures(done, queued, failed, status.bytes, frontier.depth if frontier else 0, self._waiting_note())

    def _waiting_note(self) -> str:
        if not self._crawl.frontier:
            return ""
        schedule, now = self._crawl.frontier.schedule, time.monotonic()
        slow = [ticket for ticket in schedule.under_way if now - ticket.started_at >= _SLOW_SECONDS]
        notes = [schedule.waiting_note(now)]
        if slow:
            others = f", and {len(slow) - 1} more" if len(slow) > 1 else ""
            notes.append(f"still fetching {slow[0].target.url} after {duration(now - slow[0].started_at)}{others}")
        return "; ".join(filter(None, notes))

    # Once it is over

    def status(self) -> Status:
        return self.folder.status(running=False)

    @property
    def is_out_of_time(self) -> bool:
        stop = self.folder.stop
        return stop is not None and stop.cause is Cause.OUT_OF_TIME

    def error(self) -> CrawlerError | None:
        """Why it could not go on, if it could not. A limit that the user set is no error."""
        stop = self.folder.stop
        if stop is None or self.is_out_of_time:
            return None
        if stop.url:
            return CrawlerError(stop.text, url=stop.url, status=stop.status)
        lacking = [each for each in self.folder.entries() if each.state not in (State.SAVED, State.EMPTY)]
        if culprit := lacking[0] if lacking else next(self.folder.in_state(State.FAILED), None):
            return CrawlerError(stop.text, url=culprit.url, status=culprit.status or None)
        return CrawlerError(stop.text, url=self.folder.home_url())

    def changes(self) -> "Changes | None":
        """None unless the run was a refresh."""
        if not self._crawl.refreshing:
            return None
        from crawler.api.changes import changes_in

        return changes_in(self.folder)

    def moved_to(self, url: str) -> str | None:
        record = self.folder.find(url)
        return record.location if record and record.redirects else None

    def write_items(self, path: str) -> str:
        """Gives a line that says what was done."""
        return items_file.write(self.folder, path)

    def describe(self, status: Status, resume: str | None) -> list[str]:
        took = f" in {duration(time.monotonic() - self._began)}"
        return list(summary.describe(self.folder, status, resume, took=took))


def line_about(settled: Settled) -> str:
    """One URL's result, for a log."""
    response, decision = settled.visit.response, settled.decision
    url, location = without_tokens(settled.target.url), without_tokens(response.location)
    return f"{response.status or '---'} {decision.state:10} {url} {location or plainly(decision.reason)}".rstrip()
