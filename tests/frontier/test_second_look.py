"""A site that is wrong for a while, with any status, costs no good copy and is never called complete."""

import contextlib
import itertools
import json
import random
import re
import shlex
import subprocess
import sys

import pytest
from selectolax.lexbor import LexborHTMLParser
from simulator.machine import KILL, Died
from sites import Answer, cached, error, file, links, only_once, page, redirect, story

from crawler import Spider
from crawler.api import summary
from crawler.frontier.copies import Copies
from crawler.model import Cause, State
from crawler.read.fingerprints import words_of
from crawler.runs.build import Mode
from crawler.store.folder import CrawlFolder
from crawler.store.provisional import Provisional
from crawler.store.rows import Rows

_nonces = itertools.count(10**8)
TITLES = [{"fields": {"title": "title"}}]

pytestmark = pytest.mark.simulated


def articles(count, edition=1, under="/p/"):
    paths = ["/", *(f"{under}{number}" for number in range(1, count))]
    routes = {}
    for number, path in enumerate(paths):
        words = "".join(random.Random(f"{number} {edition}").choices("aeioubdklmnprst  ", k=200))
        anchors = "".join(f'<a href="{child}">more</a>' for child in paths[4 * number + 1 :][:4])
        routes[path] = file(f"<title>{words[:20]}</title><p>{words}</p>{anchors}", "text/html")
    return routes


def bot_check(seen):
    return file(f"<title>One moment</title>Checking {seen.path}, request {next(_nonces)}", "text/html")


NOTICE = file("<title>Maintenance</title>Back soon", "text/html")
WALLS = {
    "a notice": lambda seen: NOTICE,
    "a bot check with a nonce": bot_check,
    "empty pages": lambda seen: file("", "text/html"),
    "404": lambda seen: error(404),
    "410": lambda seen: error(410),
    "400": lambda seen: error(400),
    "204": lambda seen: Answer(status=204),
    "a redirect to a notice": lambda seen: NOTICE if seen.path.startswith("/notice") else redirect("/notice?from=/p"),
}


class Unsteady:
    """A site whose `wall`, if it has one, answers every request for a page."""

    def __init__(self, serve, pages):
        self.pages, self.wall = pages, None
        self.site = serve({}, fallback=self._answer)
        self.url = self.site.url

    def _answer(self, seen):
        return (self.wall and self.wall(seen)) or self.pages.get(seen.path) or error(404)

    def goes_wrong(self, wall, *, after, lasting=10**6):
        count = itertools.count()
        self.wall = lambda seen: wall(seen) if after <= next(count) < after + lasting else None

    @property
    def bodies(self):
        return {self.site.origin + path: each.body for path, each in self.pages.items() if each.status == 200}


def saved(folder):
    return {record.url: folder.body(record) for record in folder.records() if record.has_copy}


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("wall", WALLS)
def test_a_refresh_of_a_wrong_site_keeps_every_copy(serve, crawl, wall, size):
    site = Unsteady(serve, articles(size))
    good = saved(crawl(site.url))
    site.wall = WALLS[wall]
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.stop.cause, folder.status().state, saved(folder)) == (Cause.WRONG, "stopped", good)

    site.wall, site.pages["/p/1"] = None, articles(size, edition=2)["/p/1"]
    folder = crawl(mode=Mode.RESUME)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)
    assert [record.url for record in folder.changes()] == [site.url + "p/1"]


@pytest.mark.parametrize(("size", "after", "lasting"), [(3, 1, 10**6), (80, 30, 10**6), (80, 30, 9)])
@pytest.mark.parametrize("wall", WALLS)
def test_a_first_crawl_takes_no_wrong_answer_for_a_page(serve, crawl, wall, size, after, lasting):
    site = Unsteady(serve, articles(size))
    site.goes_wrong(WALLS[wall], after=after, lasting=lasting)
    folder = crawl(site.url)
    assert saved(folder).items() <= site.bodies.items()
    assert (folder.status().state == "complete") == (lasting == 9) == (saved(folder) == site.bodies)
    site.wall = None
    assert saved(crawl(mode=Mode.RETRY_FAILED)) == site.bodies


