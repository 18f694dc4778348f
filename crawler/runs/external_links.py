"""Asking for just the status of some URLs: those on other sites that a site links to, or those of a list.

This is a throwaway crawl whose entries are those URLs, so robots.txt, throttling and retries apply as they always do.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import aiohttp

from crawler.config import Given, Settings
from crawler.config.url_lists import read_urls
from crawler.errors import ConfigError
from crawler.fetch import network
from crawler.fetch.credentials import Credentials
from crawler.policy.actions import Actions
from crawler.policy.addresses import AddressGuard
from crawler.runs.plan import Plan, make_plan, remembered
from crawler.store import lookup
from crawler.store.folder import CrawlFolder

# All that carries over from the crawl. Not its credentials, nor ignore_robots: those are for the user's own site.
SETTINGS = (
    *("concurrency", "delay", "timeout", "retries", "max_time"),
    *("exclude", "user_agent", "robots_agent", "proxy", "ca_file", "insecure"),
)


def plan_probe(folder: CrawlFolder, given: Given) -> Plan | None:
    """None if the crawl links to no other site. `given` beats the settings that the folder remembers."""
    urls = lookup.external_urls(folder)
    if not urls:
        return None
    saved, needs = remembered(str(folder.path), required=True)
    if "proxy" in needs and "proxy" not in given:
        raise ConfigError("this crawl went through a proxy whose password is not kept; give --proxy again")
    guard = AddressGuard.for_entries(saved["urls"], folder.database.get("private_entries", []))
    return _plan_abroad(urls, saved | given, guard)


def plan_probe_from(base_url: str | None, urls: list[str], given: Given) -> Plan:
    """For the links of a folder of built files, which is guarded as a crawl of `base_url` would be."""
    return _plan_abroad(urls, given, _guard_for([base_url] if base_url else [], given.get("proxy")))


def plan_list(given: Given) -> tuple[Plan | None, dict[str, bool]]:
    """For `urls_file`, whose URLs are the user's own, so that credentials apply. Also whether each is to be asked for.

    A list is often taken from a log or an export, and nobody has read it through. So its actions are held back.
    """
    # After a move, many URLs do get one answer.
    given = given | {"urls": read_urls(given["urls_file"]), "urls_file": None, "output": "-", "accept_changes": True}
    plan = make_plan(given)
    actions = Actions(plan.settings.release, signed_in=plan.signed_in)
    wanted = {url: actions.is_released(url) or not actions.of_url(url) for url in plan.settings.urls}
    if not (urls := [url for url in wanted if wanted[url]]):
        return None, wanted
    settings, entries = replace(plan.settings, urls=urls), [each for each in plan.entries if wanted[each[0]]]
    return replace(plan, settings=settings, entries=entries, status_guard=_guard_for(urls, settings.proxy)), wanted


def _plan_abroad(urls: list[str], given: Given, guard: AddressGuard) -> Plan:
    return Plan(
        Settings(urls=urls, **{key: value for key, value in given.items() if key in SETTINGS}),
        folder=None,
        entries=[(url, None) for url in urls],
        domains=[],
        credentials=Credentials([], {}, {}),
        kept={"urls": urls[:1]},
        needs={},
        status_guard=guard,
    )


def _guard_for(urls: list[str], proxy: str | None) -> AddressGuard:
    async def private_hosts() -> list[str]:
        return await network.private_hosts(urls, network.Proxies(proxy), aiohttp.ThreadedResolver())

    with ThreadPoolExecutor(1) as thread:  # the caller's own thread may be running a loop
        return AddressGuard.for_entries(urls, thread.submit(asyncio.run, private_hosts()).result())
