"""The crawl's cookies. They live with the frontier, and travel to a visit and back as plain text."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from crawler.clock import Clock
from crawler.fetch.cookie import Cookie, parse_set_cookie
from crawler.fetch.cookie_file import read_cookie_file, write_cookie_file
from crawler.fetch.credentials import Credentials
from crawler.policy.suffixes import is_address
from crawler.urls import host_of, origin_of, path_of

_BYTES_OF_A_DOMAIN = 7000  # servers commonly refuse a header of more than 8 KB
_SPARED = 30


class _Jar:
    def __init__(self) -> None:
        self.by_domain: dict[str, dict[tuple[bool, str, str], Cookie]] = defaultdict(dict)  # oldest first

    def add(self, cookie: Cookie, now: float) -> None:
        cookies, key = self.by_domain[cookie.domain], (cookie.shared, cookie.path, cookie.name)
        if cookie.is_live(now):
            cookies[key] = cookie._replace(imported=True) if key in cookies and cookies[key].imported else cookie
        else:
            cookies.pop(key, None)

    def evict(self, domain: str) -> None:
        """A site that sets a new cookie on every page would soon answer 400 to them all.

        A session's cookies are among the first to be set, and a bounce needs the last, so those between go.
        What the user imported never does: any of it may be the session.
        """
        cookies = self.by_domain[domain]
        excess = sum(map(_length, cookies.values())) - _BYTES_OF_A_DOMAIN
        for key in [key for key, each in cookies.items() if not each.imported][_SPARED:-2]:
            if excess <= 0:
                break
            excess -= _length(cookies.pop(key))

    def for_host(self, host: str, now: float) -> list[Cookie]:
        labels = host.split(".")
        shelves = (self.by_domain.get(".".join(labels[start:]), {}) for start in reversed(range(len(labels))))
        return [each for shelf in shelves for each in shelf.values() if each.is_live(now) and each.is_for_host(host)]


def _length(cookie: Cookie) -> int:
    return len(cookie.pair) + len("; ")


@lru_cache(maxsize=256)
def _is_loopback(host: str) -> bool:
    """Browsers count this machine as secure, whatever the scheme."""
    return ip_address(host).is_loopback if is_address(host) else f".{host}".rstrip(".").endswith(".localhost")


class Cookies:
    def __init__(self, credentials: Credentials, path: Path, clock: Clock) -> None:
        self._credentials = credentials
        self._clock = clock
        self._path = path
        self._jar = _Jar()
        self._untrusted_jars: dict[str, _Jar] = defaultdict(_Jar)  # by origin
        self._next_save = 0.0
        self._any = False
        self._changed = False
        if path.is_file() and not path.is_symlink():
            self._add(read_cookie_file(str(path), forgiving=True))

    def load(self, cookies: list[Cookie]) -> int:
        """Take those that are for the entry hosts, and count them. The rest of a browser's are not our business."""
        hosts = {f".{prefix}{host}" for host in self._credentials.hosts for prefix in ("", "www.")}

        def related(domain: str) -> bool:
            return any(host.endswith(f".{domain}") or f".{domain}".endswith(host) for host in hosts)

        ours = [cookie._replace(imported=True) for cookie in cookies if related(cookie.domain)]
        self._add(ours)
        self._changed = True
        return len(ours)

    def clear(self) -> None:
        self._jar, self._changed = _Jar(), True

    def _add(self, cookies: list[Cookie]) -> None:
        for cookie in cookies:
            self._jar.add(cookie, self._clock.date())
            self._any = True

    def _jar_for(self, url: str) -> _Jar:
        return self._untrusted_jars[origin_of(url)] if self._credentials.is_untrusted_origin(url) else self._jar

    def header_for(self, url: str) -> str:
        if not self._any:
            return ""
        path, host = path_of(url), host_of(url)
        is_secure = url.startswith("https:") or _is_loopback(host)
        found = self._jar_for(url).for_host(host, self._clock.date())
        found = [each for each in found if each.is_for_path(path) and (is_secure or not each.secure)]
        return "; ".join(each.pair for each in sorted(found, key=lambda each: -len(each.path)))

    def for_browser(self, url: str) -> list[dict[str, Any]]:
        """Every cookie that a page at `url` could send to its own host, whatever the path."""
        return [
            {
                "name": cookie.name,
                "value": cookie.value,
                "domain": cookie.dotted_domain,
                "path": cookie.path,
                "secure": cookie.secure,
                "httpOnly": cookie.http_only,
                "expires": cookie.expires or -1,
            }
            for cookie in self._jar_for(url).for_host(host_of(url), self._clock.date())
        ]

    def learn(self, set_cookies: Iterable[tuple[str, str]]) -> None:
        now = self._clock.date()
        for url, header in set_cookies:
            if cookie := parse_set_cookie(url, header, now):
                jar = self._jar_for(url)
                jar.add(cookie, now)
                jar.evict(cookie.domain)
                self._any = self._changed = True

    def save_if_due(self) -> None:
        """With every commit, unless there are so many cookies that this would slow the crawl."""
        if (began := self._clock.now()) >= self._next_save:
            self.save()
            self._next_save = began + 20 * (self._clock.now() - began)

    def save(self) -> None:
        if self._changed:
            self._changed = False
            write_cookie_file(self._path, (each for shelf in self._jar.by_domain.values() for each in shelf.values()))
