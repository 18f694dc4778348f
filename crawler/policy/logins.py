"""Telling a login page from the page that was asked for."""

import re

from crawler.model import HTML_TYPES, Job, Outcome, Role
from crawler.urls import origin_of, path_of, site_of

_IN_A_ROW = 3
_LOGIN_PATH = re.compile(
    r"[/_:.-](?:user)?(?:log|sign)[-_]?(?:in|on)(?:(?:/index)?\.\w+)?/?$|/(?:sso|authorize|sessions?/new|auth)/?$", re.I
)
_LOGIN_QUERY = re.compile(
    r"[?&](?:(?:action|act|do|mode|route)=(?:\w+[./])?|title=\w+(?::|%3A))(?:user)?(?:log|sign)[-_]?(?:in|on)(?:&|$)",
    re.I,
)
_WAY_BACK = re.compile(
    r"[^=]*(?:next|return|redir|back|continue|dest|goto|from|came|state|nonce)|[^=]*=.*(?:/|%2F)", re.I
)


def looks_like_login(url: str) -> bool:
    return bool(_LOGIN_PATH.search(path_of(url)) or _LOGIN_QUERY.search(url))


def is_login_landing(url: str, outcome: Outcome) -> bool:
    """For the page that an entry redirected to. A home page may have a login box in its header."""
    bare = len(outcome.links.get(Role.LINK, ())) <= 8 and path_of(url) != "/"
    return looks_like_login(url) or (bool(outcome.login_form) and (bare or "=http" in url))


class LoginWall:
    def __init__(self, *, signed_in: bool, form_url: str = "", form: str = "") -> None:
        """`form_url` and `form` are the page and the signature of the form that we logged in with, if any."""
        self.signed_in = signed_in
        self.patience = 1 if form_url else _IN_A_ROW  # hits that mean the session is over
        self.forms_are_rare = False  # some page had no login form, so the site does not show one everywhere
        self._form = form
        self._pages = {_address(form_url)} if form_url and not form_url.endswith(origin_of(form_url) + "/") else set()
        self._shown: dict[int, dict[str, int]] = {}  # by fingerprint: the row that showed it, by path
        self._in_a_row = 0  # pages with a login form, since the last without one
        self._run_began = 0.0  # when the latest request among them was sent
        self.suspects: set[int] = set()  # rows that were let through with what may have been the login page

    def is_login_page(self, url: str) -> bool:
        return _address(url) in self._pages or looks_like_login(url)

    def stands_before(self, job: Job, outcome: Outcome) -> bool:
        if not (outcome.location or outcome.login_form or outcome.status == 401):
            if outcome.status == 200 and outcome.content_type in HTML_TYPES and not job.errand:
                self.forms_are_rare = True
                if job.started_at > self._run_began:  # else it is a late answer from before them
                    self._in_a_row = 0
            return False
        if self.is_login_page(job.url):
            return self.signed_in and job.hops > 0 and bool(outcome.login_form)
        if outcome.location:
            return self.signed_in and self.is_login_page(outcome.location)
        if self._form and (outcome.status == 401 or outcome.login_form == self._form):
            return True
        if not outcome.login_form or len(self._shown) > 10_000:
            return False
        if self.signed_in and self.forms_are_rare:
            if job.hops:  # a login page, whatever it is called
                self._pages.add(_address(job.url))
                return True
            self._in_a_row += 1
            self._run_began = max(self._run_began, job.started_at)
            if self.is_everywhere:
                return True
        # Many sites put a login form on every page, and have a few names for one page.
        # Only the very same text at still more paths is a wall.
        paths = self._shown.setdefault(_fingerprint(outcome), {})
        if len(paths) < (1 if self.signed_in else 3):
            paths[path_of(job.url)] = job.id
        if path_of(job.url) not in paths:
            self.suspects.update(paths.values())
            return True
        if self.signed_in and self.forms_are_rare:
            self.suspects.add(job.id)
        return False

    @property
    def is_everywhere(self) -> bool:
        return self._in_a_row >= _IN_A_ROW


def _address(url: str) -> str:
    """Many applications serve every page from one path, so the query counts, less where it says to go afterwards."""
    parameters = sorted(each for each in url.partition("?")[2].split("&") if each and not _WAY_BACK.match(each))
    return f"{site_of(url)}{path_of(url)}?{'&'.join(parameters)}"


def _fingerprint(outcome: Outcome) -> int:
    return hash((outcome.login_form, outcome.title, *(outcome.blocks or ())))
