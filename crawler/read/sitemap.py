"""Sitemaps: XML, indexes, feeds and plain text, gzipped or not."""

import gzip
import io
import re
import zlib
from dataclasses import dataclass, field
from html import unescape

from w3lib.encoding import html_to_unicode

from crawler import limits
from crawler.read import OverLimit

_ROOT = re.compile(r"<(\w{1,30}:)?(urlset|sitemapindex|rss|feed)[\s>/]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_ATOM_LINK = re.compile(r"""<link\s[^<>]{0,500}?\bhref=["']([^"'<>]*+)""")
_HEAD_BYTES = 64_000


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def looks_like_xml_sitemap(head: bytes) -> bool:
    root = _ROOT.search(head[:2000].decode("latin-1"))
    return root is not None and root[2] in ("urlset", "sitemapindex")


def parse(body: bytes) -> Sitemap | None:
    """None if this is no sitemap.

    Not read with an XML parser: real sitemaps hold bare ampersands and stray bytes, at which one must stop.
    """
    if body.startswith(b"\x1f\x8b"):
        body = _unpack(body)
    head = _COMMENT.sub("", html_to_unicode(None, body[:_HEAD_BYTES])[1])
    root = _ROOT.search(head)
    if not root and not head.lstrip().lower().startswith(("http://", "https://")):
        return None
    if len(body) > limits.SITEMAP_BYTES:
        raise OverLimit(f"the sitemap is larger than {limits.SITEMAP_BYTES // limits.MB} MB")
    text = html_to_unicode(None, body)[1]
    if not root:
        lines = map(str.strip, text.splitlines())
        return Sitemap(pages=[line for line in lines if line.lower().startswith(("http://", "https://"))])
    if "<!ENTITY" in head[: root.start()]:
        raise OverLimit("the sitemap declares XML entities")
    text = _COMMENT.sub("", text)
    if root[2] == "feed":
        found = [_unescape(href) for href in _ATOM_LINK.findall(text)]
    else:
        tag = "link" if root[2] == "rss" else f"{root[1] or ''}loc"
        location = re.compile(rf"<{tag}(?:\s[^<>]*+)?>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*+)(?=<))")
        found = [literal.strip() or _unescape(escaped) for literal, escaped in location.findall(text)]
    found = [url for url in found if url]
    return Sitemap(sitemaps=found) if root[2] == "sitemapindex" else Sitemap(pages=found)


def _unescape(text: str) -> str:
    return _REFERENCE.sub(lambda match: unescape(match[0]), text).strip()


def _unpack(body: bytes) -> bytes:
    with gzip.open(io.BytesIO(body)) as file:
        try:
            head = file.read(_HEAD_BYTES // 100)
            if not head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").lower().startswith((b"<", b"h")):
                return b""  # some other archive
            return head + file.read(limits.SITEMAP_BYTES)
        except (EOFError, OSError, zlib.error):
            raise OverLimit("the sitemap's gzip stream is damaged or cut short") from None
