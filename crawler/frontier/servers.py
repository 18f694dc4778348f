"""Sites on one address are one server. Together they get no more requests at a time, and no sooner, than one site.

What a site asks for itself, by robots.txt or by refusing, stays its own: on a CDN its neighbours are strangers.
"""

import heapq
import itertools
from collections import OrderedDict
from collections.abc import Mapping
from typing import Generic, Protocol, TypeVar

from crawler.config import Settings
from crawler.policy.suffixes import registered_domain
from crawler.urls import host_of


class _Host(Protocol):
    in_flight: int


H = TypeVar("H", bound=_Host)


class Server(Generic[H]):
    def __init__(self) -> None:
        self.in_flight = 0
        self.ready_at = 0.0
        self.waiting: OrderedDict[H, None] = OrderedDict()  # hosts whose turn came while it had no room


class Servers(Generic[H]):
    def __init__(self, settings: Settings, addresses: Mapping[str, list[str]]) -> None:
        """`addresses` are those of the entry URLs' hosts, as far as they are known."""
        self._most, self._delay = settings.most_to_one_site, settings.delay
        self._addresses = {host: min(found) for host, found in addresses.items() if found}
        self._of_domain: dict[str, str] | None = None
        self._by_address: dict[str, Server[H]] = {}
        self._freed: dict[Server[H], None] = {}
        self._pausing: list[tuple[float, int, Server[H]]] = []
        self._serial = itertools.count()

    def of(self, site: str) -> Server[H]:
        """A host that was not looked up is taken to be where the rest of its domain is."""
        host = host_of(f"http://{site}/")
        address = self._addresses.get(host) or self._addresses.get(f"www.{host}")
        if address is None:
            if self._of_domain is None:
                self._of_domain = {registered_domain(name): each for name, each in self._addresses.items()}
            address = self._of_domain.get(domain := registered_domain(host), domain)
        return self._by_address.get(address) or self._by_address.setdefault(address, Server())

    def has_room(self, server: Server[H], now: float) -> bool:
        return server.in_flight < self._most and server.ready_at <= now

    def started(self, server: Server[H], now: float) -> None:
        server.in_flight += 1
        if self._delay:
            server.ready_at = now + self._delay
            heapq.heappush(self._pausing, (server.ready_at, next(self._serial), server))

    def finished(self, server: Server[H]) -> None:
        server.in_flight -= 1
        if server.waiting:
            self._freed[server] = None

    def next_waiting(self, now: float) -> H | None:
        """A host whose server has room again. That with the fewest in flight, so that a slow one cannot take all."""
        while self._pausing and self._pausing[0][0] <= now:
            self._freed[heapq.heappop(self._pausing)[2]] = None
        while self._freed:
            server = next(iter(self._freed))
            if server.waiting and self.has_room(server, now):
                host = min(itertools.islice(server.waiting, server.in_flight + 1), key=lambda each: each.in_flight)
                del server.waiting[host]
                return host
            del self._freed[server]
        return None

    def wake_at(self) -> float | None:
        return self._pausing[0][0] if any(server.waiting for *_, server in self._pausing) else None
