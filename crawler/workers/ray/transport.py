"""The crawl's side of Ray: it starts the relay, and puts each actor that the relay reports into the pool."""

import asyncio
import contextlib
import os
import pickle
from collections.abc import AsyncIterator
from typing import Any

import aiofiles
from msgspec.structs import replace

from crawler.errors import ConfigError, CrawlerError
from crawler.model import Reason, Request, Visit
from crawler.workers import child
from crawler.workers.calls import NEWS, Calls
from crawler.workers.channel import Channel
from crawler.workers.pool import Pool, Worker, WorkerLost, failure, log
from crawler.workers.ray import messages, relay
from crawler.workers.ray.bundle import pack
from crawler.workers.ray.cluster import address_to_join, in_thread
from crawler.workers.visit import VisitSetup

_TRANSFERS = 4  # big bodies on their way here at once, with a piece of each in memory
_LEAVE_SECONDS = 1.2  # what is not done by then is done by Ray: actors end with the process that made them
_STDERR = 2


@contextlib.asynccontextmanager
async def ray_workers(setup: VisitSetup, pool: Pool) -> AsyncIterator[None]:
    """Join the cluster. Visits wait for the first worker, so that max_time and the display cover that wait."""
    if not child.POSSIBLE:
        raise ConfigError("--ray does not work on Windows")
    link = _Link(setup, pool)
    process = child.spawn(relay.serve, _STDERR)
    try:
        async with link.channel.over(process.connection):
            await link.join()
            try:
                yield
            finally:
                await link.leave()
    finally:
        process.end()


class _Link:
    """The conversation with the relay."""

    def __init__(self, setup: VisitSetup, pool: Pool) -> None:
        self.setup = setup
        self.channel = Channel(self._receive)
        self.transfers = asyncio.Semaphore(_TRANSFERS)
        self._calls = Calls(self.channel)
        self._pool = pool
        self._workers: dict[int, _RayWorker] = {}
        self._joined = asyncio.Event()  # or failed to
        self._failure: CrawlerError | None = None
        self.channel.closed.add_done_callback(lambda _: self._fail(CrawlerError("the connection to Ray was lost")))

    async def join(self) -> None:
        settings = self.setup.settings
        address, runtime_env = await in_thread(lambda: address_to_join(settings.ray or ""))
        bundle = pickle.dumps(await in_thread(lambda: pack(self.setup)))
        self.channel.send(NEWS, pickle.dumps(messages.Join(address, runtime_env, settings.most_in_flight, bundle)))
        await self._joined.wait()
        if self._failure:
            raise self._failure

    async def leave(self) -> None:
        self.channel.send(NEWS, pickle.dumps(messages.Leave()))
        await asyncio.wait([self.channel.closed], timeout=_LEAVE_SECONDS)

    async def call(self, worker: "_RayWorker", order: messages.Order) -> Any:
        if worker.number not in self._workers:
            raise WorkerLost
        return await self._calls.call(worker, pickle.dumps(order))

    def _receive(self, number: int, message: memoryview) -> None:
        try:
            received = pickle.loads(message)
        except Exception as error:  # an item's class may be importable on a worker alone
            received = CrawlerError(f"cannot read what a Ray worker sent: {type(error).__name__}: {error}")
        if number == NEWS:
            self._hear(received)
        else:
            self._calls.resolve(number, received)

    def _hear(self, news: messages.News) -> None:
        match news:
            case messages.Joined():
                self._joined.set()
            case messages.WorkerReady(number, host):
                self._workers[number] = _RayWorker(self, number, host)
                self._pool.add(self._workers[number])
            case messages.WorkerDied(number, how) if number in self._workers:
                worker = self._workers.pop(number)
                self._pool.lose(worker, how)
                self._calls.abandon(worker)
            case messages.NodeLeftOut(why):
                log.warning("Leaving out a node, as %s", why)
            case CrawlerError():
                self._fail(news)

    def _fail(self, error: CrawlerError) -> None:
        self._failure = self._failure or error
        self._joined.set()
        self._pool.fail(error)
        while self._workers:
            self._calls.abandon(self._workers.popitem()[1])


class _RayWorker(Worker):
    def __init__(self, link: _Link, number: int, host: str) -> None:
        self.name = f"a Ray worker on {host}"
        self.number = number
        self._link = link

    async def visit(self, request: Request) -> Visit:
        visit: Visit = await self._link.call(self, messages.StartVisit(self.number, pickle.dumps(request)))
        body = visit.response.body
        if not body.spool:
            return visit
        try:
            body = replace(body, spool=await self._bring_body(body.spool))
        except OSError as error:
            return failure(Reason.DISK, error.strerror or str(error))
        return replace(visit, response=replace(visit.response, body=body))

    async def _bring_body(self, spool: str) -> str:
        """Move a big body from the worker's disk to ours, and give its path here."""
        path = os.path.join(self._link.setup.spool_folder, os.urandom(12).hex())
        try:
            async with self._link.transfers, aiofiles.open(path, "wb") as file:
                offset = 0
                while piece := await self._link.call(self, messages.ReadBody(self.number, spool, offset)):
                    offset += await file.write(piece)
        except Exception:
            with contextlib.suppress(OSError):
                os.unlink(path)
            raise
        return path
