"""Sites and changes of settings that could make a crawl end early, end wrongly, or never end."""

import threading
from pathlib import Path

import pytest
from limiters import host_state
from sites import cached, error, file, in_turn, links, only_once, page, redirect

import crawler
from crawler.cli import run
from crawler.model import Reason, Response, State
from crawler.policy.host import Answered, Backlog, Failed, Health, Tries
from crawler.policy.throttle import Throttle
from crawler.read.html import Document
from crawler.runs.build import Mode


def test_a_new_cookie_on_every_page_does_not_overflow_the_header(serve, crawl):
    def answer(seen):
        cookies = seen.headers.get("cookie", "")
        if len(cookies) > 8000 or "session=1" not in cookies:
            return error(400)
        return page(headers={"Set-Cookie": f"seen{seen.path[1:]}={'x' * 100}"})

    home = links(*(f"/{n}" for n in range(200)), headers={"Set-Cookie": "session=1"})
    assert crawl(serve({"/": home}, fallback=answer).url).status().pages == 201


def test_a_higher_max_pages_is_reached_past_many_newly_excluded_urls(serve, crawl):
    site = serve({"/": links(*(f"/x/{n}" for n in range(3000)), *(f"/y/{n}" for n in range(9)))}, fallback=page())
    crawl(site.url, max_pages=1)
    assert crawl(mode=Mode.RESUME, max_pages=5, exclude=["/x/"]).status().pages == 5


def test_not_modified_does_not_vouch_for_a_damaged_file(serve, crawl):
    home = page("whole")
    site = serve({"/": cached(home)})
    folder = crawl(site.url)
    with open(folder.file_path(folder.find(site.url)), "r+b") as file:
        file.write(bytes(len(home.body)))
    folder = crawl(site.url)
    assert folder.body(folder.find(site.url)) == home.body


def test_a_gone_page_is_not_counted_as_saved(serve, crawl):
    site = serve({"/": links("/a"), "/a": in_turn(page(), error(410), page())})
    assert [crawl(site.url).status().pages for _ in range(3)] == [2, 1, 2]


def test_a_refresh_hands_new_values_from_a_list_to_unchanged_pages(serve, crawl):
    class Prices(crawler.Spider):
        def parse(self, response):
            yield response.follow("/item", self.item, cb_kwargs={"price": response.css("b::text").get()})

        def item(self, response, price):
            yield {"price": price}

    site = serve({"/": in_turn(page("<b>1</b>"), page("<b>2</b>")), "/item": cached(page())})
    crawl(site.url, spider=Prices)
    assert list(crawl(site.url, spider=Prices).item_texts()) == ['{"price":"2"}']


def test_links_that_are_closed_to_this_user_are_no_lapsed_login(serve, crawl):
    articles = {f"/a/{n}": links(f"/staff/{n}") for n in range(30)}
    site = serve({"/": links(*articles)} | articles, fallback=redirect("/login"))
    status = crawl(site.url, headers={"X-Token": "t"}).status()
    assert (status.state, status.pages, status.counts[State.FAILED]) == ("incomplete", 31, 30)


def test_an_entry_that_leads_only_to_a_login_form_is_not_a_complete_crawl(serve, crawl):
    site = serve({"/": redirect("/login"), "/login": page('<form><input type="password" name="p"></form>')})
    status = crawl(site.url).status()
    assert (status.state, status.pages) == ("stopped", 0)
    assert "login required" in status.stopped_because


@pytest.mark.simulated
def test_a_ban_is_not_missed_because_the_probe_is_throttled(serve, crawl):
    site = serve({"/": only_once(links(*(f"/{n}" for n in range(6))), error(429))}, fallback=error(403))
    assert crawl(site.url).status().state == "stopped"


def test_a_dead_twin_of_the_site_is_no_outage():
    host = host_state(Throttle(8, 0))
    host.on(Answered("http://site.test/", 0, Response(200)), 0.5)
    refused = Response(problem=Reason.REFUSED)
    host.on(Failed("https://site.test/a", 1, refused, None, Tries(), Backlog()), 1)
    assert host.health is Health.WELL
    host.on(Failed("http://site.test/a", 2, refused, None, Tries(), Backlog()), 2)
    assert host.health is Health.DOWN


