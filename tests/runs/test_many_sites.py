"""Many sites in one crawl: each has its own verdict, its own limit and its own pace."""

from itertools import pairwise

import pytest
from sites import error, file, links, page, redirect, story

import crawler
from crawler.api.summary import describe_folder
from crawler.config import check
from crawler.errors import FolderError
from crawler.runs.build import Mode
from crawler.runs.plan import make_plan

pytestmark = pytest.mark.simulated


def pages(count, **options):
    leaves = {f"/{n}": page(story(n), **options) for n in range(1, count)}
    return {"/": links(*leaves, **options)} | leaves


@pytest.fixture
def fleet(serve):
    """A site for each of the routes, each at an address of its own."""
    return lambda *each: [serve(routes, host=f"127.0.{1 + n // 250}.{1 + n % 250}") for n, routes in enumerate(each)]


def urls(sites):
    return [site.url for site in sites]


def rows(folder):
    return [(site.pages, site.complete) for site in folder.status().sites]


def most_at_once(sites, seconds):
    starts = sorted(seen.at for site in sites for seen in site.seen if seen.path in site.routes)
    return max(sum(at <= other < at + seconds for other in starts) for at in starts)


def test_each_site_has_its_own_verdict_and_one_that_was_not_reached_is_named(fleet, crawl, out):
    forbidden = pages(3) | {"/robots.txt": file("User-agent: *\nDisallow: /")}
    faulty, with_dead_link = pages(4) | {"/1": error(500)}, pages(4) | {"/1": error(404)}
    sites = fleet(pages(3), forbidden, {"/": error(403)}, faulty, with_dead_link)
    folder = crawl(*urls(sites), retries=0)
    assert rows(folder) == [(3, True), (0, False), (0, False), (3, False), (3, True)]
    status = crawler.Folder(out).status
    assert status.state == "incomplete" and status.sites[3].reason == "1 URL failed"
    summary = "\n".join(describe_folder(out))
    assert f"{sites[1].url}: forbidden by robots.txt" in summary and f"{sites[2].url}: 403" in summary
    assert "Sites: 2 complete, 3 not" in summary


def test_one_entry_of_a_site_that_is_not_there_leaves_it_incomplete(serve, crawl):
    site = serve(pages(2))
    assert rows(crawl(site.url, site.url + "mistyped")) == [(2, False)]


def test_a_site_that_goes_down_spoils_no_others_verdict(fleet, crawl):
    down = {"/": links(*map("/{}".format, range(30)))} | {f"/{n}": error(503) for n in range(30)}
    healthy, failing = fleet(pages(5), down)
    failing.routes["/"] = lambda seen, home=down["/"]: error(503) if seen.is_check else home
    folder = crawl(healthy.url, failing.url)
    assert folder.stop and rows(folder) == [(5, True), (1, False)]


def test_where_an_entry_redirects_to_counts_as_its_site(fleet, crawl):
    landing, other, moved = fleet(pages(4), pages(2), {})
    moved.routes["/"] = redirect(landing.url, 301)
    assert rows(crawl(moved.url, other.url)) == [(4, True), (2, True)]


def test_each_site_has_its_limit_of_pages_which_a_resume_can_raise(fleet, crawl, out):
    sites = fleet(pages(30), pages(3), pages(7))
    assert rows(crawl(*urls(sites), max_pages_per_site=7)) == [(7, True), (3, True), (7, True)]
    assert len(sites[0].paths) == 7 and describe_folder(out)[-1].endswith("--max-pages-per-site none")
    assert rows(crawl(mode=Mode.RESUME, max_pages_per_site=9))[0] == (9, True)
    assert rows(crawl(mode=Mode.REFRESH))[0] == (9, True)
    assert crawl(mode=Mode.RESUME, max_pages_per_site="none", max_pages=25).status().pages == 25


def test_a_list_may_be_edited_and_keeps_its_folder(fleet, crawl, tmp_path):
    first, second, third, stranger = fleet(pages(3), pages(3), pages(3), pages(1))
    first.routes["/1"] = links(f"{third.url}hidden")
    third.routes["/hidden"] = page("Only another site links here")

    def crawl_list(*sites):
        (tmp_path / "shops.txt").write_text("\n".join(urls(sites)))
        return crawl(urls_file=str(tmp_path / "shops.txt"))

    crawl_list(first, second)
    assert rows(crawl_list(first, second, third)) == [(3, True), (3, True), (4, True)]
    asked = len(second.paths)
    assert crawl_list(first, third).status().state == "complete" and len(second.paths) == asked
    with pytest.raises(FolderError, match="different crawl"):
        crawl_list(stranger)


@pytest.mark.parametrize(("name", "folder"), [("shops.txt", "shops"), ("shops", "shops-crawl")])
def test_the_folder_is_named_after_the_list(tmp_path, monkeypatch, name, folder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("http://a.test/\nhttp://b.test/\n")
    assert str(make_plan(check({"urls_file": name}, "the test")).folder) == folder


def test_sites_go_side_by_side_with_eight_to_each(fleet, crawl):
    sites = fleet(*[pages(20, delay=1) for _ in range(5)])
    crawl(*urls(sites))
    assert most_at_once(sites, 1) > 30 and {site.most_at_once for site in sites} == {8}


def test_a_given_concurrency_is_the_most_in_all(fleet, crawl):
    sites = fleet(*[pages(6, delay=1) for _ in range(5)])
    crawl(*urls(sites), concurrency=3)
    assert most_at_once(sites, 1) == 3


def test_sites_on_one_address_share_their_eight(serve, crawl):
    sites = [serve(pages(12, delay=1)) for _ in range(12)]
    assert rows(crawl(*urls(sites))) == [(12, True)] * 12
    assert most_at_once(sites, 1) == 8


def test_sites_on_one_address_share_the_delay(serve, crawl):
    sites = [serve(pages(3)) for _ in range(3)]
    assert crawl(*urls(sites), delay=2).status().state == "complete"
    sent = sorted(at for site in sites for at in site.sent_at)
    assert min(later - at for at, later in pairwise(sent)) >= 1.999


def test_more_dead_sites_than_there_are_places_hold_up_no_other(fleet, crawl):
    *dead, healthy = fleet(*[{"/robots.txt": file("", delay=100)}] * 300, pages(5))
    folder = crawl(*urls(dead), healthy.url, retries=0, max_time=10)
    assert folder.status().pages == 5 and len(healthy.paths) == 5
