"""Limiters that refuse with 200 or 403, and servers that take only a few requests at a time."""

import pytest
from limiters import at_a_time
from sites import Answer, error, file, links, only_once, page, redirect, story

from crawler.model import State
from crawler.read.rate_limits import wait_asked
from crawler.runs.build import Mode

SIGNS = [{"Retry-After": "0"}, {"X-RateLimit-Remaining": "0"}, {"RateLimit": '"default";r=0;t=0'}]

pytestmark = pytest.mark.simulated


def documents(count, **options):
    pages = {f"/doc/{n}": page(f"<title>Document {n}</title>", **options) for n in range(count)}
    return {"/": links(*pages, **options)} | pages


def slow_down(status=200, headers=SIGNS[0]):
    return page("<title>Slow down</title>", status=status, headers=headers)


def saved_refusals(out):
    return [path for path in (out / "pages").rglob("*") if path.is_file() and b"Slow down" in path.read_bytes()]


@pytest.mark.parametrize("headers", SIGNS)
@pytest.mark.parametrize("status", [200, 403])
def test_a_refusal_in_disguise_is_asked_for_again(serve, crawl, out, status, headers):
    pages = documents(4)
    site = serve(pages | {path: only_once(slow_down(status, headers), pages[path]) for path in ("/", "/doc/2")})
    result = crawl(site.url).status()
    assert (result.state, result.pages, result.counts[State.ERROR]) == ("complete", 5, 0)
    assert not saved_refusals(out)


@pytest.mark.parametrize("status", [200, 403])
def test_a_refusal_in_place_of_robots_txt_does_not_allow_everything(serve, crawl, status):
    robots = only_once(slow_down(status), file("User-agent: *\nDisallow: /doc/1"))
    site = serve(documents(2) | {"/robots.txt": robots})
    crawl(site.url)
    assert site.paths == ["/", "/doc/0"]


@pytest.mark.parametrize("mode", [Mode.CRAWL, Mode.REFRESH])
@pytest.mark.parametrize(("status", "said"), [(200, "asks for a wait"), (403, "banned")])
def test_a_limiter_that_never_relents_stops_the_crawl_resumably(serve, crawl, out, status, said, mode):
    pages = documents(12)
    site = serve(dict(pages))
    if mode is Mode.REFRESH:
        crawl(site.url)
        site.routes = {path: slow_down(status) for path in pages}
    else:
        site.routes = {path: slow_down(status) for path in pages} | {"/": only_once(pages["/"], slow_down(status))}
    result = (crawl(site.url) if mode is Mode.CRAWL else crawl(mode=mode)).status()
    assert result.state == "stopped" and said in result.stopped_because
    assert not saved_refusals(out)

    site.routes = pages
    result = crawl(mode=Mode.RESUME).status()
    assert (result.state, result.pages) == ("complete", 13)


@pytest.mark.parametrize("headers", [{"Retry-After": "3600"}, {"X-RateLimit-Remaining": "0"}])
def test_a_site_that_sends_the_header_with_every_page_is_saved(serve, crawl, headers):
    site = serve(documents(5, headers=headers))
    assert crawl(site.url).status().pages == 6
    assert len(site.paths) == 6


def test_a_refusal_with_links_as_a_refreshs_first_page_is_not_taken_for_the_sites_habit(serve, crawl, out):
    pages = documents(2)
    site = serve(dict(pages))
    crawl(site.url).close()
    refusal = page('<title>Slow down</title>Please read <a href="/doc/0">our rules</a>', headers=SIGNS[0])
    refusals = iter([refusal, refusal])  # the second request meets it too
    site.routes["/"] = lambda seen: next(refusals, pages["/"])
    assert (crawl(mode=Mode.REFRESH).status().state, saved_refusals(out)) == ("complete", [])


def essay(seed, **options):
    return page(" ".join(story((seed, part)) for part in range(3)), **options)


