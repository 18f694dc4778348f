"""The process that is connected to Ray. It keeps actors on every node, and carries calls to them in batches.

It chooses no worker and repeats no call: that is for the pool and the frontier.
"""

import asyncio
import contextlib
import itertools
import math
import pickle
import socket
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any, NoReturn

from crawler.errors import CrawlerError
from crawler.version import __version__
from crawler.workers.calls import NEWS
from crawler.workers.channel import Channel
from crawler.workers.ray import cluster, messages

_LOOK_SECONDS = 0.5  # between looks for new nodes
_PATIENCE_SECONDS = 120  # with no worker at all
_GATHER_SECONDS = 0.001  # for the rest of a batch to arrive
_FAREWELL_SECONDS = 0.7  # for actors to close their browsers and remove their files


async def serve(connection: socket.socket) -> None:
    relay = _Relay()
    async with relay.channel.over(connection):
        await relay.channel.unless_closed(relay.run())


@dataclass(eq=False)
class _Actor:
    number: int
    node: cluster.Node
    handle: Any
    ready: bool = False
    unsent: dict[int, bytes] = field(default_factory=dict)  # jobs, by the number of their call


class _Relay:
    def __init__(self) -> None:
        self.channel = Channel(self._receive)
        self._actors: dict[int, _Actor] = {}
        self._unfit: dict[cluster.Node, str] = {}  # why not
        self._numbers = itertools.count()  # of actors and batches
        self._tasks: set[asyncio.Task[None]] = set()
        self._leaving = asyncio.Event()

    async def run(self) -> None:
        await self._leaving.wait()
        for task in self._tasks:
            task.cancel()
        farewells = [actor.handle.close.remote() for actor in self._actors.values() if actor.ready]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*farewells, return_exceptions=True), _FAREWELL_SECONDS)
        await cluster.kill([actor.handle for actor in self._actors.values()])
        cluster.leave()

    def _receive(self, number: int, message: memoryview) -> None:
        """A call for an actor that has died gets no answer: the news of its death settles it."""
        order: messages.Order = pickle.loads(message)
        match order:
            case messages.Join():
                self._spawn(self._keep_actors(order))
            case messages.StartVisit(worker, job) if worker in self._actors:
                actor = self._actors[worker]
                if not actor.unsent:
                    self._spawn(self._visit_batch(actor))
                actor.unsent[number] = job
            case messages.ReadBody(worker) if worker in self._actors:
                self._spawn(self._read_body(self._actors[worker], number, order))
            case messages.Leave():
                self._leaving.set()

    def _tell(self, news: messages.News) -> None:
        self.channel.send(NEWS, pickle.dumps(news))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled() and (error := task.exception()):
            self._tell(error if isinstance(error, CrawlerError) else CrawlerError(f"Ray failed: {cluster.gist(error)}"))

    async def _keep_actors(self, order: messages.Join) -> NoReturn:
        """Raises CrawlerError once there is no worker, and no hope of one."""
        self.channel.expect(order.concurrency)
        await cluster.join(order.address, order.runtime_env)
        self._tell(messages.Joined())
        staffed_at = time.monotonic()
        while True:
            nodes = await cluster.usable_nodes()
            fit = [node for node in nodes if node not in self._unfit]
            if any(actor.ready for actor in self._actors.values()):
                staffed_at = time.monotonic()
            elif nodes and not fit:
                raise CrawlerError(self._unfit[nodes[0]])
            elif time.monotonic() - staffed_at > _PATIENCE_SECONDS:
                raise CrawlerError(f"the Ray cluster has had no CPU free for a worker for {_PATIENCE_SECONDS} s")
            for node in fit:
                wanted = min(node.cpus, math.ceil(order.concurrency / len(fit)))
                for _ in range(wanted - sum(actor.node == node for actor in self._actors.values())):
                    actor = _Actor(next(self._numbers), node, await cluster.create_actor(node, order.concurrency))
                    self._actors[actor.number] = actor
                    self._spawn(self._start(actor, order.bundle))
            await asyncio.sleep(_LOOK_SECONDS)

    async def _start(self, actor: _Actor, bundle: bytes) -> None:
        from ray.exceptions import RayError, RayTaskError

        try:
            fault = await actor.handle.start.remote(__version__, bundle)
        except RayError as error:
            if not isinstance(error, RayTaskError) and not getattr(error, "actor_init_failed", False):
                await self._dismiss(actor, cluster.gist(error))  # it died, and another may do better
                return
            fault = f"is the crawler installed there? {cluster.gist(error)}"
        if not fault:
            actor.ready = True
            self._tell(messages.WorkerReady(actor.number, actor.node.host))
            return
        if actor.node not in self._unfit:
            self._unfit[actor.node] = f"the Ray node {actor.node.host} cannot make visits: {fault}"
            self._tell(messages.NodeLeftOut(self._unfit[actor.node]))
        await self._dismiss(actor, fault)

    async def _visit_batch(self, actor: _Actor) -> None:
        from ray.exceptions import RayError

        await asyncio.sleep(_GATHER_SECONDS)
        batch, jobs, actor.unsent = next(self._numbers), actor.unsent, {}
        unanswered = len(jobs)
        try:
            reply = actor.handle.visit.remote(batch, jobs)
            while unanswered:
                for number, answer in (await reply).items():
                    self.channel.send(number, answer)
                    unanswered -= 1
                if unanswered:
                    reply = actor.handle.more.remote(batch)
        except RayError as error:
            await self._dismiss(actor, cluster.gist(error))

    async def _read_body(self, actor: _Actor, number: int, order: messages.ReadBody) -> None:
        from ray.exceptions import RayError

        try:
            self.channel.send(number, pickle.dumps(await actor.handle.read.remote(order.spool, order.offset)))
        except RayError as error:
            await self._dismiss(actor, cluster.gist(error))

    async def _dismiss(self, actor: _Actor, how: str) -> None:
        """It is killed even if it seems dead: one that is only out of reach must not go on fetching."""
        if self._actors.pop(actor.number, None):
            await cluster.kill([actor.handle])
            self._tell(messages.WorkerDied(actor.number, how))
