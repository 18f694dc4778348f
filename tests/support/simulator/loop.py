"""An event loop whose time passes only while nothing is ready to run, and then at once."""

import asyncio


class Stuck(AssertionError):
    pass


class _NoSockets:
    def __init__(self, loop):
        self._loop = loop

    def select(self, timeout):
        loop = self._loop
        loop.turns_left -= 1
        if timeout is None or not loop.turns_left:
            raise Stuck("the run does not end")
        loop.now += timeout
        return []


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self.now = 1000.0
        self.turns_left = 0
        self._selector = _NoSockets(self)

    def time(self):
        return self.now

    def _process_events(self, event_list):
        pass

    def _write_to_self(self):
        pass
