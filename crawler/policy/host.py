"""How one host is doing, and what to do about it. Events go in, instructions come out, and `_TABLE` joins them.

Several different URLs failing with no good answer between them is an outage. While it lasts, one request at a time
goes out and failures use up no retries. Where doubt remains whether the host is in trouble or only some of its
pages are, a probe decides: a page that is known to be good. A limiter that stays shut is waited out in the same way,
but what the throttle has learnt from it is kept. A host that is left keeps its URLs queued for another run.
"""

import math
from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from random import Random
from typing import Any, NamedTuple

from crawler import limits
from crawler.model import Cause, Reason, Response, Stop
from crawler.policy import retry
from crawler.policy.throttle import Throttle
from crawler.urls import origin_of

_FAILURES = 5
_OWN_FAILURES = 3  # a limiter may well catch one URL again, since a retry goes first
_FEW = 20  # failing URLs; with no others left, they may just be broken pages
_NOTHING_LISTENS = (Reason.REFUSED, Reason.DNS, Reason.UNREACHABLE, Reason.PROXY)
_PAGE_BUG_SECONDS = 15
_BAN = "even for pages that worked: the crawler was banned, or its login has lapsed"


class Health(Enum):
    WELL = auto()
    DOWN = auto()
    LEFT = auto()


class Tries(NamedTuple):
    """One URL's failures so far."""

    spent: int = 0  # retries
    failed_at: float = 0
    lone_failures: int = 0  # that came after another URL had worked since its last
    alone: bool = False  # it fails on its own account, and says nothing about its host


class Backlog(NamedTuple):
    """What else there is to ask of the host."""

    is_busy: bool = False  # other requests are in flight
    has_more: bool = False  # others are waiting
    parked: int = 0  # that failed in this outage


# Events


class Answered(NamedTuple):
    """A proper answer, good or bad."""

    url: str
    started: float
    response: Response
    wait: float | None = None  # before the next request


class Failed(NamedTuple):
    """An answer that may pass, or none."""

    url: str
    started: float
    response: Response
    wait: float | None  # that the host asked for
    tries: Tries
    backlog: Backlog


class Probed(NamedTuple):
    url: str
    started: float
    response: Response
    is_right: bool
    wait: float | None = None


class RobotsRead(NamedTuple):
    url: str
    delay: float


class RobotsFailed(NamedTuple):
    url: str
    started: float
    response: Response
    wait: float | None
    tries: Tries


# Instructions


class Retry(NamedTuple):
    tries: Tries
    at: float


class Park(NamedTuple):
    """Keep the URL until the host is back."""

    tries: Tries


class Unpark(NamedTuple):
    pass


class Probe(NamedTuple):
    """Send nothing else until one is right."""


class Leave(NamedTuple):
    stop: Stop


Event = Answered | Failed | Probed | RobotsRead | RobotsFailed
Instruction = Retry | Park | Unpark | Probe | Leave


