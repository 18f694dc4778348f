"""Parsing a page for its text, without the spans that only colour its code.

In a manual they can be half of all elements. Taking them out of the bytes costs far less than parsing and walking them.
"""

import re

from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.read.html import Document

# Highlighters give their tokens such names. Those that number lines, or hold a formula, say something and stay.
_TOKEN_NAME = rb"(?!lnt?\"|tex\")[a-z][a-z0-9]{0,2}+|hljs-(?!ln|line)[a-z_]++|token (?!line)[a-z]++"
# The parser drops a line break at the start of a <pre>, and text after a bare & or < could become markup.
_TOKEN = re.compile(rb'<span class="(?<![&<].{13})(?:%s)">([^<\r\n][^<]*+)(?<!&)</span>' % _TOKEN_NAME, re.S)


class _ReadForItsText(Document):
    """It cannot list its assets, as finding those would take a quarter as long as parsing it."""

    def _nodes_and_selector(self) -> tuple[list[LexborNode], str]:
        return self.tree.tags("a"), "title, base, meta, script, template"


def parse(url: str, body: bytes, content_type: str) -> Document:
    """As `Document.from_bytes`, but only for its text."""
    if len(body) <= limits.HTML_BYTES and b"<xmp" not in body:  # which shows tags as they are
        body = b"".join(_TOKEN.split(body))
    return _ReadForItsText.from_bytes(url, body, content_type)