def test_a_wrong_answer_that_arrives_after_the_site_is_back_is_not_believed(serve, crawl):
    site = Unsteady(serve, articles(80))
    site.goes_wrong(WALLS["410"], after=20, lasting=5)

    site.site.routes["/p/12"] = only_once(Answer(status=410, delay=5), site.pages["/p/12"])
    assert saved(crawl(site.url, concurrency=2)) == site.bodies


@pytest.mark.parametrize("sitemap_takes", [0, 0.5])
def test_a_chain_of_pages_does_not_end_at_a_wrong_404(serve, crawl, sitemap_takes):
    site = Unsteady(serve, {"/": links("/0")} | {f"/{n}": links(f"/{min(n + 1, 9)}") for n in range(10)})
    site.site.routes["/sitemap.xml"] = Answer(status=404, delay=sitemap_takes)
    site.goes_wrong(WALLS["404"], after=6, lasting=4)
    assert saved(crawl(site.url)) == site.bodies


def test_a_host_that_everything_redirects_to_does_not_join_the_crawl(serve, crawl):
    other, site = serve({}, fallback=links("/incident")), Unsteady(serve, articles(10))
    crawl(site.url)
    site.wall = lambda seen: redirect(other.url)
    assert crawl(mode=Mode.REFRESH).status().state == "stopped"
    assert other.seen == []


@pytest.mark.parametrize("mode", [Mode.REFRESH, Mode.RESUME])
def test_a_robots_file_that_suddenly_forbids_the_site_is_obeyed_but_not_believed(serve, crawl, mode):
    site = Unsteady(serve, articles(12))
    crawl(site.url, max_pages=5)
    site.site.routes["/robots.txt"], asked = file("User-agent: *\nDisallow: /"), len(site.site.paths)
    for _ in range(2):
        assert crawl(mode=mode, max_pages=None).stop.cause is Cause.WRONG
    assert len(site.site.paths) == asked
    del site.site.routes["/robots.txt"]
    assert saved(crawl(mode=Mode.RESUME)) == site.bodies


REAL_CHANGES = {
    "a redesign": lambda pages: articles(40, edition=2),
    "a removed section": lambda pages: {path: each for path, each in pages.items() if not re.match(r"/p/[23]\d", path)},
    "a move": lambda pages: articles(40, under="/new/") | {f"/p/{n}": redirect(f"/new/{n}", 301) for n in range(1, 40)},
    "many equal stubs": lambda pages: pages | {f"/p/{n}": NOTICE for n in range(15, 40)},
}


@pytest.mark.parametrize("change", REAL_CHANGES)
def test_a_real_change_goes_through_in_one_refresh(serve, crawl, change):
    site = Unsteady(serve, articles(40))
    crawl(site.url)
    site.pages = REAL_CHANGES[change](site.pages)
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)


def test_a_new_shell_at_every_route_of_an_application_is_a_real_change(serve, crawl):
    shell = page('Please turn scripts on. <a href="/a">a</a><a href="/b">b</a><a href="/c">c</a>')
    site = Unsteady(serve, dict.fromkeys(["/", "/a", "/b", "/c"], shell))
    crawl(site.url)
    site.pages = dict.fromkeys(site.pages, NOTICE)
    assert saved(crawl(mode=Mode.REFRESH)) == site.bodies


def test_a_healthy_site_is_asked_for_nothing_twice(serve, crawl):
    pages = articles(60)
    for number in range(0, 15, 3):  # broken links, here and there
        pages[f"/p/{number}" if number else "/"].body += f'<a href="/lost/{number}">lost</a>'.encode()
    site = Unsteady(serve, pages)
    for runs in (1, 2):
        assert crawl(site.url, concurrency=1).status().state == "complete"
        assert set(site.site.counts.values()) == {runs}


@pytest.mark.parametrize("dead", [8, 38, 39, 100])
def test_a_run_of_dead_links_costs_one_probe_and_at_most_a_request_each(serve, crawl, dead):
    pages = articles(60)
    pages["/p/1"].body += "".join(f'<a href="/lost/{number}">lost</a>' for number in range(dead)).encode()
    site = Unsteady(serve, pages)
    assert crawl(site.url, concurrency=1).status().state == "complete"
    assert sum(seen.is_check for seen in site.site.requests) <= 1 + dead


