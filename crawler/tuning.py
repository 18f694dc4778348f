"""Making the most of the machine. Only processes of our own are tuned: the library changes no global setting."""

import contextlib
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def tune_process() -> None:
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)  # as the command line does at its start
    if sys.platform == "win32":
        return
    import ctypes
    import resource

    with contextlib.suppress(ValueError, OSError):  # each request in flight needs a descriptor
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(10_240, hard if hard > 0 else 10_240)), hard))
    # glibc would give each page's tree back to the kernel, and take a page fault on every 4 KB of the next.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
