"""How one host is doing, and what to do about it. Events go in, actions come out, and `_TABLE` joins them.

Several different URLs failing with no good answer between them is an outage. While it lasts, one request at a time
goes out and failures use up no retries. Where doubt remains whether the host is in trouble or only some of its
pages are, a probe decides: a URL that worked before. A host that is left keeps its URLs queued for another run.
"""

from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from crawler import limits
from crawler.model import Cause, Reason, Response, Stop
from crawler.policy import retry
from crawler.policy.throttle import Throttle
from crawler.urls import origin_of

_FAILURES = 5
_REFUSALS = 8
_FEW = 20  # failing URLs; with no others left, they may just be broken pages
_NOTHING_LISTENS = (Reason.REFUSED, Reason.DNS, Reason.UNREACHABLE, Reason.PROXY)
_PAGE_BUG_SECONDS = 15


class Health(Enum):
    WELL = auto()
    DOWN = auto()
    LEFT = auto()


class Tries(NamedTuple):
    """One URL's failures so far."""

    spent: int = 0  # retries
    failed_at: float = 0
    alone: bool = False  # it has failed while its host was well


class Backlog(NamedTuple):
    """What else there is to ask of the host."""

    is_busy: bool = False  # other requests are in flight
    has_more: bool = False  # others are waiting
    parked: int = 0  # that failed in this outage
    is_chain: bool = False  # each of its last few URLs was all the work that there was


# Events


class Answered(NamedTuple):
    """A proper answer, good or bad."""

    url: str
    started: float
    response: Response
    is_content: bool  # a page, or what a spider asked for: a firewall may go on serving static files
    can_be_probe: bool
    backlog: Callable[[], Backlog]


class Failed(NamedTuple):
    """An answer that may pass, or none."""

    url: str
    started: float
    response: Response
    wait: float | None  # that the host asked for
    tries: Tries
    backlog: Backlog


class Probed(NamedTuple):
    started: float
    response: Response


class RobotsRead(NamedTuple):
    url: str
    status: int
    delay: float


class RobotsFailed(NamedTuple):
    started: float
    response: Response
    wait: float | None
    tries: Tries


class RanDry(NamedTuple):
    """The crawl has nothing left to ask of anyone."""


# Actions


class Retry(NamedTuple):
    tries: Tries
    at: float


class Park(NamedTuple):
    """Keep the URL until the host is back."""

    tries: Tries


class Unpark(NamedTuple):
    pass


class Probe(NamedTuple):
    """Send nothing else until it is answered."""

    url: str


class Leave(NamedTuple):
    stop: Stop


Event = Answered | Failed | Probed | RobotsRead | RobotsFailed | RanDry
Action = Retry | Park | Unpark | Probe | Leave


