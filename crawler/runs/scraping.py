"""What rules and a spider do once the frontier has decided on a request, in the process that holds the folder.

A page that has not changed is read from its copy, and any other answer goes to its errback. Then come the pipelines.
None may run sooner: a request that failed may yet be tried again, and an answer may turn out not to be the page.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from crawler import limits
from crawler.errors import DamagedFile
from crawler.fetch.body import content_of
from crawler.frontier.graph import Graph
from crawler.model import Harvest, Reason, Request, Settled, Visit
from crawler.policy.decide import UNCHANGED, by_problem
from crawler.read import Unreadable, reading, registry
from crawler.spider.pipelines import running_pipelines
from crawler.spider.scraper import Scraper
from crawler.store import replay
from crawler.store.folder import CrawlFolder
from crawler.store.rows import Rows
from crawler.workers.visit import VisitSetup

_LARGEST_READ = max(limits.HTML_BYTES, limits.SITEMAP_BYTES)  # a larger file has no links, and would fill memory


@contextlib.asynccontextmanager
async def scraping(
    setup: VisitSetup, folder: CrawlFolder, graph: Graph
) -> AsyncIterator[Callable[[Settled], Awaitable[Settled]]]:
    scraper, habits = Scraper(setup.settings, signed_in=setup.signed_in), setup.habits

    async def scrape_copy(request: Request, answer: Visit, copy_size: int) -> Visit:
        """The result keeps the status 304, as that is what the site said."""
        if not request.call and copy_size > _LARGEST_READ:
            return answer
        if not (saved := saved_visit(folder, graph, request.id)):
            return answer
        try:
            with reading():
                served = registry.Served(request, saved.response, partial(content_of, saved.response.body))
                visit = replace(saved, facts=registry.read(served, habits))
        except Unreadable as error:
            return Visit(replace(answer.response, problem=Reason.INTERNAL, detail=str(error)))
        visit = await scraper.scrape(request, visit)
        return replace(visit, response=replace(visit.response, status=304, elapsed=answer.response.elapsed))

    async with running_pipelines(setup.settings) as pipelines:

        async def finish(settled: Settled) -> Settled:
            target, visit, decision = settled
            if not decision.new_copy:
                request = Request(target.url, id=target.id, depth=target.depth, roles=target.roles, call=target.call)
                if decision is UNCHANGED and target.copy:
                    visit = await scrape_copy(request, visit, target.copy.size)
                else:
                    visit = await scraper.scrape_last_answer(request, replace(visit, harvest=None))
            if pipelines:
                visit = await pipelines(target.url, target.call, visit)
            if visit.response.problem in (Reason.USER_CODE, Reason.INTERNAL):
                decision = by_problem(visit.response) or decision
            # An empty harvest takes away what an earlier try of this URL gave.
            return Settled(target, visit if visit.harvest else replace(visit, harvest=Harvest()), decision)

        yield finish


def saved_visit(folder: CrawlFolder, graph: Graph, id: int) -> Visit | None:
    """The row's copy. If that proves damaged, the URL is asked for again, whole."""
    record = folder.by_id(id)
    with contextlib.suppress(DamagedFile):
        if record and record.file:
            return replay.visit_of(folder, record)
    Rows(folder.database).distrust_copy(id)
    graph.requeue(id)
    return None
