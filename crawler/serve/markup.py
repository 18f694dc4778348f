"""Making a page or a stylesheet load its parts from the copy.

Only an address that the browser itself follows is changed, and every other byte is sent as it came. Text and scripts
are left alone, since either may hold an address that is for people to read. redirecting.js sees to what scripts load.
"""

import html
import re
from typing import NamedTuple

from crawler.serve.addresses import Addresses

_ORIGIN = rb"(https?:)?(?:\\?/){2}([a-z0-9.-]++(?::\d++)?|\[[\da-f:]++\](?::\d++)?)(?![\w@])"
_QUOTE = rb"""(?:["']|&quot;|&#0?39;|&#x27;)"""
_AT_START = re.compile(rb"(\A\s*+)" + _ORIGIN, re.I)
_IN_LIST = re.compile(rb"(\A|[\s,])" + _ORIGIN, re.I)
_IN_REFRESH = re.compile(rb"(\A[\d.\s]*+[;,]\s*+(?:url\s*+=\s*+)?%b?)" % _QUOTE + _ORIGIN, re.I)
_IN_CSS = re.compile(rb"(url\(\s*+%b?|(?:@import|image-set\(|[\d)]x?,)\s*+%b)" % (_QUOTE, _QUOTE) + _ORIGIN, re.I)
_IN_STRING = re.compile(rb"""(["'`])""" + _ORIGIN, re.I)
_IN_JSON_VALUE = re.compile(rb"""(:\s*+")""" + _ORIGIN, re.I)
_IN_ESCAPED_MARKUP = re.compile(rb"((?:src|href)=%b?)" % _QUOTE + _ORIGIN, re.I)
_FOLLOWED = {
    **dict.fromkeys((b"href", b"xlink:href", b"src", b"poster", b"data", b"background"), _AT_START),
    **dict.fromkeys((b"action", b"formaction"), _AT_START),
    **dict.fromkeys((b"srcset", b"imagesrcset"), _IN_LIST),
    b"content": _IN_REFRESH,
    b"style": _IN_CSS,
    b"srcdoc": _IN_ESCAPED_MARKUP,
}
# A comment, or a start tag. One that is never closed runs to the end, so that no text is searched twice.
_TOKEN = re.compile(
    rb"""<!--(?:-?>|.*?(?:-->|\Z))|<([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)>?""", re.S
)
_ATTRIBUTE = re.compile(rb"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))["']?)?""")
_MAY_MATTER = re.compile(rb"/\\?/|\son|integrity|http-equiv", re.I).search
_END_OF_RAW_TEXT = {name: re.compile(b"</" + name, re.I) for name in (b"script", b"style", b"textarea", b"title")}


class Page(NamedTuple):
    body: bytes
    start: int  # the place for an element that is to come before all of the page's own
    has_scripts: bool
    policies: list[str]  # the content security policies of its <meta> elements, which are switched off in `body`
    import_maps: dict[bytes, bytes]  # the text of each as it is now, by what it was


def localise_css(text: bytes, addresses: Addresses) -> bytes:
    return _localise(_IN_CSS, text, addresses)


def localise_worker(text: bytes, addresses: Addresses) -> bytes:
    """A worker shows nothing, and runs out of the reach of redirecting.js."""
    return _localise(_IN_STRING, text, addresses)


def _localise(pattern: re.Pattern[bytes], text: bytes, addresses: Addresses) -> bytes:
    def replacement(found: re.Match[bytes]) -> bytes:
        before, scheme, host = found.groups(b"")
        origin = f"{scheme.decode() or addresses.home.partition('//')[0]}//{host.decode()}".lower()
        return before + place.encode() if (place := addresses.place_of(origin)) else found[0]

    return pattern.sub(replacement, text)


def localise_page(markup: bytes, addresses: Addresses, *, is_xml: bool) -> Page:
    edits: list[tuple[int, int, bytes]] = []
    policies: list[str] = []
    import_maps: dict[bytes, bytes] = {}
    start, position, has_scripts = None, 0, False
    while tag := _TOKEN.search(markup, position):
        position, name = tag.end(), (tag[1] or b"").lower()
        if start is None and name not in (b"", b"html", b"head"):
            start = tag.start()
        values: dict[bytes, bytes] = {}
        if name == b"script" or (name and _MAY_MATTER(tag[2])):
            values = _edit_attributes(markup, tag, addresses, edits)
            has_scripts = has_scripts or name == b"script" or any(key.startswith(b"on") for key in values)
            if _is_policy(values):
                policies.append(html.unescape(values.get(b"content", b"").decode("latin-1")))
        if name in _END_OF_RAW_TEXT and not (is_xml and tag[0].endswith(b"/>")):
            end = _END_OF_RAW_TEXT[name].search(markup, position)
            text = markup[position : end.start() if end else None]
            if name == b"style":
                edits.append((position, position + len(text), localise_css(text, addresses)))
            elif values.get(b"type", b"").lower() == b"importmap":
                import_maps[text] = _localise(_IN_JSON_VALUE, text, addresses)
                edits.append((position, position + len(text), import_maps[text]))
            position += len(text)
    pieces, position = [], 0
    for first, last, new in edits:
        pieces += [markup[position:first], new]
        position = last
    body = b"".join([*pieces, markup[position:]])
    # Of the edits, only those in the tags of <html> and <head> come before the start.
    moved = sum(len(new) - (last - first) for first, last, new in edits if start is not None and first < start)
    return Page(body, len(body) if start is None else start + moved, has_scripts, policies, import_maps)


def _edit_attributes(
    markup: bytes, tag: re.Match[bytes], addresses: Addresses, edits: list[tuple[int, int, bytes]]
) -> dict[bytes, bytes]:
    """Adds to `edits`, and gives the values that the attributes had."""
    attributes = list(_ATTRIBUTE.finditer(markup, *tag.span(2)))
    values = {each[1].lower(): each[2] or each[3] or each[4] or b"" for each in reversed(attributes)}
    for attribute in attributes:
        name, group = attribute[1].lower(), attribute.lastindex or 1
        # A stylesheet's hash no longer holds once its addresses are changed, and a policy does not know the new ones.
        if (name == b"integrity" and tag[1].lower() == b"link") or (name == b"http-equiv" and _is_policy(values)):
            edits.append((attribute.start(), attribute.start(), b"data-"))
        elif name in _FOLLOWED and group > 1:
            edits.append((*attribute.span(group), _localise(_FOLLOWED[name], attribute[group], addresses)))
    return values


def _is_policy(values: dict[bytes, bytes]) -> bool:
    return values.get(b"http-equiv", b"").lower() == b"content-security-policy"
