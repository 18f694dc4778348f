"""The crawl's cookies. They live with the frontier, and travel to a visit and back as plain text."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy, MozillaCookieJar
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.request import Request

from crawler.config.files import read_text
from crawler.errors import ConfigError
from crawler.fetch.credentials import Credentials
from crawler.policy.suffixes import is_public_suffix
from crawler.urls import host_of, origin_of

_BYTES_OF_A_DOMAIN = 7000  # servers commonly refuse a header of more than 8 KB
_SPARED = 30


class _Policy(DefaultCookiePolicy):
    def return_ok_domain(self, cookie: Cookie, request: Request) -> bool:
        return _may_go_to(cookie, host_of(request.full_url)) and super().return_ok_domain(cookie, request)


def _may_go_to(cookie: Cookie, host: str) -> bool:
    """A cookie for a public suffix such as co.uk is for no host under it, wherever we have it from."""
    domain = cookie.domain.lstrip(".")
    return not cookie.domain.startswith(".") or domain == host or not is_public_suffix(domain)


def _new_jar() -> MozillaCookieJar:
    # As in browsers, a cookie with no Domain is not for subdomains.
    return MozillaCookieJar(policy=_Policy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))


def _shelf(host: str) -> str:
    """The same for all hosts that can share a cookie."""
    return ".".join(host.removesuffix(".local").strip(".[]").split(".")[-2:])


def _evict(jar: CookieJar) -> None:
    """A site that sets a new cookie on every page would soon answer 400 to them all.

    A session's cookies are among the first to be set, and a bounce needs the last, so those between go.
    """
    by_domain: dict[str, list[Cookie]] = defaultdict(list)
    for cookie in jar:
        by_domain[cookie.domain].append(cookie)
    for cookies in by_domain.values():
        excess = sum(map(_length, cookies)) - _BYTES_OF_A_DOMAIN
        for cookie in cookies[_SPARED:-2]:
            if excess <= 0:
                break
            excess -= _length(cookie)
            jar.clear(cookie.domain, cookie.path, cookie.name)


def _length(cookie: Cookie) -> int:
    return len(f"{cookie.name}={cookie.value}; ")


class Cookies:
    def __init__(self, credentials: Credentials, path: Path) -> None:
        self._credentials = credentials
        self._path = path
        self._jars: dict[str, CookieJar] = defaultdict(_new_jar)  # a jar looks at all it holds for each request
        self._next_save = 0.0
        self._impostors: dict[str, CookieJar] = defaultdict(_new_jar)  # by origin
        self._any = False
        self._changed = False
        if path.is_file() and not path.is_symlink():
            self._add(read_cookie_file(str(path), forgiving=True))

    def load(self, cookies: list[Cookie]) -> int:
        """Take those that are for the entry hosts, and count them. The rest of a browser's are not our business."""
        hosts = {f".{prefix}{host}" for host in self._credentials.hosts for prefix in ("", "www.")}

        def related(domain: str) -> bool:
            domain = "." + domain.lstrip(".").removesuffix(".local")
            return any(host.removesuffix(".local").endswith(domain) or domain.endswith(host) for host in hosts)

        ours = [cookie for cookie in cookies if related(cookie.domain)]
        self._add(ours)
        self._changed = True
        return len(ours)

    def clear(self) -> None:
        self._jars.clear()

    def _add(self, cookies: list[Cookie]) -> None:
        for cookie in cookies:
            self._jars[_shelf(cookie.domain)].set_cookie(cookie)
            self._any = True

    def _jar_for(self, url: str) -> CookieJar:
        return (
            self._impostors[origin_of(url)] if self._credentials.is_impostor(url) else self._jars[_shelf(host_of(url))]
        )

    def header_for(self, url: str) -> str:
        if not self._any:
            return ""
        request = Request(url)
        self._jar_for(url).add_cookie_header(request)
        return request.get_header("Cookie", "")

    def for_browser(self, url: str) -> list[dict[str, Any]]:
        """Every cookie that a page at `url` could send to its own host, whatever the path."""
        host = host_of(url)
        found = []
        for cookie in self._jar_for(url):
            shared = cookie.domain.startswith(".") and _may_go_to(cookie, host)
            if cookie.domain in (host, f"{host}.local") or (shared and f".{host}".endswith(cookie.domain)):
                found.append(
                    {
                        "name": cookie.name,
                        "value": cookie.value or "",
                        "domain": cookie.domain if shared else host,
                        "path": cookie.path,
                        "secure": cookie.secure,
                        "httpOnly": any(map(cookie.has_nonstandard_attr, ("HttpOnly", "httponly", "HTTPOnly"))),
                        "expires": cookie.expires or -1,
                    }
                )
        return found

    def learn(self, set_cookies: Iterable[tuple[str, str]]) -> None:
        for url, value in set_cookies:
            if len(value) > 8192 or not value.isprintable():  # browsers drop these too
                continue
            headers = Message()
            headers["Set-Cookie"] = value
            response: Any = SimpleNamespace(info=lambda headers=headers: headers)
            self._jar_for(url).extract_cookies(response, Request(url))
            self._any = self._changed = True
            _evict(self._jar_for(url))

    def save_if_due(self) -> None:
        """With every commit, unless there are so many cookies that this would slow the crawl."""
        if (began := time.monotonic()) >= self._next_save:
            self.save()
            self._next_save = began + 20 * (time.monotonic() - began)

    def save(self) -> None:
        if not self._changed:
            return
        self._changed = False
        everything = _new_jar()
        for cookie in chain.from_iterable(self._jars.values()):
            everything.set_cookie(cookie)
        if not len(everything):
            self._path.unlink(missing_ok=True)
            return
        draft = self._path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        everything.save(str(draft), ignore_discard=True)
        os.replace(draft, self._path)


def read_cookie_file(path: str, *, forgiving: bool = False) -> list[Cookie]:
    """Netscape's format as browsers' exporters write it. The standard library's reader rejects most of those."""
    cookies = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        try:
            domain, subdomains, cookie_path, secure, expiry, *rest = line.split("\t" if "\t" in line else None, 6)
            if rest and expiry.strip() and not expiry.replace(".", "").lstrip("-").isdecimal():
                raise ValueError
            # The expiry is empty for a session cookie that we saved, and 0 for one that a browser did.
            expires = max(0, int(float(expiry or 0))) or None
            name, value = (*rest, "")[:2]
        except (ValueError, OverflowError):
            if forgiving:
                continue
            raise ConfigError(
                f"{path}, line {number}: not a cookie. Export cookies in the Netscape format (cookies.txt)"
            ) from None
        if (expires and expires < time.time()) or not (name + value).isprintable():
            continue
        domain = domain.lower()
        shared = "." in domain.strip(".") and (subdomains.upper() == "TRUE" or domain.startswith("."))
        domain = domain.lstrip(".")
        shared = shared and not domain.replace(".", "").isdecimal()
        domain = f".{domain}" if shared else domain if "." in domain else f"{domain}.local"  # the jar's spelling
        cookies.append(
            Cookie(
                0, name, value, None, False, domain, shared, shared, cookie_path, True,
                secure.upper() == "TRUE", expires, expires is None, None, None, {},
            )
        )  # fmt: skip
    return cookies
