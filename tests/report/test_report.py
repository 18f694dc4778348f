import re
import shutil
import sqlite3
from argparse import Namespace
from contextlib import ExitStack, closing

import pytest
from sites import Answer, error, file, links, page, redirect

from crawler.cli import report
from crawler.export.output import OutputError
from crawler.runs.build import Mode

HOSTILE = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!--{{7*7}}\"'"


def write_report(folder, output=None):
    report.run(Namespace(folder=str(folder), output=output and str(output)))
    return output or folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    return playwright, chromium


@pytest.fixture
def view(browser, out):
    """Write the report and open it. It may request nothing, and log no error. Crawl first: this starts a loop."""
    playwright, chromium = browser
    requests, errors = [], []
    with ExitStack() as stack:

        def open_report():
            path = write_report(out)
            driver = stack.enter_context(playwright.sync_playwright())
            launched = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
            tab = stack.enter_context(launched).new_page()
            tab.on("request", lambda request: requests.append(request.url))
            tab.on("console", lambda message: errors.append(message.text))
            tab.on("pageerror", lambda error: errors.append(error))
            tab.goto(path.as_uri())
            return tab

        yield open_report
    assert requests == [(out / "report.html").as_uri()] and errors == []


def words(tab, selector):
    return " ".join(tab.text_content(selector).split())


def test_shows_what_the_crawl_found_and_a_sites_text_stays_text(serve, crawl, view):
    escaped = HOSTILE.replace("<", "&lt;")
    twin = page(f"<title>{escaped}</title>")
    paths = ("/one", "/two", "/old", "/big", "/slow", "/403", "/print")
    site = serve(
        {
            "/": page("".join(f"<a href={path}>x</a>" for path in paths) + f"<a href='/gone\"><b>'>{escaped}</a>"),
            "/one": twin,
            "/two": twin,
            "/old": redirect("/older", 301),
            "/older": redirect("/big"),
            "/big": page("x" * 50_000 + "<img src=/odd>"),
            "/odd": file("x", "text/<img>"),
            "/slow": page(),
            "/403": error(403),
            "/orphan": page(f"<title>{escaped}</title>"),
        }
    )
    listed = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in ("orphan", "big"))
    site.routes["/sitemap.xml"] = file(f"<urlset>{listed}</urlset>", "text/xml")
    folder = crawl(site.url, exclude=["/print"])
    with closing(sqlite3.connect(folder.path / "crawl.db")) as database, database:
        database.execute("UPDATE urls SET elapsed = iif(url LIKE '%/slow', 4.2, 0.02) WHERE status")
    tab = view()

    assert words(tab, "#totals").startswith("6 Pages 2 Other files")
    assert words(tab, "#status table") == "200 8 301 1 302 1 403 1 404 1"
    assert "text/html 6" in words(tab, "#type") and "text/<img> 1" in words(tab, "#type")
    assert words(tab, "#depth ol") == "0 1 1 4 unlinked 1"
    assert "<30 ms 11" in words(tab, "#time") and words(tab, "#time").endswith("longer 1")
    assert words(tab, "#broken .list") == f"/gone%22%3E%3Cb%3E 404 Not Found 1 page / link “{HOSTILE}”"
    assert words(tab, "#unsure .list").startswith("/403 403 Forbidden")
    assert words(tab, "#redirects .list") == "/old 301 → /older 302 → /big"
    assert words(tab, "#duplicates .list") == f"{HOSTILE} 2 URLs /one /two"
    assert words(tab, "#orphans .list") == f"/orphan {HOSTILE}"
    assert words(tab, "#slowest .row") == "/slow 4,200 ms"
    assert words(tab, "#largest .row") == "/big 50.0 KB"
    assert words(tab, "#skips .list") == "excluded 1"

    tab.fill("#search", "ORPHAN window.ran")
    assert tab.locator("#table tbody small").all_text_contents() == [HOSTILE]
    tab.click("#skips a")
    assert tab.locator("#table tbody a").all_text_contents() == ["/print"]
    assert tab.evaluate("window.ran") is None and tab.locator("img").count() == 0
    tab.set_viewport_size({"width": 340, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 340


def test_the_table_searches_and_sorts_100_000_urls_a_screenful_at_a_time(serve, crawl, view, out):
    crawl(serve({"/": page()}).url)
    rows = [(f"http://far.test/{number}/", number % 1000) for number in range(99_998)] + [("javascript:ran=1", 0)]
    with closing(sqlite3.connect(out / "crawl.db")) as database, database:
        database.executemany(
            "INSERT INTO urls (key, url, site, state, roles, depth) VALUES (?1, ?1, '', 'saved', 2, ?2)", rows
        )
    tab = view()
    assert words(tab, "#range") == "1–25 of 100,000" and tab.locator("#table tbody tr").count() == 25
    tab.click("text=Depth >> nth=-1")
    tab.click("#next")
    assert words(tab, "#range") == "26–50 of 100,000"
    assert words(tab, "#table tbody a") == "http://far.test/25999/"
    tab.fill("#search", "/77777/")
    assert words(tab, "#range") == "1–1 of 1" and tab.is_disabled("#next")
    tab.fill("#search", "javascript:")
    assert tab.get_attribute("#table tbody a", "href") is None


def test_replaces_only_its_own_report(serve, crawl, cli, out, tmp_path):
    crawl(serve({"/": page()}).url)
    path = write_report(out, tmp_path / "r.html")
    assert cli("report", out, "-o", "-").stdout == write_report(out, path).read_text()
    path.write_text("<!doctype html>mine")
    with pytest.raises(OutputError):
        write_report(out, path)
    assert path.read_text() == "<!doctype html>mine"
    (out / "report.html").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OutputError):
        write_report(out)


def test_a_crawl_that_got_nothing_is_not_shown_as_healthy(serve, crawl, out):
    crawl(serve({"/robots.txt": file("User-agent: *\nDisallow: /")}).url)
    assert "Not known: could not get" in write_report(out).read_text()


def test_a_refresh_does_not_turn_statuses_into_304(serve, crawl, out):
    first = links(headers={"ETag": '"1"'})
    crawl(serve({"/": lambda seen: Answer(status=304) if "if-none-match" in seen.headers else first}).url)
    assert crawl(mode=Mode.REFRESH).entries()[0].status == 304
    assert re.findall(r'title="(\d+)"', write_report(out).read_text()) == ["200"]
