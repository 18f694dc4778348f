"""Whether a site is in trouble, or only some of its pages are.

Several different URLs failing with no good answer between them is an outage. While it lasts, one probe at a
time goes out and failures use up no retries. Where doubt remains, a canary decides: a page that worked before.
"""

from collections import deque

from crawler import limits
from crawler.model import Job, Outcome, Reason
from crawler.urls import origin_of

_FAILURES = 5
_REFUSALS = 8
_NOTHING_LISTENS = (Reason.REFUSED, Reason.DNS, Reason.UNREACHABLE, Reason.PROXY)
_PAGE_BUG_SECONDS = 15


class Health:
    def __init__(self) -> None:
        self.down_since: float | None = None
        self.probes = 0
        self.trouble = ""  # the latest failure, in words
        self.good_url = ""
        self.robots_url = ""  # a canary that costs the site nothing, and fetches no page twice
        self.refusals = 0  # 401s and 403s since the last good page
        self.refused_since = 0.0
        self._failing: set[int] = set()
        self._failures_needed = _FAILURES
        self._refusals_needed = _REFUSALS
        self._answered_at = 0.0
        self._answers = 0
        self._overloads: deque[int] = deque(maxlen=4)
        self._canary_failed = False

    def answered(self, started: float, now: float) -> bool:
        """The site gave a proper answer. True if that ends an outage."""
        self._answers += 1
        if self.down_since is not None and started < self.down_since:
            return False
        self._answered_at = now
        self._failing.clear()
        if self.down_since is None:
            return False
        if self.probes <= 1:  # a false alarm: this site has runs of bad pages
            self._failures_needed *= 2
        self.down_since = None
        return True

    def is_news(self, job: Job) -> bool:
        """A page that fails again, while others have worked in between, says nothing about the site."""
        job.fails_alone |= 0 < job.failed_at < self._answered_at
        return not job.fails_alone

    def failed(self, job: Job, outcome: Outcome, trouble: str, now: float) -> None:
        self._answers += 1
        self.trouble = trouble
        if not self.is_news(job):
            return
        self._failing.add(job.id)
        # Not if it is the www or https twin, which may never have existed.
        vanished = outcome.problem in _NOTHING_LISTENS and self.good_url.startswith(origin_of(job.url) + "/")
        if self.down_since is None and (vanished or len(self._failing) >= self._failures_needed):
            self.went_down(now)

    def went_down(self, now: float) -> None:
        if self.down_since is None:
            self.down_since, self.probes, self._canary_failed = now, 0, False

    def overloaded(self) -> bool:
        """Count a 503 that names no wait. A lone one is noise; four answers in ten is a full server."""
        self._overloads.append(self._answers)
        return len(self._overloads) == 4 and self._answers - self._overloads[0] < 10

    @property
    def probe_gap(self) -> float:
        return min(0.25 * 2.0 ** min(self.probes, 5), 5.0)

    def wants_canary(self, now: float, *, suspect_pages: bool) -> bool:
        """Sooner if it may well be the pages themselves that are broken."""
        patience: float = limits.OUTAGE_SECONDS
        if suspect_pages and not self._canary_failed:
            patience = min(patience, _PAGE_BUG_SECONDS)
        return self.down_since is not None and self.probes >= 3 and now - self.down_since >= patience

    def stays_down(self, now: float) -> bool:
        """The canary failed too. True once the outage has outlasted our patience."""
        self._canary_failed = True
        return self.wants_canary(now, suspect_pages=False)

    def forbidden(self, now: float) -> bool:
        """Count a 401 or 403. True when there have been enough in a row to suspect a ban."""
        if not self.refusals:
            self.refused_since = now
        self.refusals += 1
        return self.refusals >= self._refusals_needed

    @property
    def may_be_banned(self) -> bool:
        """Enough refusals to be worth a canary, once there is nothing else to ask for."""
        return self.refusals >= 3

    def cleared(self) -> None:
        """The canary worked: those pages are failing, or closed to us, on their own account."""
        self._refusals_needed = max(self._refusals_needed, 2 * self.refusals)
        self._failures_needed = max(self._failures_needed, 2 * len(self._failing))
        self.refusals = 0
