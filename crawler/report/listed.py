"""Checking just the URLs of a list: where each one's redirects lead, and what the answer is there."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from crawler.model import Reason, State
from crawler.policy.tokens import without_tokens
from crawler.report.findings import Fault, LinkCheck, Options
from crawler.report.verdicts import Health, Verdict, judge
from crawler.store.folder import CrawlFolder
from crawler.store.scratch.links import Holder, LinkNotes, open_link_notes
from crawler.urls import origin_of, url_key


class Answer(NamedTuple):
    """One URL on the way, with its answer."""

    url: str
    status: int | None


class Trip(NamedTuple):
    url: str
    hops: list[Answer]  # those that redirected
    end: Answer
    verdict: Verdict


@contextlib.contextmanager
def check_list(
    name: str, urls: Mapping[str, bool], answers: CrawlFolder | None, options: Options
) -> Iterator["ListCheck"]:
    """`name` is the list's file. `urls` tells of each whether it was asked for, or was held back as an action."""
    with open_link_notes() as notes:
        yield ListCheck(name, urls, answers, notes, options)


class ListCheck(LinkCheck):
    def __init__(
        self, name: str, urls: Mapping[str, bool], answers: CrawlFolder | None, notes: LinkNotes, options: Options
    ) -> None:
        super().__init__(notes, options, origin_of(next(iter(urls))))
        self.asked = 0
        self._has_verdict = False
        self._name = name
        self._urls = urls
        self._answers = answers
        self._first_obstacle = ""
        for trip in self.trips():
            self._note(trip)

    def trips(self) -> Iterator[Trip]:
        """In the order of the list."""
        for url, was_asked in self._urls.items():
            shown = without_tokens(url)
            if was_asked and self._answers and (record := self._answers.find(url)):
                chain = self._answers.follow(record)
                *hops, end = (Answer(without_tokens(each.url), each.status) for each in chain)
                yield Trip(shown, hops, end, judge(chain[-1], listed=True))
            else:
                yield Trip(shown, [], Answer(shown, None), Verdict(Health.UNCHECKED, Reason.ACTION))

    def _note(self, trip: Trip) -> None:
        health, reason = trip.verdict
        self.asked += health is not Health.UNCHECKED
        self._has_verdict |= health in (Health.GOOD, Health.BROKEN)
        self._first_obstacle = self._first_obstacle or reason
        if health is Health.UNCHECKED:
            self.unchecked[reason] += 1
        elif health is not Health.GOOD:
            key = url_key(trip.url)
            self._faults[key] = Fault(trip.url, trip.verdict, trip.end.status, trip.end.url if trip.hops else None)
            self._notes.add_fault(key, "", Holder(self._name, "entry", ""))

    def blindness(self) -> str:
        if self._has_verdict:
            return ""
        advice = "; if the site is your own, add --ignore-robots" if self._first_obstacle == Reason.ROBOTS else ""
        return f"no URL gave a clear answer ({self._first_obstacle}){advice}"

    def cut_short(self) -> str:
        """Why some URLs were never asked for, if that is so."""
        status = self._answers.status(running=False) if self._answers else None
        return status.stopped_because if status and status.counts[State.QUEUED] else ""

    def file_of(self, url: str) -> str | None:
        return self._name