def test_twins_whose_second_requests_meet_a_notice_are_not_taken_for_the_notice(serve, crawl):
    site = Unsteady(serve, articles(12))
    crawl(site.url)
    twins, checks = dict.fromkeys(["/p/5", "/p/6"], articles(12, edition=2)["/p/5"]), itertools.count()
    site.pages |= twins
    site.wall = lambda seen: NOTICE if seen.is_check and seen.path in twins and next(checks) < 2 else None
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)


def test_a_group_is_not_believed_on_a_sample_that_gave_no_answer(serve, crawl):
    site = Unsteady(serve, articles(12))
    good, struck = saved(crawl(site.url)), {f"/p/{number}": 0 for number in range(5, 10)}

    def notice_and_then_failures(seen):
        if seen.path in struck:
            struck[seen.path] += 1
            return NOTICE if struck[seen.path] == 1 else error(500)

    site.wall = notice_and_then_failures
    assert saved(crawl(mode=Mode.REFRESH, retries=0)) == good


def test_a_released_action_is_not_done_again_for_a_check(serve, crawl):
    actions = [f"/posts/{number}/delete" for number in range(12)]
    site = serve({"/": links(*actions)}, fallback=redirect("/"))
    crawl(site.url, release=["/delete"])
    assert [site.counts[path] for path in actions] == [1] * 12


