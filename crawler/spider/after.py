"""What a spider does once the frontier has decided on a request: its errback, then its pipelines.

Neither may run sooner. A request that failed may yet be tried again, and an answer may turn out not to be the page.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from msgspec.structs import replace

from crawler.config import Settings
from crawler.model import Reason, Request, Settled
from crawler.policy.decide import by_problem
from crawler.spider.pipelines import running_pipelines
from crawler.spider.scraper import Scraper


@contextlib.asynccontextmanager
async def after_decisions(
    settings: Settings, *, signed_in: bool
) -> AsyncIterator[Callable[[Settled], Awaitable[Settled]]]:
    scraper = Scraper(settings, signed_in=signed_in)
    async with running_pipelines(settings) as pipelines:

        async def finish(settled: Settled) -> Settled:
            target, visit, decision = settled
            if not decision.new_copy:
                request = Request(target.url, id=target.id, depth=target.depth, met=target.met, call=target.call)
                visit = await scraper.scrape_last_answer(request, replace(visit, harvest=None))
            if pipelines:
                visit = await pipelines(target.url, target.call, visit)
            if visit.response.problem is Reason.USER_CODE:
                decision = by_problem(visit.response) or decision
            return Settled(target, visit, decision)

        yield finish
