"""Print each page's title as it arrives: python examples/titles.py URL"""

import asyncio
import sys

import crawler


async def main(url: str) -> None:
    async for page in crawler.crawl(url, concurrency=16):
        print(page.url, page.title)


asyncio.run(main(sys.argv[1]))
