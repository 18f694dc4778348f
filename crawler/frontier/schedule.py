"""Whose turn it is. Hosts are scheduled, not URLs, so a turn costs the same however many hosts wait.

A host is ready (filed by how many requests it has in flight, fewest first, so that a slow host cannot
collect every worker), or sleeping until a time, or neither: out of work, or waiting for an answer, or
waiting for room on a server that it shares.
"""

import heapq
import itertools
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from crawler.config import Settings
from crawler.frontier.servers import Server, Servers
from crawler.model import UNLINKED, Depth, Purpose, Stop, Target
from crawler.policy.host import Backlog, Health, HostState, Tries
from crawler.policy.lessons import Lessons
from crawler.store.rows import Rows

_WINDOW = 512  # tickets of one host in memory; the rest of its queue is in the database
_ALL_WINDOWS = 20_000
_SIDE_BY_SIDE = 256  # requests in flight, unless the user says how many
_SILENT = 2.0  # seconds, after which a site's first requests no longer count among those
_FIRST = -1  # sorts before any depth

Rank = tuple[Depth, int]  # a row's depth and id


class Then(Enum):
    """What is to become of a row, once the answer that is on its way is in the database."""

    REQUEUE = auto()
    RETRACT = auto()


@dataclass(slots=True, eq=False)
class Ticket:
    """A URL that is in memory: waiting, in flight or being saved. Only the frontier sees these."""

    target: Target
    host: "Host"
    tries: Tries = Tries()
    purpose: Purpose = Purpose.CONTENT
    started_at: float = 0
    was_linked: bool = True  # when it was started; its depth may be lowered since
    is_probe: bool = False
    is_action: bool = False  # it changes the site
    is_answered: bool = False  # it is settled, and not yet committed
    then: Then | None = None


class Host:
    """One host's share of the queue."""

    def __init__(self, state: HostState, lessons: Lessons) -> None:
        self.state = state
        self.lessons = lessons
        self.server: Server[Host] | None = None  # in a crawl of several sites
        self.in_flight = 0
        self.linked_in_flight = 0
        self.guesses_in_flight: set[Ticket] = set()
        self.uncommitted = 0  # tickets that are answered
        self.urgent: Ticket | None = None  # robots.txt or a probe: nothing else goes out until it is answered
        self.urgent_is_out = False
        self.wants_probe = False  # it goes out once the answers so far are committed, and nothing goes before it
        self.second_requests: deque[Ticket] = deque()
        self.parked: list[Ticket] = []  # failed during an outage
        self.stop: Stop | None = None  # why it was left
        self.waiting: dict[int, Ticket] = {}
        self.order: list[Rank] = []  # a heap; ids that are no longer waiting are stale
        self.unloaded: Rank | None = None  # no queued row outside memory sorts before this
        self.level: int | None = None
        self.sleeps_until = 0.0

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self.unloaded or self.parked or self._has_errands) and not self.stop

    @property
    def _has_errands(self) -> bool:
        return bool(self.urgent or self.wants_probe or self.second_requests)

    @property
    def has_room(self) -> bool:
        most = 1 if self.state.health is Health.DOWN else self.state.throttle.limit
        return self.in_flight < most and not self.urgent_is_out

    @property
    def is_busy(self) -> bool:
        """A guess does not count: however it is answered, that says nothing about the host's pages."""
        return self.in_flight > len(self.guesses_in_flight)

    def backlog(self) -> Backlog:
        return Backlog(self.is_busy, bool(self.waiting or self.unloaded or self._has_errands), len(self.parked))


