"""Seeing a limiter's refusal in a 200 or a 403, by the headers that ask us to wait.

Some sites send such a header with every page. There it means nothing, and to heed it would be to save nothing.
"""

from msgspec.structs import replace

from crawler.model import HTML_TYPES, LINK, Purpose, Reason, Target, Visit
from crawler.policy.retry import DISGUISES, status_line

_LINKS_OF_A_HOME_PAGE = 3  # a refusal is a dead end, or nearly


class LimiterWatch:
    """For one host."""

    def __init__(self) -> None:
        self._always_asks: bool | None = None  # for a wait, with every page; None until that is known
        self._first_looks: object = None

    def unmasked(self, target: Target, purpose: Purpose, visit: Visit, *, asks_to_wait: bool) -> Visit:
        """The visit as it is, or with a problem if it is a refusal."""
        response = visit.response
        if response.problem:
            return visit
        if not asks_to_wait:
            if response.status == 200 and response.content_type in HTML_TYPES:
                self._always_asks = False
            return visit
        if response.status not in DISGUISES or (response.status == 200 and self._is_genuine(target, purpose, visit)):
            return visit
        detail = f"{status_line(response.status)}, with a header that asks for a wait"
        return Visit(replace(response, problem=Reason.DOUBTED, detail=detail))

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
