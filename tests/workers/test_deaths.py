"""A page that kills the process is given up, and one that was only being read when the user killed it is not."""

import os
import signal
import subprocess
import sys

import pytest
from sites import links, page

import crawler
from crawler import limits
from crawler.read import OverLimit
from crawler.workers.deaths import DEATHS_FILE, SECOND_PROCESS, Deaths

KILLED_BY_ONE_PAGE = """
import os, runpy
from crawler.read import registry

def read(served, habits, read=registry.read):
    if served.request.url.endswith("/killer"):
        os.kill(os.getpid(), 9)
    return read(served, habits)

registry.read = read
runpy.run_module("crawler", run_name="__main__")
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
def test_the_rest_is_saved_after_a_few_runs_and_the_page_can_be_tried_again(serve, out, cli):
    site = serve({"/": links("/killer", "/a"), "/killer": page("Deadly"), "/a": page("Harmless")})
    command = [sys.executable, "-c", KILLED_BY_ONE_PAGE, "crawl", site.url, "-o", out, "--concurrency", "1"]
    codes = [subprocess.run(command, capture_output=True, timeout=60).returncode for _ in range(limits.DEATHS + 1)]
    assert codes == [-signal.SIGKILL] * limits.DEATHS + [3]
    assert sorted(each.url for each in crawler.open_folder(out).pages()) == [site.url, site.url + "a"]
    assert "died while reading it" in cli("why", out, site.url + "killer").stdout
    assert not (out / DEATHS_FILE).exists()
    cli("resume", out, "--retry-failed")


def run(path, *, reads=(), dies_reading=None, process=0):
    first = Deaths(str(path))
    first.count_the_last_run()
    deaths = Deaths(str(path), process)
    try:
        for id in reads:
            deaths.begin_reading(id)
            deaths.end_reading(id)
        if dies_reading:
            deaths.begin_reading(dies_reading)
    finally:
        deaths.close()
        first.close()


def test_kills_count_for_nothing_against_a_page_that_can_be_read(tmp_path):
    for _ in range(5):
        for _ in range(limits.DEATHS - 1):
            run(tmp_path / "deaths", dies_reading=7)
            run(tmp_path / "deaths", dies_reading=None)
        run(tmp_path / "deaths", reads=[7])


def test_each_of_several_killers_stays_given_up_in_either_process(tmp_path):
    for id, process in (7, 0), (8, SECOND_PROCESS):
        for _ in range(limits.DEATHS):
            run(tmp_path / "deaths", dies_reading=id, process=process)
    for id in (7, 8):
        with pytest.raises(OverLimit):
            run(tmp_path / "deaths", reads=[9, id])
