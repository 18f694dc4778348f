"""The throttle against simulated limiters. Time is an argument, so minutes of crawling take a moment."""

import heapq
import itertools
import math

import pytest

from crawler.policy.throttle import Throttle


class Bucket:
    def __init__(self, rate, burst):
        self.rate, self.burst, self.tokens, self.at = rate, burst, burst, 0

    def allows(self, now):
        self.tokens, self.at = min(self.burst, self.tokens + (now - self.at) * self.rate), now
        allowed = self.tokens >= 1
        self.tokens -= allowed
        return allowed


class Window:
    def __init__(self, requests, seconds):
        self.requests, self.seconds, self.window, self.used = requests, seconds, None, 0

    def allows(self, now):
        if now // self.seconds != self.window:
            self.window, self.used = now // self.seconds, 0
        self.used += 1
        return self.used <= self.requests


def simulate(allows, pages, *, wait=1, concurrency=16, latency=0.02, delay=0):
    """The seconds taken, the share of requests refused, and when each was sent."""
    throttle = Throttle(concurrency, delay)
    now, left, flying, sent, refused = 1.0, pages, [], [], 0
    while left or flying:
        can_start = left and len(flying) < throttle.limit
        start_at = max(now, throttle.ready_at) if can_start else math.inf
        if flying and flying[0][0] <= start_at:
            now, started, allowed = heapq.heappop(flying)
            if allowed:
                throttle.answered(started, now, latency)
            else:
                left, refused = left + 1, refused + 1
                throttle.refused(started, now, wait, "429")
        else:
            now = start_at + 0.0002
            throttle.start(now)
            sent.append(now)
            left -= 1
            heapq.heappush(flying, (now + latency, now, allows(now)))
    return now - 1, refused / len(sent), sent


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
    seconds, refused, _ = simulate(Bucket(rate, burst).allows, pages, wait=wait)
    assert seconds < 1.25 * pages / rate
    assert refused < 0.03


@pytest.mark.parametrize(("requests", "seconds"), [(100, 1), (30, 1), (60, 10)])
def test_finds_the_rate_of_a_fixed_window(requests, seconds):
    taken, refused, _ = simulate(Window(requests, seconds).allows, 2000, wait=seconds)
    assert taken < 1.25 * 2000 * seconds / requests
    assert refused < 0.03


def test_a_site_without_a_limit_is_not_slowed():
    assert simulate(lambda now: True, 2000)[0] < 2000 / 16 * 0.021


def test_speeds_up_once_the_limit_is_lifted():
    bucket = Bucket(20, 5)
    assert simulate(lambda now: now > 6 or bucket.allows(now), 10_000)[0] < 40  # 500 s at the old pace


def test_refusals_that_ignore_our_pace_do_not_bring_the_crawl_to_a_halt():
    turn = itertools.count(1)
    assert simulate(lambda now: next(turn) % 50, 2000)[0] < 3 * 40  # the pauses alone are 40 s


def test_delay_is_a_floor():
    sent = simulate(lambda now: True, 50, delay=0.25)[2]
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
