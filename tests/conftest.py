import asyncio
import os
import signal
import subprocess
import sys

import impatient
import pytest
from sites import Site

from crawler.config import check
from crawler.policy import retry
from crawler.runs.build import Mode, open_crawl
from crawler.runs.plan import make_plan
from crawler.store.folder import CrawlFolder

# A shell starts a background job with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_outside_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def serve():
    """Start a `sites.Site`; it is closed after the test."""
    started = []

    def start(routes, **options):
        started.append(Site(routes, **options))
        return started[-1]

    yield start
    for site in started:
        site.close()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def crawl(out, monkeypatch):
    """Crawl into `out` in this process, with short waits between retries, and give the folder opened."""
    backoff = retry.backoff
    monkeypatch.setattr(retry, "backoff", lambda attempts: backoff(attempts) / 50)
    opened = []

    def run(*urls, mode=Mode.CRAWL, **settings):
        given = check({"output": out} | ({"urls": urls} if urls else {}) | settings, "the test")
        with open_crawl(make_plan(given, existing=mode is not Mode.CRAWL), mode) as running:
            asyncio.run(asyncio.wait_for(running.run(), 120))
        opened.append(CrawlFolder(given["output"]))
        return opened[-1]

    yield run
    for folder in opened:
        folder.close()


@pytest.fixture
def cli(tmp_path):
    """Run the real command in `tmp_path`, and check its exit code. No run may end in a traceback."""

    def run(*words, code=0, waits_out_outages=True, **options):
        program = ["-m", "crawler"] if waits_out_outages else [impatient.__file__]
        command = [sys.executable, *program, *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150, **options)
        assert "Traceback (most recent" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
