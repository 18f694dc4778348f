"""The index by which a replay finds a record in a WARC: CDXJ lines, sorted by a canonical form of each URL."""

import json
import re
from urllib.parse import quote, unquote_to_bytes, urlsplit

from crawler.export.warc import Capture

_PRINTABLE = bytes(range(0x21, 0x7F)).translate(None, b"#%")
# The session ids that a replay drops from a URL before it looks that up.
_SESSION_IN_PATH = re.compile(r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/")
_SESSION_IN_QUERY = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]{1,99}+&cftoken=[^&]{1,99}+)(?:&|\Z)"
)


def line_for(capture: Capture, archive: str) -> str:
    fields = {"url": capture.url, "mime": capture.mime, "status": str(capture.status), "digest": capture.digest}
    fields |= {"length": str(capture.length), "offset": str(capture.offset), "filename": archive}
    return f"{search_key(capture.url)} {re.sub('[^0-9]', '', capture.date)[:14]} {json.dumps(fields)}\n"


def search_key(url: str) -> str:
    """Known as SURT: https://www.example.com/Docs/?b=1&a=2 gives com,example)/docs?a=2&b=1."""
    parts = urlsplit(url)
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", (parts.hostname or "").strip(".")).split(".")))
    port = f":{parts.port}" if parts.port else ""
    before, *aspx = re.sub("//+", "/", _escaped_once(parts.path)).rpartition(".aspx")
    path = _SESSION_IN_PATH.sub("", before) + "".join(aspx)
    query = _SESSION_IN_QUERY.sub("", _escaped_once(parts.query))
    query = "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{host}{port}){path.removesuffix('/') or '/'}" + (f"?{query}" if query else "")


def _escaped_once(text: str) -> str:
    plain = text.encode()
    while (plainer := unquote_to_bytes(plain)) != plain:
        plain = plainer
    return quote(plain, _PRINTABLE).lower()
