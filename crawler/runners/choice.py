"""Which runner a crawl gets."""

import contextlib
from collections.abc import AsyncIterator

from crawler.fetch.cookies import Cookies
from crawler.runners import Runner
from crawler.visit import Visitor, VisitSetup


@contextlib.asynccontextmanager
async def open_runner(setup: VisitSetup, cookies: Cookies) -> AsyncIterator[Runner]:
    runner: Runner = Visitor(setup)
    try:
        yield runner
    finally:
        await runner.close()
