"""Which URLs a crawl takes in: scope, patterns and limits."""

import random
from collections import deque

import pytest
from sites import error, file, links, page, redirect

import crawler
from crawler.config import Settings
from crawler.model import LINK, Reason, Target
from crawler.policy.admission import Admission
from crawler.policy.scope import Scope
from crawler.runs.build import Mode


@pytest.mark.parametrize(
    ("scope", "entry", "url", "reason"),
    [
        ("host", "http://site.test/a/b", "https://www.site.test/c", None),
        ("host", "https://www.site.test/", "http://site.test/c", None),
        ("host", "http://site.test/", "http://docs.site.test/", Reason.OFF_SITE),
        ("host", "http://site.test/", "http://site.test:81/", Reason.OFF_SITE),
        ("host", "http://site.test/", "http://site.test.other.test/", Reason.OFF_SITE),
        ("prefix", "http://site.test/docs/", "https://www.site.test/docs/a/b", None),
        ("prefix", "http://site.test/docs/", "http://site.test/docs", None),
        ("prefix", "http://site.test/docs/", "http://site.test/%64ocs/a", None),
        ("prefix", "http://site.test/docs/a.html", "http://site.test/docs/b.html", None),
        ("prefix", "http://site.test/docs/", "http://site.test/docs-old/a", Reason.OUTSIDE_PREFIX),
        ("prefix", "http://site.test/docs", "http://site.test/blog/", Reason.OUTSIDE_PREFIX),
        ("domain", "http://www.example.com/", "http://a.b.example.com/", None),
        ("domain", "http://example.com/", "http://notexample.com/", Reason.OFF_SITE),
        ("domain", "http://example.co.uk/", "http://other.co.uk/", Reason.OFF_SITE),
        ("domain", "http://one.github.io/", "http://two.github.io/", Reason.OFF_SITE),
        ("domain", "http://127.0.0.1/", "http://127.1.0.1/", Reason.OFF_SITE),
    ],
)
def test_what_each_scope_holds(scope, entry, url, reason):
    settings = Settings(urls=[entry], scope=scope)
    refusal = Admission(settings, Scope(settings, {}), signed_in=False).refusal(Target(1, url, 1, LINK))
    assert (refusal and refusal.reason) == reason


def test_no_other_host_gets_a_request(serve, crawl):
    other = serve({}, fallback=page())
    markup = f'<a href="{other.url}a"></a><img src="{other.url}i"><iframe src="{other.url}f"></iframe><a href="/away">'
    site = serve({"/": page(markup), "/away": redirect(other.url + "b")})
    assert crawl(site.url).status().reasons["skipped"] == {Reason.OFF_SITE: 3, Reason.OFF_SITE_ASSET: 1}
    assert other.seen == []
    crawl(site.url, external_assets=True)
    assert other.paths == ["/i"]


@pytest.mark.parametrize(("landing", "fetched"), [("", {"/", "/in/a", "/out"}), ("in/", {"/in/", "/in/a"})])
def test_the_scope_follows_the_entry_but_takes_a_deep_landing_as_a_prefix(serve, crawl, landing, fetched):
    other = serve({}, fallback=links("/in/a", "/out"))
    crawl(serve({"/": redirect(other.url + landing)}).url)
    assert set(other.paths) == fetched


@pytest.mark.parametrize(
    ("settings", "fetched"),
    [
        ({}, "/docs/a /docs/b.pdf /blog/c /s.css /i.png"),
        ({"scope": "prefix"}, "/docs/a /docs/b.pdf /s.css /i.png"),
        ({"include": "/blog/"}, "/blog/c /s.css /i.png"),
        ({"include": ["/blog/", "docs/*.pdf"]}, "/blog/c /docs/b.pdf /s.css /i.png"),
        ({"include": "/docs/", "exclude": [".pdf", ".png"]}, "/docs/a /s.css"),
        ({"assets": False}, "/docs/a /docs/b.pdf /blog/c"),
        ({"max_depth": 0}, "/s.css /i.png"),
        ({"max_pages": 1}, "/s.css /i.png"),
    ],
    ids=str,
)
def test_settings_choose_the_urls(serve, crawl, settings, fetched):
    entry = page('<link rel=stylesheet href=/s.css><a href=a></a><a href=b.pdf></a><a href="/blog/c"></a>')
    routes = {"/docs/": entry, "/s.css": file("a { background: url(i.png) }", "text/css")}
    site = serve(routes, fallback=lambda seen: file(seen.path))
    folder = crawl(site.url + "docs/", **settings)
    assert sorted(site.paths) == sorted(["/docs/", *fetched.split()])
    assert folder.status().state == "complete"
    assert len([record for record in folder.all_met() if record.state == "saved" or record.reason]) == 6 - (
        settings == {"assets": False}
    )


