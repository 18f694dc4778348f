"""The second process, which a crawl of test size would otherwise never need."""

import asyncio
import random
import socket

import pytest
from sites import file, links, page, redirect

from crawler.runners import choice, second_process, two_cores
from crawler.runners.channel import Channel


@pytest.fixture
def second(monkeypatch):
    """Has every crawl wait for its second process. Holds what ends that, and how many answers it gave."""
    seen = {"answers": 0}
    start, visit, decode = second_process.start, two_cores.TwoCores.visit, two_cores._decode

    def started():
        connection, seen["end"] = start()
        return connection, seen["end"]

    async def visit_once_ready(runner, job):
        while not runner._channel and not runner._keeper.done():
            await asyncio.sleep(0.02)
        return await visit(runner, job)

    def counted(message):
        seen["answers"] += 1
        return decode(message)

    monkeypatch.setattr(choice, "uses_two_cores", lambda settings: True)
    monkeypatch.setattr(two_cores.TwoCores, "_until_busy", lambda runner: asyncio.sleep(0))
    monkeypatch.setattr(two_cores.TwoCores, "visit", visit_once_ready)
    monkeypatch.setattr(two_cores, "_decode", counted)
    monkeypatch.setattr(second_process, "start", started)
    return seen


def wide_site():
    pages = {f"/{n}": page(f'<img src="/{n}.bin">', delay=0.01) for n in range(60)}
    files = {f"/{n}.bin": file(bytes([n]) * (3_000_000 if n % 20 == 0 else n), "image/x") for n in range(60)}
    return {"/": redirect("/home", headers={"Set-Cookie": "a=b"}), "/home": links(*pages)} | pages | files


def assert_whole(site, folder):
    saved = {record.url: folder.body(record) for record in folder.records() if record.has_copy}
    assert saved == {site.origin + path: answer.body for path, answer in site.routes.items() if path != "/"}


def test_both_processes_make_one_crawl(serve, crawl, second):
    site = serve(wide_site())
    assert_whole(site, crawl(site.url, concurrency=6, headers={"X-Key": "k"}))
    assert second["answers"] > 20
    assert max(site.counts.values()) == 1
    assert site.most_at_once <= 6
    assert {(seen.headers["cookie"], seen.headers["x-key"]) for seen in site.seen[2:]} == {("a=b", "k")}


def test_its_death_costs_no_page_and_no_retry(serve, crawl, second):
    site = serve(wide_site())
    answer = site.routes["/30"]
    site.routes["/30"] = lambda seen: (seen.nth == 1 and second["end"]()) or answer
    folder = crawl(site.url, retries=0)
    site.routes["/30"] = answer
    assert_whole(site, folder)


def test_messages_of_any_size_arrive_whole_and_in_order():
    dice = random.Random(1)
    sent = [(n, dice.randbytes(dice.choice([0, 7, 5000, 900_000, 3_000_000]))) for n in range(40)]

    async def exchange():
        received = asyncio.Queue()
        ends = [Channel(lambda number, message: received.put_nowait((number, bytes(message)))) for _ in range(2)]
        for end, connection in zip(ends, socket.socketpair(), strict=True):
            await asyncio.get_running_loop().create_connection(lambda end=end: end, sock=connection)
        ends[0].expect(24)
        for number, message in sent:
            ends[0].send(number, message)
        arrived = [await asyncio.wait_for(received.get(), 30) for _ in sent]
        for end in ends:
            end.close()
        return arrived

    assert asyncio.run(exchange()) == sent
