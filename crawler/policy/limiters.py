"""Seeing a limiter's refusal in a 200 or a 403, by the headers that ask us to wait.

Some sites send such a header with every page. There it means nothing, and to heed it would be to save nothing.
"0 remaining" also comes with the last request that a quota accepts, so there the page itself must look like a refusal.
"""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec.structs import replace

from crawler.model import HTML_TYPES, LINK, Purpose, Reason, Target, Visit
from crawler.policy.retry import DISGUISES, status_line

_LINKS_OF_A_HOME_PAGE = 3  # a refusal is a dead end, or nearly
_LONGEST_REFUSAL = 200  # characters; a longer one is known only when it comes for a second URL
_MOST_REMEMBERED = 1000


class Text(NamedTuple):
    """What an answer says."""

    wording: Hashable  # equal for answers that say the same
    length: int


class LimiterWatch:
    """For one host."""

    def __init__(self) -> None:
        self.mistaken: list[int] = []  # the rows whose answers were believed, and have since proved to be refusals
        self._always_asks: bool | None = None  # for a wait, with every page; None until that is known
        self._first_looks: object = None
        # The wordings that came with a spent quota: the one URL that gave each, or None if several did.
        self._given_by: dict[Hashable, Target | None] = {}

    @property
    def always_asks(self) -> bool:
        return bool(self._always_asks)

    def unmasked(
        self, target: Target, purpose: Purpose, visit: Visit, *, asks_to_wait: bool, text: Text | None
    ) -> Visit:
        """The visit as it is, or with a problem if it is a refusal. `text` is given if only a quota asks to wait."""
        response = visit.response
        if response.problem:
            return visit
        if not asks_to_wait:
            if response.status == 200 and response.content_type in HTML_TYPES:
                self._always_asks = False
            return visit
        if response.status not in DISGUISES:
            return visit
        if response.status == 200 and (
            self._is_genuine(target, purpose, visit) or (text and self._is_last_of_quota(target, visit, text))
        ):
            return visit
        detail = f"{status_line(response.status)}, with a header that asks for a wait"
        return Visit(replace(response, problem=Reason.DOUBTED, detail=detail))

    def _is_last_of_quota(self, target: Target, visit: Visit, text: Text) -> bool:
        """A limiter has one page for every URL, and most often a short one."""
        if target.copy and target.copy.look.digest == visit.response.body.digest:
            return True
        if len(self._given_by) > _MOST_REMEMBERED:
            self._given_by.clear()
        is_new, is_long = text.wording not in self._given_by, text.length > _LONGEST_REFUSAL
        first = self._given_by.setdefault(text.wording, target)
        if first is None or first.url != target.url:
            if first and first.id and is_long:
                self.mistaken.append(first.id)
            self._given_by[text.wording] = None
            return False
        # A short page has to come twice, on a host that has said something else with a spent quota too.
        return is_long or (not is_new and len(self._given_by) > 1)

    def _is_genuine(self, target: Target, purpose: Purpose, visit: Visit) -> bool:
        if purpose is Purpose.ROBOTS:
            text = visit.response.body.data.lower()
            return not text.strip() or b"user-agent:" in text or b"sitemap:" in text
        if (facts := visit.facts) is None:  # only the status was wanted
            return purpose is not Purpose.PROBE or bool(self._always_asks)
        if self._always_asks is None:
            # A limiter has one page for every URL, though a serial number in it may differ.
            looks = facts.title or visit.response.body.size.bit_length()
            if self._first_looks is None:
                self._first_looks = looks
            is_home = target.met.entry and not target.copy and len(facts.urls(LINK)) >= _LINKS_OF_A_HOME_PAGE
            if is_home or looks != self._first_looks:
                self._always_asks = True
        return bool(self._always_asks)
