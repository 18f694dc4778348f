"""Making the most of the machine. Only processes of our own are tuned: the library changes no global setting."""

import contextlib
import gc
import os
import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_RESERVED_DESCRIPTORS = 24  # for the saver, worker processes, name lookups and imports
_DESCRIPTORS_A_REQUEST = 3  # its socket, the file that takes a large body, and a connection left idle


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_descriptors() -> int:
    """How many more files and sockets this process may open."""
    if sys.platform == "win32":  # where sockets do not count
        return sys.maxsize
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    in_use = len(os.listdir("/dev/fd")) if os.path.isdir("/dev/fd") else 0
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft - in_use


def most_requests() -> int:
    """How many may be in flight, under the limit on open files."""
    return max(1, (spare_descriptors() - _RESERVED_DESCRIPTORS) // _DESCRIPTORS_A_REQUEST)


@cache
def fast_loop() -> "asyncio.AbstractEventLoop":
    """The command line's one loop. Twisted must be given it before a Scrapy project is imported."""
    if sys.platform == "win32":
        import asyncio

        return asyncio.SelectorEventLoop() if "twisted" in sys.modules else asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def tune_process() -> None:
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)  # a crawl makes many objects, and few cycles
    if sys.platform == "win32":
        return
    import resource

    with contextlib.suppress(ValueError, OSError):  # each request in flight needs a descriptor
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(10_240, hard if hard > 0 else 10_240)), hard))
    keep_freed_memory()


def keep_freed_memory() -> None:
    """glibc would give each page's tree back to the kernel, and take a page fault on every 4 KB of the next."""
    if sys.platform == "win32":
        return
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
