"""Stylesheets and scripts, made to work without the server's paths and headers."""

import codecs
import re
from collections.abc import Iterable
from itertools import accumulate

from w3lib.encoding import html_to_unicode, http_content_type_encoding

from crawler.export.mirror.links import Linker
from crawler.read import css
from crawler.store.folder import CrawlFolder, Record

_NEWLINE = re.compile(r"\r\n?|\f")
# The whole of a string or an unquoted url(). tinycss2 gives only where a token starts, and its own
# serialiser does not give back what it could not parse.
_TOKEN = re.compile(r""" "(?:\\.|[^"\\]++)*"? | '(?:\\.|[^'\\]++)*'? | (?:\\.|[^)\\]++)*\)? """, re.S | re.X)
_NOT_IN_STRING = re.compile(r'["\\<\n\r\f]')
_CHARSET_RULE = re.compile(r'\A@charset "[^"]*";')


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """`text` with each (start, end) replaced."""
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def rewrite_css(text: str, linker: Linker) -> str:
    source = _NEWLINE.sub("\n", text)  # as the tokenizer counts lines
    line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    edits = []
    for token in css.url_tokens(css.tokenize(source)):
        href = linker.href(token.value, True) if token.value.strip() else token.value
        start = line_starts[token.source_line - 1] + token.source_column - 1
        if href != token.value and (whole := _TOKEN.match(source, start)):
            string = '"' + _NOT_IN_STRING.sub(lambda match: f"\\{ord(match[0]):x} ", href) + '"'
            edits.append((start, whole.end(), f"url({string})" if token.type == "url" else string))
    return splice(source, edits) if edits else text


def rewrite_stylesheet(folder: CrawlFolder, record: Record, linker: Linker) -> bytes:
    encoding, text = css.decode(folder.body(record), record.headers.get("content-type", ""))
    linker.resolve_from(record.url, encoding)
    text = _CHARSET_RULE.sub("", rewrite_css(text, linker))
    return (text if text.isascii() else f'@charset "UTF-8";{text}').encode()


def recode_script(folder: CrawlFolder, record: Record) -> bytes | None:
    """A script whose charset was in its header gets a byte order mark; None for any other."""
    content_type = record.headers.get("content-type", "")
    if not http_content_type_encoding(content_type) or (body := folder.body(record)).isascii():
        return None
    return codecs.BOM_UTF8 + html_to_unicode(content_type, body)[1].encode()
