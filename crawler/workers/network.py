"""The network, as a crawl uses it. A run is handed its network, so that a simulator can hand it made-up sites."""

from contextlib import AbstractAsyncContextManager

from crawler.config import Settings
from crawler.fetch import Client, lookups, network
from crawler.workers import Pool, open_pool
from crawler.workers.visit import VisitSetup


class Network:
    def client(self, setup: VisitSetup) -> Client:
        return setup.client()

    def workers(self, setup: VisitSetup, *, may_add_process: bool) -> AbstractAsyncContextManager[Pool]:
        return open_pool(setup, may_add_process=may_add_process)

    async def addresses(self, settings: Settings) -> dict[str, list[str]]:
        """Of each entry URL's host."""
        return await network.addresses_of(
            settings.urls, network.Proxies(settings.proxy), lookups.resolver_for(settings)
        )
