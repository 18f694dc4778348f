"""The request headers that take some thought: Referer, and the conditions of a refresh."""

import re

from crawler.model import Request, Response, Withheld
from crawler.urls import origin_of

_LONGEST_REFERER = 4096  # past which browsers send the origin
_CODING_SUFFIX = re.compile(r'[-;](?:gzip|br|zstd|deflate)(?="$)')


def referer(source: str, url: str, withheld: int = 0) -> str:
    """By browsers' default policy, strict-origin-when-cross-origin, less what is withheld. No URL has a password."""
    source = source.partition("#")[0]
    if source.startswith("https:") and url.startswith("http:"):
        return ""
    origin = origin_of(source) + "/"
    is_at_home = url.startswith(origin)
    if withheld and withheld & (Withheld.AT_HOME if is_at_home else Withheld.ABROAD):
        return ""
    is_whole = is_at_home and len(source) <= _LONGEST_REFERER and not (withheld and withheld & Withheld.PATH)
    return source if is_whole else origin


class Conditions:
    """Apache adds -gzip to the ETag of what it compresses, and then knows only the plain one. So both are offered."""

    def __init__(self) -> None:
        self._literal: set[str] = set()  # origins that take no list of ETags

    def headers_for(self, request: Request) -> dict[str, str]:
        tag = request.conditions.get("If-None-Match", "")
        plain = _CODING_SUFFIX.sub("", tag)
        if plain == tag or origin_of(request.url) in self._literal:
            return request.conditions
        return request.conditions | {"If-None-Match": f"{plain}, {tag}"}

    def learn(self, request: Request, head: Response) -> None:
        tag = head.headers.get("etag", "")
        is_unchanged = head.status == 200 and tag == request.conditions.get("If-None-Match")
        if is_unchanged and _CODING_SUFFIX.search(tag):
            self._literal.add(origin_of(request.url))
