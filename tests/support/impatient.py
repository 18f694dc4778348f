"""A clock that skips most of each wait, for tests over real sockets. As a script: the command, with that clock."""

import time
from functools import partial

from crawler import cli
from crawler.clock import Clock
from crawler.runs import build
from crawler.runs.machine import Machine


class ImpatientClock(Clock):
    def __init__(self):
        self._skipped = 0

    def now(self):
        return time.monotonic() + self._skipped

    def call_later(self, seconds, callback):
        due = self.now() + seconds

        def ring():
            self._skipped += max(0, due - self.now())
            callback()

        return super().call_later(seconds / 50, ring)


if __name__ == "__main__":
    build.Machine = partial(Machine, clock=ImpatientClock())
    cli.main()
