"""An address that was typed with no scheme goes by https, and by http only if its site gives no answer by https.

A site whose certificate is refused does have https, and a folder that has saved anything keeps its schemes.
So neither a forged certificate nor a later outage moves a crawl to http.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from crawler.fetch import Client
from crawler.model import Purpose, Reason, Request, Response
from crawler.runs.plan import Plan
from crawler.store.folder import CrawlFolder
from crawler.tuning import most_requests
from crawler.urls import origin_of, over_http

_PATIENCE = 5  # seconds, for a firewall that drops what is sent to port 443
_NOBODY_THERE = (Reason.REFUSED, Reason.UNREACHABLE, Reason.TIMED_OUT, Reason.PROXY)


async def with_schemes_chosen(plan: Plan, folder: CrawlFolder, http: Client, notify: Callable[[str], None]) -> Plan:
    turn = asyncio.Semaphore(min(plan.settings.most_in_flight, most_requests()))

    async def ask(origin: str) -> Response:
        """For the one file that a crawler may always ask for, and whose address gives nothing away."""
        try:
            async with asyncio.timeout(_PATIENCE):
                return await http.fetch(Request(f"{origin}/robots.txt", Purpose.STATUS))
        except TimeoutError:
            return Response(problem=Reason.TIMED_OUT)

    async def has_only_http(origin: str) -> bool:
        async with turn:
            return (await ask(origin)).problem in _NOBODY_THERE and bool((await ask(over_http(origin))).status)

    known = set(map(origin_of, folder.settings["urls"] if folder.status(running=True).files else ()))
    origins = sorted(set(map(origin_of, plan.https_is_guessed)) - known)
    found = await asyncio.gather(*map(has_only_http, origins))
    plain = {origin for origin, is_plain in zip(origins, found, strict=True) if is_plain}
    for origin in sorted(plain):
        notify(f"{origin}/ does not answer, so the crawl uses {over_http(origin)}/, which is not encrypted.")
    if origins:
        await asyncio.sleep(plan.settings.delay)  # the crawl's throttle knows nothing of these requests

    def with_scheme(url: str) -> str:
        return over_http(url) if url in plan.https_is_guessed and origin_of(url) in plain else url

    return replace(
        plan,
        settings=replace(plan.settings, urls=list(dict.fromkeys(map(with_scheme, plan.settings.urls)))),
        entries=[(with_scheme(url), call) for url, call in plan.entries],
        kept=plan.kept | {"urls": list(dict.fromkeys(map(with_scheme, plan.kept["urls"])))},
    )
