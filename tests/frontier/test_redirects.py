"""Redirects: chains, loops, cookie checks and odd Locations."""

import pytest
from sites import Answer, links, page, redirect

from crawler import limits
from crawler.model import Reason, State


def failures(folder):
    return [record.reason for record in folder.in_state(State.FAILED)]


@pytest.mark.parametrize(("hops", "arrives"), [(limits.REDIRECTS, True), (limits.REDIRECTS + 1, False)])
def test_a_chain_is_followed_up_to_the_limit(serve, crawl, hops, arrives):
    steps = {f"/{n}": redirect(f"/{n + 1}", (301, 302, 303, 307, 308)[n % 5]) for n in range(hops)}
    site = serve({"/": links("/0"), f"/{hops}": page()} | steps)
    assert failures(crawl(site.url, max_depth=1)) == ([] if arrives else [Reason.BAD_REDIRECT])
    assert (f"/{hops}" in site.paths) is arrives


@pytest.mark.parametrize(
    "routes",
    [
        {"/a": redirect("/a#again")},
        {"/a": redirect("/b"), "/b": redirect("/c"), "/c": redirect("/a")},
        {"/a": lambda seen: redirect("/a", headers={"Set-Cookie": f"try={seen.nth}"})},
        {"/a": lambda seen: redirect(f"/a?PHPSESSID={seen.at}")},
        {"/a": redirect("http://[broken")},
        {"/a": Answer(status=301)},
    ],
    ids=["itself", "ring", "new cookie each time", "new session each time", "unusable", "no Location"],
)
def test_a_redirect_that_leads_nowhere_fails_alone(serve, crawl, routes):
    site = serve({"/": links("/a", "/fine"), "/fine": page()} | routes, fallback=routes["/a"])
    folder = crawl(site.url)
    assert (failures(folder), folder.status().pages) == ([Reason.BAD_REDIRECT], 2)
    assert len(site.paths) <= limits.REDIRECTS + 3


@pytest.mark.parametrize("gate", ["/gate", "/gate?back={}"])
def test_a_cookie_check_leads_back_to_every_page(serve, crawl, gate):
    paths = [f"/room/{n}" for n in range(6)]

    def answer(seen):
        if seen.path.startswith("/gate"):
            return redirect(seen.path.partition("=")[2] or paths[0], headers={"Set-Cookie": "ticket=1"})
        return page() if "ticket=1" in seen.headers.get("cookie", "") else redirect(gate.format(seen.path))

    site = serve({"/": links(*(paths if "{}" in gate else paths[:1]))}, fallback=answer)
    status = crawl(site.url).status()
    assert (status.state, status.pages) == ("complete", 7 if "{}" in gate else 2)


@pytest.mark.parametrize(
    ("location", "asked"),
    [("../up", "/up"), ("?p=2", "/in/old?p=2"), ("/a%2Fb%26c", "/a%2Fb%26c"), ("/\xfcber uns#x", "/%FCber%20uns")],
)
def test_a_location_is_asked_for_as_it_came(serve, crawl, location, asked):
    site = serve({"/": links("/in/old"), "/in/old": redirect(location), asked: page()})
    assert crawl(site.url).status().pages == 2


def test_a_redirect_to_another_spelling_of_itself_is_followed(serve, crawl):
    site = serve({"/": links("/%7Ekim"), "/%7Ekim": redirect("/~kim", 301), "/~kim": page()})
    assert crawl(site.url).status().pages == 2


def test_many_redirects_to_one_page_fetch_it_once_and_none_leaves_the_site(serve, crawl):
    other = serve({})
    old = {f"/old/{n}": redirect("/new") for n in range(10)} | {"/away": redirect(other.url)}
    site = serve({"/": links(*old), "/new": page()} | old)
    assert crawl(site.url).status().state == "complete"
    assert site.counts["/new"] == 1
    assert not other.seen
