"""Which worker makes each visit, and what follows when a worker dies.

No request is ever sent twice from here. One whose worker is lost goes back to the frontier, which decides when the
site may be asked again. A transport only adds workers to the pool, and says when one is lost.
"""

import asyncio
import logging
from abc import ABC, abstractmethod

from crawler.errors import CrawlerError
from crawler.model import Reason, Request, Response, Visit

# A page that kills its worker takes its neighbours with it. So after some losses a request runs alone, and only
# then can it be blamed.
_LOSSES_TO_RUN_ALONE = 2
_LOSSES_TO_FAIL = 4

log = logging.getLogger("crawler")


class WorkerLost(Exception):
    """The worker died before it answered."""


class VisitCrashed(Exception):
    """A fault of ours in a worker that lives on. The arguments are the error's name and its traceback."""


def failure(reason: Reason, detail: str = "") -> Visit:
    return Visit(Response(problem=reason, detail=detail))


class Worker(ABC):
    name: str
    share = 1.0  # of the visits in flight, relative to the other workers
    expendable = True  # the crawl survives its death

    load = 0  # visits in flight; kept by the pool
    reserved = False  # for a request that must run alone; kept by the pool

    @abstractmethod
    async def visit(self, request: Request) -> Visit:
        """May raise WorkerLost, VisitCrashed, or a CrawlerError that ends the crawl."""


class Pool:
    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self._losses: dict[tuple[int, str], int] = {}  # by the id and URL of a request, until it gets an answer
        self._replacing_workers = True
        self._failure: CrawlerError | None = None
        self._changed = asyncio.Event()

    async def visit(self, request: Request) -> Visit:
        losses = self._losses.pop((request.id, request.url), 0) if self._losses else 0
        alone = losses >= _LOSSES_TO_RUN_ALONE
        while not (worker := await self._reserve() if alone else self._least_busy(suspect=losses > 0)):
            await self._changed.wait()
        worker.load += 1
        try:
            return await worker.visit(request)
        except WorkerLost:
            return self._after_loss(request, losses + 1)
        except VisitCrashed as crash:
            error, traceback = crash.args
            log.warning("A visit failed in %s:\n%s", worker.name, traceback)
            return failure(Reason.INTERNAL, f"{error} in a worker")
        finally:
            worker.load -= 1
            if worker.reserved:
                worker.reserved = not alone
                self._announce_change()

    @property
    def in_flight(self) -> int:
        return sum(worker.load for worker in self._workers)

    def add(self, worker: Worker) -> None:
        self._workers.append(worker)
        self._announce_change()

    def lose(self, worker: Worker, how: str) -> None:
        """`how` is all that is known of its death, with its traceback if it left one."""
        self._workers.remove(worker)
        log.warning("Lost %s, whose URLs will be fetched again: %s", worker.name, how)
        self._announce_change()

    def expect_no_more_workers(self) -> None:
        self._replacing_workers = False
        self._announce_change()

    def fail(self, error: CrawlerError) -> None:
        """No visit can be made any more. The first error is the one that counts."""
        self._failure = self._failure or error
        self._announce_change()

    def _least_busy(self, *, suspect: bool) -> Worker | None:
        """A request that may have killed a worker waits for an expendable one, for as long as one may come."""
        if self._failure:
            raise self._failure
        must_be_expendable = suspect and self._replacing_workers
        best = None
        for worker in self._workers:
            if worker.reserved or (must_be_expendable and not worker.expendable):
                continue
            if best is None or (worker.load + 1) * best.share < (best.load + 1) * worker.share:
                best = worker
        return best

    async def _reserve(self) -> Worker | None:
        """An idle worker that takes no other request until this one is done; None if all are reserved or gone."""
        while worker := self._least_busy(suspect=True):
            worker.reserved = True
            try:
                while worker.load:
                    await self._changed.wait()
            except asyncio.CancelledError:
                worker.reserved = False
                self._announce_change()
                raise
            if worker in self._workers and not self._failure:
                return worker
        return None

    def _after_loss(self, request: Request, losses: int) -> Visit:
        if self._failure:
            raise self._failure
        if losses >= _LOSSES_TO_FAIL:
            return failure(Reason.INTERNAL, f"its worker died {losses} times")
        self._losses[request.id, request.url] = losses
        return failure(Reason.WORKER_LOST)

    def _announce_change(self) -> None:
        self._changed.set()
        self._changed.clear()
