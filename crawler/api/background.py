"""Work on an event loop of its own, in a thread, which hands its results over one at a time.

The caller's thread may block or be running a loop; neither can stall a request into a time-out. And stopping
needs no help from the caller's loop, so it is over by the line after a `break`.
"""

import asyncio
import contextlib
import sys
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")
A = TypeVar("A")
Give = Callable[[T], Awaitable[None]]


class Background(Generic[T]):
    def __init__(self, work: Callable[[Give[T]], Coroutine[Any, Any, None]]) -> None:
        """Starts at once. `work` is passed a function that gives a value, and waits until that is taken."""
        self._offers: deque[tuple[T, asyncio.Future[None]]] = deque()
        self._wake: Callable[[], object] | None = None  # set while the taker waits
        self._ended = False
        self._stopping = False
        self._error: BaseException | None = None
        self._loop = _new_loop()
        self._task = self._loop.create_task(self._attempt(work))
        self._thread = threading.Thread(target=self._run, name="crawler", daemon=True)
        self._thread.start()

    # In the background

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._task]))
            self._ended = True
            self._wake_taker()

    async def _attempt(self, work: Callable[[Give[T]], Coroutine[Any, Any, None]]) -> None:
        try:
            await work(self._give)
        except BaseException as error:
            if not (self._stopping and isinstance(error, asyncio.CancelledError)):
                self._error = error

    async def _give(self, value: T) -> None:
        taken = self._loop.create_future()
        self._offers.append((value, taken))
        self._wake_taker()
        await taken

    def _wake_taker(self) -> None:
        if wake := self._wake:
            with contextlib.suppress(RuntimeError):  # the taker's loop is closed
                wake()

    # For the taker

    def take(self) -> T | None:
        """The next value, or None at the end. Raises what the work raised."""
        while not self._ready():
            news = threading.Event()
            self._wake = news.set
            if not self._ready():
                news.wait(1)  # on Windows, Ctrl-C cannot end a wait
        return self._next()

    async def take_async(self) -> T | None:
        await self._until(self._ready)
        return self._next()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            news = asyncio.Event()
            self._wake = partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)
            if not condition():
                await news.wait()

    def _ready(self) -> bool:
        return bool(self._offers) or self._ended

    def _next(self) -> T | None:
        self._wake = None
        if self._ended:
            if error := self._error:
                self._error = None
                raise error
            return None
        value, taken = self._offers.popleft()
        self._call(lambda: None if taken.done() else taken.set_result(None))
        return value

    def ask(self, question: Callable[[], A]) -> A | None:
        """Call it in the background, between two steps of the work. None if the work has ended."""
        if threading.current_thread() is self._thread:
            return question()
        answer: Future[A] = Future()

        def answer_it() -> None:
            try:
                answer.set_result(question())
            except Exception as error:
                answer.set_exception(error)

        self._call(answer_it)
        while not (answer.done() or self._ended):
            wait([answer], 0.05)
        return answer.result() if answer.done() else None

    async def stop_async(self) -> None:
        """As `stop`, but the caller's loop runs on meanwhile, unless this is cancelled too."""
        self._cancel()
        try:
            await self._until(lambda: self._ended)
        finally:
            self.stop()

    def _cancel(self) -> None:
        if not self._stopping:
            self._stopping = True
            self._call(self._task.cancel)

    def stop(self) -> None:
        """Cancel the work, and wait until it has cleaned up."""
        self._cancel()
        if threading.current_thread() is not self._thread:  # the garbage collector may call from anywhere
            self._thread.join()

    def _call(self, function: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop is closed: it is all over
            self._loop.call_soon_threadsafe(function)


def finish(work: Callable[[], Awaitable[T]]) -> T:
    """Do the work in the background, and wait for its result."""
    results: list[T] = []
    background = Background[None](partial(_keep_result, work, results))
    try:
        background.take()
    finally:
        background.stop()
    return results[0]


async def finish_async(work: Callable[[], Awaitable[T]]) -> T:
    """As `finish`. If this is cancelled, the work is too, and has cleaned up before the cancellation goes on."""
    results: list[T] = []
    background = Background[None](partial(_keep_result, work, results))
    try:
        await background.take_async()
    finally:
        await background.stop_async()
    return results[0]


async def _keep_result(work: Callable[[], Awaitable[T]], results: list[T], _give: Give[None]) -> None:
    results.append(await work())


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
