"""Limiters, and a crawl of one host with time as an argument, so that minutes of crawling take a moment."""

import heapq
import itertools
import math
import random
from collections import deque
from dataclasses import dataclass, field

from crawler.model import Response, Stop
from crawler.policy import host
from crawler.policy.throttle import Throttle

GOOD = Response(200)


class Bucket:
    def __init__(self, rate, burst):
        self.rate, self.burst, self.tokens, self.at = rate, burst, burst, 0

    def __call__(self, now):
        self.tokens, self.at = min(self.burst, self.tokens + (now - self.at) * self.rate), now
        allowed = self.tokens >= 1
        self.tokens -= allowed
        return allowed


class FixedWindow:
    """`phase` is the share of the first window that has passed when the crawl begins."""

    def __init__(self, requests, seconds, phase=0):
        self.requests, self.seconds, self.phase, self.window, self.used = requests, seconds, phase, None, 0

    def __call__(self, now):
        window = int(now / self.seconds + self.phase)
        if window != self.window:
            self.window, self.used = window, 0
        self.used += 1
        return self.used <= self.requests

    def opens_in(self, now):
        return math.ceil((self.window + 1 - self.phase) * self.seconds - now)


class SlidingWindow:
    def __init__(self, requests, seconds):
        self.seconds, self.times = seconds, deque([-math.inf] * requests, maxlen=requests)

    def __call__(self, now):
        allowed = self.times[0] <= now - self.seconds
        if allowed:
            self.times.append(now)
        return allowed

    def opens_in(self, now):
        return math.ceil(self.times[0] + self.seconds - now)


def at_a_time(requests, latency):
    return SlidingWindow(requests, 0.999 * latency)  # a place is free just before its answer arrives


@dataclass
class Result:
    seconds: float = 0
    sent: list = field(default_factory=list)  # when each request was
    refusals: int = 0
    saved: int = 0
    stop: Stop | None = None

    @property
    def refused(self):
        return self.refusals / len(self.sent)


def simulate(allows, pages, *, refusal=Response(429), wait=None, concurrency=16, latency=0.02, delay=0, retries=3):  # noqa: B008
    """`allows` and `wait`, if that is no number, are given the seconds since the start."""
    crawl = _Crawl(host_state(Throttle(concurrency, delay), retries), pages)
    return crawl.run(allows, refusal, wait if callable(wait) else lambda now: wait, latency)


def host_state(throttle, retries=3):
    return host.HostState("site.test", throttle, retries, random, can_probe=lambda: True)


class _Crawl:
    """Does what the schedule does with a host's actions."""

    BEGINS = 1000.0

    def __init__(self, state, pages):
        self.state, self.result = state, Result()
        self.waiting = deque((f"http://site/{n}", host.Tries()) for n in range(pages))
        self.flying, self.retries, self.parked, self.probe = [], [], [], None

    def run(self, allows, refusal, wait, latency):
        now, throttle, serial = self.BEGINS, self.state.throttle, itertools.count()
        while not self.result.stop:
            start_at, end_at = self._next_start(now), self.flying[0][0] if self.flying else math.inf
            now = min(start_at, end_at)
            if now == math.inf:
                break
            self.result.seconds = clock = now - self.BEGINS
            if now == end_at:
                self._take_back(now, *heapq.heappop(self.flying)[2:])
                continue
            throttle.start(now)
            self.result.sent.append(clock)
            answer = (GOOD, None) if allows(clock) else (refusal, wait(clock))
            took = latency if answer[0] is GOOD else min(latency / 2, 0.02)
            heapq.heappush(self.flying, (now + took, next(serial), now, *self._next_url(now), *answer))
        return self.result

    def _next_start(self, now):
        is_down = self.state.health is host.Health.DOWN
        if len(self.flying) >= (1 if is_down else self.state.throttle.limit):
            return math.inf
        due = now if self.waiting or self.probe or self.parked else self.retries[0][0] if self.retries else math.inf
        return max(now, due, self.state.throttle.ready_at + 0.0002)  # a timer fires late

    def _next_url(self, now):
        if self.probe:
            url, self.probe = self.probe, None
            return url, None
        if self.retries and self.retries[0][0] <= now:
            return heapq.heappop(self.retries)[1:]
        return self.waiting.popleft() if self.waiting else self.parked.pop(0)

    def _backlog(self):
        return host.Backlog(bool(self.flying), bool(self.waiting), len(self.parked))

    def _take_back(self, now, started, url, tries, response, wait):
        self.result.refusals += response is not GOOD
        if tries is None:
            event = host.Probed(url, started, response, response is GOOD, wait)
        elif response is GOOD:
            self.result.saved += 1
            event = host.Answered(url, started, response)
        else:
            event = host.Failed(url, started, response, wait, tries, self._backlog())
        for action in self.state.on(event, now):
            match action:
                case host.Retry(tries, at):
                    heapq.heappush(self.retries, (at, url, tries))
                case host.Park(tries):
                    self.parked.append((url, tries))
                case host.Unpark():
                    self.waiting.extendleft(self.parked)
                    self.parked.clear()
                case host.Probe():
                    self.probe = "http://site/good"
                case host.Leave(stop):
                    self.result.stop = stop
        self.state.throttle.ended(now)
