"""The crawl's loop, which `concurrency` tasks run side by side.

Each task commits an answer that has its decision, or else takes a request from the frontier and has a worker visit it,
or else rests.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawler.clock import Clock
from crawler.fetch.body import discard
from crawler.fetch.cookies import Cookies
from crawler.frontier.frontier import Frontier, Lease
from crawler.model import Request, Settled, Visit
from crawler.store.saver import Saver

Listener = Callable[[Settled], Awaitable[None]]


@dataclass
class Engine:
    frontier: Frontier
    visit: Callable[[Request], Awaitable[Visit]]
    saver: Saver
    cookies: Cookies
    clock: Clock
    concurrency: int
    after_decision: Callable[[Settled], Awaitable[Settled]] | None = None  # a spider's errbacks and pipelines
    listener: Listener | None = None  # a task waits for it, so a slow one slows the crawl

    def __post_init__(self) -> None:
        self._idle: deque[asyncio.Future[None]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = 0.0
        self._ended = asyncio.Event()
        self._awaited = 0  # things under way, other than visits, that may add work

    def stop(self) -> None:
        """End `run` at once. Requests in flight are dropped, and their rows stay queued."""
        self._ended.set()

    async def run(self, *alongside: Callable[[], Awaitable[None]]) -> None:
        """Crawl until there is nothing left, or `stop`. `alongside` may add work, so it is waited for."""
        self.saver.on_saved = self._saved
        self.saver.before_commit = self.cookies.save_if_due
        saving = asyncio.create_task(self.saver.run())
        tasks = [asyncio.create_task(self._await(each)) for each in alongside]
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

    async def _work(self) -> None:
        frontier = self.frontier
        try:
            while True:
                if settled := frontier.next_settled():
                    await self._commit(settled)
                elif lease := frontier.lease(self.clock.now()):
                    self.wake()  # there may be more; if so, that task wakes the next
                    await self._visit(lease)
                else:
                    await self._rest()
        except Exception:
            self.saver.abandon()  # SQLite may have rolled back links that waiting results rely on
            raise

    async def _visit(self, lease: Lease) -> None:
        visit = await self.visit(lease.request)
        if visit.response.cookies:
            self.cookies.learn(visit.response.cookies)
        self.frontier.receive(lease.ticket, visit, self.clock.now())
        self.saver.commit_soon()

    async def _commit(self, settled: Settled) -> None:
        if self.after_decision:
            settled = await self.after_decision(settled)
        self.frontier.commit(settled)
        if self.listener:
            await self.listener(settled)
        if settled.decision.new_copy:
            self._awaited += 1  # dropping its ticket may queue it once more
            self.saver.add(settled)
            await self.saver.wait_for_room()
        else:
            discard(settled.visit.response.body)

    async def _rest(self) -> None:
        wake_at = self.frontier.schedule.wake_at()
        all_idle = len(self._idle) + 1 == self.concurrency and not self._awaited
        if self.frontier.halt:
            self.stop()
        elif self.frontier.has_settled:
            return
        elif wake_at is not None:
            self._wake_at(wake_at)
        elif all_idle:
            if self.frontier.find_more():
                await asyncio.sleep(0)  # it may have much to read first
                return
            self.stop()
        elif len(self._idle) + 1 == self.concurrency:
            self.saver.hurry()
        self._idle.append(turn := asyncio.get_running_loop().create_future())
        await turn

    def wake(self) -> None:
        """Have an idle task look for work."""
        if self._idle and not (turn := self._idle.popleft()).done():
            turn.set_result(None)

    def _wake_at(self, when: float) -> None:
        if self._timer:
            if self._timer_at <= when:
                return
            self._timer.cancel()
        self._timer_at = when
        self._timer = self.clock.call_later(max(0.001, when - self.clock.now()), self._ring)

    def _ring(self) -> None:
        self._timer = None
        self.wake()

    def _saved(self, ids: list[int]) -> None:
        for id in ids:
            self.frontier.drop_ticket(id)
        self._awaited -= len(ids)
        self.wake()

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self.stop()

    async def _await(self, work: Callable[[], Awaitable[None]]) -> None:
        self._awaited += 1
        await work()
        self._awaited -= 1
        self.wake()
