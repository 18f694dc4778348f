"""Noticing that a login has lapsed, and telling that from a page that is closed to this user."""

import sys
from collections import deque

from crawler.frontier.graph import Graph
from crawler.frontier.hosts import Hosts
from crawler.frontier.schedule import Host, Ticket
from crawler.model import GUESS, HTML_TYPES, Cause, Decision, Reason, State, Stop, Visit
from crawler.policy.admission import Admission
from crawler.policy.logins import LoginPages, has_way_back, is_login_landing, looks_like_login
from crawler.store.rows import Rows

_MOST_IN_A_ROW = 10
_AWAITS_LOGIN = Decision(State.QUEUED, Reason.LOGIN_REQUIRED)


class LoginWatch:
    def __init__(self, pages: LoginPages, admission: Admission, rows: Rows, graph: Graph, hosts: Hosts) -> None:
        self.lapse: Stop | None = None
        self._pages = pages
        pages.forms_are_rare = bool(rows.count(State.QUEUED, Reason.LOGIN_REQUIRED))  # as the last run had found
        self._admission = admission
        self._entries = set(admission.settings.urls)
        self._login_was_asked_for = any(map(looks_like_login, self._entries))
        self._rows = rows
        self._graph = graph
        self._hosts = hosts
        self._turned_away: dict[int, str] = {}  # since the last good page
        self._unchecked: deque[int] = deque(maxlen=_MOST_IN_A_ROW)  # the latest suspects, until the last check
        self._to_check: set[Host] = set()

    def is_behind_login(self, ticket: Ticket, visit: Visit) -> bool:
        target, response = ticket.target, visit.response
        has_landed = target.met.entry and target.hops and response.content_type in HTML_TYPES and not response.location
        if has_landed and not self._login_was_asked_for and is_login_landing(target.url, visit):
            return True
        if target.met != GUESS and self._pages.demands_login(target, visit, ticket.started_at):
            return True
        if target.id in self._pages.suspects and self._admission.may_be_asked_twice(target):
            self._to_check.add(ticket.host)
            self._unchecked.append(target.id)
            self._rows.database.set("login_suspects", list(self._unchecked))  # in case this run is cut short
        return False

    def ends_session(self, ticket: Ticket, visit: Visit) -> bool:
        """For a URL that is behind a login. If the session is over, the URL stays queued."""
        target, pages = ticket.target, self._pages
        # A URL that meets the login page again after the next login is closed to us on its own account.
        if not self.lapse and pages.signed_in and self._rows.get(target.id).rule != Reason.LOGIN_REQUIRED:
            self._turned_away[target.id] = target.url
            if len(self._turned_away) >= self._patience(ticket, visit) or pages.is_everywhere or target.met.entry:
                self._end_session(target.url)
        return self.lapse is not None

    def _patience(self, ticket: Ticket, visit: Visit) -> int:
        """A form that is served in a page's place needs no probe to be known."""
        is_in_place = visit.facts and visit.facts.login_form and not ticket.target.hops
        if is_in_place or not self._hosts.probe(ticket.host):
            return self._pages.patience
        # The probe decides, unless it is the entry page, which may well be public.
        return _MOST_IN_A_ROW if ticket.host.state.good_url in self._entries else sys.maxsize

    def probed(self, ticket: Ticket, visit: Visit) -> None:
        """The page that is asked for is one that had worked."""
        pages, target = self._pages, ticket.target
        if pages.signed_in and has_way_back(visit.response.location, target.url):
            pages.note_login_page(visit.response.location)
            is_over = True
        elif visit.response.location or visit.response.status == 401:
            is_over = bool(self._turned_away) and pages.demands_login(target, visit, ticket.started_at)
        else:  # a host's good page is never one with a login form
            has_form = bool(visit.facts and visit.facts.login_form)
            is_over = has_form and bool(pages.suspects) and target.url == ticket.host.state.good_url
        if is_over:
            self._end_session(target.url)

    def check_at_the_end(self) -> None:
        """A session may lapse on the last pages, and then too few of them show the login form to prove it."""
        while self._to_check:
            self._hosts.probe(self._to_check.pop())

    def got_page(self, host: Host) -> None:
        if host.urgent is None:  # else it was in flight beside those that the probe is out for
            self._turned_away.clear()

    def _end_session(self, url: str) -> None:
        url = next(iter(self._turned_away.values()), url)
        self.lapse = Stop(Cause.LOGIN_LAPSED, f"the login has lapsed, or did not work: {url} leads to a login page")

    def wind_up(self, *, ran_to_the_end: bool) -> None:
        """Queue again what a lapse has spoilt.

        This waits until the run is over, since answers from before the lapse was known are committed after it.
        """
        rows = self._rows
        if self.lapse or ran_to_the_end:
            rows.database.set("login_suspects", [])
        if not self.lapse:
            return
        for id in {*self._turned_away, *rows.ids_failed_for(Reason.LOGIN_REQUIRED)}:
            if rows.get(id).state != State.ABSENT:
                rows.set_state(id, _AWAITS_LOGIN)
        for row in rows.redirects():  # sent there before it was known for a login page
            if self._pages.is_login_page(row.location or row.url):
                rows.set_state(row.id, _AWAITS_LOGIN)
                for step in rows.leads(row.id):
                    if rows.get(-step).state != State.SAVED:
                        self._graph.forget(-step)
        for id in self._pages.suspects:
            rows.distrust_copy(id)
