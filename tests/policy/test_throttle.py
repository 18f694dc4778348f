"""A host's state and its throttle, together, against simulated limiters."""

import itertools
import random

import pytest
from limiters import Bucket, FixedWindow, SlidingWindow, at_a_time, host_state, simulate

from crawler import limits
from crawler.model import Cause, Reason, Response
from crawler.policy import host
from crawler.policy.throttle import Throttle

DROPPED = Response(problem=Reason.DROPPED)
QUOTAS = [(100, 1), (10, 1), (40, 2), (50, 5), (60, 10), (20, 30), (100, 60), (300, 60)]


def doubted(status):
    return Response(status, problem=Reason.DOUBTED, detail="one page for every URL")


@pytest.fixture(autouse=True)
def _same_jitter():
    random.seed(1)


@pytest.mark.parametrize(
    ("rate", "burst", "pages", "wait"),
    [
        (100, 20, 2000, 1),
        (100, 20, 2000, None),
        (100, 100, 2000, 1),
        (100, 5, 4000, 1),
        (50, 10, 1000, 1),
        (50, 10, 2000, 2),
        (200, 40, 4000, 1),
        (300, 20, 6000, 1),
        (20, 5, 1000, 1),
        (10, 100, 1000, 5),
        (2, 5, 1000, 1),
        (0.2, 3, 1000, 5),
    ],
)
def test_finds_the_rate_of_a_token_bucket(rate, burst, pages, wait):
    crawl = simulate(Bucket(rate, burst), pages, wait=wait)
    assert crawl.saved == pages
    assert crawl.seconds < 1.25 * pages / rate
    assert crawl.refused < 0.03


@pytest.mark.parametrize(("requests", "seconds"), [(100, 1), (30, 1), (60, 10), (100, 60)])
def test_finds_the_rate_of_a_window_that_names_a_wait(requests, seconds):
    crawl = simulate(FixedWindow(requests, seconds), 2000, wait=seconds)
    assert crawl.saved == 2000
    assert crawl.seconds < 1.25 * 2000 * seconds / requests
    assert crawl.refused < 0.03


@pytest.mark.parametrize("latency", [0.01, 0.12])
@pytest.mark.parametrize("phase", [0, 0.5, 0.9, "sliding"])
@pytest.mark.parametrize(("requests", "seconds"), QUOTAS)
def test_finds_the_rate_of_a_window_that_names_no_wait(requests, seconds, phase, latency):
    window = SlidingWindow(requests, seconds) if phase == "sliding" else FixedWindow(requests, seconds, phase)
    crawl = simulate(window, 20 * requests, latency=latency)
    assert crawl.saved == 20 * requests
    assert crawl.seconds < 1.5 * 20 * seconds
    assert crawl.refused < 0.2  # of a small quota: a shut limiter is tried every few seconds


@pytest.mark.parametrize("refusal", [Response(429), doubted(200), doubted(403)], ids=["429", "200", "403"])
def test_a_limiter_costs_no_page_even_with_no_retries(refusal):
    crawl = simulate(FixedWindow(50, 5), 600, refusal=refusal, retries=0)
    assert (crawl.saved, crawl.stop) == (600, None)
    assert crawl.seconds < 1.5 * 60


@pytest.mark.parametrize("refusal", [DROPPED, Response(503)], ids=["reset", "503"])
@pytest.mark.parametrize("latency", [0.05, 2])
@pytest.mark.parametrize("requests", [1, 2, 5, 12])
def test_finds_how_many_a_server_takes_at_a_time(requests, latency, refusal):
    crawl = simulate(at_a_time(requests, latency), 1000, refusal=refusal, latency=latency)
    assert crawl.saved == 1000
    assert crawl.seconds < 1.3 * 1000 / requests * latency
    assert crawl.refused < 0.03


def test_widens_once_a_server_takes_more_at_a_time():
    two = at_a_time(2, 0.1)
    assert simulate(lambda now: now > 3 or two(now), 5000, refusal=DROPPED, latency=0.1).seconds < 60  # not 250


@pytest.mark.parametrize("failure", [DROPPED, Response(503), Response(500)], ids=["reset", "503", "500"])
def test_failures_by_chance_do_not_narrow_the_crawl(failure):
    crawl = simulate(lambda now: random.random() > 0.05, 3000, refusal=failure, latency=0.2)
    assert crawl.seconds < 1.3 * 3000 / 16 * 0.2


