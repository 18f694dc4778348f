"""The loop: workers lease a job, visit it, settle the outcome, and hand new copies to the saver."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawler.fetch.body import discard_spool
from crawler.fetch.cookies import Cookies
from crawler.frontier import Frontier
from crawler.model import Job, Outcome, Result
from crawler.store.saver import Saver
from crawler.workers import Pool

Listener = Callable[[Job, Outcome, Result], Awaitable[None]]


@dataclass
class Engine:
    frontier: Frontier
    pool: Pool
    saver: Saver
    cookies: Cookies
    concurrency: int
    rendering: bool = False
    after_visit: Callable[[Job, Outcome], Awaitable[None]] | None = None  # pipelines
    listener: Listener | None = None  # a worker waits for it, so a slow one slows the crawl

    def __post_init__(self) -> None:
        self._idle: deque[asyncio.Future[None]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = 0.0
        self._ended = asyncio.Event()
        self._awaited = 0  # things under way, other than visits, that may add work

    def stop(self) -> None:
        """End `run` at once. Requests in flight are dropped, and their rows stay queued."""
        self._ended.set()

    async def run(self, alongside: Callable[[], Awaitable[None]]) -> None:
        """Crawl until there is nothing left, or `stop`. `alongside` may add work, so it is waited for."""
        self.saver.on_saved = self._saved
        self.saver.before_commit = self.cookies.save_if_due
        saving = asyncio.create_task(self.saver.run())
        tasks = [asyncio.create_task(self._await(alongside))]
        tasks += [asyncio.create_task(self._work()) for _ in range(self.concurrency)]
        for task in (saving, *tasks):
            task.add_done_callback(self._stop_if_failed)
        try:
            await self._ended.wait()
        finally:
            for task in tasks:
                task.cancel()
            if self._timer:
                self._timer.cancel()
            self.saver.close()
            endings = await asyncio.gather(saving, *tasks, return_exceptions=True)
            self.cookies.save()
        for ending in endings:
            if isinstance(ending, Exception):
                raise ending

    def _saved(self, job: Job) -> None:
        self.frontier.graph.release(job)
        self._awaited -= 1
        if not self._awaited:
            self.wake()

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self.stop()

    async def _await(self, work: Callable[[], Awaitable[None]]) -> None:
        self._awaited += 1
        await work()
        self._awaited -= 1
        self.wake()

    async def _work(self) -> None:
        try:
            while True:
                await self._do(await self._next_job())
        except Exception:
            self.saver.abandon()  # SQLite may have rolled back links that waiting results rely on
            raise

    async def _do(self, job: Job) -> None:
        job.cookie = self.cookies.header_for(job.url)
        if self.rendering:
            job.jar = self.cookies.for_browser(job.url)
        outcome = await self.pool.visit(job)
        if outcome.cookies:
            self.cookies.learn(outcome.cookies)
        if self.after_visit:
            await self.after_visit(job, outcome)
        result = self.frontier.settle(job, outcome, time.monotonic())
        if result and self.listener:
            await self.listener(job, outcome, result)
        if result and result.new_copy:
            self._awaited += 1  # releasing it may queue it once more
            self.saver.add(job, outcome)
            await self.saver.wait_for_room()
        else:
            discard_spool(outcome)

    async def _next_job(self) -> Job:
        while (job := self.frontier.lease(time.monotonic())) is None:
            wake_at = self.frontier.schedule.wake_at()
            all_idle = len(self._idle) + 1 == self.concurrency and not self._awaited
            if self.frontier.halted:
                self.stop()
            elif wake_at is not None:
                self._wake_at(wake_at)
            elif all_idle:
                if self.frontier.find_more():
                    continue
                self.stop()
            self._idle.append(turn := asyncio.get_running_loop().create_future())
            await turn
        self.wake()  # there may be more; if so, that worker wakes the next
        return job

    def wake(self) -> None:
        """Have an idle worker look for work."""
        if self._idle and not (turn := self._idle.popleft()).done():
            turn.set_result(None)

    def _wake_at(self, when: float) -> None:
        if self._timer:
            if self._timer_at <= when:
                return
            self._timer.cancel()
        self._timer_at = when
        self._timer = asyncio.get_running_loop().call_later(max(0.001, when - time.monotonic()), self._ring)

    def _ring(self) -> None:
        self._timer = None
        self.wake()
