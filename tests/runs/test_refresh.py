"""Refreshing a finished crawl. Kills during a refresh are in test_resume.py."""

import json
import os

import pytest
from sites import Answer, Site, error, file, in_turn, links, page, redirect

from crawler.cli import run
from crawler.read.html import Document
from crawler.runs.build import Mode


def html(markup):
    return file(markup, "text/html")


def tagged(answer, tag='"1"', *, served="ETag", asked="if-none-match"):
    answer.headers[served] = tag
    return lambda seen: Answer(status=304) if seen.headers.get(asked) == tag else answer


def changes(folder):
    return {"/" + record.url.split("/", 3)[3]: record.change for record in folder.changes()}


@pytest.fixture
def refresh(crawl):
    return lambda **settings: crawl(mode=Mode.REFRESH, **settings)


def test_an_unchanged_site_sends_no_bodies_and_no_file_is_rewritten(serve, crawl, refresh, out):
    date = "Mon, 01 Jan 2024 00:00:00 GMT"
    dated = tagged(page(), date, served="Last-Modified", asked="if-modified-since")
    site = serve({"/": tagged(links("/a", "/b")), "/a": tagged(page(), 'W/"a"'), "/b": dated})
    assert changes(crawl(site.url)) == {}
    written = {path: path.stat().st_mtime_ns for path in out.rglob("*.html")}
    for _ in range(2):
        folder = refresh()
        assert [(record.state, record.status) for record in folder.records()] == [("saved", 304)] * 3
        assert (changes(folder), folder.status().state) == ({}, "complete")
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*.html")} == written


def test_lists_what_is_new_changed_and_gone(serve, crawl, cli):
    site = serve({"/": links("/same", "/edited", "/gone"), "/same": page(), "/edited": page("old"), "/gone": page()})
    crawl(site.url)
    site.routes |= {"/edited": links("/new"), "/new": page(), "/gone": error(404)}
    assert json.loads(cli("refresh", "out", "--json").stdout) == {
        "new": [site.url + "new"],
        "changed": [site.url + "edited"],
        "gone": [site.url + "gone"],
        "moved": [],
    }
    site.routes["/same"] = page("no longer")
    again = cli("crawl", site.url, "-o", "out")
    assert again.stdout.split() == ["changed", site.url + "same"]
    assert "0 new, 1 changed, 0 gone" in again.stderr


@pytest.mark.parametrize(
    ("markup", "changed"),
    [
        ('<meta name="csrf" content="{}"><input type="hidden" value="{}"><p>text', False),
        ('<script nonce="{}">var built = {}</script><!-- {} --><p data-at="{}">text', False),
        ('<link rel="stylesheet" href="/s.css?v={}"><p>text', False),
        ("<p>price: {}", True),
        ("<title>{}</title><p>text", True),
        ('<a href="http://other.invalid/{}">text</a>', True),
        ('<a href="http://other.invalid/?_wpnonce=0a1b2c{}&utm_source={}">text</a>', False),
        ("<nav>Latest: {}</nav><main><p>text</p></main><footer>Served in {} ms</footer>", False),
    ],
)
def test_only_what_a_page_shows_makes_a_change(serve, crawl, refresh, markup, changed):
    site = serve({"/": lambda seen: html(markup.replace("{}", str(seen.nth)))})
    crawl(site.url)
    folder = refresh()
    assert changes(folder) == ({"/": "changed"} if changed else {})
    assert folder.body(folder.find(site.url)).decode() == markup.replace("{}", "2")


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_any_other_file_has_changed_if_a_byte_has(serve, crawl, refresh, size):
    site = serve({"/": links("/a.bin", "/b.bin"), "/a.bin": file(b"a" * size), "/b.bin": file(b"b" * size)})
    crawl(site.url)
    site.routes["/a.bin"] = file(b"A" * size)
    folder = refresh()
    assert changes(folder) == {"/a.bin": "changed"}
    assert folder.body(folder.find(site.url + "a.bin")) == b"A" * size


