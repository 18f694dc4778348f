"""The URLs in a stylesheet or a style attribute, by the tokens of CSS Syntax Level 3.

Real pages carry hundreds of kilobytes of CSS with a handful of URLs. So no tokens are built: one pattern passes over
everything, comments, strings and escapes included, up to the next place where a URL may begin.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache

from crawler.read.scripts import Mention

_SPACE = r"[ \t\n\r\f]"
_NEWLINE = r"(?:\r\n|[\n\r\f])"
_ESCAPE = rf"\\(?>[0-9a-fA-F]{{1,6}}(?:\r\n|{_SPACE})?|[^\n\r\f]|\Z)"
_ANY_ESCAPE = rf"{_ESCAPE}|\\{_NEWLINE}"  # a string may go on over a line's end
_IN_NAME = r"[^\x01-,./:-@\[-^`{-\x7f]"
_NAME = rf"(?:{_IN_NAME}++|{_ESCAPE})*+"
_COMMENT = r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_GAP = rf"(?:{_SPACE}++|{_COMMENT})*+"
_IN_DOUBLE, _IN_SINGLE = (rf"(?:[^{quote}\\\n\r\f]++|{_ANY_ESCAPE})*+" for quote in "\"'")
_STRING = f""""{_IN_DOUBLE}"?+|'{_IN_SINGLE}'?+"""
_FUNCTIONS = ("url", "image-set", "-webkit-image-set")
_AFTER_FUNCTION = "|".join(rf"(?<=(?<!{_IN_NAME})(?<![#@])(?i:{name}))" for name in _FUNCTIONS)

# A name with an escape in it is only known once it has been read, so the scan stops at each.
_OTHER = rf"{_COMMENT}|/|@(?![iInN\\]){_NAME}(?!\()|{_ESCAPE}{_NAME}(?!\()|\\(?={_NEWLINE})"
_STOP = rf"(?:(?P<rule>@{_NAME})|(?P<escaped>{_ESCAPE}{_NAME})\(|(?P<plain>{_AFTER_FUNCTION})\("
_NEXT_STOP = rf"""(?:[^"'/\\(@]++|(?<![lLtT])\(|{_STRING}|{_OTHER}|(?!{_AFTER_FUNCTION})\()*+{_STOP})"""
# Among the arguments of image-set(), strings are URLs, so brackets must be counted.
_NEXT_ARGUMENT = rf"""(?:[^"'/\\()@]++|{_OTHER})*+{_STOP}|(?P<open>\()|(?P<close>\))|(?P<string>(?=["'])))"""
_GOOD_STRING = rf"""{_GAP}(?P<whole>"(?P<double>{_IN_DOUBLE})(?:"|\Z)|'(?P<single>{_IN_SINGLE})(?:'|\Z))"""
_BARE_URL = (
    rf"""{_SPACE}*+(?!["'])(?:(?P<url>(?:[^"'()\\\x01- \x7f]++|{_ESCAPE})*+){_SPACE}*+(?:\)|\Z)"""
    r"|(?s:[^)\\]++|\\.?)*+\)?)"  # a bad one, which names nothing
)
_NAMESPACE = rf"(?:[^;\"'/\\(]++|{_COMMENT}|{_STRING}|\((?:{_BARE_URL})?|(?s:/|\\.?))*+"
_NAME_SO_FAR = rf"[#@]?{_IN_NAME}*+\Z"
_LONGEST_FUNCTION = 20

_compiled = cache(re.compile)  # on first use: many sites have no URL in their CSS
_MAY_HOLD_URL = re.compile(r"\((?i:(?<=url\()|(?<=set\())").search
_MAY_IMPORT = re.compile(r"@[iI]").search

_BLOCKS_REMEMBERED = 256
_MOST_REMEMBERED_CHARACTERS = 20_000  # of one block's URLs
_remembered: dict[tuple[int, int], list[str]] = {}


def urls(css: str) -> list[str]:
    """As written. A site puts the same long block on every page, so its URLs are remembered by its hash."""
    if len(css) < 1000:
        return _to_fetch(css)
    key = len(css), hash(css)
    if (found := _remembered.get(key)) is None:
        found = _to_fetch(css)
        if len(_remembered) >= _BLOCKS_REMEMBERED:
            _remembered.clear()
        if sum(map(len, found)) < _MOST_REMEMBERED_CHARACTERS:
            _remembered[key] = found
    return list(found)


def _to_fetch(css: str) -> list[str]:
    """`url(#shape)` and `url()` name nothing to fetch."""
    return [href for _, _, href in mentions(css) if href.lstrip()[:1] not in ("", "#") and href[:5] != "data:"]


def mentions(css: str) -> Iterator[Mention]:
    """Each spans a whole string, or a URL that has no quotes."""
    if not (_MAY_HOLD_URL(css) or _MAY_IMPORT(css) or "\\" in css):
        return
    position = 0
    takes_strings: list[bool] = []  # for each open bracket, from the outermost function that takes them
    while stop := _compiled(_NEXT_ARGUMENT if takes_strings else _NEXT_STOP).match(css, position):
        scanned_from, position, kind = position, stop.end(), stop.lastgroup
        if kind == "close":
            takes_strings.pop()
        elif kind == "string":
            if takes_strings[-1]:
                yield from _string_at(css, position)
            position = _end_of(_STRING, css, position)
        elif kind == "rule":
            rule = _unescaped(stop[kind]).lower()
            if rule == "@import" and not any(takes_strings[-1:]):
                yield from _string_at(css, position)
            elif rule == "@namespace":  # its URL is a name
                position = _end_of(_NAMESPACE, css, position)
        else:
            function = _function_at(css, stop, scanned_from)
            if function == "url" and (bare := _compiled(_BARE_URL).match(css, position)):
                position = bare.end()
                if bare["url"] is not None:
                    yield Mention(*bare.span("url"), _unescaped(bare["url"]))
            elif takes_strings or function in _FUNCTIONS:
                takes_strings.append(function in _FUNCTIONS)


def _function_at(css: str, stop: re.Match[str], earliest: int) -> str:
    """The name before the bracket at which the scan has stopped, if it may matter."""
    if stop.lastgroup == "open" or stop.end() - 1 == earliest:  # then its name has been read, as a rule's
        return ""
    if stop.lastgroup == "plain":
        return "url" if css[stop.end() - 2] in "lL" else "image-set"
    escape_at = stop.start("escaped")
    start = _compiled(_NAME_SO_FAR).search(css, max(earliest, escape_at - _LONGEST_FUNCTION), escape_at)
    return _unescaped((start[0] if start else "") + stop["escaped"]).lower()


def _end_of(pattern: str, css: str, position: int) -> int:
    found = _compiled(pattern).match(css, position)
    return found.end() if found else position


def _string_at(css: str, position: int) -> Iterator[Mention]:
    """None if a line ends inside it."""
    if found := _compiled(_GOOD_STRING).match(css, position):
        yield Mention(*found.span("whole"), _unescaped(found["double"] or found["single"] or ""))


def _unescaped(text: str) -> str:
    return _compiled(_ANY_ESCAPE).sub(_character_of, text) if "\\" in text else text


def _character_of(escape: re.Match[str]) -> str:
    written = escape[0][1:]
    if not written or written[0] not in "0123456789abcdefABCDEF":
        return written.strip("\n\r\f")
    code = int(written, 16)
    return chr(code) if 0 < code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else "\ufffd"
