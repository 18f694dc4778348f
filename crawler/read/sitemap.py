"""Sitemaps: XML, indexes, feeds, plain text and llms.txt, gzipped or not."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from html import unescape

from crawler import limits
from crawler.read import OverLimit
from crawler.read.decoding import decode_xml

_ROOT = re.compile(r"<(\w{1,30}:)?(urlset|sitemapindex|rss|feed|RDF)[\s>/]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_FEED_ROOTS = ("rss", "feed", "RDF")
_QUOTED_MARKUP = re.compile(r"<!\[CDATA\[[^<\]]*+<.*?(?:\]\]>|\Z)", re.S)  # an article's HTML, inside a feed
_LINK_TAG = re.compile(r"<(?:\w{1,30}:)?link(\s[^<>]{0,4000}+)>")
_FILE_TAG = re.compile(r"<(?:enclosure|media:content|media:thumbnail|itunes:image)(\s[^<>]{0,4000}+)>")
_ATTRIBUTE = re.compile(r"""\s([\w:]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_PAGE_RELS = ("alternate", "next", "prev-archive")  # the last two are more of the same feed
# An item of a Markdown list that opens with a link, or a line that is only a URL. The address may hold (brackets).
_LISTED_LINK = re.compile(
    r"""^[ \t]*+(?: (?:[-*+]|\d{1,9}[.)]) [ \t]++ [*_]*+ \[ (?:\\.|[^][\n\\]|\[[^][\n]*+\])*+ \]
                    \( [ \t]*+ (?: <([^<>\n]++)> | ((?:[^\s()]|\([^\s()]*+\))++) )
                  | (?:[-*+][ \t]++)? (https?://\S++) [ \t]*+$ )""",
    re.M | re.X,
)
_FENCED_CODE = re.compile(r"^[ \t]*+(```|~~~).*?(?:^[ \t]*+\1|\Z)", re.M | re.S)
_GZIP_MAGIC = b"\x1f\x8b"
_MOST_MEMBERS = 1000  # each costs a copy of the rest
_HEAD_BYTES = 64_000


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # a feed's enclosures and pictures


def looks_like_xml_sitemap(head: bytes) -> bool:
    root = _ROOT.search(head[:2000].decode("latin-1"))
    return root is not None and root[2] in ("urlset", "sitemapindex")


def looks_like_feed(head: bytes) -> bool:
    root = _ROOT.search(head.decode("latin-1"))
    return root is not None and root[2] in _FEED_ROOTS


def is_llms_txt(url: str) -> bool:
    """It is known by its name alone. Most sites have none, so it is asked for only where something names it."""
    return "/llms.txt" in url and url.partition("?")[0].endswith("/llms.txt")


def parse(body: bytes, url: str = "") -> Sitemap | None:
    """None if this is no sitemap.

    Not read with an XML parser: real sitemaps hold bare ampersands and stray bytes, at which one must stop.
    """
    if is_llms_txt(url):
        return _parse_llms_txt(body)
    if body.startswith(_GZIP_MAGIC):
        body = _unpack(body)
    head = _COMMENT.sub("", decode_xml(body[:_HEAD_BYTES])[1])
    root = _ROOT.search(head)
    if not root and not head.lstrip().lower().startswith(("http://", "https://")):
        return None
    text = _text_of(body)
    if not root:
        lines = map(str.strip, text.splitlines())
        return Sitemap(pages=[line for line in lines if line.lower().startswith(("http://", "https://"))])
    if "<!ENTITY" in head[: root.start()]:
        raise OverLimit("the sitemap declares XML entities")
    text = _COMMENT.sub("", text)
    if root[2] in _FEED_ROOTS:
        text = _QUOTED_MARKUP.sub("", text)
        files = [each.get("url") or each.get("href", "") for each in _attributes(_FILE_TAG, text)]
        files = [*filter(None, files), *_linked(text, "enclosure")]
        return Sitemap([*_contents(text, "link"), *_linked(text, *_PAGE_RELS)], files=files)
    found = _contents(text, f"{root[1] or ''}loc")
    return Sitemap(sitemaps=found) if root[2] == "sitemapindex" else Sitemap([*found, *_linked(text, "alternate")])


def dates(body: bytes) -> Iterator[tuple[str, float]]:
    """Each URL that has a <lastmod>, with the latest moment that this may stand for, in seconds."""
    text = _COMMENT.sub("", _text_of(_unpack(body) if body.startswith(_GZIP_MAGIC) else body))
    if not (root := _ROOT.search(text[:_HEAD_BYTES])) or root[2] != "urlset":
        return
    prefix = root[1] or ""
    for entry in re.split(rf"</{prefix}url\s*+>", text):
        for url, written in zip(_contents(entry, f"{prefix}loc"), _contents(entry, f"{prefix}lastmod"), strict=False):
            with contextlib.suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(written.upper())
                if not (moment.hour or moment.minute or moment.second):  # only the day is known
                    moment += timedelta(days=1)
                if moment.tzinfo is None:  # the site may be in the last zone of the day
                    moment = moment.replace(tzinfo=UTC) + timedelta(hours=12)
                yield url, moment.timestamp()


def _parse_llms_txt(body: bytes) -> Sitemap:
    """The lists of links in a site's index for language models (llmstxt.org). Its prose and code name no pages."""
    text = _FENCED_CODE.sub("", "\n".join(_text_of(body).splitlines()))
    return Sitemap(pages=[_unescape("".join(spellings)) for spellings in _LISTED_LINK.findall(text)])


def _text_of(body: bytes) -> str:
    if len(body) > limits.SITEMAP_BYTES:
        raise OverLimit(f"the sitemap is larger than {limits.SITEMAP_BYTES // limits.MB} MB")
    return decode_xml(body)[1]


def _contents(text: str, tag: str) -> list[str]:
    element = re.compile(rf"<{tag}(?:\s[^<>]*+)?(?<!/)>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*+)(?=<))")
    return [url for literal, escaped in element.findall(text) if (url := literal.strip() or _unescape(escaped))]


def _linked(text: str, *rels: str) -> list[str]:
    """From Atom's and XHTML's <link>, which feeds and sitemaps borrow."""
    links = _attributes(_LINK_TAG, text) if "href" in text else ()
    return [each["href"] for each in links if each.get("href") and each.get("rel", "alternate") in rels]


def _attributes(tag: re.Pattern[str], text: str) -> Iterator[dict[str, str]]:
    for found in tag.findall(text):
        yield {name: _unescape(double or single) for name, double, single in _ATTRIBUTE.findall(found)}


def _unescape(text: str) -> str:
    return _REFERENCE.sub(lambda match: unescape(match[0]), text).strip()


def _unpack(packed: bytes) -> bytes:
    """Whatever follows the last gzip member is ignored, which the `gzip` module will not do."""
    body = bytearray()
    try:
        head = zlib.decompressobj(31).decompress(packed[:_HEAD_BYTES], _HEAD_BYTES // 100)
        if head and not head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").lower().startswith((b"<", b"h")):
            return b""  # some other archive
        for _ in range(_MOST_MEMBERS):
            member = zlib.decompressobj(31)
            body += member.decompress(packed, limits.SITEMAP_BYTES + 1 - len(body))
            packed = member.unused_data
            if len(body) > limits.SITEMAP_BYTES or (member.eof and not packed.startswith(_GZIP_MAGIC)):
                return bytes(body)
            if not member.eof:
                break
    except zlib.error:
        pass
    raise OverLimit("the sitemap's gzip stream is damaged or cut short")