class HostState:
    def __init__(self, name: str, throttle: Throttle, retries: int, saved_page: Callable[[], str] = str) -> None:
        """`saved_page` gives the URL of a page that an earlier run saved, or nothing."""
        self.name = name
        self.throttle = throttle
        self.health = Health.WELL
        self.good_url = ""
        self._retries = retries
        self._saved_page = saved_page
        self._robots_url = ""  # a probe that costs the site nothing, and fetches no page twice
        self._answers = 0
        self._answered_at = 0.0
        self._failing: set[str] = set()
        self._failures_needed = _FAILURES
        self._overloads: deque[int] = deque(maxlen=4)
        self._refusals = 0  # 401s and 403s since the last good page
        self._refusals_needed = _REFUSALS
        self._refused_since = 0.0
        self._down_since = 0.0
        self._tries_while_down = 0
        self._probe_failed = False
        self._trouble = ""  # the latest failure, in words

    def on(self, event: Event, now: float) -> list[Action]:
        """A failed URL that gets neither Retry nor Park has had its last try."""
        handler = _TABLE[self.health].get(type(event))
        return handler(self, event, now) if handler else []

    @property
    def probe_url(self) -> str:
        return self.good_url or self._saved_page()

    @property
    def probe_gap(self) -> float:
        return min(0.25 * 2.0 ** min(self._tries_while_down, 5), 5.0)

    # Answers

    def _answered(self, event: Answered, now: float) -> list[Action]:
        self._answers += 1
        self._answered_at = now
        self._failing.clear()
        response = event.response
        self.throttle.answered(event.started, now, response.latency)
        if response.status in (401, 403):
            self._refused_since = self._refused_since if self._refusals else now
            self._refusals += 1
            if self._refusals >= self._refusals_needed:
                return self._probe()
            return self._probe_if_alone(response, event.backlog())
        if event.can_be_probe:
            self.good_url = event.url
        if event.is_content and event.started > self._refused_since:
            self._refusals = 0
        return []

    def _answered_while_down(self, event: Answered, now: float) -> list[Action]:
        if event.started < self._down_since:  # it says nothing about the time since
            return []
        if self._tries_while_down > 1:
            self.throttle.recovered(now)
        return [*self._come_back(), *self._answered(event, now)]

    def _come_back(self) -> list[Action]:
        if self._tries_while_down <= 1:  # a false alarm: this site has runs of bad pages
            self._failures_needed *= 2
        self.health = Health.WELL
        return [Unpark()]

    # Failures

    def _failed(self, event: Failed, now: float) -> list[Action]:
        tries = self._note_failure(event, now)
        if left := self._obey(event, tries, now):
            return [*left, Park(tries)]
        status = event.response.status
        if not tries.alone and status != 202:
            self._failing.add(event.url)
            # Not if it is the www or https twin, which may never have existed.
            vanished = event.response.problem in _NOTHING_LISTENS and self.good_url.startswith(
                origin_of(event.url) + "/"
            )
            if vanished or len(self._failing) >= self._failures_needed:
                self._go_down(now)
                return self._park(event, tries, now)
        if tries.spent >= self._retries:
            return []
        tries = tries._replace(spent=tries.spent + 1)
        may_be_host = tries.spent == self._retries and not tries.alone and status not in (202, 206)
        probe = self._probe_if_alone(event.response, event.backlog) if may_be_host else []
        return [*probe, Retry(tries, now + (event.wait or retry.backoff(tries.spent)))]

    def _failed_while_down(self, event: Failed, now: float) -> list[Action]:
        tries = self._note_failure(event, now)
        if not tries.alone:
            self._failing.add(event.url)
        if left := self._obey(event, tries, now):
            return [*left, Park(tries)]
        return self._park(event, tries, now)

    def _failed_after_leaving(self, event: Failed, now: float) -> list[Action]:
        return [Park(event.tries)]

    def _note_failure(self, event: Failed, now: float) -> Tries:
        """A page that fails again, while others have worked in between, says nothing about its host."""
        self._answers += 1
        self._trouble = retry.trouble_of(event.response)
        tries = event.tries
        return Tries(tries.spent, now, tries.alone or 0 < tries.failed_at < self._answered_at)

    def _obey(self, event: Failed | RobotsFailed, tries: Tries, now: float) -> list[Action]:
        """A Retry-After, a 429 or a 503."""
        status, wait = event.response.status, event.wait
        why = f"answered {retry.status_line(status)}"
        if wait and wait > limits.WAIT_SECONDS:
            return self._leave_for_wait(f"{why} and asks for a wait", wait)
        if status in (429, 503) and not tries.alone:
            if status == 429 or wait is not None or self._is_overloaded():
                self.throttle.refused(event.started, now, wait or None, why)
        elif wait and status != 202:
            self.throttle.pause(now + wait, why)
        return []

    def _is_overloaded(self) -> bool:
        """Count a 503 that names no wait. A lone one is noise; four answers in ten is a full server."""
        self._overloads.append(self._answers)
        return len(self._overloads) == 4 and self._answers - self._overloads[0] < 10

    # Outages

    def _go_down(self, now: float) -> None:
        self.health, self._down_since, self._tries_while_down, self._probe_failed = Health.DOWN, now, 0, False

    def _park(self, event: Failed, tries: Tries, now: float) -> list[Action]:
        self._tries_while_down += event.started > self._down_since
        self._pause(now)
        only_a_few = event.backlog.parked + 1 < _FEW and not event.backlog.has_more
        may_be_pages = (only_a_few or event.response.status == 500) and not self._probe_failed
        if not self._has_lasted(min(limits.OUTAGE_SECONDS, _PAGE_BUG_SECONDS) if may_be_pages else None, now):
            return [Park(tries)]
        return [Park(tries), *(self._probe() or self._stay_down(now))]

    def _pause(self, now: float) -> None:
        self.throttle.pause(now + self.probe_gap, f"seems to be down ({self._trouble})")

    def _has_lasted(self, seconds: float | None, now: float) -> bool:
        return self._tries_while_down >= 3 and now - self._down_since >= (seconds or limits.OUTAGE_SECONDS)

    def _stay_down(self, now: float) -> list[Action]:
        self._probe_failed = True
        if not self._has_lasted(None, now):
            return []
        return self._leave(Cause.DOWN, f"has been down for over {limits.OUTAGE_SECONDS} s ({self._trouble})")

    # Probes

    def _probe(self) -> list[Action]:
        return [Probe(url)] if (url := self.probe_url) else []

    def _probe_if_alone(self, response: Response, backlog: Backlog) -> list[Action]:
        """With no other URL to ask for, nothing would show whether the host is well."""
        if not self.good_url or backlog.is_busy or backlog.has_more or backlog.parked:
            return []
        if backlog.is_chain or self._may_be_banned:  # a chain of pages all hangs on this one
            return self._probe()
        return [Probe(self._robots_url)] if self._robots_url and response.status != 500 else []

    @property
    def _may_be_banned(self) -> bool:
        return self._refusals >= 3

    def _ran_dry(self, event: RanDry, now: float) -> list[Action]:
        """A ban may have come just before the end."""
        return self._probe() if self._may_be_banned else []

    def _probed(self, event: Probed, now: float) -> list[Action]:
        response = event.response
        if response.status in (401, 403):
            return self._leave(
                Cause.UNAUTHORISED if response.status == 401 else Cause.BANNED,
                f"now answers {retry.status_line(response.status)} even for pages that worked: "
                "the crawler was banned, or its login has lapsed",
            )
        if response.problem == Reason.TLS or retry.may_pass(response):
            if self.health is Health.WELL:
                self._go_down(now)
            self._tries_while_down += 1
            self._trouble = retry.trouble_of(response)
            self._pause(now)
            return self._stay_down(now)
        # Those pages are failing, or closed to us, on their own account.
        self._refusals_needed = max(self._refusals_needed, 2 * self._refusals)
        self._failures_needed = max(self._failures_needed, 2 * len(self._failing))
        self._refusals, self._answered_at = 0, now
        self._failing.clear()
        return self._come_back() if self.health is Health.DOWN else []

    # robots.txt

    def _robots_read(self, event: RobotsRead, now: float) -> list[Action]:
        if 0 < event.status < 500 and event.status not in (401, 403):
            self._robots_url = event.url
        if event.delay > limits.WAIT_SECONDS:
            return self._leave_for_wait("asks in its robots.txt for a Crawl-delay", event.delay)
        if event.delay > 0:
            self.throttle.keep_apart(event.delay)
        return []

    def _robots_failed(self, event: RobotsFailed, now: float) -> list[Action]:
        if not retry.may_pass(event.response) or event.tries.spent >= self._retries:
            return []
        tries = Tries(event.tries.spent + 1, now)
        left = self._obey(event, tries, now)
        # An address at which nothing listens is most likely mistyped, and its owner is watching.
        haste = 4 if event.response.problem in (Reason.DNS, Reason.REFUSED) else 1
        at = now + retry.backoff(tries.spent) / haste
        self.throttle.pause(at, f"robots.txt: {retry.trouble_of(event.response)}")
        return [*left, Retry(tries, at)]

    # Leaving

    def _leave_for_wait(self, what: str, seconds: float) -> list[Action]:
        longest = f"the longest that is waited is {limits.WAIT_SECONDS} s"
        return self._leave(Cause.LONG_WAIT, f"{what} of {seconds:,.0f} s; {longest}")

    def _leave(self, cause: Cause, what: str) -> list[Action]:
        self.health = Health.LEFT
        return [Leave(Stop(cause, f"{self.name} {what}"))]


_ANY_TIME: dict[type, Callable[[HostState, Any, float], list[Action]]] = {
    Probed: HostState._probed,
    RobotsRead: HostState._robots_read,
    RobotsFailed: HostState._robots_failed,
    RanDry: HostState._ran_dry,
}
_TABLE: dict[Health, dict[type, Callable[[HostState, Any, float], list[Action]]]] = {
    Health.WELL: {Answered: HostState._answered, Failed: HostState._failed, **_ANY_TIME},
    Health.DOWN: {Answered: HostState._answered_while_down, Failed: HostState._failed_while_down, **_ANY_TIME},
    Health.LEFT: {Failed: HostState._failed_after_leaving},
}
