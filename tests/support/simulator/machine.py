"""What a run is handed in place of the real clock, network and disk.

The folder is a real one, and SQLite is real. What is made up is when each step happens, and at which the run dies.
"""

import asyncio
import contextlib
import errno
import os
import sqlite3
from pathlib import Path
from random import Random

from sites import Routes

from crawler.clock import Clock
from crawler.config import check
from crawler.fetch.body import body_of
from crawler.fetch.http import head_of
from crawler.model import Purpose, Reason, Response
from crawler.runs.build import Mode, open_crawl
from crawler.runs.machine import Machine
from crawler.runs.plan import make_plan
from crawler.runs.undo import undo_refresh
from crawler.store.database import NAME, Database
from crawler.store.disk import Disk
from crawler.store.files import PAGES, Files
from crawler.store.previous import PREVIOUS
from crawler.urls import host_of
from crawler.workers.local import ThisProcess
from crawler.workers.network import Network
from crawler.workers.pool import Pool
from crawler.workers.visit import Visitor
from simulator.loop import VirtualLoop

KILL, POWER_CUT, FULL_DISK = MISHAPS = ("a kill", "a power cut", "a full disk")
_FIRST_DATE = 1_800_000_000


class Died(SystemExit):
    """Like any SystemExit, it leaves the event loop at once."""


class Simulation:
    def __init__(self, seed=0):
        self.dice = Random(seed)
        self.loop = VirtualLoop()
        self.log = []
        self.sites = {}  # by host and port
        self.most_turns = 200_000  # of the event loop, in one run
        self.latency = 0.02  # the mean
        self.disk = _Disk(self)
        self.machine = Machine(_Clock(self.loop), Random(seed), self.disk, _Network(self))
        self.steps = 0  # of this run: requests, commits and changes to files
        self.mishap = None
        self._mishap_at = 0
        self._has_struck = False

    def say(self, text):
        self.log.append((self.loop.now, text))

    def wait(self, seconds):
        self.loop.now += seconds

    def serve(self, routes, *, fallback=None, host="127.0.0.1", port=None):
        site = VirtualSite(routes, fallback, host, port or 8000 + len(self.sites))
        self.sites[site.origin.removeprefix("http://")] = site
        return site

    def crawl(self, *urls, mode=Mode.CRAWL, mishap=None, at=0, **settings):
        """One run, which `mishap` ends after `at` steps. It raises Died after a kill or a power cut."""
        given = check(({"urls": urls} if urls else {}) | settings, "the simulator")
        self.loop.turns_left = self.most_turns
        plan = make_plan(given, existing=mode is not Mode.CRAWL)
        with self._awaiting(mishap, at, plan.folder), open_crawl(plan, mode, self.say, self.machine) as crawl:
            try:
                self.loop.run_until_complete(crawl.run())
            finally:
                self._end_tasks()

    def undo(self, folder, *, mishap=None, at=0):
        with self._awaiting(mishap, at, folder):
            return undo_refresh(folder, self.disk)

    @contextlib.contextmanager
    def _awaiting(self, mishap, at, folder):
        self.steps, self.mishap, self._mishap_at, self._has_struck = 0, mishap, at, False
        try:
            yield
        finally:
            if self._has_struck and mishap == POWER_CUT:
                self.disk.lose_what_was_not_synced(folder)
            self.mishap = None

    def _end_tasks(self):
        """Those of a dead run can do nothing more, as each of their steps raises Died."""
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.add_done_callback(lambda task: task.cancelled() or task.exception())
                task.cancel()
            self.loop.call_soon(self.loop.stop)
            with contextlib.suppress(Died):
                self.loop.run_forever()

    def step(self):
        """True if the disk is full."""
        self.steps += 1
        if not self.mishap or self.steps <= self._mishap_at:
            return False
        if not self._has_struck:
            self._has_struck = True
            self.say(f"-- {self.mishap}")
        if self.mishap != FULL_DISK:
            raise Died
        return True

    def close(self):
        self.loop.close()


class _Clock(Clock):
    def __init__(self, loop):
        self.now = loop.time
        self.date = lambda: _FIRST_DATE + loop.now


# The network


class VirtualSite(Routes):
    """A `sites.Site` that needs no socket. An answer that is `raw` drops the connection."""

    def __init__(self, routes, fallback, host, port):
        super().__init__(routes, fallback, f"http://{host}:{port}")
        self.port = port
        self.is_closed = False
        self.at_once = 0
        self.sent_at = []  # when each request left the crawler

    def close(self):
        self.is_closed = True


