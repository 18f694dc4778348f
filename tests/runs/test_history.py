"""What a refresh lists for each way in which one URL can change, and that `undo` takes each of them back."""

import os

import pytest
from sites import cached, error, in_turn, links, page, redirect

from crawler.runs.build import Mode
from crawler.runs.undo import undo_refresh
from crawler.store.folder import CrawlFolder

SETS_COOKIE = {"Set-Cookie": "visit=1"}
ANSWERS = {
    "page": lambda: page("<p>The tide is in."),  # in other bytes each time
    "tagged page": lambda same=cached(page("<p>The tide is in.")): same,  # noqa: B008
    "404": lambda: error(404),
    "redirect": lambda: redirect("/b", 301),
    "redirect with a cookie": lambda: redirect("/b", 301, headers=SETS_COOKIE),
}


def changes(folder):
    return [record.change for record in folder.changes()]


def shown(folder):
    """What a user sees of a folder. Reading a body checks it against its digest."""
    with CrawlFolder(folder.path) as now:
        bodies = {each.url: now.body(each) if each.has_copy else each.location or each.reason for each in now.records()}
        return bodies, now.status().state, now.status().pages


@pytest.mark.parametrize(
    ("answers", "listed"),
    [
        (["page", "redirect with a cookie"], ["moved"]),
        (["page", "redirect", "page"], ["moved", "new"]),
        (["tagged page", "redirect", "tagged page"], ["moved", "new"]),
        (["page", "404", "page"], ["gone", "new"]),
        (["404", "page"], ["new"]),
    ],
    ids=" > ".join,
)
def test_each_change_is_listed_and_can_be_undone(serve, crawl, out, tmp_path, answers, listed):
    site = serve({"/": cached(links("/a", "/b")), "/b": cached(page("Another")), "/a": ANSWERS[answers[0]]()})
    states = [shown(crawl(site.url))]
    for answer, change in zip(answers[1:], listed, strict=True):
        site.routes["/a"] = ANSWERS[answer]()
        folder = crawl(mode=Mode.REFRESH)
        assert changes(folder) == [change]
        states.append(shown(folder))
        assert states[-1] == shown(crawl(site.url, output=tmp_path / f"afresh {len(states)}"))
    for earlier in reversed(states[:-1]):
        undo_refresh(out)
        assert shown(folder) == earlier


@pytest.mark.parametrize("bounce", [redirect("/a", headers=SETS_COOKIE), redirect("/door")], ids=["to itself", "away"])
@pytest.mark.parametrize(("words", "listed"), [("old", []), ("other words", ["changed"])])
def test_a_page_that_comes_after_a_bounce_for_a_cookie_has_not_moved(serve, crawl, bounce, words, listed):
    site = serve({"/": links("/a"), "/a": page("old"), "/door": redirect("/a", headers=SETS_COOKIE)})
    crawl(site.url)
    site.routes["/a"] = lambda seen: page(words) if "cookie" in seen.headers else bounce
    assert changes(crawl(mode=Mode.REFRESH)) == listed


def test_undoing_a_refresh_that_finished_a_crawl_leaves_it_unfinished(serve, crawl, out):
    site = serve({"/": links("/a"), "/a": error(429, headers={"Retry-After": "86400"})})
    before = shown(crawl(site.url))
    site.routes["/a"] = page()
    folder = crawl(mode=Mode.REFRESH)
    undo_refresh(out)
    assert shown(folder) == before and before[1] == "stopped"
    assert crawl(mode=Mode.RESUME).status().pages == 2


def test_a_change_that_only_the_retry_of_a_refresh_finds_is_listed_and_can_be_undone(serve, crawl, out):
    site = serve({"/": cached(links("/a")), "/a": in_turn(page("old"), error(500), page("other words"))})
    before = shown(crawl(site.url, retries=0))
    assert crawl(mode=Mode.REFRESH).status().state == "incomplete"
    folder = crawl(mode=Mode.RETRY_FAILED)
    assert changes(folder) == ["changed"]
    undo_refresh(out)
    assert shown(folder) == before


def test_without_a_refresh_there_is_nothing_to_undo_and_no_item_is_lost(serve, crawl, out):
    site = serve({"/": links("/a"), "/a": in_turn(page(), error(404))})
    folder = crawl(site.url, extract=[{"fields": {"link": "a"}}])
    os.remove(folder.file_path(folder.find(site.url + "a")))
    items = list(crawl(mode=Mode.REPAIR).item_texts())
    assert items and not undo_refresh(out) and list(folder.item_texts()) == items


@pytest.mark.parametrize("status", [403, 404, 500])
def test_an_error_does_not_bring_back_the_copy_of_a_page_that_had_moved(serve, crawl, out, status):
    answers = in_turn(page("old"), redirect("/b"), error(status), page("other words"))
    site = serve({"/": cached(links("/a", "/b")), "/a": answers, "/b": cached(page())})
    crawl(site.url, retries=0)
    for listed, pages in ((["moved"], 2), ([], 2), (["new"], 3)):
        folder = crawl(mode=Mode.REFRESH)
        assert (changes(folder), folder.status().pages) == (listed, pages)
    for pages in (2, 3):
        undo_refresh(out)
        assert shown(folder)[2] == pages
