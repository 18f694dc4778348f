"""How fast one site may be asked.

A site gets all the concurrency until it objects. Then the aim is to find its limit in few refusals, since
each costs a pause: most limiters are token buckets, so the first refusal shows the bucket's size, and a
quick climb to a second shows the rate at which it fills. We hold just under that, then try faster again.
"""

import math
from collections import deque

_MARGIN = 0.975  # of the estimated limit
# How the pace climbs: the seconds in which it doubles, and the most that it grows with one request.
_SEARCH = (0.35, 1.25)  # while the limit is unknown
_RETEST = (2.0, 1.03)  # after it has been held for a while
_HOLD = 10.0
_MOST_HOLDS = 8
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
        self._counts_from_answer = False

    def keep_apart(self, delay: float) -> None:
        """One request at a time, each this long after the answer to the last."""
        self.delay = max(delay, self.delay)
        self.limit = self._concurrency = 1
        self._counts_from_answer = True

    def ended(self, answered_at: float) -> None:
        if self._counts_from_answer:
            self.pause(answered_at + self.delay, "")

    def start(self, now: float) -> None:
        gap = self._pace.start(now)
        # A timer that fires late must not lower the pace, so a little lost time is made up.
        late = now - self._paced_until
        self._paced_until = now + gap - (min(late, max(0.002, gap / 8)) if late < 0.1 else 0)
        self.ready_at = max(self._paced_until, now + self.delay)
        self.why = f"slowed to {1 / gap:.3g} requests/s after refusals" if gap > self.delay else ""

    def gap(self) -> float:
        """The time to leave between requests, as things stand."""
        rate = self._pace.rate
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

    def note(self, now: float) -> str:
        """How the site is held back, for the display."""
        if self.why:
            return self.why + (f"; waiting {self.ready_at - now:.0f} s" if self.ready_at - now >= 1 else "")
        if self.narrowed:
            return f"answers have become slow, so only {self.limit} at a time"
        return f"waiting {self.delay:g} s between requests" if self.delay else ""


class _Pace:
    """The estimate of a rate limit. A round runs from one refusal to the next."""

    def __init__(self) -> None:
        self.rate = 0.0  # zero while there is no sign of a limit
        self._base = 0.0  # the rate at which this round began
        self._searching = False
        self._climb_from = 0.0
        self._holds = 1
        self._cuts = 0
        self._burst = (0, 0.0)  # requests accepted before the first refusal, and in how long
        self._accepted = 0
        self._starts: deque[float] = deque(maxlen=2048)
        self._round_began = 0.0
        self._refused_at = 0.0
        self._round_over = False

    def search(self, rate: float, now: float) -> None:
        self.rate = self._base = rate
        self._climb_from, self._searching, self._cuts = now, True, 0

    def start(self, now: float) -> float:
        """Count a request, and give the gap to leave after it."""
        if self._round_over:  # only now, after the pause, is it known how many were refused
            self._estimate(now)
        self._round_began = self._round_began or now
        self._accepted += 1
        if not self.rate:
            return 0
        if self._starts and now > self._climb_from:
            limit_is_gone = self.rate > 2 * self._base
            doubling, step = _SEARCH if self._searching or limit_is_gone else _RETEST
            self.rate *= min(step, 2 ** min(1, (now - self._starts[-1]) / doubling))
        self._starts.append(now)
        if self.rate > _UNPACED:
            self.rate, self._accepted, self._round_began = 0, 0, now
            return 0
        return 1 / self.rate

    def refused(self, started: float, now: float) -> None:
        if started < self._round_began:
            return
        self._accepted -= 1
        if self._starts:
            self._starts.pop()
        if not self._round_over:
            self._round_over, self._refused_at = True, started

    def _estimate(self, now: float) -> None:
        proven = max(1, self._accepted) / max(now - self._round_began, 0.01)  # pause included
        if not self.rate:
            self._burst = (self._accepted, self._refused_at - self._round_began)
            self.search(proven, now)
            self.rate *= 1.5
        elif self._searching or self._refused_at > self._climb_from:
            self._settle(self._limit_climbed_into(proven), now)
            self._cuts = 0
        elif self._cuts < 2:  # refused while holding: the estimate was too high
            self._settle(min(0.95 * self.rate, max(proven, self._refill_rate(), 0.8 * self.rate)), now)
            self._cuts += 1
        else:  # slowing down does not help, so the refusals are not about our pace
            self.search(2 * self.rate, now)
        self._accepted, self._round_began, self._round_over = 0, now, False
        self._starts.clear()

    def _limit_climbed_into(self, proven: float) -> float:
        refill = self._refill_rate()
        if refill >= self._base or self._accepted < 0.9 * self._burst[0]:
            return min(max(proven, refill), self.rate)
        # No bucket explains this, so it is a quota for each window of time. We know a pace that was not
        # refused and one that was.
        return max(proven, self._base * (self.rate / self._base) ** (0 if self._searching else 0.25))

    def _settle(self, limit: float, now: float) -> None:
        """Each time that the limit is found where it was, it is left alone for longer."""
        confirmed = not self._searching and abs(limit - self._base) < 0.15 * limit
        self._holds = min(self._holds * 2, _MOST_HOLDS) if confirmed else 1
        self.rate = self._base = limit * _MARGIN
        self._searching = False
        hold = max(_HOLD, 50 / limit, 8 * (now - self._refused_at))  # a retest costs a refusal and a pause
        self._climb_from = now + self._holds * min(hold, 300)

    def _refill_rate(self) -> float:
        """Since the bucket was last full, we were given its size plus the refill. Any other span gives less."""
        size, seconds = self._burst
        starts = self._starts
        spans = ((count, starts[-1] - start - seconds) for count, start in enumerate(reversed(starts), 1))
        return max(((count - size) / span for count, span in spans if span > 0.05), default=0)