class Schedule:
    def __init__(
        self, rows: Rows, settings: Settings, new_host: Callable[[str], Host], servers: Servers[Host] | None
    ) -> None:
        self.tickets: dict[int, Ticket] = {}  # by the id of the row
        self.hosts: dict[str, Host] = {}
        self.in_flight = 0
        self.under_way: dict[Ticket, None] = {}  # those in flight, oldest first
        self._rows = rows
        self._concurrency = settings.concurrency or min(settings.most_in_flight, _SIDE_BY_SIDE)
        self._servers = servers
        self._has_spare_workers = self._concurrency < settings.most_in_flight
        self._opening: OrderedDict[Ticket, None] = OrderedDict()  # robots.txt and entries in flight, oldest first
        self._silent: set[Ticket] = set()  # those that were, for long
        self._new_host = new_host
        self._window = _WINDOW
        self._ready: dict[int, OrderedDict[Host, None]] = {}
        self._sleeping: list[tuple[float, int, Host]] = []
        self._retries: list[tuple[float, int, Ticket]] = []
        self._touched: dict[Host, None] = {}
        self._serial = itertools.count()

    def host(self, name: str) -> Host:
        if (host := self.hosts.get(name)) is None:
            host = self.hosts[name] = self._new_host(name)
            host.server = self._servers.of(name) if self._servers else None
            self._window = max(4, min(_WINDOW, _ALL_WINDOWS // len(self.hosts)))
        return host

    def load(self) -> None:
        """Take up whatever is queued in the database."""
        for name in self._rows.queued_sites():
            host = self.host(name)
            host.unloaded = (0, 0)
            self.touch(host)

    def clear(self) -> None:
        """Drop the tickets that wait."""
        for id in list(self.tickets):
            self.recall(id)

    def touch(self, host: Host) -> None:
        """Something about the host has changed; it is filed again before the next turn."""
        self._touched[host] = None

    # Filling a host's queue

    def offer(self, target: Target, host_name: str, attempts: int = 0) -> None:
        """A row has become queued, or has moved up the queue."""
        host = self.host(host_name)
        rank, size = (target.depth, target.id), len(host.waiting)
        is_next_to_load = not host.unloaded or rank < host.unloaded
        goes_first = size < 4 * _WINDOW and host.order and rank < host.order[0]
        if (size < self._window and is_next_to_load) or goes_first:
            self.put(_ticket(target, host, attempts))
        elif is_next_to_load:
            host.unloaded = rank
            self.touch(host)

    def put(self, ticket: Ticket, *, first: bool = False) -> None:
        host, target = ticket.host, ticket.target
        if ticket.purpose is Purpose.SECOND_LOOK:
            host.second_requests.append(ticket)
        else:
            self.tickets[target.id] = host.waiting[target.id] = ticket
            heapq.heappush(host.order, (_FIRST if first else target.depth, target.id))
        self._touched[host] = None

    def put_urgent(self, ticket: Ticket) -> None:
        ticket.host.urgent = ticket
        self.touch(ticket.host)

    def put_again(self, ticket: Ticket) -> None:
        """For one that is no row's."""
        if ticket.purpose is Purpose.ROBOTS or ticket.is_probe:
            self.put_urgent(ticket)
        else:
            self.put(ticket)

    def want_probe(self, host: Host) -> None:
        if not (host.urgent and host.urgent.is_probe):
            host.wants_probe = True
            self.touch(host)

    def retry(self, ticket: Ticket, when: float) -> None:
        heapq.heappush(self._retries, (when, next(self._serial), ticket))

    def recall(self, id: int) -> bool:
        """Drop its ticket. False if that is too late."""
        ticket = self.tickets.get(id)
        if ticket and ticket.host.waiting.pop(id, None):
            del self.tickets[id]
        return id not in self.tickets

    def unpark(self, host: Host) -> None:
        while host.parked:
            self.put(host.parked.pop())

    def leave(self, host: Host, stop: Stop) -> None:
        """Its rows stay queued for another run."""
        host.stop = stop
        self._retries = sorted(each for each in self._retries if each[2].host is not host)
        self._sleeping = sorted(each for each in self._sleeping if each[2] is not host)
        self.touch(host)

    # Emptying it

    def peek(self, host: Host) -> Ticket | None:
        """The host's next ticket. It stays there until `take`."""
        while True:
            order = host.order
            if host.unloaded and (not order or host.unloaded < order[0]):
                self._refill(host, host.unloaded)
            elif not order:
                return None
            elif ticket := host.waiting.get(order[0][1]):
                return ticket
            else:
                heapq.heappop(order)

    def take(self, ticket: Ticket) -> None:
        del ticket.host.waiting[ticket.target.id]
        heapq.heappop(ticket.host.order)

    def _refill(self, host: Host, start: Rank) -> None:
        found = self._rows.queued(host.state.name, start, self._window)
        host.unloaded = (found[-1][0].depth, found[-1][0].id + 1) if len(found) == self._window else None
        for target, attempts in found:
            if target.id not in self.tickets:
                self.put(_ticket(target, host, attempts))

    def put_last_first(self, host: Host) -> None:
        """In an outage, try the far end of the queue: if only one section is broken, that will show it."""
        for target, attempts in self._rows.queued_last(host.state.name, len(host.parked) + 50):
            if target.id in host.waiting or target.id not in self.tickets:
                self.put(host.waiting.get(target.id) or _ticket(target, host, attempts), first=True)
                return
        if host.parked:
            self.put(host.parked.pop(0), first=True)

    def started(self, ticket: Ticket, now: float) -> None:
        host = ticket.host
        ticket.started_at, ticket.was_linked = now, ticket.target.depth < UNLINKED
        if ticket is host.urgent:
            host.urgent_is_out = True
        elif ticket.target.roles.guess:
            host.guesses_in_flight.add(ticket)
        self.under_way[ticket] = None
        self.in_flight += 1
        host.in_flight += 1
        host.linked_in_flight += ticket.was_linked
        host.state.throttle.start(now)
        if self._servers and host.server:
            self._servers.started(host.server, now)
        if self._has_spare_workers and (ticket.purpose is Purpose.ROBOTS or ticket.target.roles.entry):
            self._opening[ticket] = None
        self._touched[host] = None

    def finished(self, ticket: Ticket) -> None:
        host = ticket.host
        if ticket is host.urgent:
            host.urgent, host.urgent_is_out = None, False
        del self.under_way[ticket]
        self.in_flight -= 1
        host.in_flight -= 1
        host.linked_in_flight -= ticket.was_linked
        host.guesses_in_flight.discard(ticket)
        if self._servers and host.server:
            self._servers.finished(host.server)
            self._opening.pop(ticket, None)
            self._silent.discard(ticket)
        self._touched[host] = None

    def answered(self, ticket: Ticket) -> None:
        ticket.is_answered = True
        ticket.host.uncommitted += 1

    def drop_ticket(self, id: int) -> Then | None:
        """For a row whose result is in the database. Gives what had to wait for that."""
        ticket = self.tickets.pop(id)
        host = ticket.host
        host.uncommitted -= ticket.is_answered
        if host.wants_probe:
            self._touched[host] = None
        return ticket.then

    # Taking turns

    def next_host(self, now: float) -> Host | None:
        """Take the host whose turn it is. It has no other turn until it is touched."""
        while self._retries and self._retries[0][0] <= now:
            self.put(heapq.heappop(self._retries)[2])
        while self._sleeping and self._sleeping[0][0] <= now:
            host = heapq.heappop(self._sleeping)[2]
            host.sleeps_until = 0
            self.touch(host)
        for host in self._touched:
            self._file(host, now)
        self._touched.clear()
        return self._next_of_many(self._servers, now) if self._servers else self._next_ready()

    def _next_of_many(self, servers: Servers[Host], now: float) -> Host | None:
        while self._opening and next(iter(self._opening)).started_at + _SILENT <= now:
            self._silent.add(self._opening.popitem(last=False)[0])
        if self._is_full:
            return None
        while host := servers.next_waiting(now):
            self._file(host, now)
            if host.level is not None:
                self._unready(host)
                return host
        while (host := self._next_ready()) and host.server and not servers.has_room(host.server, now):
            host.server.waiting[host] = None
        return host

    @property
    def _is_full(self) -> bool:
        """Dead sites would otherwise take every place, each for as long as the timeout."""
        return self._has_spare_workers and self.in_flight - len(self._silent) >= self._concurrency

    def _next_ready(self) -> Host | None:
        if not self._ready:
            return None
        level = min(self._ready)
        if self._sleeping and level and level >= self._concurrency - 1:
            return None  # the last worker is kept for the host that is about to wake
        host = next(iter(self._ready[level]))
        self._unready(host)
        return host

    def _file(self, host: Host, now: float) -> None:
        eligible = host.has_work and host.has_room
        ready_at = host.state.throttle.ready_at
        level = host.in_flight if eligible and ready_at <= now else None
        if level != host.level:
            self._unready(host)
            if level is not None:
                host.level = level
                self._ready.setdefault(level, OrderedDict())[host] = None
        if eligible and ready_at > now and not host.sleeps_until:
            host.sleeps_until = ready_at
            heapq.heappush(self._sleeping, (ready_at, next(self._serial), host))

    def _unready(self, host: Host) -> None:
        if host.level is not None:
            peers = self._ready[host.level]
            del peers[host]
            if not peers:
                del self._ready[host.level]
            host.level = None

    def wake_at(self) -> float | None:
        """When time alone may make a request available."""
        if self._touched:
            return 0.0
        times = [heap[0][0] for heap in (self._sleeping, self._retries) if heap]
        if self._is_full:
            times += [ticket.started_at + _SILENT for ticket in itertools.islice(self._opening, 1)]
        elif self._servers and (pause_ends := self._servers.wake_at()) is not None:
            times.append(pause_ends)
        return min(times, default=None)

    def waiting_note(self, now: float) -> str:
        """Why the crawl is going slowly, if it is."""
        for name, host in self.hosts.items():
            throttle = host.state.throttle
            if not host.stop and (host.has_work or throttle.ready_at > now) and (note := throttle.note(now)):
                return f"{name}: {note}"
        if self._retries and not self.in_flight:
            return f"waiting {max(0, self._retries[0][0] - now):.0f} s to try again"
        return ""


def _ticket(target: Target, host: Host, attempts: int) -> Ticket:
    return Ticket(target, host, Tries(attempts)) if attempts else Ticket(target, host)
