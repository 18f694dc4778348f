"""The files of a Pagefind search index. A search box loads them word by word, so no visit to a page shows them all.

pagefind-entry.json names a .pf_meta file for each language, and that names every piece of the language's index.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from crawler import limits
from crawler.urls import folder_of, origin_of, path_of

ENTRY = "pagefind-entry.json"
WORKER = "pagefind-worker.js"  # only newer releases have it

_SIGNATURE = b"pagefind_dcd"
_DEEPEST_SITE = 3  # folders below the root of its host
_DEEPEST_ARRAY = 8
_is_hash = re.compile(r"[\w-]{1,100}", re.A).fullmatch


class _Language(msgspec.Struct):
    hash: str
    wasm: str | None = None


class _Entry(msgspec.Struct):
    languages: dict[str, _Language]


def likely_entries(page_url: str, markup: str, loaded: Iterable[str]) -> list[str]:
    """Where the index of a site may be, by its entry page and the URLs of what that `loaded`."""
    if folders := [folder_of(url) for url in loaded if path_of(url).rpartition("/")[2].startswith("pagefind")]:
        return list(dict.fromkeys(folder + ENTRY for folder in folders))
    if "pagefind" not in markup:
        return []
    # Its code is bundled with the site's own. The index is then in its usual place, at the top of the site.
    steps = path_of(page_url).split("/")[:-1][: _DEEPEST_SITE + 1]
    return [f"{origin_of(page_url)}{'/'.join(steps[: depth + 1])}/pagefind/{ENTRY}" for depth in range(len(steps))]


def named_by_entry(body: bytes) -> list[str]:
    try:
        languages = msgspec.json.decode(body, type=_Entry).languages.values()
    except (msgspec.DecodeError, ValueError, RecursionError):
        return []
    metas = [f"pagefind.{each.hash}.pf_meta" for each in languages]
    return ["pagefind.js", *metas, *(f"wasm.{each.wasm or 'unknown'}.pagefind" for each in languages)]


def named_by_meta(body: bytes) -> list[str]:
    """Nothing, for a file that is not in the known format. The site's search then fails, and `serve` offers its own."""
    try:
        if not body.startswith(_SIGNATURE):
            body = zlib.decompressobj(wbits=31).decompress(body, limits.SCRIPT_BYTES)
        _version, pages, words, filters, *_ = _decode(iter(body.removeprefix(_SIGNATURE)))
        pieces = [
            # Newer releases may put several pages in one file, whose hash follows the page's count of words.
            *(("fragment", page[2] if page[2:] and page[2] else page[0]) for page in pages),
            *(("index", each[2]) for each in words),
            *(("filter", each[1]) for each in filters),
        ]
        return [f"{kind}/{hash}.pf_{kind}" for kind, hash in dict.fromkeys(pieces) if _is_hash(hash)]
    except (zlib.error, StopIteration, ValueError, TypeError, LookupError):
        return []


def _decode(data: Iterator[int], depth: int = 0) -> Any:
    """One value of CBOR (RFC 8949), of the kinds that Pagefind writes: a whole number, a text or an array."""
    kind, number = divmod(next(data), 32)
    if number > 27 or kind not in (0, 3, 4) or depth > _DEEPEST_ARRAY:
        raise ValueError("not a value of Pagefind's")
    if number >= 24:
        number = int.from_bytes([next(data) for _ in range(1 << (number - 24))])
    if kind == 3:
        return bytes([next(data) for _ in range(number)]).decode()
    return [_decode(data, depth + 1) for _ in range(number)] if kind == 4 else number
