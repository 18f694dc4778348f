"""The way to a server: direct or through a proxy, with private addresses guarded."""

import asyncio
import ipaddress
import os
import socket
import time
from collections.abc import Iterable

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from crawler import limits
from crawler.config import Settings, values
from crawler.errors import ConfigError
from crawler.extras import require
from crawler.fetch import Problem, lookups
from crawler.fetch.framing import TolerantRequest, TolerantResponse
from crawler.fetch.tls import tls_context
from crawler.model import Reason
from crawler.policy.addresses import AddressGuard, is_private, private_among
from crawler.policy.suffixes import is_address
from crawler.urls import host_of, origin_of

_LONGEST_LOOKUP = 6  # seconds for which one of several entry hosts may keep the others from starting
_IDLE_SECONDS = 15  # after which aiohttp closes a connection


class Proxies:
    """Which proxy, if any, a URL goes through. aiohttp's `trust_env` would also send netrc passwords."""

    def __init__(self, chosen: str | None) -> None:
        self._by_scheme: dict[str, str] = {"all": chosen} if chosen else {}
        self._exceptions = ""
        if not chosen and any(name.lower().endswith("_proxy") for name in os.environ):
            from urllib.request import getproxies_environment

            found = getproxies_environment()
            self._exceptions = found.get("no", "")
            for scheme in {"http", "https", "all"} & found.keys():
                try:
                    self._by_scheme[scheme] = values.proxy(found[scheme])
                except ValueError as error:
                    raise ConfigError(f"the environment variable {scheme}_proxy {error}") from None
        if any(proxy.startswith("socks") for proxy in self._by_scheme.values()):
            require("aiohttp_socks", "socks", "A SOCKS proxy")

    def for_url(self, url: str) -> str | None:
        if not self._by_scheme:
            return None
        scheme, _, authority, _ = url.split("/", 3)
        if self._exceptions:
            from urllib import request

            if request.proxy_bypass_environment(authority, {"no": self._exceptions}):  # type: ignore[attr-defined]
                return None
            if any(_is_in(host_of(url), network.strip()) for network in self._exceptions.split(",") if "/" in network):
                return None
        return self._by_scheme.get(scheme[:-1]) or self._by_scheme.get("all")


def _is_in(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


class GuardedResolver(AbstractResolver):
    """Checks the very addresses that will be connected to, so a name cannot change its answer in between."""

    def __init__(self, resolver: AbstractResolver, guard: AddressGuard) -> None:
        self._resolver = resolver
        self._guard = guard

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        if allowed := [each for each in found if self._guard.allows(host.rstrip("."), each["host"])]:
            return allowed
        raise Problem(Reason.PRIVATE_ADDRESS, f"{host} leads to a private address")

    async def close(self) -> None:
        await self._resolver.close()


async def addresses_of(urls: Iterable[str], proxies: Proxies, resolver: AbstractResolver) -> dict[str, list[str]]:
    """For each host of `urls`; none if its lookup fails. A proxy does its own lookups, so none is made for it."""
    turn = asyncio.Semaphore(lookups.AT_ONCE)

    async def look_up(host: str, url: str) -> list[str]:
        if is_address(host) or is_private(host):
            return [host if is_address(host) else "127.0.0.1"]
        if proxies.for_url(url):
            return []
        try:
            async with turn, asyncio.timeout(_LONGEST_LOOKUP if len(hosts) > 1 else None):
                return [each["host"] for each in await resolver.resolve(host, 0, socket.AF_UNSPEC)]
        except (OSError, UnicodeError):
            return []

    hosts = {host_of(url): url for url in urls}
    return dict(zip(hosts, await asyncio.gather(*map(look_up, hosts, hosts.values())), strict=True))


async def private_hosts(urls: Iterable[str], proxies: Proxies, resolver: AbstractResolver) -> list[str]:
    """The hosts of `urls` that are in a private network."""
    return private_among(await addresses_of(urls, proxies, resolver))


class Sessions:
    """aiohttp sessions, opened as needed: one for each proxy, with and without reuse of connections."""

    def __init__(self, settings: Settings, guard: AddressGuard, resolver: AbstractResolver | None = None) -> None:
        self._tls = tls_context(settings)
        self._guard = guard
        self._resolver = resolver or lookups.resolver_for(settings)
        self._proxies = Proxies(settings.proxy)
        files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 1024
        # Each origin may leave eight connections idle, and the requests in flight need descriptors of their own.
        self._most_kept_open = max(2, (files - min(files // 2, settings.most_in_flight)) // 8)
        self._last_used: dict[str, float] = {}  # by origin, oldest first
        self._open: dict[tuple[str | None, bool, bool], aiohttp.ClientSession] = {}

    def for_url(self, url: str, *, fresh: bool) -> aiohttp.ClientSession:
        """Raises Problem. A resolver is not asked about an address literal, so that is checked here."""
        origin = origin_of(url)
        is_guarded = self._guard.on and origin not in self._guard.services
        if is_guarded and not self._guard.allows(host := host_of(url), host):
            raise Problem(Reason.PRIVATE_ADDRESS, f"{host} is a private address")
        key = (self._proxies.for_url(url), fresh or not self._may_keep_open(origin), is_guarded)
        if key not in self._open:
            self._open[key] = self._session(*key)
        return self._open[key]

    def _may_keep_open(self, origin: str) -> bool:
        """aiohttp does not bound its idle connections, and a crawl of many hosts would run out of descriptors."""
        now, used = time.monotonic(), self._last_used
        if used.pop(origin, None) is None and len(used) >= self._most_kept_open:
            if now - used[oldest := next(iter(used))] < 2 * _IDLE_SECONDS:
                return False
            del used[oldest]
        used[origin] = now
        return True

    def _session(self, proxy: str | None, fresh: bool, is_guarded: bool) -> aiohttp.ClientSession:
        connector: aiohttp.BaseConnector
        if proxy and proxy.startswith("socks"):
            from aiohttp_socks import ProxyConnector

            address, proxy = proxy.replace("socks5h:", "socks5:", 1), None
            connector = ProxyConnector.from_url(address, limit=0, ssl=self._tls, force_close=fresh)
        else:
            resolver = self._resolver if proxy or not is_guarded else GuardedResolver(self._resolver, self._guard)
            connector = aiohttp.TCPConnector(
                limit=0, ssl=self._tls, force_close=fresh, resolver=resolver, ttl_dns_cache=300
            )
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            request_class=TolerantRequest,
            response_class=TolerantResponse,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            max_headers=limits.HEADER_COUNT,
        )

    async def close(self) -> None:
        for session in self._open.values():
            await session.close()
