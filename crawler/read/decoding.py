"""Bytes to text. A byte order mark counts first, then the header, then what the document says in its own type's way."""

import re

from w3lib.encoding import html_to_unicode, resolve_encoding

from crawler.model import HTML_TYPES
from crawler.read import fields

_CSS_CHARSET = re.compile(rb'@charset "([\w:.-]{1,40})"')
_XML_CHARSET = re.compile(rb"""\s{0,200}<\?xml[^>]{0,200}?\sencoding\s*=\s*["']([\w:.-]{1,40})""")


def decode(body: bytes, content_type: str) -> tuple[str, str]:
    """The encoding and the text, by the rules of the type in this Content-Type. With none, it is HTML."""
    kind = fields.media_type(content_type)
    if not kind or kind in HTML_TYPES:
        return decode_html(body, content_type)
    if kind == "text/css":
        return decode_css(body, content_type)
    return _decode(body, content_type, _XML_CHARSET if kind.endswith("xml") else None)


def decode_html(body: bytes, content_type: str) -> tuple[str, str]:
    charset = fields.content_type(content_type)[1]
    return html_to_unicode(charset and f"text/html; charset={charset}", body)


def decode_css(body: bytes, content_type: str) -> tuple[str, str]:
    return _decode(body, content_type, _CSS_CHARSET)


def decode_xml(body: bytes, content_type: str = "") -> tuple[str, str]:
    return _decode(body, content_type, _XML_CHARSET)


def decode_plain(body: bytes, content_type: str) -> tuple[str, str]:
    """For JSON and scripts, which cannot name their own encoding."""
    return _decode(body, content_type, None)


def _decode(body: bytes, content_type: str, declaration: re.Pattern[bytes] | None) -> tuple[str, str]:
    encoding = resolve_encoding(fields.content_type(content_type)[1])
    if not encoding and declaration and (declared := declaration.match(body)):
        encoding = resolve_encoding(declared[1].decode())
        if encoding and encoding.startswith(("utf-16", "utf-32")):  # it has just been read in single bytes
            encoding = None
    # Given a charset, w3lib looks for no <meta>.
    return html_to_unicode(f"text/plain; charset={encoding or 'utf-8'}", body)
