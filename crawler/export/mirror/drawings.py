"""An SVG file, made to work from disk. It is XML, so it is edited in place and not parsed and written again."""

import html
import re

from crawler.export.mirror.links import Linker
from crawler.export.mirror.text import rewrite_css
from crawler.read.decoding import decode
from crawler.store.folder import CrawlFolder, Record

_NAMES_A_FILE = re.compile(rb"""(?:href\s*=|url\(|@import)\s*+["']?+(?!#|data:)""").search
_TAG = re.compile(r"""<([\w:.-]++)(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+>""")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)(\s*+=\s*+)("[^"]*+"|'[^']*+')""")
_STYLESHEET = re.compile(r"(<style\b[^<>]*+>\s*+)(?:(<!\[CDATA\[)((?:[^\]]++|\](?!\]>))*+)|([^<]*+))")


def rewrite(folder: CrawlFolder, record: Record, linker: Linker) -> bytes | None:
    """None if it is right as it is."""
    if not _NAMES_A_FILE(body := folder.body(record)):
        return None
    encoding, text = decode(body, record.headers.get("content-type") or "image/svg+xml")
    linker.resolve_from(record.url, encoding)
    new = _TAG.sub(lambda tag: _ATTRIBUTE.sub(lambda found: _attribute(tag[1], found, linker), tag[0]), text)
    new = _STYLESHEET.sub(lambda found: _stylesheet(found, linker), new)
    return None if new == text else new.encode(encoding, "xmlcharrefreplace")


def _attribute(element: str, found: re.Match[str], linker: Linker) -> str:
    name, equals, value = found[1], found[2], html.unescape(found[3][1:-1])
    if name == "style":
        new = rewrite_css(value, linker)
    elif name.rpartition(":")[2] != "href":
        return found[0]
    elif element.rpartition(":")[2] == "a":
        new = linker.link(value) or "#"
    else:
        new = linker.href(value, True)
    return found[0] if new == value else f'{name}{equals}"{html.escape(new)}"'


def _stylesheet(found: re.Match[str], linker: Linker) -> str:
    start, cdata, raw, escaped = found.groups("")
    if cdata:
        return start + cdata + rewrite_css(raw, linker)
    new = rewrite_css(style := html.unescape(escaped), linker)
    return found[0] if new == style else start + html.escape(new, quote=False)
