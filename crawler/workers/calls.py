"""The two ends of a visit that another process makes: the call that waits here, and the answer that is given there."""

import asyncio
import traceback
from typing import Any

from crawler.errors import CrawlerError
from crawler.model import Request, Visit
from crawler.workers.channel import Channel
from crawler.workers.pool import VisitCrashed, Worker, WorkerLost
from crawler.workers.visit import Visitor

Answer = Visit | CrawlerError | VisitCrashed

NEWS = 0  # the number of a message that is neither a call nor its answer


async def answer(visitor: Visitor, request: Request) -> Answer:
    """Errors are values, to be raised by the caller: one page's fault must not take its neighbours' worker."""
    try:
        return await visitor.visit(request)
    except CrawlerError as error:
        return error
    except Exception as error:
        return VisitCrashed(type(error).__name__, traceback.format_exc().rstrip())


class Calls:
    """The calls on one channel that have no answer yet."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._waiting: dict[int, tuple[Worker, asyncio.Future[Any]]] = {}
        self._number = NEWS

    def call(self, worker: Worker, message: bytes) -> asyncio.Future[Any]:
        self._number = self._number % 2**31 + 1
        future = asyncio.get_running_loop().create_future()
        self._waiting[self._number] = worker, future
        self._channel.send(self._number, message)
        return future

    def resolve(self, number: int, value: object) -> None:
        """An exception is raised in the caller. A late answer to an abandoned call is dropped."""
        _, future = self._waiting.pop(number, (None, None))
        if future is None or future.done():
            return
        if isinstance(value, Exception):
            future.set_exception(value)
        else:
            future.set_result(value)

    def abandon(self, worker: Worker) -> None:
        for number in [number for number, (called, _) in self._waiting.items() if called is worker]:
            self.resolve(number, WorkerLost())
