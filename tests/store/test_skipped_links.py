"""Links that will not be fetched stay with their page, and every answer is what it would be if each had a row."""

import contextlib
import json
import random
import sqlite3

import pytest
from sites import cached, error, file, links, page, redirect, story

import crawler
from crawler.frontier import sieve
from crawler.model import Reason
from crawler.report.saved_files import Search, search_files
from crawler.runs.build import Mode
from crawler.store import lock, skipped_links

pytestmark = pytest.mark.simulated

ROBOTS = file("User-agent: *\nDisallow: /docs/private")
NARROW = {"scope": "prefix", "exclude": ["/docs/old"], "assets": False}
WIDER = [{"assets": True}, {"scope": "host"}, {"exclude": []}, {"ignore_robots": True}]


def made_up_site(seed):
    dice = random.Random(seed)
    paths = [
        f"/{folder}{number}.html" for folder in ("docs/", "docs/old", "docs/private", "blog/") for number in range(6)
    ]
    abroad = [f"http://other.test/{number}{query}" for number in range(4) for query in ("", "?utm_source=x")]
    routes = {"/robots.txt": ROBOTS, "/docs/gone.html": error(404), "/docs/away.html": redirect(abroad[0])}
    for path in ["/docs/", *paths]:
        targets = dice.sample([*paths, *paths[:6], *abroad, "/docs/gone.html", "/docs/away.html"], 12)
        pictures = [f"/{dice.randrange(4)}.png", f"http://cdn.test/{dice.randrange(4)}.png"]
        markup = "".join(f'<a href="{each}">{each}</a>' for each in targets)
        routes[path] = cached(
            page(
                f"<title>Note {len(routes)}</title>{story(path)}{markup}<img src={pictures[0]}><img src={pictures[1]}>"
            )
        )
    return routes | {f"/{number}.png": file(str(number), "image/png") for number in range(4)}


def answers(folder):
    """All that the commands tell of each URL."""
    opened = crawler.open_folder(folder.path)
    opened.export(table := folder.path.with_suffix(".links.csv"), format="links")
    met = {each.url.partition("?")[0]: (each.state, each.rule, each.detail, each.depth) for each in folder.all_met()}

    status = opened.status
    checked = opened.check()
    linked = sorted(line.replace("?utm_source=x", "") for line in table.read_text().splitlines())
    return met, status.counts, status.reasons, folder.asset_hosts(), checked.not_checked, linked


@pytest.mark.parametrize("seed", range(6))
def test_the_answers_are_those_of_a_crawl_that_gave_each_link_a_row(serve, crawl, tmp_path, monkeypatch, seed):
    site, steps = serve(made_up_site(seed)), random.Random(seed).sample(WIDER, 3)
    found = []
    for name in ("packed", "rows"):
        output = tmp_path / name
        found.append([answers(crawl(site.url + "docs/", output=output, **NARROW))])
        found[-1] += [answers(crawl(mode=Mode.RESUME, output=output, **step)) for step in steps]
        monkeypatch.setattr(sieve, "_LASTING", frozenset())
    for packed, with_rows in zip(*found, strict=True):
        for ours, theirs in zip(packed, with_rows, strict=True):
            assert ours == theirs
    assert {Reason.OFF_SITE, Reason.ASSETS_OFF, Reason.OUTSIDE_PREFIX} <= found[0][0][2]["skipped"].keys()


def test_they_get_no_rows_and_each_is_counted_once(serve, crawl, out, monkeypatch):
    monkeypatch.setattr(skipped_links, "_REMEMBERED", 3)
    abroad = [f"http://other.test/{number}" for number in range(50)]
    site = serve({"/": links("/a", *abroad[:30]), "/a": links(*abroad[20:], abroad[0] + "?utm_medium=mail")})
    folder = crawl(site.url)
    assert folder.status().reasons["skipped"] == {Reason.OFF_SITE: 50}
    assert not sqlite3.connect(out / "crawl.db").execute("SELECT 1 FROM urls WHERE site = 'other.test'").fetchall()
    told = crawler.open_folder(out).why(abroad[25])
    assert told.endswith(f"Also reached from:\n  {site.url}a")
    assert [folder.find(url).depth for url in (abroad[25], abroad[45])] == [1, 2]


