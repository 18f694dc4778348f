"""A request that changes the site is never sent again once the site may have acted on it."""

import contextlib
import json

import pytest
from simulator.machine import KILL, Died
from sites import Answer, error, file, in_turn, links, page

from crawler import Spider
from crawler.model import State
from crawler.runs.build import Mode

DONE = file('{"job": 7}', "application/json")


def order(serve, crawl, *answers, method="POST"):
    """Gives the folder, and how often the order was sent."""

    class Orders(Spider):
        def parse(self, response):
            yield response.follow("/order", self.placed, method=method, body="one boat")

        def placed(self, response):
            yield response.json()

    site = serve({"/": page("Shop"), "/order": in_turn(*answers)})
    return crawl(site.url, spider=Orders), site.counts["/order"]


@pytest.mark.parametrize(
    ("status", "headers"),
    [(202, {}), (202, {"Retry-After": "1"}), (200, {"X-RateLimit-Remaining": "0"}), (200, {"Retry-After": "1"})],
)
def test_an_accepted_post_reaches_its_callback(serve, crawl, status, headers):
    folder, sent = order(serve, crawl, file(DONE.body, "application/json", status=status, headers=headers))
    assert (sent, folder.status().state) == (1, "complete")
    assert list(map(json.loads, folder.item_texts())) == [{"job": 7}]


@pytest.mark.parametrize(
    "failure",
    [
        error(500),
        error(504),
        Answer(raw=lambda socket: None),
        Answer(raw=lambda socket: socket.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{")),
    ],
    ids=["500", "504", "hang up", "cut off"],
)
def test_a_post_that_may_have_been_acted_on_fails_and_says_so(serve, crawl, failure):
    folder, sent = order(serve, crawl, failure, DONE)
    assert (sent, folder.status().state, folder.status().counts[State.FAILED]) == (1, "incomplete", 1)


@pytest.mark.parametrize(("method", "status"), [("POST", 429), ("POST", 503), ("POST", 408), ("PUT", 500)])
def test_what_was_turned_away_or_is_idempotent_is_sent_again(serve, crawl, method, status):
    folder, sent = order(serve, crawl, error(status), DONE, method=method)
    assert (sent, folder.status().state) == (2, "complete")


@pytest.mark.parametrize("answer", [page(status=202), page(headers={"X-RateLimit-Remaining": "0"})], ids=["202", "0"])
def test_an_action_that_the_user_released_is_done_once(serve, crawl, answer):
    site = serve({"/": links("/posts/7/delete"), "/posts/7/delete": answer})
    crawl(site.url, release=["/delete"])
    assert site.counts["/posts/7/delete"] == 1


@pytest.mark.simulated
@pytest.mark.parametrize("step", range(1, 24))
def test_a_post_is_not_sent_again_after_a_kill(serve, crawl, step):
    class Orders(Spider):
        def parse(self, response):
            yield response.follow("/order", self.placed, method="POST", body="one boat")

        def placed(self, response):
            yield response.json()

    site = serve({"/": page("Shop"), "/order": DONE})
    with contextlib.suppress(Died):
        crawl(site.url, spider=Orders, mishap=KILL, at=step)
    folder = crawl(site.url, spider=Orders, mode=Mode.RESUME)
    assert site.counts["/order"] <= 1
    assert (folder.status().missing, folder.item_count()) in (([], 1), (["1 URL failed"], 0))
