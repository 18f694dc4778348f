"""Which runner a crawl gets."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator

from crawler.runners import Runner
from crawler.runners.two_cores import TwoCores
from crawler.visit import Visitor, VisitSetup


@contextlib.asynccontextmanager
async def open_runner(setup: VisitSetup) -> AsyncIterator[Runner]:
    settings = setup.settings
    runner: Runner
    async with contextlib.AsyncExitStack() as stack:
        if settings.ray:
            from crawler.runners.ray import RayRunner

            runner = cluster = RayRunner(setup)
            stack.push_async_callback(runner.close)
            await cluster.start()
        else:
            # A spider may keep state in itself, and a browser has processes of its own.
            divisible = not settings.spider and settings.render == "never" and settings.concurrency > 1
            runner = TwoCores(setup) if divisible and _has_spare_core() else Visitor(setup)
            stack.push_async_callback(runner.close)
        yield runner


def _has_spare_core() -> bool:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0)) > 1
    return sys.platform != "win32" and (os.cpu_count() or 1) > 1  # Windows cannot hand a socket to a child
