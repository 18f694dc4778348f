"""The workers on this machine: this process and, once it is short of CPU, a second one.

One extra process is enough: with it, the limit is this one's frontier and disk work.
"""

import asyncio
import contextlib
import os
import pickle
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from typing import IO

import msgspec
from msgspec.structs import replace

from crawler.config import Settings
from crawler.fetch.body import spooled
from crawler.model import Request, Visit
from crawler.tuning import usable_cores
from crawler.workers import child, deaths
from crawler.workers.calls import NEWS, Answer, Calls, answer
from crawler.workers.channel import Channel
from crawler.workers.pool import Pool, Worker, log
from crawler.workers.visit import Visitor, VisitSetup

_LOOK_SECONDS = 0.03
_BUSY = 0.5  # of a core
_FULL = 0.97
_LEAST_SHARE = 0.02
_LONGEST_SENT = 200_000  # bytes of a body
_LAST_OUTPUT_BYTES = 16_000  # enough for a traceback

_Started = tuple[child.Child, IO[bytes]]  # with the file that takes what it prints
_forked: list[_Started] = []

_encode = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(Request).decode
_decode_pair = msgspec.msgpack.Decoder(tuple[Visit | None, bytes]).decode


class ThisProcess(Worker):
    name = "this process"
    share = 0.2  # it has the frontier to run as well: see `_balance`
    expendable = False

    def __init__(self, visitor: Visitor) -> None:
        self._visitor = visitor

    async def visit(self, request: Request) -> Visit:
        return await self._visitor.visit(request)


@contextlib.asynccontextmanager
async def this_process(setup: VisitSetup, pool: Pool) -> AsyncIterator[Worker]:
    with deaths.watching(setup.deaths_file) as watch:
        visitor = Visitor(setup, watch)
        pool.add(worker := ThisProcess(visitor))
        try:
            yield worker
        finally:
            await visitor.close()


def can_use_second_process(settings: Settings) -> bool:
    # A spider may keep state in itself, and a browser has processes of its own.
    if settings.ray or settings.spider or settings.render != "never" or settings.concurrency == 1:
        return False
    return child.POSSIBLE and usable_cores() > 1


def fork_ahead(settings: Settings) -> None:
    """For a program that has imported the crawler and opened nothing yet: a fork saves importing it all again."""
    if sys.platform == "linux" and can_use_second_process(settings):
        with contextlib.suppress(OSError):  # if it is needed after all, it is tried again and the error shown
            _forked.append(_start(child.fork))


@contextlib.asynccontextmanager
async def second_process(setup: VisitSetup, pool: Pool, first: Worker) -> AsyncIterator[None]:
    keeper = asyncio.create_task(_keep_second_process(setup, pool, first))
    try:
        yield
    finally:
        keeper.cancel()
        await asyncio.gather(keeper, return_exceptions=True)


async def _keep_second_process(setup: VisitSetup, pool: Pool, first: Worker) -> None:
    """One that dies is replaced. If one cannot start, the crawl goes on in this process."""
    await _until_busy(pool)
    balancing = asyncio.create_task(_balance(first))
    try:
        while True:
            await SecondProcess(pool).run(setup)
    except Exception as error:
        log.warning("Going on in one process, as a second could not start: %s", error)
        pool.expect_no_more_workers()
    finally:
        balancing.cancel()


async def _until_busy(pool: Pool) -> None:
    busy_looks = 0
    while busy_looks < 2:
        busy_looks = busy_looks + 1 if await _cpu_used() > _BUSY and pool.in_flight > 1 else 0


async def _balance(first: Worker) -> None:
    """This process makes visits with the time that the frontier leaves it, which differs much from site to site."""
    while True:
        is_full = await _cpu_used() > _FULL
        first.share = min(1.0, max(_LEAST_SHARE, first.share * (0.8 if is_full else 1.25)))


async def _cpu_used() -> float:
    """The part of a core that this process takes in the next moment."""
    wall, cpu = time.monotonic(), time.process_time()
    await asyncio.sleep(_LOOK_SECONDS)
    return (time.process_time() - cpu) / max(time.monotonic() - wall, _LOOK_SECONDS)


def _start(how: Callable[[child.Main, int], child.Child]) -> _Started:
    output = tempfile.TemporaryFile()  # noqa: SIM115
    return how(serve, output.fileno()), output


class SecondProcess(Worker):
    name = "the second process"

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._channel = Channel(self._receive)
        self._calls = Calls(self._channel)
        self._ready = False

    async def visit(self, request: Request) -> Visit:
        visit: Visit = await self._calls.call(self, _encode(request))
        return visit

    async def run(self, setup: VisitSetup) -> None:
        """Start it, and return when it has died. Raises an error if it never got ready."""
        process, output = _forked.pop() if _forked else _start(child.spawn)
        with output:
            try:
                async with self._channel.over(process.connection):
                    self._channel.expect(setup.settings.most_in_flight)
                    self._channel.send(NEWS, pickle.dumps(setup))
                    await self._channel.closed
            finally:
                ending = process.end()
            output.seek(max(0, output.seek(0, os.SEEK_END) - _LAST_OUTPUT_BYTES))
            how = f"{ending}\n{output.read().decode(errors='replace')}".rstrip()
        if not self._ready:
            raise ChildProcessError(how)
        self._pool.lose(self, how)
        self._calls.abandon(self)

    def _receive(self, number: int, message: memoryview) -> None:
        if number == NEWS:
            self._ready = True
            self._pool.add(self)
        else:
            self._calls.resolve(number, _decode_answer(message))


async def serve(connection: socket.socket) -> None:
    """In the second process: take the setup, say that it is ready, and then answer requests."""
    setups: asyncio.Queue[VisitSetup] = asyncio.Queue()
    requests: asyncio.Queue[tuple[int, Request]] = asyncio.Queue()

    def receive(number: int, message: memoryview) -> None:
        if number == NEWS:
            setups.put_nowait(pickle.loads(message))
        else:
            requests.put_nowait((number, _decode_request(message)))

    async def work(visitor: Visitor, spool_folder: str) -> None:
        while True:
            number, request = await requests.get()
            channel.send(number, _encode_answer(_lightened(await answer(visitor, request), spool_folder)))

    async def work_when_set_up() -> None:
        setup = await setups.get()
        visitor = Visitor(setup, deaths.Deaths(setup.deaths_file, deaths.SECOND_PROCESS))
        channel.expect(setup.settings.most_in_flight)
        channel.send(NEWS, b"ready")
        await asyncio.gather(*(work(visitor, setup.spool_folder) for _ in range(setup.settings.most_in_flight)))

    channel = Channel(receive)
    async with channel.over(connection):
        await channel.unless_closed(work_when_set_up())


def _lightened(given: Answer, spool_folder: str) -> Answer:
    """A long body is written here, and the first process only renames it. The channel would copy it four times."""
    if not isinstance(given, Visit) or not given.facts or len(given.response.body.data) <= _LONGEST_SENT:
        return given
    return replace(given, response=replace(given.response, body=spooled(given.response.body, spool_folder)))


def _encode_answer(given: Answer) -> bytes:
    """msgpack is the faster. Pickle takes what it cannot: an error, or text with a lone surrogate."""
    with contextlib.suppress(TypeError, UnicodeError):
        return _encode((given, b""))
    return _encode((None, pickle.dumps(given)))


def _decode_answer(message: memoryview) -> Answer:
    visit, pickled = _decode_pair(message)
    given: Answer = pickle.loads(pickled) if visit is None else visit
    return given