@pytest.mark.parametrize(
    "answer",
    [error(503), Answer(raw=lambda wire: wire.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<urlset>"))],
)
def test_a_sitemap_that_fails_may_hide_pages(serve, crawl, answer):
    site = serve({"/": page(), "/sitemap.xml": answer, "/orphan": page()})
    assert crawl(site.url, retries=0).status().missing == ["1 URL failed"]
    site.routes["/sitemap.xml"] = file(f"<urlset><url><loc>{site.url}orphan</loc></url></urlset>", "text/xml")
    assert crawl(mode=Mode.RETRY_FAILED).status().pages == 2


# Advice


def advice(said):
    """The words of each command that follows "Not complete"."""
    return [shlex.split(line) for line in re.findall(r": crawler (.+)", said.rpartition("Not complete")[2])]


def advice_for(folder):
    return advice("\n".join(summary.describe(folder, folder.status(), summary.resume_command(folder))))


class Titles(Spider):
    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a")


@pytest.mark.parametrize("way", [{"extract": TITLES}, {"spider": Titles}], ids=["rules", "spider"])
@pytest.mark.parametrize("after", [0, 1], ids=["at the entry", "at the one page that it leads to"])
def test_a_run_from_the_start_that_meets_a_notice_keeps_every_page_and_item(serve, crawl, way, after):
    site = Unsteady(serve, articles(8) | {"/start": links("/")})
    folder = crawl(site.url + "start", **way)
    good, items = saved(folder), folder.item_count()
    site.goes_wrong(WALLS["a notice"], after=after)
    folder = crawl(mode=Mode.REFRESH, **way)
    assert (folder.status().state, saved(folder), folder.item_count()) == ("stopped", good, items)

    site.wall = None
    folder = crawl(mode=Mode.RESUME, **way)
    assert (folder.status().state, saved(folder), folder.item_count()) == ("complete", good, items)

    site.pages["/"] = page("<title>Closed</title>")  # for good, while the rest is well
    assert crawl(mode=Mode.REFRESH, **way).status().pages == 2


@pytest.mark.parametrize(
    ("settings", "changes"),
    [({}, "1 new, 6 changed, 1 gone, 1 moved"), ({"extract": TITLES}, "0 new, 1 changed, 7 gone, 0 moved")],
    ids=["plain", "from the start"],
)
def test_the_user_can_accept_what_was_doubted_and_undo_that(serve, crawl, cli, out, settings, changes):
    site = Unsteady(serve, articles(8))
    folder = crawl(site.url, **settings)
    good, items = saved(folder), "".join(f"{text}\n" for text in folder.item_texts())
    site.wall = lambda seen: {"/p/3": error(404), "/p/2": redirect("/p/9")}.get(seen.path, NOTICE)
    go_on, accept = advice_for(crawl(mode=Mode.REFRESH))
    assert "--accept-changes" in accept and "--accept-changes" not in go_on
    assert changes in cli(*accept).stderr
    cli("refresh", out)  # which changes nothing more, and so costs no earlier copy

    assert "Undid" in cli("undo", out).stderr
    with CrawlFolder(out) as folder:
        assert (saved(folder), folder.status().pages) == (good, 8)
    assert not settings or (out / "items.jsonl").read_text() == items
    assert "nothing to undo" in cli("undo", out, code=1).stderr
    site.wall = None
    folder = crawl(mode=Mode.REFRESH)
    assert (saved(folder), list(folder.changes())) == (good, [])


LACKING = {
    "nofollow": ({"/": page('<meta name="robots" content="nofollow"><a href="/a">a</a>')}, "nofollow kept"),
    "a failure": ({"/": links("/a"), "/a": lambda seen: error(500) if seen.nth == 1 else page()}, "1 URL failed"),
}


@pytest.mark.parametrize("lack", LACKING)
def test_every_command_gives_one_verdict_and_its_advice_works(serve, cli, out, lack):
    routes, words = LACKING[lack]
    site = serve({"/a": page()} | routes)
    said = cli("crawl", site.url, "-o", "out", "--retries", "0", code=3).stderr
    [reason] = json.loads(cli("status", "out", "--json").stdout)["missing"]
    checked = subprocess.run([sys.executable, "-m", "crawler", "check", out], capture_output=True, text=True)
    assert words in reason
    report = LexborHTMLParser(cli("report", "out", "-o", "-").stdout).text()
    for text in (said, cli("status", "out").stdout, checked.stderr, report):
        assert f"Not complete: {reason}" in text
    assert cli(*advice(said)[0]).stderr.endswith("Complete.\n")


def test_links_on_a_page_that_says_noindex_and_nofollow_are_no_gap(serve, crawl):
    tool = page('<meta name="robots" content="noindex,nofollow"><a href="/tool?more">more</a>')
    status = crawl(serve({"/": links("/tool"), "/tool": tool}).url).status()
    assert (status.state, status.counts[State.SKIPPED]) == ("complete", 1)


# What is believed, and what it costs


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.parametrize("lasting", [2, 3])
def test_a_notice_on_a_few_urls_of_a_first_crawl_is_not_saved(serve, crawl, wall, lasting):
    site = Unsteady(serve, articles(40))
    site.goes_wrong(WALLS[wall], after=20, lasting=lasting)
    folder = crawl(site.url)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)


def test_a_site_that_gives_one_notice_for_a_whole_list_of_urls_is_not_believed(serve, crawl):
    site = Unsteady(serve, articles(12))
    site.wall = WALLS["a notice"]
    folder = crawl(*site.bodies)
    assert (folder.stop.cause, saved(folder)) == (Cause.WRONG, {})
    site.wall = None
    assert saved(crawl(mode=Mode.RESUME)) == site.bodies


def test_a_site_that_gives_its_home_page_for_every_url_keeps_its_home_page(serve, crawl):
    site = Unsteady(serve, articles(40))
    site.goes_wrong(lambda seen: site.pages["/"], after=15, lasting=12)
    folder = crawl(site.url)
    assert (folder.status().state, saved(folder), site.site.counts["/"]) == ("complete", site.bodies, 1)


def test_a_notice_whose_words_vary_replaces_no_copy(serve, crawl):
    site = Unsteady(serve, articles(20))
    good = saved(crawl(site.url))
    site.wall = lambda seen: page(f"We are sorry that the site is closed. Your word is {story(next(_nonces))[:6]}")
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.stop.cause, saved(folder)) == (Cause.WRONG, good)


