"""The small grammars inside attributes and headers. None of these raises, and each takes linear time."""

import re
from collections.abc import Iterator
from datetime import UTC
from functools import lru_cache

_SRCSET_URL = re.compile(r"[^ \t\n\f\r,][^ \t\n\f\r]*")
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]+|\([^)]*\)?)*")
_REFRESH = re.compile(r"\s*+([\d.]++)(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?", re.I)
_LINK = re.compile(r'<([^<>]*+)>((?:[^,"<]++|"(?:[^"\\]|\\.)*+"?)*+)')
_LINK_PARAMETER = re.compile(r';\s*+([^\s=;]*+)\s*+(?:=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s;]*+)))?')
_LIST_ITEM = re.compile(r'(?:[^,"]++|"(?:[^"\\]|\\.)*+"?)++')
_MEDIA_TYPE = re.compile(r"""[\s"']*+([^\s;(/"']++/[^\s;("']++)""")
_CHARSET = re.compile(r"""(?:^|[\s;])charset\s*+=[\s"']*+([\w:.-]++)""", re.I)
_ROBOTS_DIRECTIVES_WITH_VALUES = (
    "unavailable_after",
    "max-snippet",
    "max-image-preview",
    "max-video-preview",
)
_NOINDEX = re.compile(r"(?:^|[,\n])[^\S\n]*+(?:noindex|none)\b", re.I)

Span = tuple[int, int]


def srcset_spans(value: str) -> Iterator[Span]:
    """Where the URLs are in a srcset. A comma ends a URL only at the URL's very end."""
    position = 0
    while match := _SRCSET_URL.search(value, position):
        url = match[0].rstrip(",")
        yield match.start(), match.start() + len(url)
        position = match.end()
        if url == match[0] and (descriptors := _SRCSET_DESCRIPTORS.match(value, position)):
            position = descriptors.end()


def refresh_spans(value: str) -> Iterator[Span]:
    """Where the URL is, if anywhere, in a Refresh such as `5; url='next.html'`."""
    if not (match := _REFRESH.match(value)):
        return
    start, end = match.end(), len(value)
    if (quote := value[start : start + 1]) in ("'", '"'):
        start += 1
        end = start + len(value[start:].partition(quote)[0])
    if start < end:
        yield start, end


def refresh_seconds(value: str) -> float:
    """How long a Refresh waits."""
    return float(match[1].partition(".")[0] or 0) if (match := _REFRESH.match(value)) else 0


def link_header(value: str) -> Iterator[tuple[str, str]]:
    """Each (URL, rel) of a Link header."""
    for url, parameters in _LINK.findall(value):
        found = _LINK_PARAMETER.findall(parameters)
        yield url, next((quoted or bare for name, quoted, bare in found if name.lower() == "rel"), "")


@lru_cache(maxsize=64)
def content_type(value: str) -> tuple[str, str]:
    """The media type in lower case, and the charset. Of several, the last that is a type counts, as in browsers."""
    kind = charset = ""
    for item in _LIST_ITEM.findall(value):
        found = _MEDIA_TYPE.match(item)
        if found and found[1] != "*/*":
            label = _CHARSET.search(item)
            charset = label[1] if label else charset if found[1].lower() == kind else ""
            kind = found[1].lower()
    return kind, charset


def media_type(value: str) -> str:
    return content_type(value)[0]


def download_name(disposition: str) -> str:
    """The file name in a Content-Disposition, as the server gave it: it is not safe to use as it is."""
    if not disposition:
        return ""
    from email.message import Message  # slow to import, and most commands never need it

    message = Message()
    try:
        message["Content-Disposition"] = disposition[:2000]
        return message.get_filename("")
    except (ValueError, TypeError):
        return ""


def timestamp(value: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None


def says_noindex(value: str) -> bool:
    """Whether a robots meta tag or X-Robots-Tag says so to every crawler."""
    return _NOINDEX.search(value) is not None


def says_nofollow(value: str, token: str) -> bool:
    """Whether a robots meta tag or X-Robots-Tag tells the crawler called `token` not to follow links."""
    for line in value.lower().split("\n"):  # one for each header
        for_us = True
        for directive in line.split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and name in _ROBOTS_DIRECTIVES_WITH_VALUES:
                continue
            if colon:
                for_us = name == token.lower()
            if for_us and {"nofollow", "none"} & set((rest if colon else name).split()):
                return True
    return False
