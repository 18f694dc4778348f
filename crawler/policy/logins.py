"""Telling a login page from the page that was asked for."""

import re
from urllib.parse import parse_qsl

from crawler.model import HTML_TYPES, LINK, PageFacts, Target, Visit
from crawler.urls import origin_of, path_of, resolve, site_of

_IN_A_ROW = 3
_REMEMBERED = 10_000
_NO_FACTS = PageFacts()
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


def has_way_back(location: str, url: str) -> bool:
    """Whether a redirect from `url` says to return there afterwards, as one to a login page of any name does."""
    values = (value for _, value in parse_qsl(location.partition("?")[2]))
    return any("/" in value and resolve(url, value) == url for value in values)


def is_login_landing(url: str, visit: Visit) -> bool:
    """For the page that an entry redirected to. A home page may have a login box in its header."""
    facts = visit.facts or _NO_FACTS
    bare = len(facts.urls(LINK)) <= 8 and path_of(url) != "/"
    return looks_like_login(url) or (bool(facts.login_form) and (bare or "=http" in url))


class LoginPages:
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

    def note_login_page(self, url: str) -> None:
        self._pages.add(_address(url))

    def is_login_page(self, url: str) -> bool:
        return _address(url) in self._pages or looks_like_login(url)

    def demands_login(self, target: Target, visit: Visit, started_at: float) -> bool:
        """Whether this answer is a login page, or leads to one, in place of what was asked for."""
        response, facts = visit.response, visit.facts or _NO_FACTS
        if not (response.location or facts.login_form or response.status == 401):
            if response.status == 200 and response.content_type in HTML_TYPES:
                self._saw_page_without_form(started_at)
            return False
        if self.is_login_page(target.url):
            return self.signed_in and target.hops > 0 and bool(facts.login_form)
        if response.location:
            return self.signed_in and self.is_login_page(response.location)
        if self._form and (response.status == 401 or facts.login_form == self._form):
            return True
        if not facts.login_form or len(self._shown) > _REMEMBERED:
            return False
        return self._is_unexpected_form(target, started_at) or self._is_repeated_form(target, facts)

    def _saw_page_without_form(self, started_at: float) -> None:
        self.forms_are_rare = True
        if started_at > self._run_began:  # else it is a late answer from before the run of forms
            self._in_a_row = 0

    def _is_unexpected_form(self, target: Target, started_at: float) -> bool:
        if not (self.signed_in and self.forms_are_rare):
            return False
        if target.hops:  # a login page, whatever it is called
            self.note_login_page(target.url)
            return True
        self._in_a_row += 1
        self._run_began = max(self._run_began, started_at)
        return self.is_everywhere

    def _is_repeated_form(self, target: Target, facts: PageFacts) -> bool:
        """Many sites put a login form on every page, and have a few names for one page.

        Only the very same text at still more paths stands in for the pages.
        """
        paths = self._shown.setdefault(hash((facts.login_form, facts.title, *(facts.blocks or ()))), {})
        if len(paths) < (1 if self.signed_in else 3):
            paths[path_of(target.url)] = target.id
        if path_of(target.url) not in paths:
            self.suspects.update(paths.values())
            return True
        if self.signed_in and self.forms_are_rare:
            self.suspects.add(target.id)
        return False

    @property
    def is_everywhere(self) -> bool:
        return self._in_a_row >= _IN_A_ROW


def _address(url: str) -> str:
    """Many applications serve every page from one path, so the query counts, less where it says to go afterwards."""
    parameters = sorted(each for each in url.partition("?")[2].split("&") if each and not _WAY_BACK.match(each))
    return f"{site_of(url)}{path_of(url)}?{'&'.join(parameters)}"
