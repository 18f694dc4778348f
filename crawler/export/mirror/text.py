"""Stylesheets and scripts, made to work without the server's paths and headers."""

import codecs
import re
from collections.abc import Iterable
from urllib.parse import quote

from crawler.export.mirror.links import Linker
from crawler.read import css, fields
from crawler.read.decoding import decode_css, decode_plain
from crawler.read.scripts import Finder, Mention, as_specifier, is_script
from crawler.store.folder import CrawlFolder, Record

_NOT_IN_STRING = re.compile(r'["\\<\n\r\f]')
_SAFE_IN_STRING = "!#$%&()*+,/:;=?@[]^|~"
_CHARSET_RULE = re.compile(r'\A@charset "[^"]*";')


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """`text` with each (start, end) replaced."""
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def rewrite_css(text: str, linker: Linker) -> str:
    edits = []
    for start, end, old in css.mentions(text):
        if old.strip() and (href := linker.href(old, True)) != old:
            edits.append((start, end, '"' + _NOT_IN_STRING.sub(lambda match: f"\\{ord(match[0]):x} ", href) + '"'))
    return splice(text, edits)


def rewrite_stylesheet(folder: CrawlFolder, record: Record, linker: Linker) -> bytes:
    encoding, text = decode_css(folder.body(record), record.headers.get("content-type", ""))
    linker.resolve_from(record.url, encoding)
    text = _CHARSET_RULE.sub("", rewrite_css(text, linker))
    return (text if text.isascii() else f'@charset "UTF-8";{text}').encode()


def rewrite_mentions(text: str, mentions: Iterable[Mention], linker: Linker) -> str:
    """Each is inside a string of JavaScript or JSON."""
    hrefs = ((start, end, as_specifier(linker.href(href, True))) for start, end, href in mentions)
    return splice(text, [(start, end, quote(href, safe=_SAFE_IN_STRING)) for start, end, href in hrefs])


def rewrite_script(folder: CrawlFolder, record: Record, linker: Linker, find: Finder) -> bytes | None:
    """A script or a manifest; None if it is right as it is. A byte order mark stands in for a charset header."""
    body, content_type = folder.body(record), record.headers.get("content-type", "")
    text = decode_plain(body, content_type)[1]
    linker.resolve_from(record.url, "utf-8")
    new = rewrite_mentions(text, find(text), linker)
    if fields.content_type(content_type)[1] and not body.isascii() and is_script(record.content_type or ""):
        return codecs.BOM_UTF8 + new.encode()
    return None if new == text else new.encode()
