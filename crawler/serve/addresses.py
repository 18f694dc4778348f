"""The local address of each URL. The entry's site keeps its paths, and any other lies under /~/SCHEME/HOST/."""

import re
from collections.abc import Callable

from crawler.urls import origin_of, resolve, site_of

OURS = "/~/"

_ELSEWHERE = re.compile(r"/~/(https?)/([^/?]+)(/.*)", re.S).fullmatch
# An origin that starts a string, an attribute, a url() or an entry of a srcset. JSON may escape its slashes.
# One that stands in running text is for people to read, and is left as it is.
_ORIGIN = re.compile(
    rb"""(["'`(=]|[\dxw],\s*+)(https?:)?(?:\\?/){2}([a-zA-Z0-9.-]++(?::\d++)?|\[[\da-f:]++\](?::\d++)?)(?![\w@])"""
)
# A file's hash no longer holds once its addresses are changed, and a page's policy does not know the new ones.
_CHECKS = re.compile(
    rb"""(<(?:script|link|meta)\s(?:[^<>]{0,2000}?\s)?)(?=integrity\s*=|http-equiv=["']?content-security-policy)""",
    re.I,
)


class Addresses:
    def __init__(self, home: str, has_copies: Callable[[str], bool]) -> None:
        """`home` is the entry's origin. `has_copies` tells whether the folder holds a file of an origin."""
        self._home = home
        self._has_copies = has_copies

    def live(self, target: str, referrer: str) -> list[str]:
        """The URLs that a request's path and query may stand for, the likeliest first."""
        if elsewhere := _ELSEWHERE(target):
            urls = [f"{elsewhere[1]}://{elsewhere[2]}{elsewhere[3]}"]
        else:
            site = site_of(self._home)
            aliases = [f"{scheme}://{www}{site}" for scheme in ("https", "http") for www in ("", "www.")]
            # To another host's stylesheet or script, a path from the root is one of that host.
            asker = _ELSEWHERE(referrer)
            origins = [*([f"{asker[1]}://{asker[2]}"] if asker else []), self._home, *aliases]
            urls = [origin + target for origin in dict.fromkeys(origins)]
        return [url for each in urls if (url := resolve("about:blank", each))]

    def local(self, url: str) -> str:
        """Its path and query here."""
        origin = origin_of(url)
        return self._prefix(origin) + url[len(origin) :]

    def _prefix(self, origin: str) -> str:
        return "" if site_of(origin) == site_of(self._home) else OURS + origin.replace("://", "/")

    def localise(self, text: bytes, here: str, *, is_html: bool) -> bytes:
        """`text`, with each origin that the folder has files of replaced by its place under the origin `here`."""

        def replacement(found: re.Match[bytes]) -> bytes:
            before, scheme, host = (part.decode() for part in found.groups(b""))
            origin = f"{scheme or self._home.partition('//')[0]}//{host.lower()}"
            if (prefix := self._prefix(origin)) and not self._has_copies(origin):
                return found[0]
            return f"{before}{here if scheme else here.removeprefix('http:')}{prefix}".encode()

        text = _ORIGIN.sub(replacement, text)
        return _CHECKS.sub(rb"\1data-", text) if is_html else text
