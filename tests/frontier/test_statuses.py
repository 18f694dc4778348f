"""What each kind of answer means for its URL."""

import socket
from random import Random

import pytest
from sites import Answer, error, file, in_turn, links, page, redirect

from crawler.model import Reason
from crawler.policy import retry
from crawler.runs.build import Mode


def raw(data):
    return Answer(raw=lambda wire: wire.write(data))


@pytest.fixture
def visit(serve, crawl):
    """Crawl a site whose entry links to /a, and give the record of /a and how often it was asked for."""

    def run(answer, **settings):
        site = serve({"/": links("/a"), "/a": answer})
        return crawl(site.url, **{"retries": 2} | settings).find(site.url + "a"), site.counts["/a"]

    return run


@pytest.mark.parametrize(
    ("state", "requests", "status"),
    [
        *(("saved", 1, status) for status in (200, 201, 203)),
        *(("empty", 1, status) for status in (204, 205, 304)),
        *(("error", 1, status) for status in (400, 401, 403, 404, 410, 451, 499)),
        *(("failed", 3, status) for status in (202, 206, 408, 429, 500, 502, 503, 599)),
        *(("failed", 1, status) for status in (300, 301)),  # with no Location
    ],
)
def test_each_status_has_its_state_and_number_of_tries(visit, state, requests, status):
    record, asked = visit(Answer(status=status))
    assert (record.state, record.status, asked, record.has_copy) == (state, status, requests, state == "saved")
    assert state == "saved" or str(status) in record.reason + record.detail


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"), Reason.CUT_OFF),
        (raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"), Reason.CUT_OFF),
        (raw(b"hello\r\n\r\n"), Reason.BAD_RESPONSE),
        (raw(b""), Reason.DROPPED),
        (page("later", status=202), "202 Accepted"),
        (page("part", status=206), Reason.CUT_OFF),
        (error(500), "500 Internal Server Error"),
    ],
    ids=["short body", "no last chunk", "not HTTP", "no answer", "202", "206", "500"],
)
def test_a_failure_is_named_and_a_later_try_can_mend_it(visit, tmp_path, answer, reason):
    record, _ = visit(answer)
    assert (record.state, record.reason, record.file) == ("failed", reason, None)
    record, _ = visit(in_turn(answer, answer, file("whole")), output=tmp_path / "mended")
    assert (record.state, record.reason, record.size) == ("saved", "", 5)


def test_a_silent_server_times_out_and_is_asked_again(visit):
    record, asked = visit(page(delay=30), timeout=0.7, retries=1)
    assert (record.state, record.reason, asked) == ("failed", Reason.TIMED_OUT, 2)


@pytest.mark.parametrize("status", [100, 102, 103])
def test_an_interim_answer_is_passed_over(visit, status):
    record, asked = visit(raw(b"HTTP/1.1 %d Wait\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok" % status))
    assert (record.state, record.status, record.size, asked) == ("saved", 200, 2, 1)


@pytest.mark.parametrize("status", [300, 301, 302, 303, 307, 308])
def test_a_redirect_is_followed_and_its_target_fetched_once(serve, crawl, status):
    site = serve({"/": links("/d/a", "/d/b"), "/d/a": redirect("c#part", status), "/d/b": redirect("/d/c", status)})
    site.routes["/d/c"] = page()
    folder = crawl(site.url)
    target = folder.follow(folder.find(site.url + "d/a"))[-1]
    assert (target.url, target.state, target.depth, site.counts["/d/c"]) == (site.url + "d/c", "saved", 1, 1)


@pytest.mark.parametrize(("hops", "state"), [(20, "complete"), (21, "incomplete")])
def test_twenty_hops_at_most(serve, crawl, hops, state):
    site = serve({f"/{n}": redirect(f"/{n - 1}") for n in range(1, 22)} | {"/": links(f"/{hops}"), "/0": page()})
    assert (crawl(site.url).status().state, len(site.paths)) == (state, 22)


def test_a_loop_fails_unless_a_cookie_was_set_on_the_way(serve, crawl):
    site = serve({"/": links("/a", "/gate"), "/a": redirect("/b"), "/b": redirect("/a")})
    site.routes["/gate"] = lambda seen: page() if "cookie" in seen.headers else redirect("/set")
    site.routes["/set"] = redirect("/gate", headers={"Set-Cookie": "in=1"})
    folder = crawl(site.url)
    assert (folder.find(site.url + "b").detail, folder.find(site.url + "gate").state) == ("redirect loop", "saved")


@pytest.mark.parametrize("location", ["ftp://127.0.0.1/", "mailto:someone", "http://[bad"])
def test_a_redirect_to_no_web_address_fails(visit, location):
    assert visit(redirect(location))[0].reason == Reason.BAD_REDIRECT


@pytest.mark.parametrize("status", [403, 404, 500])
@pytest.mark.parametrize("path", ["/", "/home"])
def test_a_failed_entry_is_tried_again_by_the_next_run(serve, crawl, path, status):
    site = serve({"/": redirect("/home"), path: error(status)})
    assert str(status) in crawl(site.url, retries=0).status().stopped_because
    site.routes[path] = page()
    assert crawl(mode=Mode.RESUME).status().state == "complete"


def test_other_failures_wait_for_retry_failed(serve, crawl):
    site = serve({"/": links("/a", "/missing"), "/a": in_turn(error(500), links("/b")), "/b": page()})
    crawl(site.url, retries=0)
    assert crawl(mode=Mode.RESUME).status().state == "incomplete"
    assert crawl(mode=Mode.RETRY_FAILED).status().state == "complete"
    assert sorted(site.paths) == ["/", "/a", "/a", "/b", "/missing"]


def test_a_refused_connection_is_named(crawl):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert Reason.REFUSED in crawl(f"127.0.0.1:{deaf.getsockname()[1]}").status().stopped_because


def test_a_tls_failure_is_named(serve, crawl):
    assert Reason.TLS in crawl(serve({}).url.replace("http:", "https:")).status().stopped_because


def test_back_off_doubles_with_jitter():
    waits = [[retry.backoff(attempt, Random()) for _ in range(50)] for attempt in (1, 2, 3, 4)]
    assert all(max(waits[n]) < min(waits[n + 1]) and len(set(waits[n])) > 1 for n in range(3))
    assert retry.backoff(100, Random()) < 100