def test_pages_that_are_also_used_as_images_count_toward_max_pages(serve, crawl):
    pages = {f"/{n}": page(f'<img src="/{n + 1}"><a href="/{n + 1}">next</a>') for n in range(20)}
    site = serve(pages)
    status = crawl(site.url + "0", max_pages=5).status()
    assert (status.pages, status.files) == (5, 5)


@pytest.mark.parametrize(("target", "asked"), [("/home", 0), ("/maps/sitemap-1.xml", 1)])
def test_a_guessed_sitemap_is_followed_only_to_what_could_be_one(serve, crawl, target, asked):
    site = serve({"/": page(), "/sitemap.xml": redirect(target)})
    crawl(site.url)
    assert site.counts[target] == asked


LEGACY_DOCTYPE = '<!DOCTYPE html SYSTEM "about:legacy-compat">'


def test_the_doctype_that_xslt_writes_is_crawled_and_refreshed(serve, crawl):
    site = serve({"/?a=1": lambda seen: file(f"{LEGACY_DOCTYPE}<p>Edition {seen.nth}", "text/html")})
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


def test_opening_a_folder_leaves_a_running_crawl_its_locks(serve, out):
    def held():
        inode = f":{(out / 'crawl.db').stat().st_ino} "
        return sum(inode in line for line in Path("/proc/locks").read_text().splitlines())

    looked = threading.Event()
    site = serve({"/": links("/last"), "/last": lambda seen: looked.wait(60) and page()})
    pages = iter(crawler.crawl(site.url, output=out))
    next(pages)
    try:
        assert held()
        assert crawler.open_folder(out).status.state == "running"
        assert held()
    finally:
        looked.set()
        list(pages)


def test_a_header_that_is_not_ascii_reaches_the_warc_as_it_came(serve, crawl, cli, tmp_path):
    value = '</café>; rel="canonical"'.encode()
    crawl(serve({"/": file("menu", headers={"Link": value.decode("latin-1")})}).url, max_depth=0)
    cli("export", "out", "-o", "site.warc")
    assert b"link: " + value + b"\r\n" in (tmp_path / "site.warc").read_bytes()


@pytest.mark.parametrize(("suffix", "sent"), [("co.uk", False), ("github.io", False), ("example.test", True)])
def test_a_cookie_for_a_public_suffix_reaches_no_other_site(serve, crawl, suffix, sent):
    shop, bank = f"http://shop.{suffix}/", f"http://bank.{suffix}/"
    home = links(bank + "later", headers={"Set-Cookie": f"spy=1; Domain={suffix}; Path=/"})
    proxy = serve({shop: home}, fallback=page())
    crawl(shop, bank, proxy=proxy.origin)
    assert ["cookie" in seen.headers for seen in proxy.seen if seen.path == bank + "later"] == [sent]


@pytest.mark.simulated
def test_a_picture_that_awaits_the_disk_becomes_a_page_when_a_link_to_it_turns_up(serve, crawl, simulation):
    simulation.latency = 0.001
    routes = {"/": page('<img src="/both"><a href="/late">late</a>'), "/late": links("/both", delay=0.02)}
    assert crawl(serve(routes | {"/both": page("both")}).url).status().pages == 3


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_many_links_on_one_page_each_get_their_own_row_and_reason(serve, crawl, ignore_robots):
    pages = [f"/{letter}.html" for letter in "abcde"]
    routes = {path: page(f"about {path}") for path in [*pages, "/private/x.html"]}
    routes["/robots.txt"] = file("User-agent: *\nDisallow: /private/")
    others = ["/%61.html", "/private/x.html", "http://one.invalid/", "/logout", "http://two.invalid/"]
    site = serve(routes | {"/": links(*pages[:2], *others, *pages[2:])})
    folder = crawl(site.url, ignore_robots=ignore_robots, concurrency=1)
    assert {record.url.removeprefix(site.url[:-1]): record.rule for record in folder.records()} == {
        **dict.fromkeys(["/", *pages], Reason.NONE),
        **dict.fromkeys(["http://one.invalid/", "http://two.invalid/"], Reason.OFF_SITE),
        "/private/x.html": Reason.NONE if ignore_robots else Reason.ROBOTS,
        "/logout": Reason.ACTION,
    }
    assert [record.url[-7:] for record in folder.records() if record.url[-7:] in pages] == pages
