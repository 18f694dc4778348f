"""Where visits run: one pool of workers, which are this process, a second local one, or actors on a Ray cluster."""

import contextlib
from collections.abc import AsyncIterator

from crawler.workers import local
from crawler.workers.local import fork_ahead
from crawler.workers.pool import Pool
from crawler.workers.visit import VisitSetup

__all__ = ["Pool", "fork_ahead", "open_pool"]


@contextlib.asynccontextmanager
async def open_pool(setup: VisitSetup, *, may_add_process: bool = True) -> AsyncIterator[Pool]:
    pool = Pool()
    async with contextlib.AsyncExitStack() as stack:
        if setup.settings.ray:
            from crawler.workers.ray.transport import ray_workers

            await stack.enter_async_context(ray_workers(setup, pool))
        else:
            first = await stack.enter_async_context(local.this_process(setup, pool))
            if may_add_process and local.can_use_second_process(setup.settings):
                await stack.enter_async_context(local.second_process(setup, pool, first))
        yield pool
