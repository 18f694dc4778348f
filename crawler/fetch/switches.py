"""Links that switch a site to another language, currency or layout, by a cookie.

A crawl follows every link, so it would throw every switch, and save the rest of the site in whichever came last.
"""

import re
from urllib.parse import parse_qsl, unquote

from crawler.model import Request, Response
from crawler.urls import path_of

_EDITION = re.compile(r"(?:lang|language|locale|culture|currency)(?:[_-]?(?:id|code))?$", re.I).search
_CONSENT = re.compile(r"consent|accept|agree|confirm|cookie|adult|(?<![a-z])age|=(?:yes|ok)$", re.I).search
_LONGEST_CHOICE = 12  # characters; a longer value is a session's id


def cookies_to_keep(request: Request, response: Response) -> list[tuple[str, str]]:
    """All but the switches. What an entry URL or a spider asks for is the user's own choice."""
    roles = request.roles
    if roles.entry or request.call or not roles.shown or _leads_on(request, response.location):
        return response.cookies
    address, _, query = request.url.lower().partition("?")
    choices = {value for _, value in parse_qsl(query)}
    if response.location:  # a page's own path is no choice, but that of /currency/eur is
        choices.update(unquote(path_of(address)).split("/"))
    return [cookie for cookie in response.cookies if not _is_switch(cookie[1], choices - {""})]


def _leads_on(request: Request, location: str) -> bool:
    """A switch redirects back to where the reader was. A door leads on, or checks that its cookie has come."""
    if not location:
        return False
    ways_back = {"/", path_of(request.url), path_of(request.referrer or request.url)}
    return location == request.url or path_of(location) not in ways_back


def _is_switch(set_cookie: str, choices: set[str]) -> bool:
    name, _, value = (part.strip(' "') for part in set_cookie.partition(";")[0].lower().partition("="))
    if _EDITION(name):
        return True
    return value in choices and len(value) <= _LONGEST_CHOICE and not _CONSENT(f"{name}={value}")
