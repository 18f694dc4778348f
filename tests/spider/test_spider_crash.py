import json
import subprocess
import sys
import threading

import pytest
from sites import page

SPIDER = """
import crawler

class Numbers(crawler.Spider):
    start_urls = ["START"]
    pipelines = [lambda item: item]

    def parse(self, response):
        for number in response.css("b::text").getall():
            yield {"n": int(number)}
        yield from response.follow_all(css="a")
"""
# What no stored request could hold: a lambda, and a count on the spider.
SCRAPY_SPIDER = """
import scrapy

class Numbers(scrapy.Spider):
    name = "numbers"
    start_urls = ["START"]
    custom_settings = {"FEEDS": {"feed.jsonl": {"format": "jsonlines"}}}
    count = 0

    def parse(self, response):
        for number in response.css("b::text").getall():
            self.count += 1
            yield {"n": int(number), "count": self.count}
        yield from response.follow_all(css="a", callback=lambda page: self.parse(page))
"""


@pytest.mark.parametrize("source", [SPIDER, SCRAPY_SPIDER], ids=["ours", "scrapy"])
def test_ten_kills_lose_no_item_and_double_none(serve, cli, tmp_path, source):
    pages, each = 500, 10
    allowance, used_up = threading.Semaphore(0), threading.Event()

    def numbered(seen):
        if not allowance.acquire(blocking=False):
            used_up.set()
        n = int(seen.path[1:] or 0)
        onward = "".join(f"<a href=/{child}></a>" for child in range(3 * n + 1, min(3 * n + 4, pages)))
        return page("".join(f"<b>{n * each + i}</b>" for i in range(each)) + onward, delay=0.02)

    site = serve({}, fallback=numbered)
    (tmp_path / "s.py").write_text(source.replace("START", site.url))
    words = ["crawl", "--spider", "s.py", "-o", "out", "-q"]
    for kill in range(10):
        allowance.release(25 + kill)
        used_up.clear()
        with subprocess.Popen([sys.executable, "-m", "crawler", *words], cwd=tmp_path) as process:
            reached = used_up.wait(120)
            process.kill()
        assert reached and process.returncode == -9
    before = len(site.paths)
    cli(*words)
    assert len(site.paths) - before < pages
    lines = (tmp_path / "out/items.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["n"] for line in lines) == list(range(pages * each))
    if source is SCRAPY_SPIDER:
        fed = (tmp_path / "feed.jsonl").read_text().splitlines()
        assert [json.loads(line)["count"] for line in fed] == list(range(1, pages * each + 1))
