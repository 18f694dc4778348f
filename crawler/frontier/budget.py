"""max_pages, exactly. A URL is not known to be a page until it answers, so each one in flight holds a place."""

import math

from crawler.model import Job, Reason, Result, State

PAST_MAX_PAGES = Result(State.SKIPPED, Reason.MAX_PAGES)


class PageBudget:
    def __init__(self, max_pages: int | None, saved: int) -> None:
        self.left = (max_pages or math.inf) - saved
        self._reserved: set[int] = set()

    @property
    def spent(self) -> bool:
        return self.left <= 0

    @property
    def has_room(self) -> bool:
        return len(self._reserved) < self.left

    def reserve(self, job: Job) -> None:
        self._reserved.add(job.id)

    def answered(self, job: Job) -> None:
        self._reserved.discard(job.id)
