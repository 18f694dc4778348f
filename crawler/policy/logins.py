"""Telling a login page from the page that was asked for."""

import re
from urllib.parse import parse_qsl

from crawler.model import GUESS, HTML_TYPES, LINK, PageFacts, Target, Visit
from crawler.urls import origin_of, path_of, resolve, site_of

URLS_OF_A_WALL = 4  # that show one page with a login form; a page with a login box may have a few names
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


class Login:
    """Who the crawl is to the site."""

    def __init__(self, entries: list[str], *, signed_in: bool, form_url: str = "", form: str = "") -> None:
        """`form_url` and `form` are the page and the signature of the form that we logged in with, if any."""
        self.signed_in = signed_in
        self._form = form
        self._page = _address(form_url) if form_url and not form_url.endswith(origin_of(form_url) + "/") else ""
        self._was_asked_for = any(map(looks_like_login, entries))

    def is_login_page(self, url: str) -> bool:
        return _address(url) == self._page or looks_like_login(url)

    def is_demanded(self, target: Target, visit: Visit) -> bool:
        """Whether this answer is a login page, or leads to one, in place of what was asked for."""
        response, form = visit.response, (visit.facts or _NO_FACTS).login_form
        has_landed = target.hops and response.content_type in HTML_TYPES and not response.location
        if has_landed and target.roles.entry and not self._was_asked_for and is_login_landing(target.url, visit):
            return True
        if not self.signed_in or not (response.location or form or response.status == 401) or target.roles == GUESS:
            return False
        if self.is_login_page(target.url):
            return bool(target.hops and form)
        if response.location:
            return self.is_login_page(response.location)
        if self._form and (response.status == 401 or form == self._form):
            return True
        return bool(has_landed and form) and is_login_landing(target.url, visit)


def _address(url: str) -> str:
    """Many applications serve every page from one path, so the query counts, less where it says to go afterwards."""
    parameters = sorted(each for each in url.partition("?")[2].split("&") if each and not _WAY_BACK.match(each))
    return f"{site_of(url)}{path_of(url)}?{'&'.join(parameters)}"