@pytest.mark.parametrize(
    "answer",
    [
        error(500),
        error(403),
        error(400),
        Answer(status=204),
        page("part", status=206),
        page("later", status=202),
        Answer(raw=lambda wire: wire.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf")),
        Answer(raw=lambda wire: None),
    ],
    ids=["500", "403", "400", "204", "206", "202", "half a body", "dropped"],
)
def test_a_good_copy_outlives_an_error(serve, crawl, refresh, answer):
    good = page("good")
    site = serve({"/": links("/a"), "/a": good})
    crawl(site.url, retries=0)
    site.routes["/a"] = answer
    folder = refresh()
    record = folder.find(site.url + "a")
    assert (record.has_copy, folder.body(record), changes(folder)) == (True, good.body, {})
    site.routes["/a"] = good
    folder = refresh()
    assert (folder.status().state, changes(folder)) == ("complete", {})


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_is_gone_is_marked_once_and_can_come_back(serve, crawl, refresh, status):
    good = page("good")
    site = serve({"/": links("/a"), "/a": tagged(good)})
    crawl(site.url)
    site.routes["/a"] = error(status)
    folder = refresh()
    record = folder.find(site.url + "a")
    assert (record.state, folder.body(record), changes(folder)) == ("gone", good.body, {"/a": "gone"})
    assert changes(refresh()) == {}
    site.routes["/a"] = tagged(good)
    assert changes(refresh()) == {"/a": "new"}


def test_a_mended_link_and_a_new_sitemap_are_found_behind_an_unchanged_entry(serve, crawl, refresh):
    site = serve({"/": tagged(links("/broken"))})
    crawl(site.url)
    sitemap = file(f"<urlset><url><loc>{site.url}orphan</loc></url></urlset>", "application/xml")
    site.routes |= {"/broken": page(), "/orphan": page(), "/sitemap.xml": sitemap}
    assert changes(refresh()) == dict.fromkeys(["/broken", "/orphan", "/sitemap.xml"], "new")


def test_a_lost_file_is_fetched_again_although_the_site_has_not_changed(serve, crawl, refresh):
    good = page("good")
    site = serve({"/": tagged(good)})
    folder = crawl(site.url)
    os.remove(folder.file_path(folder.find(site.url)))
    folder = refresh()
    assert (folder.body(folder.find(site.url)), changes(folder)) == (good.body, {})


@pytest.mark.parametrize("narrower", [{"exclude": "/b"}, {"include": "/a"}, {"max_depth": 1}])
def test_narrower_settings_hold_for_what_was_saved_before(serve, crawl, refresh, narrower):
    site = serve({"/": links("/a"), "/a": links("/b"), "/b": page()})
    crawl(site.url)
    folder = refresh(**narrower)
    assert (site.counts["/a"], site.counts["/b"]) == (2, 1)
    assert folder.find(site.url + "b").has_copy


def test_a_crawl_that_reached_max_pages_is_refreshed_whole(serve, crawl, refresh):
    site = serve({"/": redirect("/home"), "/home": links("/broken", "/a", "/b"), "/a": page(), "/b": page()})
    before = crawl(site.url, max_pages=2, concurrency=1).status()
    site.routes["/a"] = page("edited")
    folder = refresh()
    assert (folder.status().state, folder.status().counts) == ("complete", before.counts)
    assert changes(folder) == {"/a": "changed"}


def test_crawl_refreshes_a_finished_folder_although_one_entry_is_broken(serve, crawl):
    site = serve({"/a": page("old")})
    entries = site.url + "a", site.url + "broken"
    crawl(*entries)
    site.routes["/a"] = page("new")
    assert changes(crawl(*entries)) == {"/a": "changed"}


def test_the_page_that_the_entry_led_to_outlives_repeated_failures(serve, crawl, refresh):
    site = serve({"/": redirect("/home"), "/home": page("good")})
    crawl(site.url, retries=0)
    for path in ("/home", "/"):
        site.routes[path] = error(500)
        record = refresh().find(site.url + "home")
        assert record and record.has_copy


def test_a_refresh_that_found_the_site_down_is_finished_by_resume(serve, crawl, refresh):
    site = Site({"/": links("/a", "/b"), "/a": page("old"), "/b": page()})
    crawl(site.url, retries=0)
    site.close()
    assert refresh().status().state == "stopped"
    serve(site.routes | {"/a": page("new")}, port=site.port)
    folder = crawl(mode=Mode.RESUME)
    assert (folder.status().state, changes(folder)) == ("complete", {"/a": "changed"})


def test_a_redirect_that_sets_a_cookie_does_not_wear_out(serve, crawl, refresh):
    bounce = redirect("/a", headers={"Set-Cookie": "visit=1"})
    site = serve({"/": links("/a"), "/a": lambda seen: bounce if seen.nth % 8 else html("<p>text")})
    crawl(site.url)
    for _ in range(3):
        assert refresh().find(site.url + "a").state == "saved"


def test_a_file_that_was_too_large_once_is_asked_for_again(serve, crawl, refresh):
    site = serve({"/": links("/a.txt"), "/a.txt": file("one")})
    crawl(site.url, max_file_size="1KB")
    site.routes["/a.txt"] = file("x" * 2000)
    refresh()
    site.routes["/a.txt"] = file("two")
    assert changes(refresh()) == {"/a.txt": "changed"}


def test_a_new_robots_rule_is_obeyed_and_so_is_its_removal(serve, crawl, refresh):
    site = serve({"/": links("/a"), "/a": page()})
    crawl(site.url)
    site.routes["/robots.txt"] = file("User-agent: *\nDisallow: /a")
    assert refresh().find(site.url + "a").has_copy
    assert site.counts["/a"] == 1
    del site.routes["/robots.txt"]
    assert refresh().find(site.url + "a").state == "saved"


def test_a_gone_page_is_not_counted_as_saved(serve, crawl):
    site = serve({"/": links("/a"), "/a": in_turn(page(), error(410), page())})
    assert [crawl(site.url).status().pages for _ in range(3)] == [2, 1, 2]


def test_the_doctype_that_xslt_writes_is_crawled_and_refreshed(serve, crawl):
    doctype = '<!DOCTYPE html SYSTEM "about:legacy-compat">'
    site = serve({"/?a=1": lambda seen: file(f"{doctype}<p>Edition {seen.nth}", "text/html")})
    assert crawl(site.url + "?a=1").status().pages == 1
    assert [record.change for record in crawl(mode=Mode.REFRESH).changes()] == ["changed"]


def test_a_library_that_raises_over_one_page_wedges_nothing(serve, crawl, out, tmp_path, monkeypatch):
    site = serve({"/": links("/odd"), "/odd": in_turn(page("fragile"), page("mended"))})
    crawl(site.url)
    parse = Document.__init__

    def brittle(self, url, text, *more):
        if "fragile" in text:
            raise SystemError("from deep in a library")
        parse(self, url, text, *more)

    monkeypatch.setattr(Document, "__init__", brittle)
    for words in (["export", out, "--format", "mirror", "-o", tmp_path / "mirror"], ["report", out]):
        assert run([*map(str, words)]) == 0
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.status().state, [record.url for record in folder.changes()]) == ("complete", [site.url + "odd"])