@pytest.mark.parametrize("kind", ["page", "redirect"])
def test_a_url_that_answers_differently_each_time_does_not_keep_the_crawl_going(serve, crawl, kind):
    pages, turns = articles(12), itertools.count()
    pages["/"].body += b'<a href="/random">any</a>'
    answers = {"page": lambda: page(story(next(turns))), "redirect": lambda: redirect(f"/p/{next(turns) % 11 + 1}")}
    site = serve(pages | {"/random": lambda seen: answers[kind]()})
    for _ in range(2):
        site.requests.clear()
        assert crawl(site.url).status().state == "complete"
        assert len(site.requests) < 25


def test_a_site_whose_pages_all_have_new_addresses_is_followed(serve, crawl):
    site = Unsteady(serve, articles(60))
    crawl(site.url)
    site.pages = articles(60, edition=2, under="/new/") | {"/": articles(60, under="/new/")["/"]}
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)


@pytest.mark.parametrize("removed", ["/p/1", "/p/2"])
def test_a_site_whose_pages_were_each_rewritten_or_removed_is_believed(serve, crawl, removed):
    site = Unsteady(serve, articles(3))
    crawl(site.url)
    site.pages = articles(3, edition=2) | {"/": site.pages["/"], removed: redirect("/")}
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)


def test_a_probe_of_a_rewritten_page_does_not_make_its_new_words_a_notice(serve, crawl):
    site = Unsteady(serve, articles(8))
    crawl(site.url, extract=TITLES)
    site.pages = articles(8, edition=2)
    site.pages["/"].body += "".join(f'<a href="/also/{number}">also</a>' for number in range(1, 8)).encode()
    site.pages |= {f"/also/{number}": site.pages[f"/p/{number}"] for number in range(1, 8)}
    folder = crawl(mode=Mode.REFRESH, extract=TITLES)
    assert (folder.status().state, saved(folder)) == ("complete", site.bodies)


def test_a_page_that_has_a_twin_is_probed_before_the_home_page(serve, crawl):
    pages = articles(4)
    pages["/"].body += b'<a href="/twin">twin</a>'
    site = Unsteady(serve, pages | {"/twin": pages["/p/1"]})
    good = saved(crawl(site.url))
    site.site.routes |= {"/p/2": lambda seen: redirect("/"), "/p/3": lambda seen: redirect("/")}
    site.wall = lambda seen: redirect("/") if seen.is_check and seen.path != "/" else None
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.stop.cause, saved(folder)) == (Cause.WRONG, good)


def test_a_site_whose_pages_all_have_twins_is_not_judged_by_its_home_page(serve, crawl):
    pages = articles(4)
    pages["/"].body += "".join(f'<a href="/twin/{number}">twin</a>' for number in (1, 2, 3)).encode()
    site = Unsteady(serve, pages | {f"/twin/{number}": pages[f"/p/{number}"] for number in (1, 2, 3)})
    good = saved(crawl(site.url))
    site.wall = lambda seen: None if seen.path == "/" else NOTICE
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.stop.cause, saved(folder)) == (Cause.WRONG, good)


def generated(paths, text_of):
    anchors = "".join(f'<a href="{path}">more</a>' for path in paths)
    return {path: page(f"<title>Record</title><p>{text_of(path)}</p>{anchors}") for path in paths}


def test_pages_with_one_title_and_one_shape_are_told_apart_by_their_words(serve, crawl):
    site = Unsteady(serve, generated(["/", *(f"/record/{number}" for number in range(30))], story))
    for _ in range(2):
        site.site.requests.clear()
        folder = crawl(site.url)
        assert (folder.status().state, saved(folder)) == ("complete", site.bodies)
        assert len(site.site.checks) <= 3
    site.wall = lambda seen: None if seen.path == "/" else NOTICE
    assert saved(crawl(mode=Mode.REFRESH)) == site.bodies


@pytest.mark.parametrize("shown", [0, 3], ids=["the first of them", "a later one"])
def test_one_of_those_pages_in_place_of_others_is_not_believed(serve, crawl, shown):
    paths = [f"/record/{number}" for number in range(30)]
    site = Unsteady(serve, generated(paths, story) | {"/": links(*paths)})
    site.goes_wrong(lambda seen: site.pages[paths[shown]], after=15, lasting=3)
    assert saved(crawl(site.url, concurrency=1)) == site.bodies


