import asyncio
import gc
import os
import signal
import subprocess
import sys

import impatient
import pytest
from simulator.machine import Simulation
from sites import Site

from crawler.config import check
from crawler.runs.build import Mode, open_crawl
from crawler.runs.machine import Machine
from crawler.runs.plan import make_plan
from crawler.store.folder import CrawlFolder

# A shell starts a background job with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests trust only the roots that they make. Reading the system's would take a sixth of each command's time.
os.environ["SSL_CERT_FILE"] = os.devnull


def pytest_collection_modifyitems(items):
    """Ray's scenarios are one long test. Begun last, it would leave the other workers idle."""
    items.sort(key=lambda item: item.path.name != "test_ray.py")


def pytest_collection_finish():
    """As the command does for itself."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _no_outside_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def simulation(request):
    """For a test that is marked `simulated`, unless it runs the real command."""
    if not request.node.get_closest_marker("simulated") or "cli" in request.fixturenames:
        yield None
        return
    yield (simulation := Simulation())
    simulation.close()


@pytest.fixture
def serve(simulation):
    """Start a `sites.Site`; it is closed after the test."""
    started = []

    def start(routes, **options):
        started.append((simulation.serve if simulation else Site)(routes, **options))
        return started[-1]

    yield start
    for site in started:
        site.close()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def crawl(out, simulation):
    """Crawl into `out` in this process, without waiting for retries and pauses, and give the folder opened."""
    opened = []

    def run(*urls, mode=Mode.CRAWL, **settings):
        settings = {"output": out} | settings
        if simulation:
            simulation.crawl(*urls, mode=mode, **settings)
        else:
            given = check(({"urls": urls} if urls else {}) | settings, "the test")
            plan, machine = make_plan(given, existing=mode is not Mode.CRAWL), Machine(impatient.ImpatientClock())
            with open_crawl(plan, mode, machine=machine) as running:
                asyncio.run(asyncio.wait_for(running.run(), 120))
        opened.append(CrawlFolder(settings["output"]))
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
