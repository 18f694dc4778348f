"""Whether a crawl is complete. Every command, and the library, has its answer from here.

"Complete" is a promise: nothing is known or suspected to be missing, beyond what the user's settings, robots.txt
and the rules on views and actions left out.
"""

from collections.abc import Iterator
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from crawler.model import Cause, Reason, Stop
from crawler.wording import count


class CrawlState(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"  # it ran to the end, but missed some
    STOPPED = "stopped"


class Lack(Enum):
    STOPPED = auto()
    ENTRY = auto()
    FAILED = auto()
    SET_ASIDE = auto()
    NOFOLLOW = auto()
    SCRIPTS = auto()
    SCRIPTS_ELSEWHERE = auto()
    CLICK = auto()
    GROWING = auto()


class Gap(NamedTuple):
    """One reason why the crawl is not complete."""

    lack: Lack
    text: str
    flags: str = ""  # with which a resume closes it


_SHORTFALLS = {
    Reason.SCRIPTS_ELSEWHERE: Gap(
        Lack.SCRIPTS_ELSEWHERE, "showed nothing without scripts or data from other hosts", "--external-assets"
    ),
    Reason.NOT_CLICKED: Gap(Lack.CLICK, "had a button that loads more", "--click SELECTOR"),
    Reason.STILL_GROWING: Gap(Lack.GROWING, "had not stopped growing at the limit of scrolls and clicks"),
}


class CrawlFacts(NamedTuple):
    """All that decides whether a crawl, or one of its sites, is complete."""

    is_running: bool
    ran_to_the_end: bool
    stop: Stop | None
    unreached: list[str]  # for each entry URL that gave nothing, why
    queued: int
    failed: int
    set_aside: int
    behind_nofollow: int  # links that content pages forbade us to follow
    pages: int
    shells: int  # pages that show nothing without scripts, and were not rendered
    entry_is_shell: bool
    assets_elsewhere: int  # that were left on other hosts
    shortfalls: dict[str, int]  # saved pages that have more to show, by Reason


class Completeness(NamedTuple):
    state: CrawlState
    gaps: list[Gap]

    @property
    def reasons(self) -> list[str]:
        return [gap.text for gap in self.gaps]


def completeness_of(found: CrawlFacts) -> Completeness:
    gaps = []
    is_stopped = bool(found.queued or found.stop or not found.ran_to_the_end)
    if is_stopped and not found.is_running:
        needs_password = found.stop and found.stop.cause is Cause.UNAUTHORISED
        text = found.stop.text if found.stop else "it was stopped"
        gaps.append(Gap(Lack.STOPPED, text, "--auth USER:PASSWORD" if needs_password else ""))
    if found.unreached and not (found.stop and found.stop.text in found.unreached):
        more = len(found.unreached) - 1
        gaps.append(Gap(Lack.ENTRY, found.unreached[0] + f", nor {count(more, 'more start URL')}" * bool(more)))
    if found.failed:
        gaps.append(Gap(Lack.FAILED, f"{count(found.failed, 'URL')} failed", "--retry-failed"))
    if found.set_aside:
        gaps.append(Gap(Lack.SET_ASIDE, f"{count(found.set_aside, 'URL')} set aside"))
    if found.behind_nofollow:
        text = f"nofollow kept the crawl from {count(found.behind_nofollow, 'URL')}"
        gaps.append(Gap(Lack.NOFOLLOW, text, "--ignore-robots"))
    gaps += _gaps_of_scripts(found)
    if found.is_running:
        return Completeness(CrawlState.RUNNING, gaps)
    return Completeness(
        CrawlState.STOPPED if is_stopped else CrawlState.INCOMPLETE if gaps else CrawlState.COMPLETE, gaps
    )


def _gaps_of_scripts(found: CrawlFacts) -> Iterator[Gap]:
    # A site's search page is a shell too. When the first page is, or most are, the site itself is behind its scripts.
    if found.shells and (found.entry_is_shell or 2 * found.shells >= found.pages):
        flags = "--render auto" + " --external-assets" * bool(found.assets_elsewhere)
        yield Gap(Lack.SCRIPTS, f"{count(found.shells, 'page')} showed nothing without scripts", flags)
    for rule, (lack, text, flags) in _SHORTFALLS.items():
        if number := found.shortfalls.get(rule):
            yield Gap(lack, f"{count(number, 'page')} {text}", flags)
