"""Keeping workers on every node of the cluster, as nodes and workers come and go."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from crawler.errors import CrawlerError
from crawler.runners.ray_cluster import Connection, gist
from crawler.runners.ray_worker import Worker
from crawler.version import __version__

_LOOK_SECONDS = 0.5
_PATIENCE_SECONDS = 120  # with no worker at all
_FAREWELL_SECONDS = 0.7


@dataclass(eq=False)
class Member:
    """A worker, as the driver knows it."""

    actor: Any
    node: str
    load: int = 0  # visits in flight
    reserved: bool = False  # for the one visit that it has


class Pool:
    def __init__(self, connection: Connection, parcel: bytes, concurrency: int, on_ready: Callable[[], None]) -> None:
        import ray

        self.ready: list[Member] = []
        self._members: set[Member] = set()  # those still starting too
        self._unfit: dict[str, str] = {}  # why not, by node
        self._connection = connection
        self._parcel = parcel
        self._concurrency = concurrency
        self._on_ready = on_ready
        # Ray retries nothing: only the frontier may repeat a request. As no CPUs are asked for, none are held,
        # and several drivers can share a cluster.
        self._actors: Any = ray.remote(max_restarts=0, max_task_retries=0)(Worker)

    async def keep(self) -> NoReturn:
        """Raises CrawlerError once there is no worker, and no hope of one."""
        starting: set[asyncio.Task[None]] = set()
        staffed_at = time.monotonic()
        try:
            while True:
                nodes = await self._connection.call(_usable_nodes)
                fit = {id: node for id, node in nodes.items() if id not in self._unfit}
                if nodes and not fit and not self.ready:
                    raise CrawlerError(self._unfit[next(iter(nodes))])
                if self.ready:
                    staffed_at = time.monotonic()
                elif time.monotonic() - staffed_at > _PATIENCE_SECONDS:
                    raise CrawlerError(f"the Ray cluster has had no CPU free for a worker for {_PATIENCE_SECONDS} s")
                for id, node in fit.items():
                    wanted = min(int(node["Resources"]["CPU"]), math.ceil(self._concurrency / len(fit)))
                    for _ in range(wanted - sum(member.node == id for member in self._members)):
                        task = asyncio.create_task(self._start(await self._create(id), node["NodeManagerAddress"]))
                        starting.add(task)
                        task.add_done_callback(starting.discard)
                await asyncio.sleep(_LOOK_SECONDS)
        finally:
            for task in starting:
                task.cancel()

    async def _create(self, node: str) -> Member:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        on_node = self._actors.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
            max_concurrency=self._concurrency + 1,  # a call for each visit, and one to close
        )
        self._members.add(member := Member(await self._connection.call(on_node.remote), node))
        return member

    async def _start(self, member: Member, host: str) -> None:
        from ray.exceptions import RayError, RayTaskError

        try:
            fault = await member.actor.start.remote(__version__, self._parcel)
        except RayError as error:
            if not isinstance(error, RayTaskError) and not getattr(error, "actor_init_failed", False):
                await self.dismiss(member)  # it died, and another may do better
                return
            fault = f"is the crawler installed there? {gist(error)}"
        if not fault:
            self.ready.append(member)
            self._on_ready()
            return
        if member.node not in self._unfit:
            self._unfit[member.node] = why = f"the Ray node {host} cannot make visits: {fault}"
            logging.getLogger("crawler").warning("Leaving out a node, as %s", why)
        await self.dismiss(member)

    async def dismiss(self, member: Member) -> None:
        """It is killed even if it seems dead: one that is only out of reach must not go on fetching."""
        if member in self.ready:
            self.ready.remove(member)
        if member in self._members:
            self._members.remove(member)
            await self._connection.call(lambda: _kill([member]))

    async def close(self) -> None:
        farewells = asyncio.gather(*(member.actor.close.remote() for member in self.ready), return_exceptions=True)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(farewells, _FAREWELL_SECONDS)
        members, self._members, self.ready = list(self._members), set(), []
        await self._connection.call(lambda: _kill(members))
        await self._connection.call(_usable_nodes)  # if the head is away, this hangs, and not the disconnection


def _usable_nodes() -> dict[str, dict[str, Any]]:
    import ray

    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return {node["NodeID"]: node for node in nodes if node["Alive"] and node["Resources"].get("CPU", 0) >= 1}


def _kill(members: list[Member]) -> None:
    import ray

    for member in members:
        ray.kill(member.actor)
