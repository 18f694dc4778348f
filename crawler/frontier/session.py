"""Noticing that a login has lapsed, and telling that from a page that is closed to this user."""

import sys

from crawler.frontier.schedule import Site
from crawler.frontier.warden import Warden
from crawler.model import HTML_TYPES, Job, Outcome, Reason, Result, Role, State
from crawler.policy.logins import LoginWall, is_login_landing, looks_like_login
from crawler.store.rows import Rows

_MOST_IN_A_ROW = 10


class Session:
    def __init__(self, wall: LoginWall, entries: list[str], rows: Rows, warden: Warden) -> None:
        self.lapsed = ""
        self._wall = wall
        wall.forms_are_rare = bool(rows.count(State.QUEUED, Reason.LOGIN_REQUIRED))  # as the last run had found
        self._entries = set(entries)
        self._login_was_asked_for = any(map(looks_like_login, entries))
        self._rows = rows
        self._warden = warden
        self._walled: dict[int, str] = {}  # since the last good page

    @property
    def distrusted(self) -> set[int]:
        """The rows whose copies may be the login page, now that the session is known to be over."""
        return self._wall.suspects if self.lapsed else set()

    def is_walled(self, job: Job, outcome: Outcome) -> bool:
        landed = job.roles & Role.ENTRY and outcome.content_type in HTML_TYPES and not outcome.location
        if landed and job.hops and not self._login_was_asked_for and is_login_landing(job.url, outcome):
            return True
        return job.roles != Role.GUESS and self._wall.stands_before(job, outcome)

    def hit_wall(self, site: Site, job: Job, outcome: Outcome) -> Result | None:
        """The URL's result; None if the session is over, and the URL stays queued."""
        if self.lapsed:
            return None
        # A URL that hits the wall again after the next login is closed to us on its own account.
        if self._wall.signed_in and self._rows.get(job.id).reason != Reason.LOGIN_REQUIRED:
            self._walled[job.id] = job.url
            # A canary has no body, so it cannot show a login form that is served in a page's place.
            in_doubt = (job.hops or not outcome.login_form) and self._warden.send_canary(site)
            patience = self._wall.patience
            if in_doubt:  # the canary decides, unless it is the entry page, which may well be public
                patience = _MOST_IN_A_ROW if site.health.good_url in self._entries else sys.maxsize
            enough = len(self._walled) >= patience
            if enough or self._wall.is_everywhere or job.roles & Role.ENTRY:
                self._lapse()
                return None
        where = outcome.location.partition("?")[0] or "its own address"
        return Result(State.FAILED, Reason.LOGIN_REQUIRED, f"leads to a login at {where}")

    def canary_answered(self, job: Job, outcome: Outcome) -> None:
        if self._walled and self._wall.stands_before(job, outcome):
            self._lapse()

    def got_page(self, site: Site) -> None:
        if site.errand is None:  # else it was in flight beside those that the canary is out for
            self._walled.clear()

    def _lapse(self) -> None:
        for id in {*self._walled, *self._rows.ids_failed_for(Reason.LOGIN_REQUIRED)}:
            self._rows.set_state(id, Result(State.QUEUED, Reason.LOGIN_REQUIRED))
        for row in self._rows.redirects():  # sent there before it was known for a login page
            if self._wall.is_login_page(row.location or row.url):
                self._rows.set_state(row.id, Result(State.QUEUED, Reason.LOGIN_REQUIRED))
                for target in self._rows.links(row.id):
                    if self._rows.get(-target).state != State.SAVED:
                        self._rows.forget(-target)
        url = next(iter(self._walled.values()))
        self.lapsed = f"the login has lapsed, or did not work: {url} leads to a login page"
