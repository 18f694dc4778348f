"""Telling a login page from the page that was asked for."""

import re

from crawler.model import Job, Outcome, Role
from crawler.urls import path_of, site_of

_LOGIN_PATH = re.compile(
    r"[/_:.-](?:user)?(?:log|sign)[-_]?(?:in|on)(?:\.\w+)?/?$|/(?:sso|authorize|sessions?/new|auth)/?$", re.I
)


def looks_like_login(url: str) -> bool:
    return bool(_LOGIN_PATH.search(path_of(url)))


def is_foreign_login(url: str, outcome: Outcome) -> bool:
    """For the page on another host that an entry led to. A site that has moved may have a login box in its header."""
    bare = len(outcome.links.get(Role.LINK, ())) <= 8 and path_of(url) != "/"
    return looks_like_login(url) or (bool(outcome.login_form) and (bare or "=http" in url))


class LoginWall:
    def __init__(self, *, signed_in: bool, form_url: str = "", form: str = "") -> None:
        """`form_url` and `form` are the page and the signature of the form that we logged in with, if any."""
        self.signed_in = signed_in
        self.patience = 1 if form_url else 3  # hits in a row that mean the session is over
        self._form_url = form_url
        self._form = form
        self._shown: dict[int, dict[str, int]] = {}  # by fingerprint: the row that showed it, by path

    def _is_login_page(self, url: str) -> bool:
        ours = self._form_url
        if ours and site_of(url) == site_of(ours) and path_of(url) == path_of(ours) != "/":
            return True
        return looks_like_login(url)

    def stands_before(self, job: Job, outcome: Outcome) -> bool:
        if not (outcome.location or outcome.login_form or outcome.status == 401) or self._is_login_page(job.url):
            return False
        if outcome.location:
            return self.signed_in and self._is_login_page(outcome.location)
        if self._form_url and (outcome.status == 401 or outcome.login_form == self._form):
            return True
        if not outcome.login_form or len(self._shown) > 10_000:
            return False
        # Many sites put a login form on every page, and have a few names for one page.
        # Only the very same text at still more paths is a wall.
        paths = self._shown.setdefault(_fingerprint(outcome), {})
        if len(paths) < (1 if self.signed_in else 3):
            paths[path_of(job.url)] = job.id
        return path_of(job.url) not in paths

    def first_shown_by(self, outcome: Outcome) -> list[int]:
        """The rows that got this login page when nothing yet showed that it was one."""
        return list(self._shown.get(_fingerprint(outcome), {}).values())


def _fingerprint(outcome: Outcome) -> int:
    return hash((outcome.login_form, outcome.title, *(outcome.blocks or ())))
