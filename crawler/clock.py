"""The time, as a crawl knows it. A run is handed its clock, so that a simulator can hand it another."""

import asyncio
import time
from collections.abc import Callable


class Clock:
    now = staticmethod(time.monotonic)  # for waits
    date = staticmethod(time.time)  # for what is recorded, and for the dates that a site sends

    def call_later(self, seconds: float, callback: Callable[[], object]) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, callback)