class _Client:
    def __init__(self, simulation, setup):
        self._simulation = simulation
        self._setup = setup

    async def fetch(self, request):
        simulation, call = self._simulation, request.call
        simulation.step()
        host, _, path = request.url.removeprefix("http://").partition("/")
        site = simulation.sites.get(host)
        if site is None or site.is_closed:
            await asyncio.sleep(0.001)
            return Response(problem=Reason.REFUSED)
        headers = self._setup.credentials.headers | request.conditions | (call.headers if call else {})
        headers |= {"Cookie": request.cookie} if request.cookie else {}
        headers |= {"Cache-Control": "no-cache"} if request.purpose is Purpose.SECOND_LOOK else {}
        loop, latency = simulation.loop, simulation.dice.expovariate(1 / simulation.latency)
        site.sent_at.append(began := loop.now)
        site.at_once += 1
        site.most_at_once = max(site.most_at_once, site.at_once)
        try:
            await asyncio.sleep(min(latency, simulation.latency) / 4)
            seen = site.note(call.method if call else "GET", f"/{path}", headers, call.body if call else b"", loop.now)
            answer = site.answer_to(seen)
            where = answer.headers.get("Location", "")
            simulation.say(f"{'check' if seen.is_check else 'get'} /{path} -> {answer.status} {where}{answer.note}")
            await asyncio.sleep(min(latency + answer.delay, self._setup.settings.timeout))
        finally:
            site.at_once -= 1
        if answer.raw or answer.delay > self._setup.settings.timeout:
            return Response(problem=Reason.DROPPED if answer.raw else Reason.TIMED_OUT)
        fields = {name.lower(): value for name, value in answer.headers.items()}
        cookies = [(request.url, fields.pop("set-cookie"))] if "set-cookie" in fields else []
        head, took = head_of(request.url, answer.status, fields, cookies, 0), loop.now - began
        return Response(
            head.status, fields, cookies, head.content_type, head.location, body_of(answer.body), took, took
        )

    fetch_small = fetch

    async def close(self):
        pass


class _Network(Network):
    def __init__(self, simulation):
        self._simulation = simulation

    def client(self, setup):
        return _Client(self._simulation, setup)

    @contextlib.asynccontextmanager
    async def workers(self, setup, *, may_add_process):
        pool = Pool()
        pool.add(ThisProcess(Visitor(setup, client=self.client(setup))))
        yield pool

    async def addresses(self, settings):
        return {host_of(url): [host_of(url)] for url in settings.urls}


# The disk


class _Disk(Disk):
    """It remembers what a power cut could undo: the commits since the last flush, and what was done to files."""

    def __init__(self, simulation):
        self.simulation = simulation
        self.commits = []  # the database after each, beginning with one that is safe
        self.unsynced = {}  # by path: what it may hold after a power cut, where None is no file

    def database(self, folder):
        return _Database(folder, self)

    def files(self, folder):
        return _Files(folder, self)

    async def in_thread(self, work, *arguments):
        await asyncio.sleep(self.simulation.dice.expovariate(1 / 0.005))
        return work(*arguments)

    def begin_sync(self, folder):
        self.sync()
        return lambda: True

    def sync(self):
        self.unsynced.clear()

    def lose_what_was_not_synced(self, folder):
        dice = self.simulation.dice
        for log in folder.glob(f"{NAME}-*"):
            log.unlink()
        (folder / NAME).write_bytes(dice.choice(self.commits))
        for path, outcomes in self.unsynced.items():
            Path(path).unlink(missing_ok=True)
            if (content := dice.choice(outcomes)) is not None:
                Path(path).write_bytes(content)
        self.sync()


class _Database(Database):
    def __init__(self, folder, disk):
        super().__init__(folder)
        self._disk = disk
        disk.commits = []
        self._remember()

    def _remember(self):
        if self._disk.simulation.mishap == POWER_CUT:
            self._disk.commits.append(self.connection.serialize())

    def commit(self):
        if not self.connection.in_transaction:
            return
        if self._disk.simulation.step():
            self.connection.rollback()
            raise sqlite3.OperationalError("database or disk is full")
        super().commit()
        self._remember()
        self._disk.simulation.step()

    def flush(self):
        super().flush()
        del self._disk.commits[:-1]


class _Files(Files):
    def __init__(self, folder, disk):
        super().__init__(folder)
        self._disk = disk

    def write(self, name, body, spool="", *, tree=PAGES, replace=False):
        if self._disk.simulation.step():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        outcomes = self._outcomes(name, tree)
        super().write(name, body, spool, tree=tree, replace=replace)
        outcomes += [body] if replace else [b"", body[: len(body) // 2], body]

    def link(self, source, name, tree):
        if self._disk.simulation.step():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if tree != PREVIOUS:  # which reaches the disk when the file's replacement is synced
            self._outcomes(name, tree).append(Path(source).read_bytes())
        super().link(source, name, tree)

    def remove(self, name, trees=(PAGES,)):
        self._disk.simulation.step()
        for tree in trees:
            if os.path.exists(self.path(name, tree)):
                self._outcomes(name, tree).append(None)
        super().remove(name, trees)

    def _outcomes(self, name, tree):
        path, unsynced = self.path(name, tree), self._disk.unsynced
        if path not in unsynced:
            unsynced[path] = [self.read(name, tree) if os.path.exists(path) else None]
        return unsynced[path]
