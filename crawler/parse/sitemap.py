"""Sitemaps: XML, indexes and plain text, gzipped or not."""

import re
import zlib
from dataclasses import dataclass, field
from html import unescape

from w3lib.encoding import html_to_unicode

from crawler import limits
from crawler.parse import OverLimit

_ROOT = re.compile(r"<(\w{1,30}:)?(urlset|sitemapindex)[\s>/]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_HEAD_BYTES = 64_000


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def looks_like_xml_sitemap(head: bytes) -> bool:
    return bool(_ROOT.search(head[:2000].decode("latin-1")))


def parse(body: bytes) -> Sitemap | None:
    """None if this is no sitemap.

    Not read with an XML parser: real sitemaps hold bare ampersands and stray bytes, at which one must stop.
    """
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(31).decompress(body, limits.SITEMAP_BYTES + 1)
        except zlib.error:
            return None
    head = html_to_unicode(None, body[:_HEAD_BYTES])[1]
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
    location = re.compile(rf"<{root[1] or ''}loc(?:\s[^<>]*+)?>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*+))")
    found = [
        literal.strip() or _REFERENCE.sub(lambda match: unescape(match[0]), escaped).strip()
        for literal, escaped in location.findall(_COMMENT.sub("", text))
    ]
    found = [url for url in found if url]
    return Sitemap(sitemaps=found) if root[2] == "sitemapindex" else Sitemap(pages=found)
