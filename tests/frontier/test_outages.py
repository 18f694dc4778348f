"""Outages, bans, Retry-After and slow hosts."""

import itertools
import time
from email.utils import formatdate

import pytest
from limiters import host_state
from sites import Answer, error, file, in_turn, links, only_once, page

from crawler.model import Reason, Response, State
from crawler.policy import host, throttle
from crawler.policy.host import Answered, Backlog, Failed, Health, Tries
from crawler.policy.throttle import Throttle
from crawler.runs.build import Mode

HANG_UP = Answer(raw=lambda socket: None)

pytestmark = pytest.mark.simulated


def wide(count=30):
    paths = [f"/doc/{n}" for n in range(count)]
    return {"/": links(*paths)} | {path: page() for path in paths}


def chain(count=12):
    """An archive with only a "next" link, so that one URL is queued at a time."""
    return {"/": links("/doc/0")} | {f"/doc/{n}": links(f"/doc/{min(n + 1, count - 1)}") for n in range(count)}


class Trouble:
    """A site that serves `after` requests, then gives `answer` to the next `lasting`, whatever they ask for."""

    def __init__(self, serve, pages, answer, *, after=6, lasting=10**6):
        self.lasting = lasting
        self._pages, self._answer, self._after = pages, answer, after
        self._count = itertools.count(1)
        self.site = serve({}, fallback=self._respond)

    def _respond(self, seen):
        troubled = self._after < next(self._count) <= self._after + self.lasting
        return self._answer if troubled else self._pages[seen.path]


@pytest.mark.parametrize("answer", [error(500), error(502), error(503), HANG_UP], ids=["500", "502", "503", "hang up"])
@pytest.mark.parametrize("shape", [wide, chain])
def test_an_outage_uses_up_no_retries(serve, crawl, shape, answer):
    pages = shape(12)
    status = crawl(Trouble(serve, pages, answer, after=5, lasting=12).site.url, retries=1).status()
    assert (status.state, status.pages) == ("complete", len(pages))


def test_a_slow_sitemap_does_not_hide_an_outage_from_a_chain_of_pages(serve, crawl):
    site = Trouble(serve, chain(), error(502)).site
    site.routes["/sitemap.xml"] = Answer(status=404, delay=1)
    assert crawl(site.url).status().state == "stopped"


@pytest.mark.parametrize("late", [{1, 4, 7}, {3, 7}])
def test_good_answers_from_before_an_outage_do_not_hide_it(late):
    """They arrive after the errors whose numbers are in `late`."""
    state = host_state(throttle.Throttle(16, 0), retries=1)
    state.on(host.RobotsRead("http://site.test/robots.txt", 0), 0)
    retries = {}
    for number in range(10):
        url, backlog = f"http://site.test/{number}", host.Backlog(is_busy=number < 9)
        (retries[url],) = state.on(host.Failed(url, 1, Response(502), None, host.Tries(), backlog), 2)
        if number in late:
            state.on(host.Answered("http://site.test/", 1, Response(200)), 2)
    for url, again in retries.items():
        actions = state.on(host.Failed(url, 2.1, Response(502), None, again.tries, host.Backlog()), 2.2)
        assert [type(action) for action in actions] == [host.Park]


@pytest.mark.parametrize(
    ("answer", "said"), [(error(502), "down"), (error(429), "429"), (HANG_UP, "down"), (error(403), "banned")]
)
@pytest.mark.parametrize("shape", [wide, chain])
def test_a_host_that_stays_down_or_bans_us_stops_the_crawl_resumably(serve, crawl, shape, answer, said):
    pages = shape()
    trouble = Trouble(serve, pages, answer)
    status = crawl(trouble.site.url).status()
    assert status.state == "stopped"
    assert said in status.stopped_because

    trouble.lasting = 0
    status = crawl(mode=Mode.RESUME).status()
    assert (status.state, status.pages) == ("complete", len(pages))


def test_a_server_that_vanishes_is_taken_up_again(serve, crawl):
    pages = wide()
    site = serve(dict(pages))
    site.routes["/doc/5"] = lambda seen: site.close() or HANG_UP
    status = crawl(site.url, concurrency=2).status()
    assert (status.state, status.counts[State.FAILED]) == ("stopped", 0)

    serve(pages, port=site.port)
    assert crawl(mode=Mode.RESUME).status().pages == len(pages)