def test_a_refresh_gets_what_robots_txt_no_longer_forbids_behind_an_unchanged_page(serve, crawl):
    routes = {"/robots.txt": ROBOTS, "/": cached(links("/docs/private")), "/docs/private": page(story(1))}
    site = serve(routes)
    assert crawl(site.url).find(site.url + "docs/private").rule == Reason.ROBOTS
    site.routes["/robots.txt"] = file("User-agent: *\nDisallow: /other")
    folder = crawl(mode=Mode.REFRESH)
    assert [(each.url, each.change, each.depth) for each in folder.changes()] == [(site.url + "docs/private", "new", 1)]
    assert "skipped" not in folder.status().reasons


def test_the_past_keeps_the_links_that_a_page_has_dropped(serve, crawl, out):
    site = serve({"/": page(f'{story(1)}<a href="http://other.test/old">more</a>')})
    crawl(site.url)
    site.routes["/"] = page(f'{story(1)}<a href="http://other.test/new">more</a>')
    crawl(mode=Mode.REFRESH)
    for as_of, ending in ((0, "old"), (1, "new")):
        crawler.open_folder(out).export(table := out.with_suffix(f".{as_of}.jsonl"), as_of=as_of)
        urls = [json.loads(line)["url"] for line in table.read_text().splitlines()]
        assert urls == [site.url, f"http://other.test/{ending}"]


def test_a_wider_resume_keeps_to_the_referrer_policy_of_the_page(serve, crawl, cli):
    site = serve({"/docs/": page('<a href="/a" rel=noreferrer>a</a><a href="/b">b</a>')}, fallback=page())
    crawl(site.url + "docs/", scope="prefix")
    cli("resume", "out", "--scope", "host")
    referers = {each.path: each.headers.get("referer") for each in site.seen}
    assert (referers["/a"], referers["/b"]) == (None, site.url + "docs/")


def test_a_nofollow_link_that_robots_txt_forbids_leaves_the_crawl_complete(serve, crawl):
    shy = page('<meta name=robots content=nofollow><a href="/docs/private">x</a>')
    folder = crawl(serve({"/robots.txt": ROBOTS, "/": links("/docs/private", "/shy"), "/shy": shy}).url)
    assert (folder.status().state, folder.status().reasons["skipped"]) == ("complete", {Reason.ROBOTS: 1})


def test_a_referrer_policy_does_not_bring_a_token_into_the_database(serve, crawl):
    token = "8c1f04be7a8c1f04be7a"
    hrefs = [f"/state?csrf_token={token}", "http://other.test/"]
    folder = crawl(serve({"/": page("".join(f'<a href="{each}" rel=noreferrer>Go</a>' for each in hrefs))}).url)
    kept = [row[0] for row in folder.database.execute("SELECT links FROM skipped_links")]
    assert len(kept) == 1 and token.encode() not in kept[0]


def test_a_check_finds_the_stylesheet_that_holds_a_url_which_also_has_a_row(serve, crawl):
    font = "http://cdn.test/a.woff"
    routes = {"/": page('<link rel=stylesheet href="/a.css"><img src="/old.png">'), "/old.png": redirect(font)}
    site = serve(routes | {"/a.css": file("p {}", "text/css")})
    crawl(site.url)
    site.routes["/a.css"] = file(f"p {{ src: url({font}) }}", "text/css")
    folder, holders = crawl(mode=Mode.REFRESH), []

    def take(record, scanned):
        holders.extend(each.url for each in scanned.scan.faults.get(font, ()))

    search_files(Search(folder, {folder.find(font).id: font}, take), None)
    assert holders == [site.url + "a.css"]


def test_a_reader_does_not_unpack_them_again_after_each_commit_of_a_running_crawl(serve, crawl, out, monkeypatch):
    folder = crawl(serve({"/": links("http://other.test/")}).url)
    unpack, unpackings = skipped_links.Unpacked._unpack, []
    monkeypatch.setattr(skipped_links.Unpacked, "_unpack", lambda self: unpackings.append(1) or unpack(self))
    with lock.claim(out), contextlib.closing(sqlite3.connect(out / "crawl.db", isolation_level=None)) as writer:
        for number in range(20):
            writer.execute("REPLACE INTO meta VALUES ('number', ?)", (number,))
            assert folder.find("http://other.test/").rule == Reason.OFF_SITE
        writer.execute("DELETE FROM skipped_links")
    assert len(unpackings) == 1
    assert folder.find("http://other.test/") is None
