"""Finding a Ray cluster that is running, and each call to its head. Nothing here can start one."""

import asyncio
import concurrent.futures
import functools
import logging
import os
import re
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from crawler.errors import ConfigError, CrawlerError

T = TypeVar("T")

_CONNECT_SECONDS = 5
_HEAD_SECONDS = 40  # at 60, Ray ends the relay without a word
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[\w.-]+)):(?P<port>[0-9]{1,5})", re.I)

# Ray reads these as it is imported, or as it connects.
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Else Ray swaps a loopback address for the one that leads to a public DNS server. Our node knows its own.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the current folder to every node
    "RAY_ENABLE_AUTO_CONNECT": "0",  # else a call made while not connected starts a cluster
}
_UNLESS_SET = {  # else a wrong port takes minutes to fail
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_gcs_rpc_server_connect_timeout_s": "1",  # only warns
    "RAY_py_gcs_connect_timeout_s": "3",
    "RAY_gcs_server_request_timeout_seconds": "10",
}


class Node(NamedTuple):
    id: str
    host: str
    cpus: int


async def in_thread(work: Callable[[], T]) -> T:
    """Run a blocking call in a thread that nothing waits for at exit: Ray's can hang while the cluster is away."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def gist(error: BaseException) -> str:
    """Ray's messages may hold a whole traceback."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1 if "Traceback" in str(error) else 0].strip()[:300]


def address_to_join(given: str) -> tuple[str, dict[str, Any] | None]:
    """With the runtime environment for the workers. A program's own connection to Ray decides both."""
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized():
        context = ray.get_runtime_context()
        return context.gcs_address, dict(context.runtime_env)
    address = (os.environ.get("RAY_ADDRESS") or given) if given == "auto" else given
    if address != "auto":
        _check_listening(address)
    return address, None


def _check_listening(address: str) -> None:
    """Also keeps out "local", for which Ray would start a cluster."""
    if address.startswith("ray://"):
        raise ConfigError("--ray takes no ray:// address: run the crawler on a node, and give the head's HOST:PORT")
    parts = _ADDRESS.fullmatch(address)
    if not parts or not 0 < int(parts["port"]) < 65536:
        raise ConfigError("--ray must be auto, or the HOST:PORT of a running cluster's head, such as 10.0.0.1:6379")
    try:
        socket.create_connection((parts["ipv6"] or parts["host"], int(parts["port"])), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise CrawlerError(f"no Ray cluster at {address}: {getattr(error, 'strerror', None) or error}") from None


async def join(address: str, runtime_env: dict[str, Any] | None) -> None:
    """For the relay alone, as it changes the process's environment."""
    os.environ.update(_UNLESS_SET | dict(os.environ) | _ENVIRONMENT)
    import ray

    try:
        await in_thread(lambda: ray.init(address, runtime_env=runtime_env, logging_level=logging.ERROR))
    except Exception as error:
        if address == "auto" and "any running Ray instance" in str(error):
            raise CrawlerError("--ray auto found no Ray cluster running on this machine") from None
        raise CrawlerError(f"cannot join the Ray cluster at {address}: {_explain(error)}") from None


def _explain(error: Exception) -> str:
    cause = str(error.__cause__)
    if "connect to GCS" in cause:
        return "what listens there does not answer as a Ray head; give the port that `ray start --head` printed"
    if "node to connect to" in cause:
        return "this machine is not one of its nodes; first run `ray start --address ADDRESS` here"
    return " ".join(str(error).split())[:400]


def leave() -> None:
    """Not in a thread: Ray ends the process if one of its objects is freed while another thread disconnects."""
    import ray

    ray.shutdown()


async def usable_nodes() -> list[Node]:
    import ray

    return [
        Node(node["NodeID"], node["NodeManagerAddress"], int(node["Resources"]["CPU"]))
        for node in await _ask_head(ray.nodes)
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    ]


async def create_actor(node: Node, concurrency: int) -> Any:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    on_node = _actor_class().options(
        scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
        max_concurrency=concurrency + 1,  # a call for each visit, and one to close
    )
    return await _ask_head(on_node.remote)


@functools.cache
def _actor_class() -> Any:
    import ray

    from crawler.workers.ray.actor import WorkerActor

    # Ray retries nothing: only the frontier may repeat a request. As no CPUs are asked for, none are held,
    # and several drivers can share a cluster.
    return ray.remote(max_restarts=0, max_task_retries=0)(WorkerActor)


async def kill(actors: list[Any]) -> None:
    import ray

    for actor in actors:
        await _ask_head(functools.partial(ray.kill, actor))


async def _ask_head(work: Callable[[], T]) -> T:
    try:
        return await asyncio.wait_for(in_thread(work), _HEAD_SECONDS)
    except TimeoutError:
        raise CrawlerError(f"the Ray cluster's head has not answered for {_HEAD_SECONDS} s") from None