class HostState:
    def __init__(
        self, name: str, throttle: Throttle, retries: int, dice: Random, can_probe: Callable[[], bool]
    ) -> None:
        self.name = name
        self.throttle = throttle
        self.health = Health.WELL
        self._retries = retries
        self._dice = dice
        self._can_probe = can_probe
        self._worked_url = ""  # the latest that got a proper answer
        self._answers = 0
        self._worked_at = 0.0  # when the latest request that got a proper answer was sent
        self._failing: set[str] = set()  # since the last proper answer came
        self._unrefuted: dict[str, float] = {}  # when each failed, if no request that was sent since has worked
        self._blamed: set[str] = set()  # they were failing while a probe was not
        self._failures_needed = _FAILURES
        self._overloads: deque[tuple[int, str]] = deque(maxlen=4)  # which answer each was, and for what URL
        self._down_since = 0.0
        self._recovered_at = -math.inf
        self._tries_while_down = 0
        self._probe_failed = False
        self._last_failure = Response()

    def on(self, event: Event, now: float) -> list[Instruction]:
        """A failed URL that gets neither Retry nor Park has had its last try."""
        handler = _TABLE[self.health].get(type(event))
        return handler(self, event, now) if handler else []

    @property
    def probe_gap(self) -> float:
        return min(0.25 * 2.0 ** min(self._tries_while_down, 5), 5.0)

    @property
    def _trouble(self) -> str:
        return retry.trouble_of(self._last_failure)

    @property
    def _is_limited(self) -> bool:
        return retry.is_refusal(self._last_failure)

    @property
    def _may_be_down(self) -> bool:
        """Errors come faster than pages, so an outage's first errors are mixed with good answers from before it."""
        return len(self._unrefuted) >= self._failures_needed

    # Answers

    def _answered(self, event: Answered, now: float) -> list[Instruction]:
        self._answers += 1
        self._worked_at = max(self._worked_at, event.started)
        self._failing.clear()
        if self._unrefuted:
            self._unrefuted = {url: at for url, at in self._unrefuted.items() if at > event.started}
        self.throttle.answered(event.started, now, event.response.latency)
        self._worked_url = event.url
        if event.wait:
            why = f"answered {retry.status_line(event.response.status)}"
            if event.wait > limits.WAIT_SECONDS:
                return self._leave_for_wait(f"{why} and asks for a wait", event.wait)
            self.throttle.pause(now + event.wait, why)
        return []

    def _answered_while_down(self, event: Answered, now: float) -> list[Instruction]:
        if event.started < self._down_since:  # it says nothing about the time since
            return []
        if self._tries_while_down > 1 and not self._is_limited:
            # Spells of 503 in quick succession are a limiter's windows.
            is_recurring = self._down_since - self._recovered_at < limits.OUTAGE_SECONDS
            if not (is_recurring and self._last_failure.status == 503):
                self.throttle.recovered(now)
            self._recovered_at = now
        return [*self._come_back(), *self._answered(event, now)]

    def _come_back(self) -> list[Instruction]:
        if self._tries_while_down <= 1 and not self._is_limited:  # a false alarm: this site has runs of bad pages
            self._failures_needed *= 2
        self.health = Health.WELL
        return [Unpark()]

    # Failures

    def _failed(self, event: Failed, now: float) -> list[Instruction]:
        if self._is_crowded_out(event, now):  # which says nothing about the URL, nor that the host is down
            return [Retry(event.tries, now)]
        tries = self._note_failure(event, now)
        if left := self._obey(event, now, alone=tries.alone):
            return [*left, Park(tries)]
        status = event.response.status
        if not tries.alone and status != 202:
            self._failing.add(event.url)
            self._unrefuted[event.url] = now
            if self._looks_down(event, tries):
                self._go_down(now)
                return self._park(event, tries, now)
        if tries.spent >= self._retries:
            return []
        tries = tries._replace(spent=tries.spent + 1)
        may_be_host = tries.spent == self._retries and not tries.alone and status not in (202, 206)
        probe = self._probe_if_alone(event.backlog) if may_be_host else []
        return [*probe, Retry(tries, now + (event.wait or retry.backoff(tries.spent, self._dice)))]

    def _looks_down(self, event: Failed, tries: Tries) -> bool:
        problem = event.response.problem
        if len(self._failing) >= self._failures_needed:
            return True
        if tries.spent >= self._retries and self._may_be_down:
            return True
        if problem in _NOTHING_LISTENS:  # not if it is the www or https twin, which may never have existed
            return self._worked_url.startswith(origin_of(event.url) + "/")
        # A URL is not given up for what is most likely its host's doing, while a probe could tell.
        is_hosts_doing = self._is_limited or self._is_overloaded or problem == Reason.DOUBTED
        return is_hosts_doing and tries.spent >= self._retries and self._can_probe()

    def _failed_while_down(self, event: Failed, now: float) -> list[Instruction]:
        if self._is_crowded_out(event, now):
            return [Park(event.tries)]
        tries = self._note_failure(event, now)
        if not tries.alone:
            self._failing.add(event.url)
        if left := self._obey(event, now, alone=tries.alone):
            return [*left, Park(tries)]
        return self._park(event, tries, now)

    def _failed_after_leaving(self, event: Failed, now: float) -> list[Instruction]:
        return [Park(event.tries)]

    def _note_failure(self, event: Failed, now: float) -> Tries:
        """A page that fails again, while others have worked in between, says nothing about its host."""
        self._last_failure = event.response
        tries = event.tries
        lone_failures = tries.lone_failures + (0 < tries.failed_at < self._worked_at)
        may_be_chance = self._is_limited or event.response.status == 503
        alone = lone_failures >= _OWN_FAILURES and not self._failing if may_be_chance else lone_failures > 0
        return Tries(tries.spent, now, lone_failures, alone or event.url in self._blamed)

    def _obey(self, event: Failed | RobotsFailed | Probed, now: float, *, alone: bool = False) -> list[Instruction]:
        """Slow down as a failure asks."""
        response, wait = event.response, event.wait
        why = f"answered {retry.status_line(response.status)}"
        if wait and wait > limits.WAIT_SECONDS:
            return self._leave_for_wait(f"{why} and asks for a wait", wait)
        is_full = response.status == 503 and not response.problem
        if not alone and (retry.is_refusal(response) or (is_full and wait is not None)):
            self.throttle.refused(event.started, now, wait or None, why)
        elif not alone and is_full and self._is_overloaded:
            self.throttle.overloaded(event.started, now, why)
        else:
            self.throttle.failed(event.started)
            if wait and response.status != 202:
                self.throttle.pause(now + wait, why)
        return []

    def _is_crowded_out(self, event: Failed, now: float) -> bool:
        """A full server is first asked for fewer at a time. If that does not help its 503s, it is asked less often."""
        self._answers += 1
        if event.wait is not None or not retry.may_be_crowded_out(event.response):
            return False
        if event.backlog.is_busy or all(url != event.url for _, url in self._overloads):  # one broken page is no crowd
            self._overloads.append((self._answers, event.url))
        return self.throttle.crowded_out(event.started, now, is_one_of_many=self._is_overloaded)

    @property
    def _is_overloaded(self) -> bool:
        """A lone 503 or dropped connection is noise; four answers in ten is a full server."""
        return len(self._overloads) == 4 and self._answers - self._overloads[0][0] < 10

    # Outages

    def _go_down(self, now: float) -> None:
        self.health, self._down_since, self._tries_while_down, self._probe_failed = Health.DOWN, now, 0, False

    def _park(self, event: Failed, tries: Tries, now: float) -> list[Instruction]:
        self._tries_while_down += event.started > self._down_since
        self._pause(now)
        only_a_few = event.backlog.parked + 1 < _FEW and not event.backlog.has_more
        may_be_pages = (only_a_few or event.response.status == 500) and not self._probe_failed
        if not self._has_lasted(min(limits.OUTAGE_SECONDS, _PAGE_BUG_SECONDS) if may_be_pages else None, now):
            return [Park(tries)]
        return [Park(tries), *(self._probe() or self._stay_down(now))]

    def _pause(self, now: float) -> None:
        if not self._is_limited:  # else the throttle has chosen the pause
            self.throttle.pause(now + self.probe_gap, f"seems to be down ({self._trouble})")

    def _has_lasted(self, seconds: float | None, now: float) -> bool:
        return self._tries_while_down >= 3 and now - self._down_since >= (seconds or limits.OUTAGE_SECONDS)

    def _stay_down(self, now: float) -> list[Instruction]:
        self._probe_failed = True
        if not self._has_lasted(None, now):
            return []
        how_long = f"for over {limits.OUTAGE_SECONDS} s ({self._trouble})"
        if self._last_failure.problem != Reason.DOUBTED:
            return self._leave(Cause.DOWN, f"has been down {how_long}")
        if self._last_failure.status == 403:
            return self._leave(Cause.BANNED, f"now answers {retry.status_line(403)} {_BAN}")
        return self._leave(Cause.WRONG, f"has not been giving its real pages {how_long}")

    # Probes

    def _probe(self) -> list[Instruction]:
        return [Probe()] if self._can_probe() else []

    def _probe_if_alone(self, backlog: Backlog) -> list[Instruction]:
        """With no other URL to ask for, nothing would show whether the host is well."""
        if not self._worked_url or backlog.is_busy or backlog.has_more or backlog.parked:
            return []
        return [] if self._may_be_down else [Probe()]  # if so, the retries will tell

    def _probed(self, event: Probed, now: float) -> list[Instruction]:
        response = event.response
        if response.status in (401, 403) and not (event.is_right or response.problem):
            return self._leave(
                Cause.UNAUTHORISED if response.status == 401 else Cause.BANNED,
                f"now answers {retry.status_line(response.status)} {_BAN}",
                event,
            )
        if not event.is_right:
            if self.health is Health.WELL:
                self._go_down(now)
            self._tries_while_down += 1
            self._last_failure = response
            left = self._obey(event, now)
            self._pause(now)
            return left or self._stay_down(now)
        self.throttle.answered(event.started, now, response.latency)
        # Those pages are failing on their own account.
        self._failures_needed = max(self._failures_needed, 2 * len(self._failing))
        self._worked_at = now
        self._blamed |= self._failing
        self._failing.clear()
        self._unrefuted.clear()
        return self._come_back() if self.health is Health.DOWN else []

    # robots.txt

    def _robots_read(self, event: RobotsRead, now: float) -> list[Instruction]:
        if event.delay > limits.WAIT_SECONDS:
            return self._leave_for_wait("asks in its robots.txt for a Crawl-delay", event.delay)
        if event.delay > 0:
            self.throttle.keep_apart(event.delay, "the Crawl-delay in its robots.txt")
        return []

    def _robots_failed(self, event: RobotsFailed, now: float) -> list[Instruction]:
        if not retry.may_pass(event.response) or event.tries.spent >= self._retries:
            return []
        tries = Tries(event.tries.spent + 1, now)
        left = self._obey(event, now)
        # An address at which nothing listens is most likely mistyped, and its owner is watching.
        haste = 4 if event.response.problem in (Reason.DNS, Reason.REFUSED) else 1
        at = now + retry.backoff(tries.spent, self._dice) / haste
        self.throttle.pause(at, f"robots.txt: {retry.trouble_of(event.response)}")
        return [*left, Retry(tries, at)]

    # Leaving

    def _leave_for_wait(self, what: str, seconds: float) -> list[Instruction]:
        longest = f"the longest that is waited is {limits.WAIT_SECONDS} s"
        return self._leave(Cause.LONG_WAIT, f"{what} of {seconds:,.0f} s; {longest}")

    def _leave(self, cause: Cause, what: str, event: Probed | None = None) -> list[Instruction]:
        self.health = Health.LEFT
        url, status = event.url if event else None, (event.response if event else self._last_failure).status
        return [Leave(Stop(cause, f"{self.name} {what}", url, status or None))]


_ANY_TIME: dict[type, Callable[[HostState, Any, float], list[Instruction]]] = {
    Probed: HostState._probed,
    RobotsRead: HostState._robots_read,
    RobotsFailed: HostState._robots_failed,
}
_TABLE: dict[Health, dict[type, Callable[[HostState, Any, float], list[Instruction]]]] = {
    Health.WELL: {Answered: HostState._answered, Failed: HostState._failed, **_ANY_TIME},
    Health.DOWN: {Answered: HostState._answered_while_down, Failed: HostState._failed_while_down, **_ANY_TIME},
    Health.LEFT: {Failed: HostState._failed_after_leaving},
}
