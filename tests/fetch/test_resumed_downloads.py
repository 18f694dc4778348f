"""Big downloads go on from where they stopped, and never join two versions."""

import random
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest
from sites import Answer, links

from crawler import limits
from crawler.model import Reason, State
from crawler.policy.throttle import Throttle
from crawler.runs.build import Mode
from crawler.store.folder import CrawlFolder

MB = limits.MB
BODY = random.Random(1).randbytes(6 * MB)
DATED = {"Last-Modified": formatdate(1e9, usegmt=True), "Date": formatdate(2e9, usegmt=True)}


class Disk:
    """One big file. A connection carries at most `most` bytes, and then drops, or hangs while `flowing` is clear."""

    def __init__(self, serve, most, headers=None):
        self.body, self.most, self.headers = BODY, most, {"ETag": '"one"'} if headers is None else headers
        self.obeys_if_range = self.takes_ranges = True
        self.shift = 0
        self.on_second_request = lambda: None
        self.starts = []
        self.flowing = threading.Event()
        self.flowing.set()
        self.site = serve({"/": links("/disk.iso"), "/disk.iso": self.answer})
        self.url = self.site.url + "disk.iso"

    def answer(self, seen):
        if seen.nth == 2:
            self.on_second_request()
        is_current = seen.headers.get("if-range") in self.headers.values() or not self.obeys_if_range
        ranged = "range" in seen.headers and is_current and self.takes_ranges
        start = int(seen.headers["range"][6:-1]) + self.shift if ranged else 0
        self.starts.append(start)
        headers = self.headers | {"Content-Length": len(self.body) - start, "Connection": "close"}
        if ranged:
            headers["Content-Range"] = f"bytes {start}-{len(self.body) - 1}/{len(self.body)}"
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

        def write(file):
            file.write(f"HTTP/1.1 {206 if ranged else 200} OK\r\n{head}\r\n".encode())
            file.write(self.body[start : start + self.most])
            self.flowing.wait(100)

        return Answer(raw=write)

    def is_saved(self, folder):
        record = folder.find(self.url)
        return (record.state, record.status) == (State.SAVED, 200) and folder.body(record) == self.body


@pytest.mark.parametrize("headers", [None, DATED], ids=["etag", "date"])
def test_a_download_that_advances_uses_up_no_retries(serve, crawl, out, headers):
    disk = Disk(serve, MB, headers)
    assert disk.is_saved(crawl(disk.site.url, retries=0))
    assert len(disk.starts) >= 6 and disk.starts == sorted(set(disk.starts))
    assert not (out / "incoming").exists()


@pytest.mark.parametrize(
    "headers",
    [{}, {"ETag": 'W/"one"'}, DATED | {"Date": DATED["Last-Modified"]}, {"ETag": '"one"', "Accept-Ranges": "none"}],
    ids=["no validator", "weak", "just modified", "no ranges"],
)
def test_with_no_sure_version_it_starts_again(serve, crawl, headers):
    disk = Disk(serve, 3 * MB, headers)
    disk.on_second_request = lambda: vars(disk).update(most=len(BODY))
    assert disk.is_saved(crawl(disk.site.url))
    assert not any("range" in seen.headers for seen in disk.site.seen)


@pytest.mark.parametrize(
    "change",
    [
        {"body": BODY[::-1], "headers": {"ETag": '"two"'}},
        {"body": BODY[::-1], "headers": {"ETag": '"two"'}, "obeys_if_range": False},
        {"body": BODY[::-1], "headers": {}, "obeys_if_range": False},
        {"body": BODY[::-1] + b"longer"},
        {"shift": -5},
    ],
    ids=["new version", "If-Range ignored", "no ETag now", "same ETag", "another range"],
)
def test_halves_that_do_not_fit_are_not_joined(serve, crawl, change):
    disk = Disk(serve, 3 * MB)
    disk.on_second_request = lambda: vars(disk).update(change, most=2 * len(BODY))
    assert disk.is_saved(crawl(disk.site.url))


def test_a_server_that_ignores_ranges_is_not_asked_for_ever(serve, crawl):
    disk = Disk(serve, MB)
    disk.takes_ranges = False
    assert crawl(disk.site.url, retries=1).find(disk.url).reason == Reason.CUT_OFF
    assert disk.starts == [0, 0, 0]


def is_under_way(disk, out):
    """A part is kept only for a URL that the folder knows, and its row is committed a moment after it is met."""
    if not list(out.glob("incoming/*.note")):
        return False
    with CrawlFolder(out) as folder:
        return folder.find(disk.url) is not None


def stop_midway(disk, out, stop):
    disk.flowing.clear()
    with subprocess.Popen([sys.executable, "-m", "crawler", "crawl", disk.site.url, "-o", out]) as process:
        while not is_under_way(disk, out) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
    disk.most = len(BODY)
    disk.flowing.set()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_resume_fetches_only_the_rest(serve, crawl, out, stop):
    stop_midway(disk := Disk(serve, 5 * MB), out, stop)
    assert disk.is_saved(crawl(mode=Mode.RESUME))
    assert disk.starts[1] >= 2 * MB


def test_a_part_that_was_damaged_is_not_built_on(serve, crawl, out):
    stop_midway(disk := Disk(serve, 5 * MB), out, signal.SIGKILL)
    with next(out.glob("incoming/*.part")).open("r+b") as part:
        part.write(bytes(4096))
    assert disk.is_saved(crawl(mode=Mode.RESUME))
    assert disk.starts == [0, 0]


def test_the_part_of_a_url_that_is_no_longer_wanted_is_removed(serve, crawl, out):
    stop_midway(Disk(serve, 5 * MB), out, signal.SIGINT)
    crawl(mode=Mode.RESUME, exclude=["*.iso"])
    assert not (out / "incoming").exists()


def test_a_download_that_holds_the_crawl_up_is_named(serve, out):
    disk = Disk(serve, MB)
    disk.flowing.clear()
    program = "from crawler.cli import main; from crawler.api import running; running._SLOW_SECONDS = 0.2; main()"
    command = [sys.executable, "-c", program, "crawl", disk.site.url, "-o", out, "--max-time", "60"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        named = any(f"still fetching {disk.url}" in line for line in process.stderr)
        process.kill()
    disk.flowing.set()
    assert named


def test_a_download_goes_on_from_where_it_stopped_on_a_host_that_limits_connections(serve, crawl, monkeypatch):
    monkeypatch.setattr(Throttle, "is_capped", True)
    disk = Disk(serve, MB)
    assert disk.is_saved(crawl(disk.site.url, max_time=20))
    assert disk.starts == sorted(set(disk.starts))
