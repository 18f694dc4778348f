"""A crawl that began on the public internet must not be led into the network that it runs in."""

import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from crawler.urls import host_of

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_private(host: str) -> bool:
    """For an address, or a name that always means this machine. Any other name takes a DNS lookup."""
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local or 0 < int(address) < 2**32:
            return True
        embedded = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or embedded or address
    return not address.is_global or address.is_multicast


def private_among(addresses: Mapping[str, list[str]]) -> list[str]:
    """The hosts that have only private addresses."""
    return [host for host, found in addresses.items() if found and all(map(is_private, found))]


@dataclass(frozen=True)
class AddressGuard:
    on: bool = False
    private_entries: frozenset[str] = frozenset()  # hosts that the user named, and that were private then
    services: frozenset[str] = frozenset()  # origins that the user's code names, and that are not guarded

    @classmethod
    def for_entries(cls, urls: Iterable[str], private: Iterable[str], services: Iterable[str] = ()) -> Self:
        """On if any entry is public."""
        private = frozenset(private)
        return cls(any(host_of(url) not in private for url in urls), private, frozenset(services))

    def allows(self, host: str, address: str) -> bool:
        return not self.on or host in self.private_entries or not is_private(address)
