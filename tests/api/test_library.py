import asyncio
import gc
import signal
import subprocess
import sys
import threading

import pytest
from sites import error, file, links, page, story

import crawler


@pytest.fixture
def site(serve):
    pages = {f"/{n}": page("<title>T</title><img src=/0.png>" + story(n) * (1 + n % 2 * 3 + n % 5)) for n in range(40)}
    return serve({"/": links(*range(40)), "/0.png": file("x", "image/png")} | pages)


def running():
    return [thread for thread in threading.enumerate() if thread.name == "crawler"]


def test_importing_loads_nothing_until_a_name_is_used():
    code = "import sys; a = set(sys.modules); import crawler; print(set(sys.modules) - a)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'crawler'}"
    assert all(getattr(crawler, name) for name in crawler.__all__)


def test_the_loop_gives_pages_and_leaves_no_trace(site, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def globals_now():
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), gc.get_threshold(), sys.path[:]

    async def main():
        before = globals_now()
        pages = [each async for each in crawler.crawl(site.url, concurrency=16) if globals_now() == before]
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return pages

    pages = asyncio.run(main())
    assert len({each.url for each in pages}) == 41 and "/0.png" not in site.paths
    assert (pages[1].title, pages[1].status, pages[1].depth, pages[1].css("title::text").get()) == ("T", 200, 1, "T")
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "") and not running()


def test_the_crawl_waits_for_the_loop_and_continues_after_a_break(site, out):
    seen = []

    async def main():
        async for each in crawler.crawl(site.url, output=out, concurrency=2, assets=False):
            seen.append(each.url)
            if len(seen) == 5:
                await asyncio.sleep(0.3)
                break
        assert not running() and len(site.paths) <= 7
        assert sorted(each.url for each in crawler.open_folder(out).pages()) == sorted(seen)
        seen.extend(each.url for each in crawler.crawl(site.url, output=out))

    asyncio.run(main())
    assert len(seen) == len(set(seen)) == 41


def test_cancelling_the_reader_stops_the_crawl(serve, out):
    site = serve({"/": page(delay=3)})

    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.1):
                async for _ in crawler.crawl(site.url, output=out):
                    pass
        assert not running()

    asyncio.run(main())
    assert crawler.open_folder(out).status.state == "stopped"


def test_run_works_inside_a_loop_and_gives_the_folder(site, out):
    class Titles(crawler.Spider):
        async def start(self):
            yield crawler.Request(site.url + "1", dont_filter=True)

        def parse(self, response):
            yield {"title": response.css("title::text").get()}

    async def main():
        return crawler.run(spider=Titles, output=out)

    folder = asyncio.run(main())
    assert folder.status.state == "complete" and list(folder.items()) == [{"title": "T"}]
    assert [(each.url, each.items) for each in folder.pages()] == [(site.url + "1", [{"title": "T"}])]


def test_a_big_page_can_be_read_after_the_crawl(serve, out):
    (big,) = crawler.crawl(serve({"/": page(" " * 5_000_000 + "<h1>end</h1>")}).url, output=out)
    assert big.css("h1::text").get() == "end"


def test_errors_are_ours(serve, tmp_path):
    site = serve({"/": error(403)})
    with pytest.raises(crawler.ConfigError, match="'concurrency'"):
        crawler.crawl(site.url, concurency=2)
    with pytest.raises(crawler.CrawlerError, match="403"):
        list(crawler.crawl(site.url))
    with pytest.raises(crawler.FolderError):
        crawler.open_folder(tmp_path)


def test_a_second_loop_keeps_the_crawl_that_replaced_a_mistyped_one(serve, site, out):
    with pytest.raises(crawler.CrawlerError):
        crawler.run(site.url + "mistyped", output=out)
    corrected = crawler.crawl(site.url, output=out)
    assert len(list(corrected)) == 41
    site.routes["/3"] = error(403)
    list(corrected)
    assert site.url + "3" in {each.url for each in crawler.open_folder(out).pages()}
