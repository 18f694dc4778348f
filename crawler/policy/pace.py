"""The estimate of a rate limit.

The aim is to find it in few refusals, since each costs a pause. Most limiters are token buckets, so the first
refusal shows the bucket's size, and a quick climb to a second shows the rate at which it fills. The others give a
quota for each window of time, and show it by how long they stay shut. We hold just under the limit, then try faster.
"""

import math
from collections import deque

_MARGIN = 0.975  # of the estimated limit
# How the pace climbs: the seconds in which it doubles, and the most that it grows with one request.
_SEARCH = (0.35, 1.25)  # while the limit is unknown
_RETEST = (2.0, 1.03)  # after it has been held for a while
_HOLD = 10.0
_UNPROVEN_HOLD = 4  # requests
_MOST_HOLDS = 8
_TRIALS = 4  # refused after a pause, one after another: fewer may be chance
_UNPACED = 20_000  # requests a second


class Pace:
    """A round is a run of accepted requests, and then the time for which the limiter is shut."""

    def __init__(self) -> None:
        self.rate = 0.0  # zero while there is no sign of a limit
        self.is_shut = False  # from a refusal until a later request is accepted
        self.was_in_vain = False  # refusals have gone on, however we slowed down
        self._base = 0.0  # the rate at which this round began
        self._searching = False
        self._climb_from = 0.0
        self._held = 0.0  # the latest rate that lasted until its retest
        self._holds = 1
        self._cuts = 0
        self._is_unproven = False  # since slowing down was in vain, no pace has lasted until its retest
        self._burst = (0, 0.0)  # requests accepted before the first refusal, and in how long
        self._accepted = 0
        self._starts: deque[float] = deque(maxlen=2048)
        self._round_began = 0.0
        self._refused_at = 0.0
        self._trials_refused = 0
        self._tried_at = math.inf  # when the latest request was sent to see whether it has opened

    def search(self, rate: float, now: float) -> None:
        self.rate = self._base = rate
        self._climb_from, self._searching, self._cuts = now, True, 0

    def start(self, now: float) -> float:
        """Count a request, and give the gap to leave after it."""
        if self.is_shut:
            self._tried_at = now
            return 0
        self._round_began = self._round_began or now
        self._accepted += 1
        if not self.rate:
            return 0
        if self._starts and now > self._climb_from:
            limit_is_gone = self.rate > 2 * self._base
            doubling, step = _SEARCH if self._searching or limit_is_gone or self._is_unproven else _RETEST
            self.rate *= min(step, 2 ** min(1, (now - self._starts[-1]) / doubling))
        self._starts.append(now)
        if self.rate > _UNPACED:
            self.rate, self._accepted, self._round_began = 0, 0, now
            return 0
        return 1 / self.rate

    def refused(self, started: float) -> None:
        if started < self._round_began:
            return
        self.uncount(started)
        self._trials_refused += started >= self._tried_at
        if not self.is_shut:
            self.is_shut, self._refused_at = True, started

    def uncount(self, started: float) -> None:
        """A request was not accepted after all."""
        if self._round_began <= started < self._tried_at:
            self._accepted -= 1
            if self._starts:
                self._starts.pop()

    def reopens(self, started: float) -> bool:
        """Take in an accepted request. True if it shows that the limiter is open again, which begins a round."""
        if started < self._tried_at:
            return False
        self._estimate(started)
        self.is_shut, self._tried_at, self._trials_refused = False, math.inf, 0
        return True

    def shut_for(self, now: float) -> float:
        return now - self._refused_at if self.is_shut else 0

    def _estimate(self, now: float) -> None:
        proven = max(1, self._accepted) / max(now - self._round_began, 0.01)  # pause included
        if self._refused_at > self._climb_from and not self._searching:
            self._held, self._is_unproven = self._base, False
        if not self.rate:
            self._burst = (self._accepted, self._refused_at - self._round_began)
            self.search(proven, now)
            self.rate *= 1.5
        elif self._trials_refused >= _TRIALS and self.shut_for(now) > self._refused_at - self._round_began:
            # It was shut for most of the round. We saw it open twice, and what it took in between.
            self._settle(proven, now)
        elif self._searching or self._refused_at > self._climb_from:
            self._settle(self._limit_climbed_into(proven), now)
            self._cuts = 0
        elif self._cuts < 2:  # refused while holding: the estimate was too high
            limit = min(0.95 * self.rate, max(proven, self._refill_rate(), 0.8 * self.rate))
            self._settle(min(limit, self._held / _MARGIN) if 0 < self._held < self.rate else limit, now)
            self._cuts += 1
        else:  # slowing down does not help, so the refusals are not about our pace
            self.was_in_vain, self._is_unproven, self._held = True, True, 0
            self.search(2 * self.rate, now)
        self._accepted, self._round_began = 0, now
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
        if self._is_unproven:  # the refusals may simply end, and then nothing calls for so slow a pace
            self._holds, hold = 1, max(_HOLD, _UNPROVEN_HOLD / limit)
        self._climb_from = now + self._holds * min(hold, 300)

    def _refill_rate(self) -> float:
        """Since the bucket was last full, we were given its size plus the refill. Any other span gives less."""
        size, seconds = self._burst
        starts = self._starts
        spans = ((count, starts[-1] - start - seconds) for count, start in enumerate(reversed(starts), 1))
        return max(((count - size) / span for count, span in spans if span > 0.05), default=0)
