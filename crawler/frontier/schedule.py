"""Whose turn it is. Sites are scheduled, not URLs, so a turn costs the same however many sites wait.

A site is ready (filed by how many requests it has in flight, fewest first, so that a slow site cannot
collect every worker), or sleeping until a time, or neither: out of work, or waiting for an answer.
"""

import heapq
import itertools
from collections import OrderedDict

from crawler.model import UNLINKED, Job, Role
from crawler.policy.health import Health
from crawler.policy.throttle import Throttle
from crawler.store.rows import Rows
from crawler.urls import site_of

_WINDOW = 512  # jobs of one site in memory; the rest of its queue is in the database
_ALL_WINDOWS = 20_000
_FIRST = -1  # sorts before any depth


class Site:
    def __init__(self, name: str, throttle: Throttle) -> None:
        self.name = name
        self.throttle = throttle
        self.health = Health()
        self.in_flight = 0
        self.linked_in_flight = 0
        self.alone_in_a_row = 0  # jobs that were all the work there was
        self.one_at_a_time = False
        self.errand: Job | None = None  # nothing else goes out until it is answered
        self.errand_sent = False
        self.parked: list[Job] = []  # failed during an outage
        self.given_up = ""
        self.waiting: dict[int, Job] = {}
        self.order: list[tuple[int, int]] = []  # a heap of (depth, id); ids no longer waiting are stale
        self.backlog: tuple[int, int] | None = None  # no queued row outside memory sorts before this
        self.level: int | None = None
        self.sleeps_until = 0.0

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self.backlog or self.parked or self.errand) and not self.given_up

    @property
    def has_room(self) -> bool:
        if self.errand_sent:
            return False
        single = self.one_at_a_time or self.health.down_since is not None
        return self.in_flight < (1 if single else self.throttle.limit)


