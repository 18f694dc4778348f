"""Visits in this process and, once it is short of CPU, in a second one too.

One extra process is enough: with it, the limit is this one's frontier and disk work.
"""

import asyncio
import contextlib
import pickle
import time

import msgspec

from crawler.model import Job, Outcome
from crawler.runners import second_process
from crawler.runners.channel import Channel
from crawler.visit import Visitor, VisitSetup

_LOOK_SECONDS = 0.03
_BUSY = 0.5  # of a core
_SHARE = 0.85  # of the visits in flight; this process has the frontier to run as well

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Outcome).decode


class TwoCores:
    def __init__(self, setup: VisitSetup) -> None:
        self._setup = setup
        self._here = Visitor(setup)
        self._in_flight = 0
        self._channel: Channel | None = None  # while the second process is ready
        self._awaited: dict[int, asyncio.Future[Outcome | None]] = {}
        self._number = 0
        self._keeper = asyncio.create_task(self._keep_second_process())

    async def visit(self, job: Job) -> Outcome:
        self._in_flight += 1
        try:
            if self._channel and len(self._awaited) + 1 <= _SHARE * self._in_flight:
                self._number = self._number % 2**31 + 1
                answer: asyncio.Future[Outcome | None] = asyncio.get_running_loop().create_future()
                self._awaited[self._number] = answer
                self._channel.send(self._number, _encode(job))
                if outcome := await answer:
                    return outcome
            return await self._here.visit(job)
        finally:
            self._in_flight -= 1

    async def close(self) -> None:
        self._keeper.cancel()
        await asyncio.gather(self._keeper, return_exceptions=True)
        await self._here.close()

    async def _until_busy(self) -> None:
        busy_looks = 0
        while busy_looks < 2:
            wall, cpu = time.monotonic(), time.process_time()
            await asyncio.sleep(_LOOK_SECONDS)
            busy = time.process_time() - cpu > _BUSY * (time.monotonic() - wall) and self._in_flight > 1
            busy_looks = busy_looks + 1 if busy else 0

    async def _keep_second_process(self) -> None:
        """If it cannot start, or dies, the crawl goes on here."""
        await self._until_busy()
        connection, end = second_process.start()
        with contextlib.ExitStack() as stack:
            stack.callback(end)

            def receive(number: int, message: memoryview) -> None:
                if not number:
                    self._channel = channel
                    return
                outcome = _decode(message)
                if not (answer := self._awaited.pop(number)).done():
                    answer.set_result(outcome)

            channel = Channel(receive)
            channel.expect(self._setup.settings.concurrency)
            await asyncio.get_running_loop().create_connection(lambda: channel, sock=connection)
            stack.callback(channel.close)
            stack.callback(self._take_back)
            channel.send(0, pickle.dumps(self._setup))
            await channel.closed

    def _take_back(self) -> None:
        self._channel = None
        for answer in self._awaited.values():
            if not answer.done():
                answer.set_result(None)
        self._awaited.clear()
