"""A whole crawl: what is saved, in what order, and how many at once."""

import gzip
import random
import threading

import pytest
from sites import error, file, links, page, redirect, story

from crawler import limits
from crawler.config.files import read_config
from crawler.model import Reason


def test_saves_pages_and_assets_as_served(serve, crawl, out):
    site = serve({"/": links("/a"), "/a": page('<img src="i.png">'), "/i.png": file(b"\x89PNG", "image/png")})
    assert crawl(site.url).status().state == "complete"
    host = out / "pages" / f"127.0.0.1_{site.port}"
    assert {path.name: path.read_bytes() for path in host.iterdir()} == {
        "index.html": site.routes["/"].body,
        "a.html": site.routes["/a"].body,
        "i.png": b"\x89PNG",
    }


def test_every_body_is_kept_byte_for_byte_under_its_own_name(serve, crawl):
    bodies = {path: path.encode() for path in ("/a", "/a/", "/a/b", "/A", "/a?x=1", "/a.txt", "/a%2Fb", "/a//b")}
    bodies |= {"/empty": b"", "/large": random.Random(0).randbytes(5_000_000), "/zipped": b"plain"}
    site = serve({path: file(body) for path, body in bodies.items()} | {"/": links(*bodies, "/legacy")})
    site.routes["/zipped"] = file(gzip.compress(b"plain"), headers={"Content-Encoding": "gzip"})
    bodies["/legacy"] = b"<p>caf\xe9\r\n\0"
    site.routes["/legacy"] = file(bodies["/legacy"], "text/html; charset=latin-1")
    folder = crawl(site.url)
    assert {path: folder.body(folder.find(site.origin + path)) for path in bodies} == bodies


def test_spellings_of_one_url_are_fetched_once_and_escapes_are_sent_as_written(serve, crawl):
    site = serve({}, fallback=lambda seen: page())
    same = ["/a", "a#top", "./x/../a", "/%61", "/a?", " /a\n", f"HTTP://127.0.0.1:{site.port}/a"]
    distinct = ["/q%26a", "/q&a", "/s?to=%2F", "/s?to=/"]
    site.routes["/"] = links(*same, *distinct, "", "#", "mailto:someone", "javascript:void(0)")
    crawl(site.url)
    assert sorted(site.paths) == sorted(["/", "/a", *distinct])


def test_the_order_is_breadth_first_beyond_what_memory_holds(serve, crawl):
    level = [f"/{number}" for number in range(700)]
    site = serve({"/": links(*level), "/0": links("/deeper")}, fallback=lambda seen: file(seen.path))
    crawl(site.url, concurrency=1)
    assert site.paths == ["/", *level, "/deeper"]


@pytest.mark.parametrize("concurrency", [3, 40])
def test_a_slow_server_sees_exactly_the_configured_concurrency(serve, crawl, tmp_path, concurrency):
    config = tmp_path / "config.toml"
    config.write_text(f"concurrency = {concurrency}")
    together = threading.Barrier(concurrency, timeout=20)

    def once_all_have_come(seen):
        if not seen.is_check:
            together.wait()
        return page(delay=0.1)

    site = serve({"/": links(*(f"/{number}" for number in range(3 * concurrency)))}, fallback=once_all_have_come)
    assert crawl(site.url, **read_config(str(config))).status().pages == 3 * concurrency + 1
    assert site.most_at_once == concurrency


def test_robots_txt_is_fetched_once_and_first_however_many_ask(serve, crawl):
    robots = file("User-agent: *\nDisallow: /private", delay=0.1)
    site = serve({"/robots.txt": robots}, fallback=lambda seen: page(f'{story(seen.path)} <a href="/private">link</a>'))
    folder = crawl(*(f"{site.url}{number}" for number in range(20)))
    assert (site.seen[0].path, site.counts["/robots.txt"], site.counts["/private"]) == ("/robots.txt", 1, 0)
    assert folder.find(site.url + "private").reason == Reason.ROBOTS
    assert all(seen.headers["user-agent"].startswith("SiteCrawler/") for seen in site.seen)
    assert crawl(ignore_robots=True).find(site.url + "private").state == "saved"