class Schedule:
    def __init__(self, rows: Rows, concurrency: int, delay: float, *, remote: bool) -> None:
        self.held: dict[int, Job] = {}  # queued rows that are in memory: waiting, in flight or being saved
        self.sites: dict[str, Site] = {}
        self.in_flight = 0
        self._rows = rows
        self._concurrency = concurrency
        self._delay = delay
        self._remote = remote
        self._ready: dict[int, OrderedDict[Site, None]] = {}
        self._sleeping: list[tuple[float, int, Site]] = []
        self._retries: list[tuple[float, int, Job]] = []
        self._touched: dict[Site, None] = {}
        self._serial = itertools.count()

    def site(self, name: str) -> Site:
        if (site := self.sites.get(name)) is None:
            site = self.sites[name] = Site(name, Throttle(self._concurrency, self._delay))
            # Two requests sent a delay apart may reach another machine together.
            site.one_at_a_time = self._remote and self._delay > 0
        return site

    def load(self) -> None:
        """Take up whatever is queued in the database."""
        for name in self._rows.queued_sites():
            site = self.site(name)
            site.backlog = (0, 0)
            self.touch(site)

    def touch(self, site: Site) -> None:
        """Something about the site has changed; it is filed again before the next turn."""
        self._touched[site] = None

    @property
    def _window(self) -> int:
        return max(4, min(_WINDOW, _ALL_WINDOWS // len(self.sites)))

    def offer(self, job: Job, site_name: str) -> None:
        """A row has become queued, or has moved up the queue."""
        site = self.site(site_name)
        key = (job.depth, job.id)
        size = len(site.waiting)
        if (size < self._window and (not site.backlog or key < site.backlog)) or (
            size < 4 * _WINDOW and site.order and key < site.order[0]
        ):
            self.put(site, job)
        elif not site.backlog or key < site.backlog:
            site.backlog = key
            self.touch(site)

    def put(self, site: Site, job: Job, *, first: bool = False) -> None:
        self.held[job.id] = site.waiting[job.id] = job
        heapq.heappush(site.order, (_FIRST if first else job.depth, job.id))
        self._touched[site] = None

    def retry(self, job: Job, when: float) -> None:
        heapq.heappush(self._retries, (when, next(self._serial), job))

    def peek(self, site: Site) -> Job | None:
        """The site's next job. It stays there until `take`."""
        while True:
            order = site.order
            if site.backlog and (not order or site.backlog < order[0]):
                self._refill(site, site.backlog)
            elif not order:
                return None
            elif job := site.waiting.get(order[0][1]):
                return job
            else:
                heapq.heappop(order)

    def take(self, site: Site, job: Job) -> None:
        del site.waiting[job.id]
        heapq.heappop(site.order)

    def _refill(self, site: Site, start: tuple[int, int]) -> None:
        jobs = self._rows.queued(site.name, start, self._window)
        site.backlog = (jobs[-1].depth, jobs[-1].id + 1) if len(jobs) == self._window else None
        for job in jobs:
            if job.id not in self.held:
                self.put(site, job)

    def choose_probe(self, site: Site) -> None:
        """In an outage, try the far end of the queue: if only one section is broken, that will show it."""
        for job in self._rows.queued_last(site.name, len(site.parked) + 50):
            if job.id in site.waiting or job.id not in self.held:
                self.put(site, site.waiting.get(job.id, job), first=True)
                return
        if site.parked:
            self.put(site, site.parked.pop(0), first=True)

    def next_site(self, now: float) -> Site | None:
        """Take the site whose turn it is. It has no other turn until it is touched."""
        while self._retries and self._retries[0][0] <= now:
            job = heapq.heappop(self._retries)[2]
            self.put(self.sites[site_of(job.url)], job)
        while self._sleeping and self._sleeping[0][0] <= now:
            site = heapq.heappop(self._sleeping)[2]
            site.sleeps_until = 0
            self.touch(site)
        for site in self._touched:
            self._file(site, now)
        self._touched.clear()
        if not self._ready:
            return None
        level = min(self._ready)
        if self._sleeping and level and level >= self._concurrency - 1:
            return None  # the last worker is kept for the site that is about to wake
        site = next(iter(self._ready[level]))
        self._unready(site)
        return site

    def _file(self, site: Site, now: float) -> None:
        eligible = site.has_work and site.has_room
        ready_at = site.throttle.ready_at
        level = site.in_flight if eligible and ready_at <= now else None
        if level != site.level:
            self._unready(site)
            if level is not None:
                site.level = level
                self._ready.setdefault(level, OrderedDict())[site] = None
        if eligible and ready_at > now and not site.sleeps_until:
            site.sleeps_until = ready_at
            heapq.heappush(self._sleeping, (ready_at, next(self._serial), site))

    def _unready(self, site: Site) -> None:
        if site.level is not None:
            peers = self._ready[site.level]
            del peers[site]
            if not peers:
                del self._ready[site.level]
            site.level = None

    def started(self, site: Site, job: Job, now: float) -> None:
        job.started_at = now
        job.linked = job.depth < UNLINKED
        if not job.errand and not job.failed_at and job.roles != Role.GUESS:
            site.alone_in_a_row = 0 if site.in_flight or site.has_work else site.alone_in_a_row + 1
        self.in_flight += 1
        site.in_flight += 1
        site.linked_in_flight += job.linked
        site.throttle.start(now)
        self._touched[site] = None

    def finished(self, job: Job) -> Site:
        site = self.sites[site_of(job.url)]
        self.in_flight -= 1
        site.in_flight -= 1
        site.linked_in_flight -= job.linked
        self._touched[site] = None
        return site

    def give_up(self, site: Site, why: str) -> None:
        """Leave the site's rows queued for another run."""
        site.given_up = why
        self._retries = sorted(each for each in self._retries if site_of(each[2].url) != site.name)
        self._sleeping = sorted(each for each in self._sleeping if each[2] is not site)
        self.touch(site)

    def wake_at(self) -> float | None:
        """When time alone may make a job available."""
        if self._touched:
            return 0.0
        return min((heap[0][0] for heap in (self._sleeping, self._retries) if heap), default=None)

    def waiting_note(self, now: float) -> str:
        """Why the crawl is going slowly, if it is."""
        for site in self.sites.values():
            throttle = site.throttle
            if throttle.why and (site.has_work or throttle.ready_at > now) and not site.given_up:
                wait = throttle.ready_at - now
                return f"{site.name}: {throttle.why}" + (f"; waiting {wait:.0f} s" if wait >= 1 else "")
            if site.has_work and throttle.narrowed:
                return f"{site.name}: answers have become slow, so only {throttle.limit} at a time"
            if site.has_work and throttle.delay:
                return f"{site.name}: waiting {throttle.delay:g} s between requests"
        if self._retries and not self.in_flight:
            return f"waiting {max(0, self._retries[0][0] - now):.0f} s to try again"
        return ""
