"""The program that `two_cores` starts. It visits the jobs sent to its socket, and ends when that closes."""

import asyncio
import gc
import os
import pickle
import socket
import sys

import msgspec
import uvloop

from crawler.model import Job
from crawler.runners.channel import Channel
from crawler.visit import Visitor


async def serve(connection: socket.socket) -> None:
    decode, encode = msgspec.msgpack.Decoder(Job).decode, msgspec.msgpack.Encoder().encode
    jobs: asyncio.Queue[tuple[int, Job]] = asyncio.Queue()

    async def work(visitor: Visitor) -> None:
        try:
            while True:
                number, job = await jobs.get()
                channel.send(number, encode(await visitor.visit(job)))
        finally:
            channel.close()  # the first process takes over whatever went wrong here

    def receive(number: int, message: memoryview) -> None:
        if number:
            jobs.put_nowait((number, decode(message)))
            return
        setup = pickle.loads(message)
        visitor = Visitor(setup)
        workers.extend(asyncio.create_task(work(visitor)) for _ in range(setup.settings.concurrency))
        channel.send(0, b"ready")

    workers: list[asyncio.Task[None]] = []
    channel = Channel(receive)
    await asyncio.get_running_loop().create_connection(lambda: channel, sock=connection)
    await channel.closed
    os._exit(0)


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    uvloop.run(serve(socket.socket(fileno=int(sys.argv[1]))))