def test_a_notice_with_a_menu_and_a_trail_to_its_url_is_still_one_notice(serve, crawl):
    paths = [f"/{story(number)[:40].replace(' ', '/')}".rsplit("/", 1)[0] for number in range(12)]
    pages = articles(10) | {path: page(story(path)) for path in paths} | {"/p/9": links(*paths)}
    notices = generated(paths, lambda path: "Closed for now: " + " ".join(path.split("/")[1:4]))
    site = Unsteady(serve, pages)
    site.wall = lambda seen: notices.get(seen.path) if seen.nth == 1 and not seen.is_check else None
    assert saved(crawl(site.url)) == site.bodies


def test_a_resumed_spider_obeys_a_wait_that_comes_in_place_of_its_first_page(serve, crawl):
    site = Unsteady(serve, articles(8))
    site.goes_wrong(WALLS["a notice"], after=5)
    assert crawl(site.url, spider=Titles).status().state == "stopped"
    refusals = [file("<p>Please slow down a little", "text/html", headers={"Retry-After": "30"})]
    site.wall = lambda seen: refusals.pop() if refusals and not seen.is_check and seen.path in site.pages else None
    site.site.requests.clear()
    assert saved(crawl(mode=Mode.RESUME, spider=Titles)) == site.bodies
    assert site.site.requests[-1].at - site.site.requests[0].at > 30


@pytest.mark.parametrize("first", ["/", "/p/1"])
def test_a_spiders_refresh_obeys_a_wait_that_comes_before_any_page_has_changed(serve, crawl, first):
    site = serve({path: cached(answer) for path, answer in articles(8).items()})
    good = saved(crawl(site.url, spider=Titles, concurrency=1))
    refusal = file("<p>Please slow down a little", "text/html", headers={"Retry-After": "30"})
    refusals, answer = [refusal], site.routes[first]
    site.routes[first] = lambda seen: refusals.pop() if refusals else answer(seen)
    site.requests.clear()
    assert saved(crawl(mode=Mode.REFRESH, spider=Titles)) == good
    assert site.requests[-1].at - site.requests[0].at > 30


@pytest.mark.parametrize(("status", "is_believed"), [(302, False), (301, True), (404, True)])
def test_a_small_site_may_remove_all_but_its_home_page_but_not_by_a_temporary_redirect(
    serve, crawl, status, is_believed
):
    site = Unsteady(serve, articles(3))
    good = saved(crawl(site.url))
    site.pages |= dict.fromkeys(["/p/1", "/p/2"], error(404) if status == 404 else redirect("/", status))
    folder = crawl(mode=Mode.REFRESH)
    assert (folder.status().state, saved(folder)) == (("complete", site.bodies) if is_believed else ("stopped", good))


def test_a_refresh_probes_a_page_that_it_knew_and_not_a_new_one(serve, crawl):
    site = Unsteady(serve, articles(2))
    crawl(site.url)
    site.pages["/"].body += b'<a href="/new">new</a>'
    site.pages["/p/1"].body += b"<p>One more line"
    site.pages["/p/1"].delay, site.pages["/new"] = 1, page(story("new"))
    site.site.requests.clear()
    crawl(mode=Mode.REFRESH)
    assert site.site.checks == ["/p/1"]


def test_a_resume_looks_again_at_the_last_page_even_if_later_names_were_taken(serve, crawl, simulation, out):
    paths = [f"/{story(number)[:6]}/page" for number in range(6)]
    for at in range(40):
        site = Unsteady(serve, {"/": links(*paths)} | {path: page(story(path)) for path in paths})
        site.wall = lambda seen: NOTICE if seen.path in paths[3:] else None
        output, simulation.latency = out / str(at), 0.2
        with contextlib.suppress(Died):
            simulation.crawl(site.url, output=output, concurrency=2, mishap=KILL, at=at)
        site.wall = None
        assert saved(crawl(site.url, output=output)) == site.bodies


