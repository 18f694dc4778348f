"""Looking up hosts' addresses, by the system's resolver, so that its hosts file counts."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from crawler.config import Settings

AT_ONCE = 64


def resolver_for(settings: Settings) -> AbstractResolver:
    return _WideResolver() if settings.most_in_flight > settings.most_to_one_site else aiohttp.ThreadedResolver()


class _WideResolver(AbstractResolver):
    """For many sites. An event loop has about four threads for lookups, and each dead name holds one for seconds."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(AT_ONCE, "lookup")  # they end when it is collected

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return await asyncio.get_running_loop().run_in_executor(self._threads, _look_up, host, port, family)

    async def close(self) -> None:
        self._threads.shutdown(wait=False)


def _look_up(host: str, port: int, family: socket.AddressFamily) -> list[ResolveResult]:
    found = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM, flags=socket.AI_ADDRCONFIG)
    as_numbers = socket.NI_NUMERICHOST | socket.NI_NUMERICSERV  # which keeps the zone of a link-local address
    return [
        ResolveResult(
            hostname=host,
            host=socket.getnameinfo(address, as_numbers)[0],
            port=port,
            family=kind,
            proto=protocol,
            flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
        )
        for kind, _, protocol, _, address in found
    ]