def test_an_excluded_entry_is_never_fetched(serve, crawl):
    site = serve({}, fallback=page())
    for _ in range(2):
        crawl(site.url + "a", site.url + "private", exclude="/private")
    assert "/private" not in site.paths


def test_exclude_holds_for_redirects_and_for_other_spellings(serve, crawl):
    entry = links("/hop", "/%7Euser/a", "/caf%c3%a9/a", "/café/b", "/my files/a")
    site = serve({"/": entry, "/hop": redirect("/~user/b")}, fallback=page())
    crawl(site.url, exclude=["/~user/", "/café/", "/my files/"])
    assert site.paths == ["/", "/hop"]


def test_exclude_holds_when_failures_are_retried(serve, crawl):
    site = serve({"/": links("/bad"), "/bad": error(500)})
    crawl(site.url, retries=0)
    assert crawl(mode=Mode.RETRY_FAILED, exclude="/bad").status().state == "complete"
    assert site.counts["/bad"] == 1


def test_a_shorter_path_found_late_revives_what_was_too_deep(serve, crawl):
    routes = {"/": links("/slow", "/a"), "/a": links("/b"), "/b": links("/c"), "/c": links("/d"), "/d": links("/e")}
    site = serve(routes | {"/slow": links("/c", delay=0.3)})
    folder = crawl(site.url, max_depth=3)
    assert sorted(site.paths) == ["/", "/a", "/b", "/c", "/d", "/slow"]
    assert folder.by_id(folder.find(site.url + "c").referrer).url == site.url + "slow"


@pytest.mark.parametrize("seed", range(6))
def test_depth_is_the_fewest_clicks_whatever_the_order_of_answers(serve, crawl, seed):
    chance = random.Random(seed)
    paths = [f"/{number}" for number in range(60)]
    targets = {path: chance.sample(paths, 2) for path in paths}
    routes = {}
    for path in paths:
        routes[path] = links(*(chance.choice(["", "/via"]) + target for target in targets[path]))
        routes["/via" + path] = redirect(path)
    for answer in routes.values():
        answer.delay = chance.choice([0, 0, 0, 0.06])
    clicks, queue = {"/0": 0}, deque(["/0"])
    while queue:
        source = queue.popleft()
        for target in targets[source]:
            if target not in clicks and clicks[source] < 6:
                clicks[target] = clicks[source] + 1
                queue.append(target)
    site = serve(routes)
    folder = crawl(site.url + "0", max_depth=6, concurrency=20)
    assert {each.url.removeprefix(site.origin): each.depth for each in folder.records() if each.file} == clicks
    assert max(site.counts.values()) == 1


@pytest.mark.parametrize(("limit", "concurrency"), [(1, 8), (7, 1), (7, 40), (25, 8)])
def test_max_pages_is_exact_and_counts_only_pages(serve, crawl, limit, concurrency):
    routes = {}
    for number in range(40):
        routes[f"/{number}"] = page(f'<img src="/{number}.png">')
        routes[f"/{number}.png"] = routes[f"/{number}.txt"] = file(str(number), "image/png")
        routes[f"/moved/{number}"] = redirect(f"/{number}")
    targets = [path for n in range(40) for path in (f"/{n}.txt", f"/broken/{n}", f"/moved/{n}" if n % 3 else f"/{n}")]
    site = serve(routes | {"/": links(*targets)})
    status = crawl(site.url, max_pages=limit, concurrency=concurrency).status()
    pages = {path for path in site.paths if path[1:].isdecimal()}
    assert (status.state, status.pages, len(pages)) == ("complete", limit, limit - 1)
    assert {path for path in site.paths if path.endswith(".png")} == {f"{path}.png" for path in pages}


def test_sitemap_urls_come_last_and_not_at_all_under_max_depth(serve, crawl, tmp_path):
    site = serve({"/": links("/a"), "/a": links("/b", delay=0.1), "/b": page(), "/orphan": page()})
    site.routes["/sitemap.xml"] = file(f"<urlset><url><loc>{site.url}orphan</loc></url></urlset>", "text/xml")
    crawl(site.url, max_depth=9)
    crawl(site.url, output=tmp_path / "whole")
    assert site.paths == ["/", "/a", "/b"] * 2 + ["/orphan"]


def test_a_link_on_a_nofollow_page_is_one_click(serve, crawl):
    home = page('<meta name=robots content=nofollow><a href="/a">a</a>')
    site = serve({"/": home, "/a": links("/b"), "/b": page()})
    crawl(site.url, max_depth=5)
    assert [each.depth for each in crawl(mode=Mode.RESUME, ignore_robots=True).records() if each.file] == [0, 1, 2]


