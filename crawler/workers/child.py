"""A child process that runs one coroutine function of ours, and is joined to this process by a socket.

It has a session of its own, as Ctrl-C is for the first process to act on. It must end when the socket closes, so
that not even a killed crawl leaves it behind.
"""

import faulthandler
import os
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, NoReturn

from crawler.tuning import tune_process

Main = Callable[[socket.socket], Coroutine[Any, Any, None]]

POSSIBLE = sys.platform != "win32"  # Windows cannot hand a socket to a child
_BUFFER_BYTES = 4_000_000  # so that the child seldom waits to send a batch of bodies


@dataclass(frozen=True)
class Child:
    pid: int
    connection: socket.socket
    wait: Callable[[], int]

    def end(self) -> str:
        """Kill it if it still lives, and say how it ended. Call this once."""
        os.kill(self.pid, signal.SIGKILL)  # the id is still its own, as it has not been waited for
        code = self.wait()
        return f"it exited with code {code}" if code >= 0 else f"it got signal {-code} ({signal.strsignal(-code)})"


def spawn(main: Main, output: int) -> Child:
    """Run `main` in a new interpreter. Its stdout and stderr go to the descriptor `output`."""
    ours, theirs = _socket_pair()
    program = (
        f"import socket, {__name__} as child, {main.__module__} as module\n"
        f"child.run(module.{main.__name__}, socket.socket(fileno={theirs.fileno()}))"
    )
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", program],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    return Child(process.pid, ours, process.wait)


def fork(main: Main, output: int) -> Child:
    """As `spawn`, with nothing to import again. The fork sleeps until it is sent something.

    Only for a process that has no threads and has opened nothing, and only on Linux.
    """
    ours, theirs = _socket_pair()
    if not (pid := os.fork()):
        try:
            ours.close()
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(output, 1)
            os.dup2(output, 2)
            if theirs.recv(1, socket.MSG_PEEK):
                run(main, theirs)
        finally:
            os._exit(0)
    theirs.close()
    return Child(pid, ours, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def run(main: Main, connection: socket.socket) -> NoReturn:
    """The child's whole life."""
    try:
        import uvloop

        faulthandler.enable(2)  # a crash in a C library leaves a traceback too
        tune_process()
        # With a copy of the socket, it stays open until the traceback is written and the process has ended.
        uvloop.new_event_loop().run_until_complete(main(connection.dup()))
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
        os._exit(1)
    os._exit(0)


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return ours, theirs
