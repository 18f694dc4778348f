"""Whether the items of a run that came to its end take the place of the earlier ones.

They do not if the run missed a page that the earlier run had, if it looks as a run does that has lost its login, or if
its spider closed early and does not always do so.
What was wrong for the earlier items too holds nothing back again.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crawler.model import Cause, State, Stop
from crawler.policy.logins import looks_like_login
from crawler.store.folder import CrawlFolder
from crawler.store.rows import Rows

_MANY_ITEMS = 10  # a shorter list may well be empty the next day
_FIGURES = re.compile(r"\d+")  # a reason may hold a count or a date
_UNRECORDED = "?"  # the reason, in a folder of 0.2.0


class Closing(NamedTuple):
    """How a Scrapy spider's run ended."""

    reason: str = ""  # if it closed early
    items: int = 0


class NewItems:
    def __init__(self, folder: CrawlFolder, *, accept_changes: bool) -> None:
        self._folder = folder
        self._meta = folder.database
        self._rows = Rows(folder.database)
        self._accept_changes = accept_changes

    def note_closing(self, closing: Closing) -> None:
        self._meta.set("closing", closing)

    def are_sound(self, failing: Iterable[int] = ()) -> bool:
        """`failing` are the ids of rows that have yet to be recorded as failed."""
        if not self._have_rivals():
            return True
        return {*self._failed(), *failing} <= self._missed_before() and not self.doubt()

    def doubt(self) -> Stop | None:
        """What is amiss, though every request was answered. Only a new run can clear it."""
        if not self._have_rivals():
            return None
        if turned_away := sorted(self._sent_to_login() - self._missed_before()):
            url = self._rows.get(turned_away[0]).url
            return Stop(Cause.WRONG, f"the login has lapsed, or did not work: {url} now leads to a login page")
        if not (self._rows.has_items() or self._failed()) and (earlier := self._folder.item_count()) >= _MANY_ITEMS:
            return Stop(Cause.WRONG, f"this run gave no items, where the last gave {earlier:,}")
        if reason := self._unusual_closing():
            return Stop(Cause.WRONG, f"the spider closed early ({reason}), unlike the run that gave the earlier items")
        return None

    def show(self) -> None:
        self._meta.set("closing_for_items", self._closing())
        self._meta.set("failed_for_items", sorted(self._failed() | self._sent_to_login()))
        self._rows.history.show_new_items()

    def _closing(self) -> Closing:
        return Closing(*self._meta.get("closing", ())) if self._meta.get("by_scrapy") else Closing()

    def _unusual_closing(self) -> str:
        """Why the spider closed early, unless it is one that ends itself: for the same reason, or with no less."""
        reason, items = self._closing()
        before = Closing(*self._meta.get("closing_for_items", [_UNRECORDED]))
        if not (reason and before.reason):
            return reason
        is_alike = _FIGURES.sub("", reason) == _FIGURES.sub("", before.reason)
        return "" if is_alike or items >= self._folder.item_count() else reason

    def _have_rivals(self) -> bool:
        return self._folder.has_earlier_items and not self._accept_changes

    def _missed_before(self) -> set[int]:
        return set(self._meta.get("failed_for_items", []))

    def _failed(self) -> set[int]:
        return {record.id for record in self._folder.in_state(State.FAILED)}

    def _sent_to_login(self) -> set[int]:
        """Of the URLs that once gave a page. The frontier cannot tell, as it knows nothing of a spider's own login."""
        rows = self._rows.redirects(with_copy=True)
        return {row.id for row in rows if looks_like_login(row.location or "") and not looks_like_login(row.url)}