@pytest.mark.parametrize("damaged", [4, 9], ids=["some", "all, until they are fetched again"])
def test_the_sites_frame_is_not_taken_from_damaged_files(serve, crawl, damaged):
    def framed(text):
        return f"{text}<footer>{' '.join(story(part) for part in range(9))}</footer>"

    site = serve({path: file(framed(each.body.decode()), "text/html") for path, each in articles(9).items()})
    folder = crawl(site.url)
    bodies = {record.id: folder.body(record) for record in folder.records() if record.state == State.SAVED}
    readable = dict(sorted(bodies.items())[damaged:])
    copies = Copies(Rows(folder.database), Provisional(folder.database), readable.get)
    before, notice = (words_of(site.url, body) for body in (site.routes["/"].body, framed("Closed").encode()))
    if not readable:
        copies.keeps_most(site.url, before, notice)
        readable |= bodies
    assert copies.keeps_most(site.url, before, before)
    assert not copies.keeps_most(site.url, before, notice)


def test_a_notice_is_no_view_of_a_page_whose_links_a_kill_took_back(serve, crawl, simulation, out):
    pages = {"/": links("/good", "/parent"), "/good": page(story(1)), "/child": page(story(2))}
    pages["/parent"] = page(f'{story(3)} <a href="/child">more</a>')
    simulation.latency, tried = 0.002, 0
    for at in range(20):
        site, output = Unsteady(serve, pages), out / str(at)
        with contextlib.suppress(Died):
            simulation.crawl(site.url, output=output, concurrency=1, mishap=KILL, at=at)
        with CrawlFolder(output) as folder:
            queued = {record.url for record in folder.records() if record.state == State.QUEUED}
        if queued >= {site.url + "parent", site.url + "child"}:
            tried, notices = tried + 1, {"/parent": NOTICE, "/child": NOTICE}
            site.wall = lambda seen, notices=notices: notices.pop(seen.path, None)
            assert saved(crawl(site.url, output=output)) == site.bodies
    assert tried


def test_a_kill_in_a_crawls_first_moments_leaves_a_page_to_go_by(serve, crawl, simulation, out):
    simulation.latency, tried = 0.002, 0
    for at in range(3, 16):
        site, output = Unsteady(serve, articles(20)), out / str(at)
        with pytest.raises(Died):
            simulation.crawl(site.url, output=output, concurrency=2, mishap=KILL, at=at)
        if any(path.startswith("/p/") for path in site.site.paths):
            tried += 1
            site.goes_wrong(WALLS["a notice"], after=0, lasting=3)
            assert saved(crawl(site.url, output=output)) == site.bodies
    assert tried


@pytest.mark.parametrize("wall", ["a notice", "404"])
def test_second_requests_show_nothing_if_a_probe_then_misses_with_the_same_answer(serve, crawl, out, wall):
    for after, lasting in itertools.product((4, 5, 6), (5, 6, 7)):
        site, output = Unsteady(serve, articles(2)), out / f"{after} {lasting}"
        crawl(site.url, output=output, concurrency=1)
        site.pages = articles(2, edition=2)
        site.goes_wrong(WALLS[wall], after=after, lasting=lasting)
        assert saved(crawl(mode=Mode.REFRESH, output=output)) == site.bodies


def test_a_healthy_site_gets_one_probe_and_a_second_request_for_each_error(serve, crawl):
    pages = articles(60)
    for number in range(1, 60, 12):
        pages[f"/p/{number}"].body += f'<a href="/lost/{number}">lost</a>'.encode()
    site = Unsteady(serve, pages).site
    crawl(site.url)
    assert sorted(site.checks) == [*sorted(f"/lost/{number}" for number in range(1, 60, 12)), "/p/1"]
    site.requests.clear()
    crawl(site.url)
    (probe,) = site.checks
    assert probe.startswith("/p/")


@pytest.mark.parametrize("answer", [error(404), redirect("/"), NOTICE], ids=["error", "redirect", "duplicate"])
def test_a_large_group_is_sampled(serve, crawl, answer):
    pages = articles(10)
    pages["/p/9"] = links(*(f"/odd/{story(number)[:6]}" for number in range(1000)))
    site = serve(pages, fallback=answer)
    assert crawl(site.url).status().state == "complete"
    assert len(site.checks) < 350
