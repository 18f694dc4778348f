"""Visits on a Ray cluster: jobs go to the workers in batches, and outcomes come back as they are ready.

No job is ever sent twice from here. One whose worker is lost goes back to the frontier, which decides when the
site may be asked again.
"""

import asyncio
import contextlib
import itertools
import os
import pickle
from collections import Counter, defaultdict, deque
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

import aiofiles

from crawler.errors import CrawlerError
from crawler.model import Job, Outcome, Reason
from crawler.runners.ray_cluster import Connection, aside, gist
from crawler.runners.ray_parcel import pack
from crawler.runners.ray_pool import Member, Pool
from crawler.runners.ray_worker import Answer
from crawler.visit import VisitSetup

_GATHER_SECONDS = 0.001  # for the engine's other workers to lease their jobs
_TRANSFERS = 4  # big bodies on their way here at once, with a piece of each in memory
_CLOSE_SECONDS = 1.2
# A page that kills its worker takes its neighbours with it. So after some losses a job runs alone, and only
# then can it be blamed.
_LOSSES_TO_RUN_ALONE = 2
_LOSSES_TO_FAIL = 4


@dataclass
class _Visit:
    job: Job
    answer: asyncio.Future[tuple[Member, Answer]]

    def settle(self, member: Member, answer: Answer) -> None:
        member.load -= 1
        member.reserved = False
        if not self.answer.done():
            self.answer.set_result((member, answer))


class RayRunner:
    def __init__(self, setup: VisitSetup) -> None:
        self._setup = setup
        self._connection = Connection()
        self._pool: Pool | None = None
        self._waiting: deque[_Visit] = deque()
        self._suspects: deque[_Visit] = deque()  # each waits for a worker to itself
        self._losses: Counter[tuple[int, str]] = Counter()
        self._batch_numbers = itertools.count()
        self._transfers = asyncio.Semaphore(_TRANSFERS)
        self._tasks: set[asyncio.Task[None]] = set()
        self._unanswered: set[asyncio.Future[Any]] = set()
        self._dispatch_timer: asyncio.TimerHandle | None = None
        self._failure: CrawlerError | None = None

    async def start(self) -> None:
        """Join the cluster. Visits wait for the first worker, so that max_time and the display cover that wait."""
        settings = self._setup.settings
        await self._connection.join(settings.ray or "")
        parcel = pickle.dumps(await aside(lambda: pack(self._setup)))
        self._pool = Pool(self._connection, parcel, settings.concurrency, on_ready=self._dispatch_soon)
        self._spawn(self._pool.keep())

    async def visit(self, job: Job) -> Outcome:
        if self._failure:
            raise self._failure
        key = (job.id, job.url)
        visit = _Visit(job, asyncio.get_running_loop().create_future())
        (self._suspects if self._losses[key] >= _LOSSES_TO_RUN_ALONE else self._waiting).append(visit)
        self._dispatch_soon()
        self._unanswered.add(visit.answer)
        try:
            member, outcome = await visit.answer
        finally:
            self._unanswered.remove(visit.answer)
        if isinstance(outcome, CrawlerError):
            raise outcome
        if outcome.spool:
            outcome = await self._bring_body(member, outcome)
        losses = self._losses.pop(key, 0) + 1
        if outcome.problem == Reason.WORKER_LOST:
            if losses >= _LOSSES_TO_FAIL:
                return Outcome(problem=Reason.INTERNAL, detail=f"its Ray worker died {losses} times")
            self._losses[key] = losses
        return outcome

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._dispatch_timer:
            self._dispatch_timer.cancel()
        if self._pool:
            # Whatever is not done in time is done by Ray: actors end with the process that made them.
            with contextlib.suppress(Exception):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await self._pool.close()
        self._connection.leave()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if task.cancelled() or not (error := task.exception()):
            return
        self._failure = error if isinstance(error, CrawlerError) else CrawlerError(f"Ray failed: {gist(error)}")
        for answer in self._unanswered:
            if not answer.done():
                answer.set_exception(self._failure)

    def _dispatch_soon(self) -> None:
        if not self._dispatch_timer and (self._waiting or self._suspects):
            self._dispatch_timer = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._dispatch)

    def _dispatch(self) -> None:
        """Give each job to the least busy worker. Among equals, they take turns."""
        assert self._pool
        self._dispatch_timer = None
        ready = self._pool.ready
        members = sorted((member for member in ready if not member.reserved), key=lambda member: member.load)
        batches: dict[Member, list[_Visit]] = defaultdict(list)
        while self._suspects and members:
            member = members.pop(0)  # if it is busy, it gets nothing more until it is idle
            if member.load:
                break
            member.load, member.reserved = 1, True
            batches[member].append(self._suspects.popleft())
        while self._waiting and members:
            member = min(members, key=lambda member: member.load)
            member.load += 1
            batches[member].append(self._waiting.popleft())
        ready.sort(key=batches.__contains__)
        for member, visits in batches.items():
            self._spawn(self._run_batch(self._pool, member, visits))

    async def _run_batch(self, pool: Pool, member: Member, visits: list[_Visit]) -> None:
        from ray.exceptions import RayError

        number = next(self._batch_numbers)
        unanswered = dict(enumerate(visits))
        try:
            reply = member.actor.visit.remote(number, pickle.dumps([visit.job for visit in visits]))
            while unanswered:
                for place, answer in pickle.loads(await reply).items():
                    unanswered.pop(place).settle(member, answer)
                self._dispatch_soon()
                if unanswered:
                    reply = member.actor.more.remote(number)
        except RayError:
            await pool.dismiss(member)
            for visit in unanswered.values():
                visit.settle(member, Outcome(problem=Reason.WORKER_LOST))
            self._dispatch_soon()

    async def _bring_body(self, member: Member, outcome: Outcome) -> Outcome:
        """Move a big body from the worker's disk to ours."""
        from ray.exceptions import RayError

        path = os.path.join(self._setup.spool_folder, os.urandom(12).hex())
        try:
            async with self._transfers, aiofiles.open(path, "wb") as file:
                offset = 0
                while piece := await member.actor.read.remote(outcome.spool, offset):
                    offset += await file.write(piece)
        except RayError:  # first, as an OSError on the worker arrives as both
            failure = Outcome(problem=Reason.WORKER_LOST, cookies=outcome.cookies)
        except OSError as error:
            failure = Outcome(problem=Reason.DISK, detail=error.strerror or str(error))
        else:
            outcome.spool = path
            return outcome
        with contextlib.suppress(OSError):
            os.unlink(path)
        return failure
