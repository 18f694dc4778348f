"""Joining an existing Ray cluster, and leaving it. Nothing here can start one."""

import asyncio
import concurrent.futures
import contextlib
import logging
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

from crawler.errors import ConfigError, CrawlerError

T = TypeVar("T")

_CONNECT_SECONDS = 5
_HEAD_SECONDS = 40  # at 60, Ray ends this process without a word
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[\w.-]+)):(?P<port>[0-9]{1,5})", re.I)

# Ray reads these as it is imported, or as it connects.
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Else Ray swaps a loopback address for the one that leads to a public DNS server. Our node knows its own.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the current folder to every node
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # else SIGTERM prints a stack dump
}
_UNLESS_SET = {  # else a wrong port takes minutes to fail
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_gcs_rpc_server_connect_timeout_s": "1",  # only warns
    "RAY_py_gcs_connect_timeout_s": "3",
    "RAY_gcs_server_request_timeout_seconds": "10",
}


async def aside(work: Callable[[], T]) -> T:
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


class Connection:
    """One crawl's share of the process's connection to Ray. One that the program made itself is left open."""

    _lock = threading.Lock()  # held by whichever thread is calling Ray
    _joined: ClassVar[set["Connection"]] = set()
    _ours = False

    async def join(self, address: str) -> None:
        """Off the main thread, `ray.init` cannot replace the SIGTERM handler."""
        if address == "auto":
            address = os.environ.get("RAY_ADDRESS") or address
        if address != "auto":
            await aside(lambda: _check_listening(address))
        await aside(lambda: self._join(address))

    def _join(self, address: str) -> None:
        with self._lock, _environment():
            import ray

            if not ray.is_initialized():
                _connect(_find_local_cluster() if address == "auto" else address)
                Connection._ours = True
            self._joined.add(self)

    async def call(self, work: Callable[[], T]) -> T:
        """For calls that wait on the cluster's head."""

        def if_joined() -> T:
            with self._lock:
                if self not in self._joined:  # a late call would make Ray start a cluster of its own
                    raise CrawlerError("not connected to Ray")
                return work()

        try:
            return await asyncio.wait_for(aside(if_joined), _HEAD_SECONDS)
        except TimeoutError:
            raise CrawlerError(f"the Ray cluster's head has not answered for {_HEAD_SECONDS} s") from None

    def leave(self) -> None:
        """Not in a thread: Ray ends the process if one of its objects is freed while another thread disconnects."""
        self._joined.discard(self)
        if not Connection._ours or self._joined:
            return
        if not self._lock.acquire(blocking=False):  # a call hangs, and so would this one; Ray disconnects at exit
            return
        try:
            import ray

            Connection._ours = False
            ray.shutdown()
        finally:
            self._lock.release()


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


def _find_local_cluster() -> str:
    from ray._private.services import get_ray_address_from_environment

    try:
        address: str = get_ray_address_from_environment("auto", None)
    except ConnectionError:
        raise CrawlerError("--ray auto found no Ray cluster running on this machine") from None
    _check_listening(address)  # a cluster that crashed leaves its address behind
    return address


@contextlib.contextmanager
def _environment() -> Iterator[None]:
    """Put back afterwards, so that a program's own child processes are not affected."""
    before = {name: os.environ[name] for name in _ENVIRONMENT | _UNLESS_SET if name in os.environ}
    os.environ.update(_UNLESS_SET | before | _ENVIRONMENT)
    try:
        yield
    finally:
        for name in _ENVIRONMENT | _UNLESS_SET:
            os.environ.pop(name, None)
        os.environ.update(before)


def _connect(address: str) -> None:
    import ray
    from ray._private import utils, worker

    print_lines = worker.print_to_stdstream

    def print_to_stderr(data: dict[str, Any], ignore_prefix: bool) -> None:
        print_lines(data | {"is_err": True}, ignore_prefix)

    # Ray has no option for either. It stores our command line, passwords and all, in the cluster's table of
    # jobs; and it prints its news on stdout, which is for results.
    utils.get_entrypoint_name = lambda: "crawler"
    worker.print_to_stdstream = print_to_stderr
    try:
        ray.init(address, logging_level=logging.ERROR)
    except Exception as error:
        ray.shutdown()
        raise CrawlerError(f"cannot join the Ray cluster at {address}: {_explain(error)}") from None


def _explain(error: Exception) -> str:
    cause = str(error.__cause__)
    if "connect to GCS" in cause:
        return "what listens there does not answer as a Ray head; give the port that `ray start --head` printed"
    if "node to connect to" in cause:
        return "this machine is not one of its nodes; first run `ray start --address ADDRESS` here"
    return " ".join(str(error).split())[:400]
