"""Crawls through the library's loop: `python library.py URL CONCURRENCY`."""

import asyncio
import sys

import crawler


async def main(url: str, concurrency: int) -> None:
    pages = 0
    async for _ in crawler.crawl(url, concurrency=concurrency):
        pages += 1
    print(pages)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