def test_503s_that_ignore_our_pace_do_not_bring_the_crawl_to_a_halt():
    crawl = simulate(lambda now: random.random() > 0.3, 10_000, refusal=Response(503), latency=0.2)
    assert crawl.seconds < 5 * 10_000 / 16 * 0.2


@pytest.mark.parametrize("failure", [DROPPED, Response(503), Response(429), doubted(404)])
def test_an_outage_leaves_no_lasting_limit(failure):
    crawl = simulate(lambda now: not 1 < now < 30, 10_000, refusal=failure)
    assert crawl.saved == 10_000
    assert crawl.seconds < 60  # 13 s with no outage


@pytest.mark.parametrize("wait", [None, 2])
@pytest.mark.parametrize(
    ("refusal", "cause", "said"),
    [
        (Response(429), Cause.DOWN, "429 Too Many Requests"),
        (doubted(200), Cause.WRONG, "one page for every URL"),
        (doubted(404), Cause.WRONG, "one page for every URL"),
        (doubted(403), Cause.BANNED, "403 Forbidden even for pages that worked"),
    ],
)
@pytest.mark.parametrize("pages", [6, 1000])
def test_a_host_that_never_relents_is_left(pages, refusal, cause, said, wait):
    turn = itertools.count()
    crawl = simulate(lambda now: next(turn) < 5, pages, refusal=refusal, wait=wait)
    assert crawl.stop.cause is cause and said in crawl.stop.text
    assert limits.OUTAGE_SECONDS < crawl.seconds < limits.OUTAGE_SECONDS + 20
    assert crawl.refusals < 60


def test_a_late_good_answer_does_not_blame_the_urls_that_failed_before_it():
    """It was asked for before they failed, so it does not show that the host has worked since."""
    state, backlog = host_state(Throttle(16, 0)), host.Backlog(has_more=True)
    (retry,) = state.on(host.Failed("/a", 1, Response(502), None, host.Tries(), backlog), 2)
    state.on(host.Answered("/b", 1, Response(200)), 3)
    (retry,) = state.on(host.Failed("/a", 4, Response(502), None, retry.tries, backlog), 5)
    assert not retry.tries.alone


def test_a_site_without_a_limit_is_not_slowed():
    assert simulate(lambda now: True, 2000).seconds < 2000 / 16 * 0.021


def test_speeds_up_once_the_limit_is_lifted():
    bucket = Bucket(20, 5)
    assert simulate(lambda now: now > 6 or bucket(now), 10_000, wait=1).seconds < 40  # 500 s at the old pace


def test_refusals_that_ignore_our_pace_do_not_bring_the_crawl_to_a_halt():
    turn = itertools.count(1)
    assert simulate(lambda now: next(turn) % 50, 2000, wait=1).seconds < 3 * 40  # the pauses alone are 40 s


@pytest.mark.parametrize("seconds", [10, 30, 60])
def test_a_spell_of_refusals_at_any_pace_leaves_no_lasting_limit(seconds):
    turn = itertools.count(1)
    result = simulate(lambda now: (count := next(turn)) < 60 or now > seconds or count % 2, 300)
    assert not result.stop and result.seconds < seconds + 60  # the pace that it ends with would take many minutes


def test_delay_is_a_floor():
    sent = simulate(Bucket(2, 5), 50, delay=0.25).sent
    assert min(later - earlier for earlier, later in itertools.pairwise(sent)) >= 0.25


def test_narrows_while_answers_are_slow_and_widens_after():
    throttle, clock = Throttle(16, 0), itertools.count(1)

    def answer(latency, times):
        for _ in range(times):
            throttle.answered(next(clock), next(clock), latency)
        return throttle.limit

    assert answer(0.05, 50) == 16
    assert answer(3, 1) == 16
    assert answer(3, 5) <= 2
    assert answer(0.05, 20) == 16


def test_a_site_that_was_always_slow_keeps_its_concurrency():
    throttle = Throttle(16, 0)
    for now in range(1, 100):
        throttle.answered(now, now + 2, 2)
    assert throttle.limit == 16


def test_the_display_says_who_asked_for_a_delay():
    throttle = Throttle(8, 1)
    assert throttle.note(0) == "waiting 1 s between requests"
    state = host_state(throttle)
    state.on(host.RobotsRead("http://site.test/robots.txt", 20), 0)
    assert throttle.note(0) == "waiting 20 s between requests, as the Crawl-delay in its robots.txt asks"