def test_a_frame_is_a_page_everywhere_but_takes_none_of_max_pages(serve, cli, out):
    site = serve({"/": page('<iframe src="/frame"></iframe><img src="/odd"><a href="/a">a</a>')}, fallback=page())
    printed = cli("crawl", site.url, "-o", "-").stdout.split()
    folder = crawler.run(site.url, output=out, max_pages=2)
    assert sorted(printed) == sorted(each.url for each in folder.pages()) == [site.url + p for p in ("", "a", "frame")]
    assert folder.status.pages == 3


def test_a_page_that_no_clicks_lead_to_has_no_depth(serve):
    site = serve({"/": page(), "/orphan": page()})
    site.routes["/sitemap.xml"] = file(f"<urlset><url><loc>{site.url}orphan</loc></url></urlset>", "text/xml")
    assert [each.depth for each in crawler.crawl(site.url)] == [0, None]


def forward(to):
    return page(f'<meta http-equiv=refresh content="0; url={to}">')


@pytest.mark.parametrize(
    "stub",
    [
        forward("../4.2/"),
        forward("/latest/"),
        page(headers={"Refresh": "1; url=/4.2/"}),
        page(
            '<noscript><meta http-equiv=refresh content="1; url=/4.2/"></noscript><script>location = "/4.2/"</script>'
        ),
    ],
)
def test_an_entry_that_forwards_moves_the_prefix_for_good(serve, crawl, stub):
    manual = {"/4.2/": links("a/", "/blog/"), "/4.2/a/": links("../b/"), "/4.2/b/": links("../c/"), "/4.2/c/": page()}
    site = serve(manual | {"/stable/": stub, "/latest/": redirect("/4.2/"), "/blog/": page()})
    crawl(site.url + "stable/", scope="prefix", max_pages=3)
    crawl(mode=Mode.RESUME, max_pages=99)
    site.routes |= {"/4.2/c/": links("../d/"), "/4.2/d/": page()}
    assert crawl(mode=Mode.REFRESH).status().pages == 6
    assert "/blog/" not in site.paths


@pytest.mark.parametrize(
    "entry",
    [
        forward("/account/logout"),
        page('<meta http-equiv=refresh content="900; url=/expired/">'),
        page('<noscript><meta http-equiv=refresh content="0; url=/no-scripts/"></noscript>'),
    ],
)
def test_other_refreshes_leave_the_prefix_alone(serve, crawl, entry):
    site = serve({"/docs/": entry}, fallback=page())
    crawl(site.url + "docs/", scope="prefix")
    assert site.paths == ["/docs/"]


def test_a_higher_max_pages_is_reached_past_many_newly_excluded_urls(serve, crawl):
    site = serve({"/": links(*(f"/x/{n}" for n in range(3000)), *(f"/y/{n}" for n in range(9)))}, fallback=page())
    crawl(site.url, max_pages=1)
    assert crawl(mode=Mode.RESUME, max_pages=5, exclude=["/x/"]).status().pages == 5


def test_pages_that_are_also_used_as_images_count_toward_max_pages(serve, crawl):
    pages = {f"/{n}": page(f'<img src="/{n + 1}"><a href="/{n + 1}">next</a>') for n in range(20)}
    site = serve(pages)
    status = crawl(site.url + "0", max_pages=5).status()
    assert (status.pages, status.files) == (5, 5)


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_many_links_on_one_page_each_get_their_own_reason(serve, crawl, ignore_robots):
    pages = [f"/{letter}.html" for letter in "abcde"]
    routes = {path: page(f"about {path}") for path in [*pages, "/private/x.html"]}
    routes["/robots.txt"] = file("User-agent: *\nDisallow: /private/")
    others = ["/%61.html", "/private/x.html", "http://one.invalid/", "/logout", "http://two.invalid/"]
    site = serve(routes | {"/": links(*pages[:2], *others, *pages[2:])})
    folder = crawl(site.url, ignore_robots=ignore_robots, concurrency=1)
    assert {record.url.removeprefix(site.url[:-1]): record.rule for record in folder.all_met()} == {
        **dict.fromkeys(["/", *pages], Reason.NONE),
        **dict.fromkeys(["http://one.invalid/", "http://two.invalid/"], Reason.OFF_SITE),
        "/private/x.html": Reason.NONE if ignore_robots else Reason.ROBOTS,
        "/logout": Reason.ACTION,
    }
    assert [record.url[-7:] for record in folder.records() if record.url[-7:] in pages] == pages
