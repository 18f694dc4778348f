"""robots.txt, the ways in which fetching it fails, and nofollow."""

import itertools

import pytest
from sites import Answer, error, file, in_turn, links, page, redirect

from crawler.model import Reason, State
from crawler.policy.robots import Robots
from crawler.runs.build import Mode

RULES = "User-agent: *\nDisallow: /vault\n"


def with_robots(serve, answer, **more):
    return serve({"/robots.txt": answer, "/": links("/vault", "/hall"), "/hall": page(), "/vault": page()} | more)


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nAllow: /a\nDisallow: /a/b", "/a/b/c", False),
        ("User-agent: *\nDisallow: /*?sort=", "/list?sort=up", False),
        ("User-agent: *\nDisallow: /a$", "/a?b", True),
        ("User-agent: *\nDisallow: /A", "/a", True),
        ("User-agent: *\nDisallow: /né", "/n%c3%a9", False),
        ("User-agent: *\nDisallow:", "/a", True),
        ("User-agent: *\rDisallow: /a # private\r", "/a", False),
        ("User-agent: site\nDisallow: /", "/a", True),
        ("User-agent: *\nDisallow: /\n\nuser-agent: sitecrawler/1.0\nDisallow: /b", "/a", True),
        ("User-agent: SiteCrawler\n\nUser-agent: other\nDisallow: /a", "/a", False),
        ("User-agent: SiteCrawler\nDisallow: /b\nUser-agent: other\nDisallow: /a", "/a", True),
        ("User-agent: SiteCrawler\nDisallow: /b\n\nUser-agent: SiteCrawler\nDisallow: /a", "/a", False),
    ],
)
def test_matching(text, path, allowed):
    assert Robots(text, "SiteCrawler").allows("http://site.test" + path) is allowed


@pytest.mark.parametrize(
    "answer",
    [
        file(RULES.encode("utf-8-sig"), "text/html"),
        file("# padding\n" * 50_000 + RULES),
        file(RULES + "# padding\n" * 200_000),
        file(RULES + "Crawl-delay: soon\nCrawl-delay: nan\nSitemap: http://["),
        in_turn(error(500), Answer(raw=lambda socket: None), file(RULES)),
        redirect("/rules"),
    ],
    ids=["byte-order mark", "500 KB in", "too long", "bad values", "recovers", "moved"],
)
def test_rules_are_obeyed(serve, crawl, answer):
    site = with_robots(serve, answer, **{"/rules": file(RULES)})
    assert crawl(site.url).status().reasons[State.SKIPPED] == {Reason.ROBOTS: 1}
    assert "/vault" not in site.paths and "/hall" in site.paths


@pytest.mark.parametrize("answer", [error(401), file(RULES, status=403), Answer(status=204), redirect("/robots.txt")])
def test_no_robots_file_means_no_rules(serve, crawl, answer):
    assert crawl(with_robots(serve, answer).url).status().pages == 3


@pytest.mark.parametrize("answer", [error(500), Answer(raw=lambda socket: None)])
def test_nothing_is_fetched_until_robots_answers(serve, crawl, answer):
    site = with_robots(serve, answer)
    assert crawl(site.url).status().state == "stopped"
    assert site.paths == []
    site.routes["/robots.txt"] = file(RULES)
    assert crawl(mode=Mode.RESUME).status().pages == 2


def test_a_user_agent_of_your_own_picks_its_group(serve, crawl):
    site = with_robots(serve, file(RULES + "User-agent: archivist\nDisallow: /hall"))
    crawl(site.url, user_agent="Archivist/2 (Mozilla)")
    assert site.paths == ["/", "/vault"]


def test_a_forbidden_entry_stops_the_crawl_unless_robots_is_ignored(serve, crawl):
    site = with_robots(serve, file("User-agent: *\nDisallow: /"))
    assert Reason.ROBOTS in crawl(site.url).status().stopped_because
    assert crawl(site.url, ignore_robots=True).status().pages == 3


@pytest.mark.simulated
def test_crawl_delay_spaces_requests(serve, crawl):
    site = with_robots(serve, file("User-agent: *\nCrawl-delay: 0.2"))
    crawl(site.url)
    times = [seen.at for seen in site.seen]
    assert len(times) >= 4
    assert all(later - earlier >= 0.2 for earlier, later in itertools.pairwise(times))


def test_a_crawl_delay_past_the_limit_stops_the_crawl(serve, crawl):
    site = with_robots(serve, file("User-agent: *\nCrawl-delay: 86400"))
    assert "Crawl-delay" in crawl(site.url).status().stopped_because


@pytest.mark.parametrize(
    ("meta", "header", "followed"),
    [
        ('<meta name="robots" content="none">', None, False),
        ('<meta name="sitecrawler" content="nofollow">', None, False),
        ('<meta name="otherbot" content="nofollow">', None, True),
        ('<meta name="robots" content="noindex, max-image-preview: none">', None, True),
        ("", "otherbot: noindex, nofollow", True),
        ("", ["otherbot: noindex", "nofollow"], False),
    ],
)
def test_nofollow_holds_back_links_but_not_assets(serve, crawl, meta, header, followed):
    site = serve({"/": page(meta + '<a href="/on">on</a><img src="/i.png">', headers={"X-Robots-Tag": header})})
    crawl(site.url)
    assert "/i.png" in site.paths
    assert ("/on" in site.paths) is followed


def test_a_version_joined_to_our_token_still_names_us():
    assert not Robots("User-agent: SiteCrawler2\nDisallow: /", "SiteCrawler").allows("http://site.test/a")
