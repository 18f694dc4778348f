"""How fast one site may be asked, and how many requests at a time.

A site gets all the concurrency until it objects: by refusing (see `Pace`), by turning away all but a few requests
at a time (see `Crowding`), or by becoming slow.
"""

import math

from crawler.policy.crowding import Crowding
from crawler.policy.pace import Pace

_PAUSE = 0.5  # after a refusal that names no time
_LONGEST_PAUSE = 5.0
_PAUSE_SHARE = 0.25  # of the time for which a limiter has been shut: the most by which its opening is missed
_UNHEEDING = 120.0  # seconds: several times what it costs to find again that slowing down is in vain
_SLOW_ANSWER = 1.0


class Throttle:
    def __init__(self, concurrency: int, delay: float) -> None:
        self.delay = delay
        self._crowding = Crowding(concurrency)
        self.ready_at = 0.0
        self.why = ""  # for the display, while the site is held back
        self._concurrency = concurrency
        self._width = concurrency  # less while answers are slow
        self._pace = Pace()
        self._paced_until = 0.0
        self._unheeding_until = 0.0
        self._usual_latency = math.inf
        self._slow_answers = 0
        self._narrowed_at = 0.0
        self._counts_from_answer = False
        self._delay_asked_by = ""

    @property
    def limit(self) -> int:
        """The most requests in flight. While a limiter is shut, one is enough to learn when it opens."""
        return 1 if self._pace.is_shut else min(self._width, self._crowding.cap)

    @property
    def is_capped(self) -> bool:
        """Whether the server is known to take only so many requests at a time."""
        return self._crowding.is_capped

    def keep_apart(self, delay: float, asked_by: str = "") -> None:
        """One request at a time, each this long after the answer to the last."""
        if delay > self.delay:
            self.delay, self._delay_asked_by = delay, asked_by
        self._width = self._concurrency = 1
        self._counts_from_answer = True

    def ended(self, answered_at: float) -> None:
        self._crowding.ended(answered_at)
        if self._counts_from_answer:
            self.pause(answered_at + self.delay, "")

    def start(self, now: float) -> None:
        self._crowding.start()
        self._count(now)

    def _count(self, now: float) -> None:
        gap = self._pace.start(now)
        # A timer that fires late must not lower the pace, so a little lost time is made up.
        late = now - self._paced_until
        self._paced_until = now + gap - (min(late, max(0.002, gap / 8)) if late < 0.1 else 0)
        self.ready_at = max(self.ready_at, self._paced_until, now + self.delay)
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
        self._pace.refused(started)
        if wait is None:
            wait = min(max(_PAUSE, _PAUSE_SHARE * self._pace.shut_for(now)), _LONGEST_PAUSE)
        self.pause(now + wait, why)

    def overloaded(self, started: float, now: float, why: str) -> None:
        """Many 503s, with no word on why. They are taken for refusals, unless slowing down has not helped."""
        if self._pace.was_in_vain:
            self._pace, self._unheeding_until = Pace(), now + _UNHEEDING
        if now >= self._unheeding_until:
            self.refused(started, now, None, why)

    def crowded_out(self, started: float, now: float, *, is_one_of_many: bool) -> bool:
        """A request was turned away as by a full server. True if fewer at a time may be the remedy."""
        is_explained = self._crowding.explains(started, now, is_one_of_many=is_one_of_many)
        if is_explained:
            self.failed(started)
        return is_explained

    def failed(self, started: float) -> None:
        """A request came to nothing, so it is no proof that the pace was allowed."""
        self._pace.uncount(started)

    def recovered(self, now: float) -> None:
        """An outage is over. Its refusals said nothing about a limit, but a site just back is eased in."""
        self._pace = Pace()
        self._pace.search(8, now)

    def answered(self, started: float, now: float, latency: float) -> None:
        if self._pace.reopens(started):
            self._count(started)  # as the first of the new round
        self._crowding.answered(started, now)
        self._watch_latency(started, now, latency)

    def _watch_latency(self, started: float, now: float, latency: float) -> None:
        """Narrow the concurrency while answers that took a moment take seconds; widen it when that passes."""
        if latency < _SLOW_ANSWER or latency < 5 * self._usual_latency:
            usual = self._usual_latency
            self._usual_latency = latency if usual == math.inf else usual + (latency - usual) / 20
            self._slow_answers = 0
            self._width = min(self._concurrency, self._width + 1)
            return
        self._slow_answers += 1
        if self._slow_answers >= 3 and started > self._narrowed_at:  # one slow page is only a slow page
            if self._width == 1:  # it is slow even when left alone, so this is its usual speed now
                self._usual_latency += (latency - self._usual_latency) / 50
            self._width = max(1, self._width // 2)
            self._narrowed_at = now

    def note(self, now: float) -> str:
        """How the site is held back, for the display."""
        if self.why:
            return self.why + (f"; waiting {self.ready_at - now:.0f} s" if self.ready_at - now >= 1 else "")
        if self._crowding.cap < self._width:
            return f"turns away more than {self._crowding.cap} at a time"
        if self._width < self._concurrency:
            return f"answers have become slow, so only {self._width} at a time"
        asked = f", as {self._delay_asked_by} asks" if self._delay_asked_by else ""
        return f"waiting {self.delay:g} s between requests{asked}" if self.delay else ""
