"""What a page's content gives away: a login form, nothing new."""

import hashlib
import itertools
import re
import zlib
from urllib.parse import unquote_plus

from selectolax.lexbor import LexborNode

from crawler.model import ASSET
from crawler.policy import traps
from crawler.read.html import Document
from crawler.urls import url_key

_INVISIBLE = ["script", "style", "noscript", "template"]
_WORD = re.compile(r"\d+(?:[.,:]\d+)+|[^\W_]+")
_DATE_PART = re.compile(
    r"(?:[0-5]?\d|[0-3]\d{3})(?:st|nd|rd|th)?|\d\d?:\d\d[\d:.]*|\d\d?\.\d\d?\.\d{4}|(?=.*\d)\w{13,}|\d\dt[\d:.]*"
)
_NUMBER = re.compile(r".*\d.*")
_COUNTER = re.compile(r"generated|rendered|served|loaded|took|\bsec|\d ?ms\b|queries|visit|views|hits|online|request")
_CALENDAR_WORDS = frozenset(
    [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
        "jan",
        "feb",
        "mar",
        "apr",
        "jun",
        "jul",
        "aug",
        "sep",
        "oct",
        "nov",
        "dec",
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
        "sunday",
        "mon",
        "tue",
        "wed",
        "thu",
        "fri",
        "sat",
        "sun",
    ]
)


def visible_runs(document: Document) -> list[str]:
    """The page's runs of visible text. Works on a copy, as the caller may still need the scripts."""
    if document.tree.root is None:
        return []
    root = document.tree.root.clone()  # cloning the whole tree raises on a doctype with only a system identifier
    root.strip_tags(_INVISIBLE, recursive=True)
    return [run for run in root.text(separator="\0", strip=True).split("\0") if run]


def password_forms(document: Document) -> list[LexborNode]:
    """The forms that ask for exactly one password. Those with more register, or change it."""
    if not any(_is_password(node) for node in document.elements.get("input", ())):
        return []
    return [form for form in document.tree.tags("form") if sum(map(_is_password, form.css("input"))) == 1]


def _is_password(node: LexborNode) -> bool:
    return (node.attrs.get("type") or "").lower() == "password"


def form_signature(form: LexborNode) -> str:
    """The names of the fields that a person fills in. Hidden ones vary with where the form is shown."""
    typed = (node.attrs for node in form.css("input") if (node.attrs.get("type") or "").lower() != "hidden")
    return " ".join(sorted({each.get("name") or "?" for each in typed}))


def text_blocks(document: Document) -> list[int]:
    """A checksum of each run of text, less what only echoes the URL, the date or the server's stopwatch.

    So next month's empty calendar, or another filter over the same products, has no block of its own.
    """
    echoes = set(_WORD.findall(unquote_plus(document.url).lower())) | _CALENDAR_WORDS
    family = traps.family_of(document.url)
    filtered = family is not None and family.kind == traps.FILTERS
    blocks: set[str] = set()
    figures: list[int] = []
    for run in visible_runs(document):
        words = _WORD.findall(run := run.lower())
        if all(word.isdecimal() and len(word) < 10 for word in words):
            figures += map(int, words)
        noise = _NUMBER if filtered or _COUNTER.search(run) else _DATE_PART
        words = [word for word in words if word not in echoes and not noise.fullmatch(word)]
        # A heading such as "Red, Large, Cotton" is only a new order of old words.
        blocks.update(words if filtered and len(words) <= 12 else [" ".join(words)])
    steps = [later - earlier for earlier, later in itertools.pairwise(figures)]
    if not filtered and len(steps) >= 3 and steps.count(1) < len(steps) / 2:  # a table, and no month's grid
        blocks.add(str(figures))
    return sorted({zlib.crc32(block.encode()) for block in blocks})


def wording(document: Document) -> int:
    """Equal for two notices that differ only in an id, a time, or an echo of the URL."""
    echoes = set(_WORD.findall(unquote_plus(document.url).lower()))
    words = _WORD.findall(" ".join(visible_runs(document)).lower())
    return hash(tuple(word for word in words if word.isalpha() and word not in echoes))


def content_digest(document: Document) -> bytes:
    """Equal for two versions of a page with the same text and links, whatever else their markup holds."""
    words = " ".join(visible_runs(document)).split()
    # An asset's query is usually a cache-busting token; a change to the asset is listed under its own URL.
    links = {
        url.partition("?")[0] if way == ASSET else url_key(url)
        for way, urls in document.links().items()
        for url in urls
    }
    return hashlib.sha1(" ".join([*words, *sorted(links)]).encode()).digest()