@pytest.mark.simulated
def test_robots_txt_is_fetched_again_once_it_is_old(serve, crawl, simulation):
    def forbid_the_rest(seen):
        site.routes["/robots.txt"] = file("User-agent: *\nDisallow: /a")
        simulation.wait(limits.ROBOTS_SECONDS)
        return links("/a")

    site = serve({"/": forbid_the_rest, "/a": page()})
    assert crawl(site.url).find(site.url + "a").reason == Reason.ROBOTS


@pytest.mark.parametrize(
    ("answer", "fetched"), [(error(403), ["/"]), (error(500), []), (redirect("/robots.txt"), ["/"])]
)
def test_a_missing_robots_txt_allows_all_and_a_failing_one_nothing(serve, crawl, answer, fetched):
    site = serve({"/robots.txt": answer, "/": page()})
    assert crawl(site.url, retries=0).status().state == ("complete" if fetched else "stopped")
    assert site.paths == fetched


@pytest.mark.parametrize(
    ("entry", "followed"),
    [
        (page('<meta name="ROBOTS" content="noindex, NOFOLLOW"><a href="/a"></a>'), False),
        (links("/a", headers={"X-Robots-Tag": "nofollow"}), False),
        (page('<a rel="nofollow" href="/a"></a>'), True),
    ],
)
def test_nofollow_holds_for_a_page_and_not_for_a_link(serve, crawl, entry, followed):
    site = serve({"/": entry, "/a": page()})
    assert crawl(site.url).find(site.url + "a").reason == ("" if followed else Reason.NOFOLLOW)
    assert crawl(ignore_robots=True).find(site.url + "a").state == "saved"


@pytest.mark.parametrize(
    ("markup", "charset", "path"),
    [
        ('<a href="/é">'.encode("cp1252"), "iso-8859-1", "/%C3%A9"),
        ('<a href="/?q=é">'.encode("cp1252"), "iso-8859-1", "/?q=%E9"),
        ('<a href="/镕">'.encode("gbk"), "gb2312", "/%E9%95%95"),
        ('<a href="/①">'.encode("cp932"), "shift_jis", "/%E2%91%A0"),
        (b'<template><a href="/a"></a></template>', "utf-8", "/a"),
        (b'<a href></a><svg><a xlink:href="/a"></a></svg>', "utf-8", "/a"),
        (b'<base href="/in/"><a href="?a"></a>', "utf-8", "/in/?a"),
    ],
)
def test_links_that_the_parser_alone_would_miss_or_garble(serve, crawl, markup, charset, path):
    site = serve({"/": file(markup, f"text/html; charset={charset}")})
    crawl(site.url)
    assert site.paths == ["/", path]


def test_a_page_with_no_content_type_is_read_for_links(serve, crawl):
    site = serve({"/": links("/a", headers={"Content-Type": None}), "/a": page()})
    assert crawl(site.url).status().pages == 2


@pytest.mark.parametrize(("location", "path"), [("/a%26b?c=%2F", "/a%26b?c=%2F"), ("/caf\xe9", "/caf%E9")])
def test_a_location_header_is_not_requoted(serve, crawl, location, path):
    site = serve({"/": redirect(location), path: page()})
    assert crawl(site.url).status().pages == 1


@pytest.mark.simulated
def test_a_picture_that_awaits_the_disk_becomes_a_page_when_a_link_to_it_turns_up(serve, crawl, simulation):
    simulation.latency = 0.001
    routes = {"/": page('<img src="/both"><a href="/late">late</a>'), "/late": links("/both", delay=0.02)}
    assert crawl(serve(routes | {"/both": page("both")}).url).status().pages == 3
