"""Passwords and custom headers, and the sites that may see them."""

from collections.abc import Iterable, Mapping

from crawler.urls import host_of, site_of


class Credentials:
    def __init__(self, entries: Iterable[str], headers: Mapping[str, str], passwords: Mapping[str, str]) -> None:
        """`passwords` holds a user:password for each entry site that has one."""
        entries = list(entries)
        self.headers = {name: value for name, value in headers.items() if value}
        self.passwords = dict(passwords)
        self.hosts = {host_of(url).removeprefix("www.") for url in entries}
        self._sites = {site_of(url) for url in entries}
        self._given_for_http = {site_of(url) for url in entries if url.startswith("http:")}

    def __repr__(self) -> str:
        return "Credentials(...)"

    def apply_to(self, url: str) -> bool:
        return site_of(url) in (self._given_for_http if url.startswith("http:") else self._sites)

    def is_untrusted_origin(self, url: str) -> bool:
        """The entry's host, but another port or a step down to http: cookies' own rules would let it in."""
        return not self.apply_to(url) and host_of(url).removeprefix("www.") in self.hosts
