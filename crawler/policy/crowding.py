"""How many requests a server takes at once, for one that turns away any more.

Those that it turns away come back first, so the number still in flight falls to the number that it took. That is
the cap. Now and then one more is tried. A failure with nothing else in flight shows that crowding was not the cause.
"""

import math

_FIRST_PATIENCE = 8  # good answers before one more at a time is tried
_MOST_PATIENCE = 512  # each try costs a failure, so they become rare
_RULED_OUT_FOR = 64  # good answers: enough for a rate limit to be found instead
_STRAYS = 2  # one may be a request that the server still counted as it ended


class Crowding:
    def __init__(self, concurrency: int) -> None:
        self.cap = self._concurrency = concurrency
        self._in_flight = 0
        self._crowded_at = -math.inf  # when two requests were last in flight together
        self._is_ruled_out = False
        self._is_trying_more = False
        self._changed_at = 0.0
        self._good_answers = 0  # to requests sent since then
        self._patience = _FIRST_PATIENCE
        self._strays = 0
        self._lone_failures = 0

    @property
    def is_capped(self) -> bool:
        return self.cap < self._concurrency

    def start(self) -> None:
        self._in_flight += 1

    def ended(self, now: float) -> None:
        if self._in_flight > 1:
            self._crowded_at = now
        self._in_flight -= 1

    def explains(self, started: float, now: float, *, is_one_of_many: bool) -> bool:
        """Take in a failure, before `ended`. True if it is put down to crowding. A stray one is only noise."""
        others = self._in_flight - 1
        if others < 1 and self._crowded_at < started:
            self._lone_failures += is_one_of_many
            if self._lone_failures >= _STRAYS:
                self._lone_failures = 0
                self.cap, self._is_ruled_out, self._is_trying_more = self._concurrency, True, False
                self._count_from(now)
            return False
        if self._is_trying_more:
            self.cap, self._is_trying_more = self.cap - 1, False
            self._patience = min(2 * self._patience, _MOST_PATIENCE)
        elif is_one_of_many and not self._is_ruled_out:
            self._strays = 0
            if started >= self._changed_at or others < self.cap:
                self.cap = max(1, min(self.cap - 1, others))
        else:
            if self.is_capped and self._good_answers >= self.cap:  # before that, it may still be too high
                self._doubt_cap(now)
            return False
        self._count_from(now)
        return True

    def _doubt_cap(self, now: float) -> None:
        """Failures that go on under the cap have another cause."""
        self._strays += 1
        if self._strays >= _STRAYS:
            self.cap, self._patience = min(2 * self.cap, self._concurrency), _FIRST_PATIENCE
            self._strays = 0
            self._count_from(now)

    def answered(self, started: float, now: float) -> None:
        self._good_answers += started >= self._changed_at
        if self._is_ruled_out:  # for a while only: the server may yet become crowded
            self._is_ruled_out = self._good_answers < _RULED_OUT_FOR
        elif self._good_answers >= (self.cap if self._is_trying_more else max(self.cap, self._patience)):
            if self._is_trying_more:
                self._patience = _FIRST_PATIENCE
            self._is_trying_more = self.is_capped
            self.cap += self.is_capped
            self._count_from(now)

    def _count_from(self, now: float) -> None:
        self._changed_at, self._good_answers = now, 0
