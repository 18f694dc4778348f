"""Copies a site with Crawlee: `python crawlee_site.py URL [CONCURRENCY [--browser]]`."""

import asyncio
import shutil
import sys
from typing import Any
from urllib.parse import urlsplit

from crawlee import ConcurrencySettings
from crawlee.crawlers import (
    ParselCrawler,
    ParselCrawlingContext,
    PlaywrightCrawler,
    PlaywrightCrawlingContext,
)
from crawlee.storage_clients import MemoryStorageClient
from saving import save


async def save_page(context: ParselCrawlingContext) -> None:
    save(context.request.url, await context.http_response.read())
    if "html" in context.http_response.headers.get("content-type", ""):
        await context.enqueue_links(selector="a[href], area[href], link[href]", strategy="same-origin")
        await context.enqueue_links(selector="img[src], script[src]", attribute="src", strategy="same-origin")


async def save_rendered_page(context: PlaywrightCrawlingContext) -> None:
    save(context.request.url, (await context.page.content()).encode())
    await context.enqueue_links(strategy="same-origin")


def tuned(concurrency: int) -> dict[str, Any]:
    return {
        # Pinned, or the autoscaler would start lower than the others and climb slowly.
        "concurrency_settings": ConcurrencySettings(
            min_concurrency=concurrency, desired_concurrency=concurrency, max_concurrency=concurrency
        ),
        "storage_client": MemoryStorageClient(),  # its fastest queue, though it cannot resume
        "respect_robots_txt_file": True,
    }


async def main(url: str, options: dict[str, Any], browser: bool) -> None:
    if browser:
        launch = {
            "executable_path": shutil.which("chromium"),
            "chromium_sandbox": False,
            "args": [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {urlsplit(url).hostname}"],
        }
        crawler = PlaywrightCrawler(request_handler=save_rendered_page, browser_launch_options=launch, **options)
    else:
        crawler = ParselCrawler(request_handler=save_page, **options)
    await crawler.run([url])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], tuned(int(sys.argv[2])) if sys.argv[2:] else {}, browser="--browser" in sys.argv))
