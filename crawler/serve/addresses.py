"""The local address of each URL. One site keeps its paths, and any other lies under /~/SCHEME/HOST/."""

import re
from collections.abc import Collection

from crawler.urls import origin_of, resolve, site_of

OURS = "/~/"

_ELSEWHERE = re.compile(r"/~/(https?)/([^/?]+)(/.*)", re.S).fullmatch


class Addresses:
    def __init__(self, home: str, here: str, saved: Collection[str]) -> None:
        """The live origin `home` is shown at the local origin `here`. The folder has files of the `saved` origins."""
        self.home = home
        self.here = here
        self._saved = saved
        site = site_of(home)
        self._aliases = [home, *(f"{scheme}://{www}{site}" for scheme in ("https", "http") for www in ("", "www."))]

    def is_home(self, url: str) -> bool:
        return site_of(url) == site_of(self.home)

    def live(self, target: str, referrer: str = "") -> list[str]:
        """The URLs that a request's path and query may stand for, the likeliest first."""
        if elsewhere := _ELSEWHERE(target):
            urls = [f"{elsewhere[1]}://{elsewhere[2]}{elsewhere[3]}"]
        elif target.startswith("/"):
            # To another host's stylesheet or script, a path from the root is one of that host.
            asker = _ELSEWHERE(referrer.removeprefix(self.here))
            origins = [*([f"{asker[1]}://{asker[2]}"] if asker else []), *self._aliases]
            urls = [origin + target for origin in dict.fromkeys(origins)]
        else:
            urls = []
        return [url for each in urls if (url := resolve("about:blank", each))]

    def local(self, url: str) -> str:
        origin = origin_of(url)
        return self._place(origin) + url[len(origin) :]

    def _place(self, origin: str) -> str:
        return self.here if self.is_home(origin) else self.here + OURS + origin.replace("://", "/")

    def place_of(self, origin: str) -> str | None:
        """Where a live origin's paths begin here; None if the folder has no file of it."""
        return self._place(origin) if origin in self._saved or self.is_home(origin) else None

    def places(self) -> dict[str, str]:
        """All that `place_of` knows."""
        return {origin: self._place(origin) for origin in (*self._saved, *self._aliases)}
