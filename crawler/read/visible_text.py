"""All the text that a page shows, menus too, for telling quickly whether it says anything new.

`main_text` leaves the menus out, and is too slow to run on each page of a crawl.
"""

import itertools
import re
import zlib
from urllib.parse import unquote_plus

from selectolax.lexbor import LexborNode

from crawler.policy import patterns
from crawler.read.html import Document

_INVISIBLE = ["script", "style", "noscript", "template"]
_WORD = re.compile(r"\d+(?:[.,:]\d+)+|[^\W_]+")
_DATE_PART = re.compile(
    r"(?:[0-5]?\d|[0-3]\d{3})(?:st|nd|rd|th)?|\d\d?:\d\d[\d:.]*|\d\d?\.\d\d?\.\d{4}|(?=.*\d)\w{13,}|\d\dt[\d:.]*"
    r"|(?=.*\d)(?=.*[a-f])[\da-f]{7,}"  # the id of a request
)
_HAS_DIGIT = re.compile(r"\d").search
_COUNTER = re.compile(r"generated|rendered|served|loaded|took|\bsec|\d ?ms\b|queries|visit|views|hits|online|request")
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_CALENDAR_WORDS = frozenset(spelling for name in f"{_MONTHS} {_DAYS}".split() for spelling in (name, name[:3]))
_DATE = re.compile(r"\d([-/.])\d++\1\d|\d:\d\d|\b(?:week|day|page|year|copyright)\b|©")


def visible_runs(document: Document) -> list[str]:
    """The page's runs of visible text."""
    return _runs(root) if (root := _visible(document)) else []


def _visible(document: Document) -> LexborNode | None:
    """A copy, as the caller may still need the scripts."""
    if document.tree.root is None:
        return None
    root = document.tree.root.clone()  # cloning the whole tree raises on a doctype with only a system identifier
    root.strip_tags(_INVISIBLE, recursive=True)
    return root


def _runs(root: LexborNode) -> list[str]:
    """Line by line, so that one edit does not make a whole listing new."""
    return [run for run in root.text(separator="\n", strip=True).split("\n") if run]


def text_blocks(document: Document, url: str) -> dict[int, int]:
    """A checksum of each run of text, less what only echoes `url`, the date or the server's stopwatch.

    So next month's empty calendar, or another filter over the same products, has no block of its own.
    Each comes with its size, which for the text of a link is nothing.
    """
    if (root := _visible(document)) is None:
        return {}
    ignored = _CALENDAR_WORDS.union(_WORD.findall(unquote_plus(url).lower()))
    trap = patterns.trap_of(url)
    filtered = trap is not None and trap.trap == patterns.FILTERS
    runs = _runs(root)
    root.strip_tags(["a"], recursive=True)
    prose = set(_runs(root))
    blocks: dict[bytes, bool] = {}
    figures: list[int] = []
    for run in runs:
        words = _WORD.findall(lower := run.lower())
        if _HAS_DIGIT(lower):  # most runs have none
            is_counted = filtered or _COUNTER.search(lower)
            if not is_counted and len(words) <= 12 and _CALENDAR_WORDS.isdisjoint(words) and not _DATE.search(lower):
                figures += (int(word) for word in words if word.isdecimal() and len(word) < 10)
            is_noise = _HAS_DIGIT if is_counted else _DATE_PART.fullmatch
            words = [word for word in words if word.isalpha() or not is_noise(word)]
        words = [word for word in words if word not in ignored]
        # A heading such as "Red, Large, Cotton" is only a new order of old words.
        for block in words if filtered and len(words) <= 12 else [" ".join(words)]:
            blocks[block.encode()] = run in prose
    # Pages of readings or results differ only in their numbers. The days of a month's grid count up.
    figures = [later for earlier, later in itertools.pairwise([-2, *figures]) if later not in (1, earlier + 1)]
    if len(figures) >= 2:
        blocks[str(figures).encode()] = False
    return {zlib.crc32(block): len(block) * is_prose for block, is_prose in blocks.items()}
