"""max_pages, exactly. A URL is not known to be a page until it answers, so each one in flight holds a place."""

import math

from crawler.model import Target


class PageBudget:
    def __init__(self, max_pages: int | None, saved: int) -> None:
        self._most = max_pages or math.inf
        self.left = self._most - saved
        self._reserved: set[int] = set()

    @staticmethod
    def applies_to(target: Target) -> bool:
        """What answered before was counted then, if it was a page."""
        has_answered = target.last_status and (target.copy is None or target.copy.counts)
        return not has_answered and not target.met.embedded

    @property
    def is_spent(self) -> bool:
        return self.left <= 0

    def has_room(self, id: int = 0) -> bool:
        """For one more page, or for the row `id` if that holds a place already."""
        return id in self._reserved or len(self._reserved) < self.left

    def reserve(self, id: int) -> None:
        self._reserved.add(id)

    def give_back(self, id: int) -> None:
        self._reserved.discard(id)

    def spend(self) -> None:
        self.left -= 1

    def start_over(self) -> None:
        self.left = self._most

    def refund(self) -> None:
        self.left += 1
