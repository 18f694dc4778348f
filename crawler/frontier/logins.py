"""Noticing that a login has lapsed, and telling that from a page that is closed to this user."""

import sys

from crawler.frontier.graph import Graph
from crawler.frontier.hosts import Hosts
from crawler.frontier.schedule import Host, Ticket
from crawler.model import GUESS, HTML_TYPES, Cause, Decision, Reason, State, Stop, Visit
from crawler.policy.logins import LoginPages, is_login_landing, looks_like_login
from crawler.store.rows import Rows

_MOST_IN_A_ROW = 10
_AWAITS_LOGIN = Decision(State.QUEUED, Reason.LOGIN_REQUIRED)


class LoginWatch:
    def __init__(self, pages: LoginPages, entries: list[str], rows: Rows, graph: Graph, hosts: Hosts) -> None:
        self.lapse: Stop | None = None
        self._pages = pages
        pages.forms_are_rare = bool(rows.count(State.QUEUED, Reason.LOGIN_REQUIRED))  # as the last run had found
        self._entries = set(entries)
        self._login_was_asked_for = any(map(looks_like_login, entries))
        self._rows = rows
        self._graph = graph
        self._hosts = hosts
        self._turned_away: dict[int, str] = {}  # since the last good page

    @property
    def distrusted(self) -> set[int]:
        """The rows whose copies may be the login page, now that the session is known to be over."""
        return self._pages.suspects if self.lapse else set()

    def is_behind_login(self, ticket: Ticket, visit: Visit) -> bool:
        target, response = ticket.target, visit.response
        has_landed = target.met.entry and target.hops and response.content_type in HTML_TYPES and not response.location
        if has_landed and not self._login_was_asked_for and is_login_landing(target.url, visit):
            return True
        return target.met != GUESS and self._pages.demands_login(target, visit, ticket.started_at)

    def ends_session(self, ticket: Ticket, visit: Visit) -> bool:
        """For a URL that is behind a login. If the session is over, the URL stays queued."""
        target, pages = ticket.target, self._pages
        # A URL that meets the login page again after the next login is closed to us on its own account.
        if not self.lapse and pages.signed_in and self._rows.get(target.id).rule != Reason.LOGIN_REQUIRED:
            self._turned_away[target.id] = target.url
            if len(self._turned_away) >= self._patience(ticket, visit) or pages.is_everywhere or target.met.entry:
                self._end_session()
        return self.lapse is not None

    def _patience(self, ticket: Ticket, visit: Visit) -> int:
        """A form that is served in a page's place needs no probe to be known."""
        is_in_place = visit.facts and visit.facts.login_form and not ticket.target.hops
        if is_in_place or not self._hosts.probe(ticket.host):
            return self._pages.patience
        # The probe decides, unless it is the entry page, which may well be public.
        return _MOST_IN_A_ROW if ticket.host.state.good_url in self._entries else sys.maxsize

    def probed(self, ticket: Ticket, visit: Visit) -> None:
        is_refusal = visit.response.location or visit.response.status == 401
        if self._turned_away and is_refusal and self._pages.demands_login(ticket.target, visit, ticket.started_at):
            self._end_session()

    def got_page(self, host: Host) -> None:
        if host.urgent is None:  # else it was in flight beside those that the probe is out for
            self._turned_away.clear()

    def _end_session(self) -> None:
        rows = self._rows
        for id in {*self._turned_away, *rows.ids_failed_for(Reason.LOGIN_REQUIRED)}:
            if rows.get(id).state != State.ABSENT:
                rows.set_state(id, _AWAITS_LOGIN)
        for row in rows.redirects():  # sent there before it was known for a login page
            if self._pages.is_login_page(row.location or row.url):
                rows.set_state(row.id, _AWAITS_LOGIN)
                for step in rows.leads(row.id):
                    if rows.get(-step).state != State.SAVED:
                        self._graph.forget(-step)
        url = next(iter(self._turned_away.values()))
        self.lapse = Stop(Cause.LOGIN_LAPSED, f"the login has lapsed, or did not work: {url} leads to a login page")
