"""The private-address guard, as a pure function and with a fake resolver. Only our own servers are connected to."""

import asyncio

import pytest
from aiohttp.abc import AbstractResolver
from sites import file, links, page, redirect

from crawler.config import Settings
from crawler.fetch import Problem
from crawler.fetch.credentials import Credentials
from crawler.fetch.http import Http
from crawler.fetch.network import GuardedResolver, Proxies, Sessions, private_hosts
from crawler.model import Reason, Request
from crawler.policy.addresses import AddressGuard, is_private
from crawler.urls import host_of, resolve

PUBLIC = "93.184.216.34"
ON = AddressGuard(on=True)


class FakeResolver(AbstractResolver):
    def __init__(self, *addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=0):
        common = {"hostname": host, "port": port, "family": 0, "proto": 0, "flags": 0}
        return [common | {"host": address} for address in self.addresses]

    async def close(self):
        pass


@pytest.mark.parametrize(
    "host",
    [
        *("127.8.9.1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.0.1", "169.254.3.4", "100.64.0.1", "224.0.0.1"),
        *("[::1]", "[::]", "[fe80::1]", "[fd00::1]", "[fec0::1]"),
        *("[::ffff:10.0.0.1]", "[::127.0.0.1]", "[64:ff9b::10.0.0.1]", "[2002:a00:1::]"),
        *("2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "①②⑦.0.0.1", "%31%30.0.0.1"),
        *("localhost", "LOCALHOST.", "app.localhost"),
    ],
)
def test_every_spelling_of_a_private_address_is_known(host):
    assert is_private(host_of(resolve("http://public.test/", f"//{host}/")))


@pytest.mark.parametrize("host", [PUBLIC, "172.32.0.1", "2606:2800::1", f"64:ff9b::{PUBLIC}", "localhost.public.test"])
def test_public_addresses_pass(host):
    assert not is_private(host)


@pytest.mark.parametrize(
    ("addresses", "guarded"), [([PUBLIC], True), (["10.0.0.5"], False), ([PUBLIC, "10.0.0.5"], True), ([], True)]
)
def test_the_guard_is_off_only_for_a_crawl_that_began_in_private(addresses, guarded):
    urls = ["http://entry.test/"]
    guard = AddressGuard.for_entries(urls, asyncio.run(private_hosts(urls, Proxies(None), FakeResolver(*addresses))))
    assert guard.allows("printer.test", "192.168.0.9") is not guarded


def test_a_private_entry_beside_a_public_one_opens_only_itself():
    guard = AddressGuard.for_entries(["http://public.test/", "http://wiki.test/"], ["wiki.test"])
    assert guard.allows("wiki.test", "10.0.0.5")
    assert not guard.allows("public.test", "10.0.0.5")


def test_private_answers_are_dropped_from_a_lookup():
    def look_up(*addresses):
        return [each["host"] for each in asyncio.run(GuardedResolver(FakeResolver(*addresses), ON).resolve("a.test"))]

    assert look_up("10.0.0.5", PUBLIC, "::1") == [PUBLIC]
    with pytest.raises(Problem):
        look_up("10.0.0.5")


@pytest.mark.parametrize("host", ["rebound.test", "127.0.0.1"])
@pytest.mark.parametrize("guard", [ON, AddressGuard()], ids=["on", "off"])
def test_no_connection_is_made_to_a_private_address(serve, tmp_path, host, guard):
    site = serve({"/": page()})

    async def fetch():
        sessions = Sessions(Settings(), guard, FakeResolver("127.0.0.1"))
        http = Http(Settings(), Credentials([], {}, {}), sessions, str(tmp_path))
        outcome = await http.fetch(Request(f"http://{host}:{site.port}/"))
        await http.close()
        return outcome

    assert asyncio.run(fetch()).problem == (Reason.PRIVATE_ADDRESS if guard.on else None)
    assert bool(site.seen) is not guard.on


@pytest.mark.parametrize("way", ["asset", "entry redirect", "asset redirect", "robots redirect", "sitemap"])
def test_a_public_site_cannot_lead_the_crawl_inside(serve, crawl, way):
    inside = serve({}, fallback=page())
    routes = {
        "asset": {"": page(f'<img src="{inside.url}">')},
        "entry redirect": {"": redirect(inside.url)},
        "asset redirect": {"": page('<img src="/i">'), "i": redirect(inside.url)},
        "robots redirect": {"": page(), "robots.txt": redirect(inside.url)},
        "sitemap": {"": links(inside.url), "sitemap.xml": file(inside.url)},
    }[way]
    proxy = serve({f"http://public.test/{path}": answer for path, answer in routes.items()})
    folder = crawl("http://public.test/", proxy=proxy.origin, external_assets=True)
    assert not inside.seen
    assert all(seen.path.startswith("http://public.test/") for seen in proxy.seen)
    assert {record.reason for record in folder.records()} & {Reason.PRIVATE_ADDRESS, Reason.OFF_SITE}
