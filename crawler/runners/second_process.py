"""The second process of `two_cores`. It visits the jobs sent to its socket, and ends when that closes."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable

import msgspec

from crawler.model import Job
from crawler.runners.channel import Channel
from crawler.tuning import tune_process
from crawler.visit import Visitor

Started = tuple[socket.socket, Callable[[], None]]  # our end of its socket, and what ends it

_BUFFER_BYTES = 4_000_000
_forked: list[Started] = []


def fork_ahead() -> None:
    """For a program that has imported the crawler and opened nothing yet: a fork saves importing it all again.

    The fork sleeps until it is needed. Only on Linux is that safe with the system's libraries.
    """
    if sys.platform != "linux":
        return
    ours, theirs = _socket_pair()
    if not (pid := os.fork()):
        try:
            ours.close()
            os.setsid()  # Ctrl-C is for the first process to act on
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            if theirs.recv(1, socket.MSG_PEEK):
                _main(theirs)
        finally:
            os._exit(0)
    theirs.close()

    def end() -> None:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)

    _forked.append((ours, end))


def start() -> Started:
    if _forked:
        return _forked.pop()
    ours, theirs = _socket_pair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def end() -> None:
        process.kill()
        process.wait()

    return ours, end


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return ours, theirs


def _main(connection: socket.socket) -> None:
    import uvloop

    tune_process()
    uvloop.run(_serve(connection))


async def _serve(connection: socket.socket) -> None:
    decode, encode = msgspec.msgpack.Decoder(Job).decode, msgspec.msgpack.Encoder().encode
    jobs: asyncio.Queue[tuple[int, Job]] = asyncio.Queue()

    async def work(visitor: Visitor) -> None:
        try:
            while True:
                number, job = await jobs.get()
                channel.send(number, encode(await visitor.visit(job)))
        finally:
            channel.close()  # the first process takes over whatever went wrong here

    def receive(number: int, message: memoryview) -> None:
        if number:
            jobs.put_nowait((number, decode(message)))
            return
        setup = pickle.loads(message)
        visitor = Visitor(setup)
        channel.expect(setup.settings.concurrency)
        workers.extend(asyncio.create_task(work(visitor)) for _ in range(setup.settings.concurrency))
        channel.send(0, b"ready")

    workers: list[asyncio.Task[None]] = []
    channel = Channel(receive)
    await asyncio.get_running_loop().create_connection(lambda: channel, sock=connection)
    await channel.closed
    os._exit(0)


if __name__ == "__main__":
    _main(socket.socket(fileno=int(sys.argv[1])))
