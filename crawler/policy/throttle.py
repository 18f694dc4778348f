"""How fast one site may be asked.

A site gets all the concurrency until it objects. Then the aim is to find its limit in few refusals, since
each costs a pause: most limiters are token buckets, so the first refusal shows the bucket's size, and a
quick climb to a second shows the rate at which it fills. We hold just under that, then try faster again.
"""

import math
from collections import deque

_MARGIN = 0.97  # of the estimated limit
_SEARCH_DOUBLING = 0.5  # seconds in which the pace doubles while the limit is unknown...
_RETEST_DOUBLING = 2.0  # ...and after it has been held for a while
_HOLD = 10.0
_LONGEST_HOLD = 60.0
_PAUSE = 0.5  # after a refusal that names no time
_UNPACED = 20_000  # requests a second
_SLOW_ANSWER = 1.0


class Throttle:
    def __init__(self, concurrency: int, delay: float) -> None:
        self.delay = delay
        self.limit = concurrency  # requests in flight
        self.ready_at = 0.0
        self.why = ""  # for the display, while the site is held back
        self._concurrency = concurrency
        self._pace = _Pace()
        self._paced_until = 0.0
        self._usual_latency = math.inf
        self._slow_answers = 0
        self._narrowed_at = 0.0

    def start(self, now: float) -> None:
        gap = self._pace.start(now)
        # A timer that fires late must not lower the pace, so a little lost time is made up.
        self._paced_until = max(self._paced_until, now - 0.02) + gap
        self.ready_at = max(self._paced_until, now + self.delay)
        self.why = f"slowed to {1 / gap:.3g} requests/s after refusals" if gap > self.delay else ""

    def gap(self, now: float) -> float:
        """The time to leave between requests, as things stand."""
        rate = self._pace.rate_at(now)
        return max(self.delay, 1 / rate if rate else 0)

    def pause(self, until: float, why: str) -> None:
        if until > self.ready_at:
            self.ready_at, self.why = until, why

    def refused(self, started: float, now: float, wait: float | None, why: str) -> None:
        """The site said that we ask too fast."""
        self._pace.refused(started, now)
        self.pause(now + (_PAUSE if wait is None else wait), why)

    def recovered(self, now: float) -> None:
        """An outage is over. Its refusals said nothing about a limit, but a site just back is eased in."""
        self._pace = _Pace()
        self._pace.search(8, now)

    def answered(self, started: float, now: float, latency: float) -> None:
        """Narrow the concurrency while answers that took a moment take seconds; widen it when that passes."""
        if latency < _SLOW_ANSWER or latency < 5 * self._usual_latency:
            usual = self._usual_latency
            self._usual_latency = latency if usual == math.inf else usual + (latency - usual) / 20
            self._slow_answers = 0
            self.limit = min(self._concurrency, self.limit + 1)
            return
        self._slow_answers += 1
        if self._slow_answers >= 3 and started > self._narrowed_at:  # one slow page is only a slow page
            if self.limit == 1:  # it is slow even when left alone, so this is its usual speed now
                self._usual_latency += (latency - self._usual_latency) / 50
            self.limit = max(1, self.limit // 2)
            self._narrowed_at = now

    @property
    def narrowed(self) -> bool:
        return self.limit < self._concurrency


class _Pace:
    """The estimate of a rate limit. A round runs from one refusal to the next."""

    def __init__(self) -> None:
        self._rate = 0.0  # zero while there is no sign of a limit
        self._climb_from = 0.0
        self._doubling = _SEARCH_DOUBLING
        self._hold = _HOLD
        self._cuts = 0
        self._burst = (0, 0.0)  # requests accepted before the first refusal, and in how long
        self._accepted = 0
        self._starts: deque[float] = deque(maxlen=2048)
        self._round_began = 0.0
        self._refused_at = 0.0
        self._round_over = False

    def search(self, rate: float, now: float) -> None:
        self._rate, self._climb_from, self._doubling, self._cuts = rate, now, _SEARCH_DOUBLING, 0

    def start(self, now: float) -> float:
        """Count a request, and give the gap to leave after it."""
        if self._round_over:  # only now, after the pause, is it known how many were refused
            self._estimate(now)
        self._round_began = self._round_began or now
        self._accepted += 1
        if self._rate:
            self._starts.append(now)
            if (rate := self.rate_at(now)) < _UNPACED:
                return 1 / rate
            self._rate = 0
        return 0

    def refused(self, started: float, now: float) -> None:
        if started < self._round_began:
            return
        self._accepted -= 1
        if self._starts:
            self._starts.pop()
        if not self._round_over:
            self._round_over, self._refused_at = True, now

    def rate_at(self, now: float) -> float:
        return float(self._rate * 2 ** min(30, max(0, now - self._climb_from) / self._doubling))

    def _estimate(self, now: float) -> None:
        active = self._refused_at - self._round_began
        proven = max(1, self._accepted) / max(now - self._round_began, 0.01)  # pause included
        if not self._rate:
            self._burst = (self._accepted, active)
            self.search(proven, now)
        elif self._refused_at > self._climb_from:  # we climbed into the limit
            limit = min(max(proven, self._refill_rate()), self.rate_at(self._refused_at))
            confirmed = abs(limit - self._rate) < 0.15 * limit and self._doubling == _RETEST_DOUBLING
            self._hold = min(self._hold * 2, _LONGEST_HOLD) if confirmed else _HOLD
            self._settle(limit * _MARGIN, now)
            self._cuts = 0
        elif self._cuts < 3:  # the estimate was too high
            self._settle(max(proven * _MARGIN, self._rate * 0.6) if proven < self._rate else self._rate * 0.9, now)
            self._cuts += 1
        else:  # slowing down does not help, so the refusals are not about our pace
            self.search(self._rate, now)
        self._accepted, self._round_began, self._round_over = 0, now, False
        self._starts.clear()

    def _settle(self, rate: float, now: float) -> None:
        self._rate, self._doubling = rate, max(_RETEST_DOUBLING, 5 / rate)
        self._climb_from = now + max(self._hold, 30 / rate)

    def _refill_rate(self) -> float:
        """Since the bucket was last full, we were given its size plus the refill. Any other span gives less."""
        size, seconds = self._burst
        spans = ((count, self._refused_at - start) for count, start in enumerate(reversed(self._starts), 1))
        return max(((count - size) / (span - seconds) for count, span in spans if span > seconds + 0.2), default=0)
