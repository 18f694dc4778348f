"""One cookie, and how a Set-Cookie header makes it (RFC 6265, section 5).

The standard library's jar is older than that: it loses deletions, and cookies with odd attributes.
"""

import calendar
import re
from typing import NamedTuple

from crawler.policy.suffixes import is_address, is_public_suffix
from crawler.urls import host_of, path_of

_LONGEST = 8192
_LONGEST_LIFE = 400 * 24 * 3600  # that browsers grant a Max-Age
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_DATE_TOKEN = re.compile(r"[0-9A-Za-z:]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Each token of a date is the first of these that it fits, and that is still missing.
_DATE_PARTS = {
    "time": re.compile(r"\d\d?:\d\d?:\d\d?(?!\d)"),
    "day": re.compile(r"\d\d?(?!\d)"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)"),
}


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str  # with no leading dot
    shared: bool  # with the domain's subdomains
    path: str
    secure: bool = False
    http_only: bool = False
    expires: int | None = None  # None for a session's
    imported: bool = False  # the user gave it, or the one that it replaced

    @property
    def pair(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value

    @property
    def dotted_domain(self) -> str:
        """As browsers and cookie files spell it."""
        return "." * self.shared + self.domain

    def is_live(self, now: float) -> bool:
        return self.expires is None or self.expires > now

    def is_for_host(self, host: str) -> bool:
        """A cookie for a public suffix such as co.uk is for no host under it, wherever we have it from."""
        if host == self.domain:
            return True
        is_under = self.shared and host.endswith(f".{self.domain}")
        return is_under and not is_address(host) and not is_public_suffix(self.domain)

    def is_for_path(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path if self.path.endswith("/") else self.path + "/")


def parse_set_cookie(url: str, header: str, now: float) -> Cookie | None:
    """None for one that a browser would ignore. One that is not live deletes its namesake."""
    if len(header) > _LONGEST or CONTROL_CHARACTER.search(header.replace("\t", "")):
        return None
    pair, *attributes = header.replace("\t", " ").split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    given: dict[str, str] = {}
    by_age = by_date = None
    for attribute in attributes:
        key, _, text = (part.strip() for part in attribute.lower().partition("="))
        given[key] = attribute.partition("=")[2].strip()
        if key == "max-age" and re.fullmatch(r"[+-]?[0-9]+", text):
            by_age = int(now + max(-1.0, min(float(text), _LONGEST_LIFE)))
        elif key == "expires" and (date := _parse_date(text)) is not None:
            by_date = date
    host, domain, path = host_of(url), _ascii(given.get("domain", "").removeprefix(".")), given.get("path", "")
    cookie = Cookie(
        name.strip(" "),
        value.strip(" "),
        domain or host,
        shared=bool(domain) and "." in host and not is_address(host),
        path=path if path.startswith("/") else path_of(url).rpartition("/")[0] or "/",
        secure="secure" in given,
        http_only="httponly" in given,
        expires=by_date if by_age is None else by_age,
    )
    return cookie if cookie.pair and cookie.is_for_host(host) else None


def _parse_date(text: str) -> int | None:
    found: dict[str, str] = {}
    for token in _DATE_TOKEN.findall(text):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match[0]
                break
    if len(found) < len(_DATE_PARTS):
        return None
    year, day = int(found["year"]), int(found["day"])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    hour, minute, second = map(int, found["time"].split(":"))
    if not 1 <= day <= 31 or hour > 23 or minute > 59 or second > 59:
        return None
    return calendar.timegm((year, _MONTHS.index(found["month"]) + 1, day, hour, minute, second))


def _ascii(domain: str) -> str:
    try:
        return domain.lower().encode("idna").decode()
    except UnicodeError:
        return domain
