"""The second process, which a crawl of test size would otherwise never need."""

import asyncio
import os
import random
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from sites import file, links, page, redirect

from crawler.errors import CrawlerError
from crawler.model import Reason, State
from crawler.store.files import Files
from crawler.workers import Pool, child, local
from crawler.workers.channel import Channel

FAULTY_VISITS = """
from crawler import CrawlerError
from crawler.workers.visit import Visitor

visit = Visitor.visit

async def faulty_visit(visitor, job):
    if job.url.endswith("/bug"):
        raise ZeroDivisionError("a fault of ours")
    if job.url.endswith("/fatal"):
        raise CrawlerError("nothing more can be done")
    return await visit(visitor, job)

Visitor.visit = faulty_visit
"""


@pytest.fixture
def second(monkeypatch):
    """Has every crawl wait for its second process. Holds the id of each one started, and how many answers they gave."""
    seen = SimpleNamespace(pids=[], answers=0)
    spawn, visit, decode = child.spawn, Pool.visit, local._decode_answer

    def spawned(main, output):
        process = spawn(main, output)
        seen.pids.append(process.pid)
        return process

    async def visit_once_ready(pool, job):
        while len(pool._workers) < 2 and pool._replacing_workers and not seen.answers:
            await asyncio.sleep(0.02)
        return await visit(pool, job)

    def counted(message):
        seen.answers += 1
        return decode(message)

    monkeypatch.setattr(local, "can_use_second_process", lambda settings: True)
    monkeypatch.setattr(local, "_until_busy", lambda pool: asyncio.sleep(0))
    monkeypatch.setattr(local, "_decode_answer", counted)
    monkeypatch.setattr(Pool, "visit", visit_once_ready)
    monkeypatch.setattr(child, "spawn", spawned)
    return seen


@pytest.fixture
def busy_here(monkeypatch):
    """So that the second process gets every visit while it lives."""
    monkeypatch.setattr(local.ThisProcess, "load", 1000)


@pytest.fixture
def run_first_in_children(tmp_path, monkeypatch):
    def arrange(code):
        (tmp_path / "sitecustomize.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path)

    return arrange


@pytest.fixture
def warnings(monkeypatch):
    """Not caplog: a command that ran in this process has stopped the log from propagating."""
    logged = []
    monkeypatch.setattr(local.log, "warning", lambda text, *values: logged.append(text % values))
    return logged


def kill(second, number):
    """Gives an answer that comes too late for it."""
    os.kill(second.pids[-1], number)
    return page(delay=60)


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
    assert second.answers > 20
    assert max(site.counts.values()) == 1
    assert site.most_at_once <= 6
    assert {(seen.headers["cookie"], seen.headers["x-key"]) for seen in site.seen[2:]} == {("a=b", "k")}


def test_its_death_costs_no_page_and_no_retry(serve, crawl, second, busy_here, warnings):
    site = serve(wide_site())
    answer = site.routes["/30"]
    site.routes["/30"] = lambda seen: kill(second, signal.SIGKILL) if seen.nth == 1 else answer
    folder = crawl(site.url, retries=0)
    site.routes["/30"] = answer
    assert_whole(site, folder)
    assert site.counts["/30"] == 2
    assert len(warnings) == 1 and "signal 9" in warnings[0]


def test_a_page_that_keeps_killing_it_is_tried_alone_and_fails_alone(
    serve, crawl, second, busy_here, warnings, run_first_in_children
):
    run_first_in_children("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))")
    neighbours = {f"/{n}": page(delay=0.2) for n in range(4)}
    site = serve(
        {"/": links(*neighbours, "/poison"), "/poison": lambda seen: kill(second, signal.SIGSEGV)} | neighbours
    )
    folder = crawl(site.url, retries=0)
    failed = [(each.url, each.reason, each.detail) for each in folder.in_state(State.FAILED)]
    assert failed == [(site.url + "poison", Reason.INTERNAL, "its worker died 4 times")]
    assert all(folder.find(site.origin + path).has_copy for path in neighbours)
    assert site.counts["/poison"] == len(warnings) == 4
    assert all("Segmentation fault" in text and "most recent call first" in text for text in warnings)


def test_a_fault_in_one_visit_is_shown_and_fails_that_page(
    serve, crawl, second, busy_here, warnings, run_first_in_children
):
    run_first_in_children(FAULTY_VISITS)
    site = serve({"/": links("/bug", "/fine"), "/fine": page()})
    folder = crawl(site.url)
    assert [(each.url, each.reason) for each in folder.in_state(State.FAILED)] == [(site.url + "bug", Reason.INTERNAL)]
    assert folder.find(site.url + "fine").has_copy and len(second.pids) == 1
    [text] = warnings
    assert "in faulty_visit" in text and "ZeroDivisionError: a fault of ours" in text


def test_an_error_that_ends_a_crawl_does_so_from_there_too(serve, crawl, second, busy_here, run_first_in_children):
    run_first_in_children(FAULTY_VISITS)
    with pytest.raises(CrawlerError, match="nothing more can be done"):
        crawl(serve({"/": links("/fatal")}).url)


def test_if_it_cannot_start_its_traceback_is_shown_and_the_crawl_goes_on(
    serve, crawl, second, warnings, run_first_in_children
):
    run_first_in_children("import sys; sys.modules['uvloop'] = None")
    site = serve(wide_site())
    assert_whole(site, crawl(site.url))
    [text] = warnings
    assert "Traceback" in text and "uvloop" in text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks ahead")
def test_a_fork_runs_when_it_is_sent_something_and_leaves_its_traceback():
    program = """
from crawler.workers import child

async def main(connection):
    raise ValueError(connection.recv(5))

process = child.fork(main, 2)
process.connection.send(b"hello")
process.connection.recv(1)
print(process.end())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.stdout == "it exited with code 1\n"
    assert "ValueError: b'hello'" in done.stderr


def test_messages_of_any_size_arrive_whole_and_in_order():
    dice = random.Random(1)
    sent = [(n, dice.randbytes(dice.choice([0, 7, 5000, 900_000, 3_000_000]))) for n in range(40)]

    async def exchange():
        received = asyncio.Queue()
        ends = [Channel(lambda number, message: received.put_nowait((number, bytes(message)))) for _ in range(2)]
        ours, theirs = socket.socketpair()
        async with ends[0].over(ours), ends[1].over(theirs):
            ends[0].expect(24)
            for number, message in sent:
                ends[0].send(number, message)
            return [await asyncio.wait_for(received.get(), 30) for _ in sent]

    assert asyncio.run(exchange()) == sent


def test_long_bodies_go_through_files_that_do_not_pile_up(serve, crawl, out, second, busy_here, monkeypatch):
    bodies = {f"/{number}.bin": random.Random(number).randbytes(300_000) for number in range(6)}
    site = serve(
        {"/": links(*bodies)} | {path: file(body, "application/octet-stream") for path, body in bodies.items()}
    )
    left = []
    clear = Files.clear_incoming

    def look_and_clear(files, keep):
        left.extend(out.glob("incoming/*"))
        clear(files, keep)

    monkeypatch.setattr(Files, "clear_incoming", look_and_clear)
    for _ in ("crawl", "refresh"):
        second.answers = 0
        crawl(site.url)
        assert {f"/{path.name}": path.read_bytes() for path in out.glob("pages/*/*.bin")} == bodies
    assert not left
