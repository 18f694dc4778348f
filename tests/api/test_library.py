import asyncio
import gc
import pickle
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from sites import error, file, links, page, story

import crawler
from crawler import limits

ROOT = Path(__file__).parents[2]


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


def test_the_status_and_the_failures_are_live_inside_the_loop(site):
    site.routes |= {"/": links("/missing", *range(40)), "/missing": error(404)}
    crawl = crawler.crawl(site.url, concurrency=1)
    assert crawl.status.pages == 0 and crawl.failures == []
    seen = [(crawl.status, crawl.failures) for _ in crawl]
    assert {status.state for status, _ in seen[:-1]} == {"running"}
    assert seen[0][0].counts["queued"] > 30
    assert all(status.pages - given in (0, 1) for given, (status, _) in enumerate(seen, 1))  # it may be a page ahead
    missing = crawler.FailedUrl(site.url + "missing", "error", "404 Not Found", None, 404, site.url)
    assert seen[20][1] == crawl.failures == [missing]
    assert (crawl.status.state, crawl.status.pages) == ("complete", 41)


def test_run_async_can_be_cancelled_and_resumed(site, out):
    reached, released, last = threading.Event(), threading.Event(), site.routes["/20"]
    site.routes["/20"] = lambda seen: (reached.set(), released.wait(60), last)[-1]

    async def main():
        task = asyncio.create_task(crawler.run_async(site.url, output=out, concurrency=1))
        await asyncio.to_thread(reached.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        released.set()
        status = crawler.open_folder(out).status
        assert not running() and (status.state, status.pages) == ("stopped", 21)
        return await crawler.run_async(site.url, output=out)

    status = asyncio.run(main()).status
    assert (status.state, status.pages, site.counts["/5"]) == ("complete", 41, 1)


def test_an_error_has_its_url_and_status(serve, out):
    site = serve({"/": error(403), "/login": error(500)})
    with pytest.raises(crawler.CrawlerError) as refused:
        crawler.run(site.url, output=out)
    assert (refused.value.url, refused.value.status) == (site.url, 403)
    with pytest.raises(crawler.LoginError) as failed:
        list(crawler.crawl(site.url, login={"url": "/login", "fields": {"user": "a"}}))
    assert (failed.value.url, failed.value.status) == (site.url + "login", 500)


def test_the_keywords_follow_the_settings():
    script = runpy.run_path(str(ROOT / "scripts/write_keywords.py"))
    assert script["TARGET"].read_text() == script["source"](), "run: python scripts/write_keywords.py"


def test_mypy_refuses_a_wrong_keyword_or_value(tmp_path):
    """Only the modules with these signatures are read, since all of them would take many seconds."""
    calls = [
        'crawl("a", ["b"], max_pages=3, concurrency=2, delay="1s", exclude="x", output=Path(), config="c.toml")',
        'crawl("a", max_page=3)',
        'run("a", concurrency="many")',
        'run("a", max_pages="none", max_depth=None, headers={"A": "b"}).status.state.upper()',
    ]
    program = tmp_path / "program.py"
    program.write_text("from pathlib import Path; import crawler\n" + "".join(f"crawler.{call}\n" for call in calls))
    modules = [f"crawler/{name}.py" for name in ("__init__", "api/__init__", "api/crawls", "api/keywords")]
    command = [sys.executable, "-m", "mypy", "--follow-imports=skip", "--cache-dir", tmp_path, program, *modules]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = [line.split("program.py:")[1] for line in said.splitlines() if "program.py" in line and "error" in line]
    assert len(errors) == 2, said
    assert errors[0].startswith('3: error: Unexpected keyword argument "max_page"')
    assert errors[1].startswith('4: error: Argument "concurrency"')


@pytest.fixture
def with_documents(serve):
    routes = {
        "/notes.md": file("# Tides\n\nHigh water is at **noon**.", "text/markdown"),
        "/get?id=1": file("Low water.", "text/plain", headers={"Content-Disposition": "attachment; filename=low.txt"}),
        "/torn.pdf": file("%PDF-1.7 and no more", "application/pdf"),
        "/data.bin": file("x", "application/octet-stream"),
    }
    menu = "".join(f'<a href="{path}">{path}</a>' for path in routes)
    home = page(f"<title>Port</title><nav>{menu}</nav><main><h1>Port</h1><p>Boats <em>moor</em> here.</p></main>")
    return serve(routes | {"/": home})


def test_pages_and_documents_have_markdown_in_the_loop_and_in_the_folder(with_documents, out):
    site = with_documents
    for pages in list(crawler.crawl(site.url, output=out)), list(crawler.open_folder(out).pages()):
        found = {each.url.removeprefix(site.origin): pickle.loads(pickle.dumps(each)) for each in pages}
        assert found.keys() == {"/", "/notes.md", "/get?id=1", "/torn.pdf"}
        home, notes, torn = found["/"], found["/notes.md"], found["/torn.pdf"]
        assert (home.markdown, home.is_document, home.problem) == ("# Port\n\nBoats *moor* here.", False, None)
        assert (notes.title, notes.is_document) == ("Tides", True)
        assert notes.markdown == "# Tides\n\nHigh water is at **noon**."
        assert found["/get?id=1"].markdown.endswith("Low water.")
        assert torn.markdown == "" and torn.problem and torn.body.startswith(b"%PDF")


def test_a_document_that_is_too_large_is_named_and_not_loaded(with_documents, out, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_FILE_BYTES", 20)
    for pages in crawler.crawl(with_documents.url, output=out), None:
        (notes,) = [each for each in pages or crawler.open_folder(out).pages() if each.url.endswith(".md")]
        assert (notes.body, notes.markdown) == (b"", "") and "larger than" in notes.problem