def test_the_last_page_of_a_quota_is_saved_at_once(serve, crawl):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600"}
    routes = {"/a": essay("a", headers=spent), "/b": essay("b", headers=spent)}
    site = serve(routes | {"/": links("/a", "/b", "/c"), "/c": file("png", "image/png", headers=spent)})
    result = crawl(site.url).status()
    assert (result.state, result.files, len(site.paths)) == ("complete", 4, 4)


def test_short_pages_under_a_quota_of_one_are_saved(serve, crawl):
    routes = {f"/{name}": page(story(name), headers=SIGNS[1]) for name in "abc"}
    result = crawl(serve(routes | {"/": links(*routes)}).url).status()
    assert (result.state, result.pages) == ("complete", 4)


def test_a_long_refusal_with_a_spent_quota_is_known_when_it_comes_again(serve, crawl, out):
    pages, refusal = documents(4), page(f"Slow down. {story(1) * 3}", headers=SIGNS[1])
    site = serve(pages | {path: only_once(refusal, pages[path]) for path in ("/doc/1", "/doc/2")})
    result = crawl(site.url).status()
    assert (result.state, result.pages, saved_refusals(out)) == ("complete", 5, [])


def test_a_redirect_is_followed_after_the_wait_that_it_asks_for(serve, crawl):
    site = serve({"/": links("/a"), "/a": redirect("/ready", headers={"Retry-After": "0.3"}), "/ready": page()})
    crawl(site.url)
    asked_at = {seen.path: seen.at for seen in site.seen}
    assert asked_at["/ready"] - asked_at["/a"] >= 0.3


def test_a_redirect_that_asks_for_too_long_a_wait_stops_the_crawl(serve, crawl):
    site = serve({"/": links("/a"), "/a": redirect("/ready", headers={"Retry-After": "86400"}), "/ready": page()})
    assert "asks for a wait" in crawl(site.url).status().stopped_because
    assert site.paths == ["/", "/a"]
    assert crawl(mode=Mode.RESUME).status().state == "complete"


def test_a_quota_that_is_not_spent_is_no_refusal(serve, crawl):
    site = serve(documents(2) | {"/doc/0": page(headers={"X-RateLimit-Remaining": "10", "X-RateLimit-Reset": "60"})})
    assert crawl(site.url).status().pages == 3
    assert len(site.paths) == 3


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after": "3", "ratelimit-remaining": "0", "ratelimit-reset": "9"}, 3),
        ({"ratelimit-remaining": "0", "ratelimit-reset": "9"}, 9),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2000000007"}, 7),
        ({"x-rate-limit-remaining": "0", "x-rate-limit-reset": "2000000007000"}, 7),
        ({"ratelimit": "limit=10, remaining=0, reset=5"}, 5),
        ({"ratelimit": '"day";r=9;t=800, "minute";r=0;t=4'}, 4),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2033-05-18T03:33:27.000Z"}, 7),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2033-05-18T05:33:27+02:00"}, 7),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2033-05-18 03:33:27 UTC"}, 7),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "Wed, 18 May 2033 03:33:27 GMT"}, 7),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "6m0.5s"}, 360.5),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "250ms"}, 0.25),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "soon"}, None),
        ({"x-ratelimit-remaining": "0.5", "x-ratelimit-reset": "9"}, None),
    ],
)
def test_the_wait_that_headers_ask_for(headers, wait):
    assert wait_asked(headers, now=2_000_000_000) == wait


@pytest.mark.parametrize("refusal", [Answer(raw=lambda socket: None), error(503)], ids=["hang up", "503"])
def test_a_server_that_takes_two_at_a_time_is_soon_asked_for_no_more(serve, crawl, refusal):
    pages, has_room, refused = documents(200, delay=0.1), at_a_time(2, 0.1), []
    site = serve({}, fallback=lambda seen: pages[seen.path] if has_room(seen.at) else refused.append(seen) or refusal)
    result = crawl(site.url).status()
    assert (result.state, result.pages) == ("complete", 201)
    assert 0 < len(refused) < 50
