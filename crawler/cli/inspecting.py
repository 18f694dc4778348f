"""What `check` and `audit` share: a crawl folder or a URL as their subject, and results that outlive a closed pipe."""

import contextlib
import os
import re
import signal
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from crawler.cli import flags, terminal
from crawler.config import DEFINITIONS, Given
from crawler.config.settings import flag_of
from crawler.errors import ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.runs.plan import Plan
    from crawler.store.folder import CrawlFolder

_NOT_FOR_INSPECTING = ("output", "urls_file", "spider", "spider_args", "scrapy_settings", "extract")
_LINES_ON_A_SCREEN = 5


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_verbosity(parser)
    flags.add_settings(parser, without=_NOT_FOR_INSPECTING)


def is_url(target: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]*://", target, re.I))


class Inspection(contextlib.ExitStack):
    """One run of such a command. The temporary folders that it crawls into go when it ends."""

    def __init__(self, arguments: Namespace) -> None:
        super().__init__()
        self.arguments = arguments
        given = flags.given_settings(arguments)
        self.given: Given = {key: value for key, value in given.items() if key not in _NOT_FOR_INSPECTING}
        signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))

    @property
    def most_listed(self) -> int | None:
        """Of one finding's pages, or of one kind's findings."""
        return _LINES_ON_A_SCREEN if sys.stdout.isatty() and not self.arguments.all else None

    def say(self, text: str) -> None:
        if not self.arguments.quiet:
            terminal.say(text)

    def refuse_settings(self, subject: str, *, but: Collection[str]) -> None:
        for key in DEFINITIONS:
            if vars(self.arguments).get(key) is not None and key not in but:
                raise ConfigError(f"{flag_of(key)} has no effect on {subject}")

    def open_target(self, *, usable: Collection[str]) -> "CrawlFolder":
        """A URL is crawled afresh. `usable` are the settings that mean something for a folder."""
        from crawler.store.folder import CrawlFolder

        target = self.arguments.target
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

    def crawl(self, plan: "Plan") -> "CrawlFolder":
        from crawler.cli.running import attend
        from crawler.runs.build import Mode, open_crawl

        crawl = self.enter_context(open_crawl(plan, Mode.CRAWL, self.say))
        if stopped_by := attend(crawl, self.arguments, streaming=False):
            self.close()
            os._exit(128 + stopped_by)  # a DNS lookup that hangs in a thread must not hold up the stop
        return crawl.folder

    def coverage(self, folder: "CrawlFolder") -> Iterator[str]:
        """How much of the site the crawl got, and what to do, unless that is all of it."""
        from crawler.cli import summary
        from crawler.policy.verdict import Lack

        is_kept = not is_url(self.arguments.target)
        status, verdict = folder.status(running=None if is_kept else False), folder.verdict(running=False)
        if status.state == "complete" and not summary.limits_reached(status):
            return
        yield from summary.conclusion(folder, status, summary.resume_command(folder) if is_kept else None)
        # A new crawl tries everything again by itself.
        lifts = {gap.lack: gap.flags for gap in verdict.gaps if gap.flags and gap.lack is not Lack.FAILED}
        if lifts and not is_kept:
            condition = "If the site is your own" if Lack.NOFOLLOW in lifts else "To get the rest"
            yield f"{condition}, run it again with {' '.join(lifts.values())}"
        yield "This covers only part of the site."


def damage_in(folder: "CrawlFolder", files: int) -> str:
    from crawler.cli.damage import repair_advice

    return f"it has {terminal.count(files, 'damaged file')}. {repair_advice(folder)}"


def show_all(lines: Iterable[str]) -> None:
    try:
        for line in lines:
            terminal.show(line)
        sys.stdout.flush()
    except BrokenPipeError:  # `check | head` keeps its exit code
        terminal.silence(sys.stdout)