def test_a_ban_that_spares_static_files_is_a_ban(serve, crawl):
    paths = [f"/doc/{n}" for n in range(20)]
    home = page("".join(f'<a href="{path}">a</a>' for path in paths) + '<img src="/logo.png">')
    site = serve({"/": only_once(home, error(403)), "/logo.png": file("png", "image/png")}, fallback=error(403))
    assert "banned" in crawl(site.url).status().stopped_because


def test_a_late_good_answer_does_not_hide_a_ban(serve, crawl):
    """It was asked for before the ban began."""
    site = serve({"/": only_once(wide(7)["/"], error(403)), "/doc/0": only_once(page(delay=0.5), error(403))})
    site.fallback = error(403)
    assert "banned" in crawl(site.url).status().stopped_because


def test_a_ban_exits_1_and_says_how_to_go_on(serve, cli):
    site = Trouble(serve, wide(), error(403)).site
    said = cli("crawl", site.url, "-o", "out", code=1, waits_out_outages=False).stderr
    assert "Not complete" in said and "banned" in said and "crawler resume out" in said


def test_a_closed_section_is_no_ban(serve, crawl):
    closed = {f"/staff/{n}": error(403) for n in range(40)}
    site = serve({"/": links(*closed, "/open"), "/open": page()} | closed)
    status = crawl(site.url).status()
    assert (status.state, status.pages, status.counts[State.ERROR]) == ("complete", 2, 40)
    assert len(site.checks) <= len(closed) + 5


@pytest.mark.parametrize("answer", [error(500), error(503), HANG_UP], ids=["500", "503", "hang up"])
def test_pages_that_always_fail_cost_only_themselves(serve, crawl, answer):
    broken = {f"/doc/{n}": answer for n in range(4, 11)}
    site = serve(wide() | broken)
    folder = crawl(site.url, retries=1)
    assert {record.url for record in folder.in_state(State.FAILED)} == {site.origin + path for path in broken}
    assert (folder.status().state, folder.status().pages) == ("incomplete", 24)


def in_a_second(skew):
    now = time.time() + skew
    return {"Date": formatdate(now, usegmt=True), "Retry-After": formatdate(now + 1, usegmt=True)}


@pytest.mark.parametrize(
    ("status", "headers"),
    [(429, {"Retry-After": "1"}), (503, in_a_second(skew=-7200)), (429, in_a_second(skew=7200))],
    ids=["seconds", "date, clock behind", "date, clock ahead"],
)
def test_retry_after_holds_back_the_whole_host(serve, crawl, status, headers):
    site = serve(wide(3) | {"/doc/0": in_turn(error(status, headers=headers), page())})
    assert crawl(site.url, concurrency=1).status().pages == 4
    refused = next(index for index, seen in enumerate(site.seen) if seen.path == "/doc/0")
    assert site.seen[refused + 1].at - site.seen[refused].at >= 0.99


def test_a_wait_past_the_limit_stops_the_crawl(serve, crawl):
    site = serve(wide(3) | {"/doc/1": in_turn(error(429, headers={"Retry-After": "86400"}), page())})
    status = crawl(site.url, concurrency=1).status()
    assert status.state == "stopped"
    assert "86,400 s" in status.stopped_because
    assert site.paths[-1] == "/doc/1"
    assert crawl(mode=Mode.RESUME).status().state == "complete"


def test_the_display_says_why_it_waits(serve, cli):
    site = serve(wide(1) | {"/doc/0": error(429, headers={"Retry-After": "600"})})
    said = cli("crawl", site.url, "-o", "out", "--max-time", "4s").stderr
    assert "429 Too Many Requests; waiting" in said


def test_a_slow_host_does_not_hold_up_another(serve, crawl):
    slow, quick = serve({"/": wide()["/"]}, fallback=page(delay=10)), serve(chain())
    assert crawl(slow.url, quick.url, concurrency=4).status().state == "complete"
    assert quick.seen[-1].at - quick.seen[0].at < 10


def test_one_host_giving_up_leaves_the_other_to_finish(serve, crawl):
    healthy = serve(wide())
    folder = crawl(Trouble(serve, wide(), error(502)).site.url, healthy.url)
    assert folder.status().state == "stopped"
    assert sorted(healthy.paths) == sorted(healthy.routes)


def test_a_silent_page_times_out_alone(serve, crawl):
    site = serve(wide(2) | {"/doc/0": page(delay=30)})
    folder = crawl(site.url, timeout=1.5, retries=0)
    assert [(each.url, each.reason) for each in folder.in_state(State.FAILED)] == [
        (site.url + "doc/0", Reason.TIMED_OUT)
    ]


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
