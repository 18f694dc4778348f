"""An address that is typed with no scheme. Each made-up host is reached through a proxy on loopback."""

import asyncio

import pytest
import trustme
from sites import links, page
from tunnels import Tunnel, certified

import crawler
from crawler.api.running import Mode, open_run
from crawler.api.summary import conclusion
from crawler.config import check
from crawler.runs import schemes
from crawler.runs.plan import make_plan

AUTHORITY = trustme.CA()


@pytest.fixture
def plain(serve):
    return serve({"/": links("/a", headers={"Set-Cookie": "visit=1"}), "/a": page()})


@pytest.fixture
def secure(serve):
    return serve({"/": page()}, tls=certified(AUTHORITY, "club.test"))


@pytest.mark.parametrize(
    ("typed", "settings", "scheme"),
    [
        ("club.test/a", {}, "https"),
        ("club.test:443", {}, "https"),
        ("http://club.test", {}, "http"),
        ("club.test:80", {}, "http"),
        ("club.test:8080", {}, "http"),
        ("intranet/a", {}, "http"),
        ("10.0.0.7", {}, "http"),
        ("[::1]", {}, "http"),
        ("app.localhost", {}, "http"),
        ("club.test:8080", {"auth": "kim:pw"}, "https"),
        ("kim:pw@intranet", {}, "https"),
        ("localhost:8000", {"auth": "kim:pw"}, "http"),
    ],
)
def test_the_scheme_that_is_tried_first(typed, settings, scheme):
    assert make_plan({"urls": [typed], "output": "-"} | settings).settings.urls[0].startswith(f"{scheme}://")


def test_a_site_with_https_is_never_asked_by_http_even_while_that_is_down(crawl, plain, secure):
    with Tunnel({"club.test:80": plain, "club.test:443": secure}) as tunnel:
        assert crawl("club.test", proxy=tunnel.address, insecure=True).status().pages == 1
        del tunnel.sites["club.test:443"]
        assert crawl("club.test").status().urls == ["https://club.test/"]
    assert not plain.requests


def test_a_site_without_https_is_crawled_by_http_and_stays_so(crawl, plain):
    with Tunnel({"club.test:80": plain}) as tunnel:
        status = crawl("club.test", proxy=tunnel.address).status()
        assert (status.state, status.pages, status.urls) == ("complete", 2, ["http://club.test/"])
        assert [seen.headers.get("cookie") for seen in plain.seen if seen.path == "/a"] == ["visit=1"]
        assert crawl("club.test").status().state == "complete"
    assert tunnel.asked.count("club.test:443") == 1


def test_an_https_that_stays_silent_is_given_up(crawl, serve, plain, monkeypatch):
    monkeypatch.setattr(schemes, "_PATIENCE", 1)
    silent = serve({"/robots.txt": page(delay=30)}, tls=certified(AUTHORITY, "club.test"))
    with Tunnel({"club.test:80": plain, "club.test:443": silent}) as tunnel:
        assert crawl("club.test", proxy=tunnel.address, insecure=True).status().pages == 2


def test_a_site_that_was_down_is_tried_both_ways_again(crawl, plain):
    with Tunnel({}) as tunnel:
        assert crawl("club.test", proxy=tunnel.address, retries=0).status().state == "stopped"
        tunnel.sites["club.test:80"] = plain
        status = crawl("club.test").status()
    assert (status.state, status.pages, status.urls) == ("complete", 2, ["http://club.test/"])


@pytest.mark.parametrize("auth", [None, "kim:pw"])
def test_a_refused_certificate_is_no_reason_for_http_which_is_advised_only_without_a_secret(crawl, plain, secure, auth):
    with Tunnel({"club.test:80": plain, "club.test:443": secure}) as tunnel:
        folder = crawl("club.test", proxy=tunnel.address, auth=auth)
    said = "\n".join(conclusion(folder, folder.status(), None))
    assert "--ca-file" in said and ("http://" in said) == (auth is None)
    assert not plain.requests


@pytest.mark.parametrize(
    ("typed", "settings"),
    [
        (["https://club.test"], {}),
        (["https://club.test/a", "club.test"], {}),
        (["club.test"], {"auth": "kim:pw"}),
        (["club.test"], {"headers": {"X-Api-Key": "k"}}),
        (["kim:pw@club.test/a", "club.test"], {}),
        (["club.test/?access_token=8c1f04be7a8c1f04be7a"], {}),
    ],
)
def test_neither_a_secret_nor_a_typed_https_goes_by_http(crawl, plain, typed, settings):
    with Tunnel({"club.test:80": plain}) as tunnel:
        assert crawl(*typed, proxy=tunnel.address, retries=0, **settings).status().state == "stopped"
    assert not plain.requests


def test_each_site_of_a_list_gets_its_own_scheme(plain, secure, tmp_path):
    (tmp_path / "list.txt").write_text("club.test\nold.test/a\n")
    with Tunnel({"old.test:80": plain, "club.test:443": secure}) as tunnel:
        result = crawler.check(urls_file=tmp_path / "list.txt", proxy=tunnel.address, insecure=True)
    assert [(each.url, each.verdict) for each in result.urls] == [
        ("https://club.test/", "good"),
        ("http://old.test/a", "good"),
    ]


def test_a_run_tells_of_its_own_settings_and_not_of_those_from_before_it_began(plain, out):
    with Tunnel({"club.test:80": plain}) as tunnel:
        for exclude in (["/x"], ["/y"]):
            given = check({"urls": ["club.test"], "output": out, "proxy": tunnel.address, "exclude": exclude}, "test")
            with open_run(make_plan(given), Mode.CRAWL) as run:
                asyncio.run(run.to_the_end())
                assert (run.status().urls, run.folder.settings["exclude"]) == (["http://club.test/"], exclude)
