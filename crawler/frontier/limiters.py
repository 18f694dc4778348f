"""Seeing a limiter's refusal in a 200 or a 403, by the headers that ask us to wait.

Some sites send such a header with every page. There it means nothing, and to heed it would be to save nothing.
"""

from msgspec.structs import replace

from crawler.frontier.schedule import Host, Ticket
from crawler.model import HTML_TYPES, LINK, Purpose, Reason, Visit
from crawler.policy.retry import DISGUISES, status_line
from crawler.read.rate_limits import says_to_wait

_LINKS_OF_A_HOME_PAGE = 3  # a refusal is a dead end, or nearly


class LimiterWatch:
    def __init__(self) -> None:
        self._habits: dict[Host, bool] = {}  # whether it asks for a wait with every page, once that is known
        self._first_looks: dict[Host, object] = {}

    def unmasked(self, ticket: Ticket, visit: Visit) -> Visit:
        """The visit as it is, or with a problem if it is a refusal."""
        response = visit.response
        if response.problem:
            return visit
        if not says_to_wait(response.headers):
            if response.status == 200 and response.content_type in HTML_TYPES:
                self._habits[ticket.host] = False
            return visit
        if response.status not in DISGUISES or (response.status == 200 and self._is_genuine(ticket, visit)):
            return visit
        detail = f"{status_line(response.status)}, with a header that asks for a wait"
        return Visit(replace(response, problem=Reason.DOUBTED, detail=detail))

    def _is_genuine(self, ticket: Ticket, visit: Visit) -> bool:
        host, target, facts = ticket.host, ticket.target, visit.facts
        if ticket.purpose is Purpose.ROBOTS:
            text = visit.response.body.data.lower()
            return not text.strip() or b"user-agent:" in text or b"sitemap:" in text
        if facts is None:  # only the status was wanted
            return ticket.purpose is not Purpose.PROBE or self._habits.get(host, False)
        if host not in self._habits:
            # A limiter has one page for every URL, though a serial number in it may differ.
            looks = facts.title or visit.response.body.size.bit_length()
            is_home = target.met.entry and not target.copy and len(facts.urls(LINK)) >= _LINKS_OF_A_HOME_PAGE
            if is_home or self._first_looks.setdefault(host, looks) != looks:
                self._habits[host] = True
        return self._habits.get(host, False)
