"""Runs one command under a time limit, and measures all of its processes together (Linux only)."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SAMPLING_SHARE = 0.01  # of one core


@dataclass(frozen=True)
class Usage:
    started_at: float
    wall: float
    cpu: float
    memory: int  # bytes
    exit_code: int | None  # None if it ran out of time


def _stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the name, which may hold spaces."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def _bytes_in(pid: int, file: str, key: str) -> int:
    after = Path(f"/proc/{pid}/{file}").read_text().partition(f"\n{key}:")[2]
    return int(after.split(None, 1)[0]) * 1024 if after else 0


class Family:
    """A process and its descendants, followed by parentage because a browser leaves its process group."""

    def __init__(self, root: int) -> None:
        self.alive = {root}
        self.known = {root}
        self.ticks: dict[int, int] = {}
        self.peak = 0

    def _discover(self) -> None:
        present = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        for pid in sorted(present - self.known):
            with suppress(OSError):
                if int(_stat(pid)[1]) in self.alive:
                    self.alive.add(pid)
        self.known = present
        self.alive &= present

    def sample(self) -> None:
        self._discover()
        together = 0
        for pid in self.alive:
            with suppress(OSError):
                self.ticks[pid] = sum(map(int, _stat(pid)[11:13]))
                # The kernel's high-water mark also catches a spike between two samples.
                self.peak = max(self.peak, _bytes_in(pid, "status", "VmHWM"))
                if len(self.alive) > 1:
                    together += _bytes_in(pid, "smaps_rollup", "Pss")  # shared pages count once
        self.peak = max(self.peak, together)

    def kill(self) -> None:
        self._discover()
        for pid in self.alive:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def measure(command: list[str], cwd: Path, env: dict[str, str], log: Path, limit: float) -> Usage:
    with log.open("wb") as output:
        started_at = time.monotonic()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    family, pidfd = Family(process.pid), os.pidfd_open(process.pid)
    ended, pause = False, 0.01
    try:
        # The pidfd wakes us at the exit, so the pause between samples adds nothing to the wall time.
        while not ended and time.monotonic() - started_at < limit:
            ended = bool(select.select([pidfd], [], [], pause)[0])
            wall = time.monotonic() - started_at
            before = time.thread_time()
            family.sample()
            pause = min(1.0, max(0.02, (time.thread_time() - before) / SAMPLING_SHARE))
    finally:
        family.kill()
        os.close(pidfd)
        _, status, rusage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    # rusage is exact, but leaves out descendants that nobody waited for.
    cpu = max(rusage.ru_utime + rusage.ru_stime, sum(family.ticks.values()) / os.sysconf("SC_CLK_TCK"))
    return Usage(started_at, wall, cpu, family.peak, process.returncode if ended else None)
