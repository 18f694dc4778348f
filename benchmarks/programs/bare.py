"""The least that a crawl on our libraries can do, which keeps nothing: `python bare.py URL CONCURRENCY`."""

import asyncio
import sys

import aiohttp
import uvloop
from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser


async def main(entry: str, concurrency: int) -> None:
    queue: asyncio.Queue[str] = asyncio.Queue()
    queue.put_nowait(entry)
    seen = {entry}

    async def work(session: aiohttp.ClientSession) -> None:
        while True:
            url = await queue.get()
            async with session.get(url) as response:
                body = await response.read()
            for anchor in LexborHTMLParser(body).css("a[href]"):
                if (link := join_url(url, anchor.attrs["href"])) not in seen:
                    seen.add(link)
                    queue.put_nowait(link)
            queue.task_done()

    async with aiohttp.ClientSession() as session:
        workers = [asyncio.create_task(work(session)) for _ in range(concurrency)]
        await queue.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1], int(sys.argv[2])))
