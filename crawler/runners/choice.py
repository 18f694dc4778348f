"""Which runner a crawl gets."""

import contextlib
import sys
from collections.abc import AsyncIterator

from crawler.config import Settings
from crawler.runners import Runner
from crawler.runners.two_cores import TwoCores
from crawler.tuning import usable_cores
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
            runner = TwoCores(setup) if uses_two_cores(settings) else Visitor(setup)
            stack.push_async_callback(runner.close)
        yield runner


def uses_two_cores(settings: Settings) -> bool:
    # A spider may keep state in itself, and a browser has processes of its own.
    if settings.ray or settings.spider or settings.render != "never" or settings.concurrency == 1:
        return False
    return sys.platform != "win32" and usable_cores() > 1  # Windows cannot hand a socket to a child
