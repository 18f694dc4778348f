"""Refusing, before it is parsed, a page that would cost the parser quadratic time or memory. It cannot be interrupted.

Time is quadratic in the depth. And as the standard asks, every formatting tag that is left open, such as <font>, is
compared with each later one and opened again in each later paragraph. Of those that are just alike, only three are.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.read import OverLimit

_TAG = re.compile(r"<(?:!--.*?(?:-->|\Z)|(/?[a-zA-Z][^\s/<>]{0,40}))", re.S)
_VOID = frozenset(("", "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"))
_FORMATTING = ("b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u")
_FORMATTING_TAG = re.compile(rf"<(/?(?:{'|'.join(_FORMATTING)}))(?![^\s/>])", re.I)
_WITH_ATTRIBUTES = re.compile(rf"<(?![/apdl])(?:{'|'.join(_FORMATTING)})\s[^<>]*", re.I)
_COPIED_TAG = re.compile(rf"<(a|{'|'.join(_FORMATTING)})\s[^<>]*", re.I)
_MOST_COPIED = 100 * limits.HTML_REOPENINGS  # characters of attributes, in the tags that are opened again
_FEW_FORMATS = 20  # open at once, which any page may have
_STEP = 20_000  # characters
_SAMPLE, _SAMPLE_EVERY = 1000, 10_000
_FINE_SAMPLE_EVERY = 997  # characters; a prime, so that it falls on every part of a page's rows


def check_nesting(text: str, tag_count: int) -> None:
    """In each check, a test is dearer and more exact than the one before, and few pages get past the first."""
    if tag_count > limits.HTML_TAGS:
        raise OverLimit(f"the page has more than {limits.HTML_TAGS:,} tags")
    if tag_count**2 > limits.HTML_REOPENINGS:
        _check_formatting(text, max(_FEW_FORMATS, limits.HTML_REOPENINGS // tag_count))
    if tag_count * len(text) > _MOST_COPIED:
        _check_long_tags(text, _MOST_COPIED // tag_count)
    if tag_count >= limits.HTML_NESTING:
        _check_depth(text, limits.HTML_NESTING)


def _check_formatting(text: str, limit: int) -> None:
    if limit > _FINE_SAMPLE_EVERY // 7:  # so many tags cannot lie between two samples
        sample = "".join([text[start : start + 100] for start in range(0, len(text), _FINE_SAMPLE_EVERY)])
        if len(set(_WITH_ATTRIBUTES.findall(sample))) < limit / 30:
            return
    if len(set(_WITH_ATTRIBUTES.findall(text))) <= limit:
        return
    look_at, start = limit, 0
    kinds: set[str] = set()
    for end, total in _unclosed(text, _FORMATTING_TAG):
        kinds.update(_WITH_ATTRIBUTES.findall(text, start, end))
        start = end
        if (most := min(total, len(kinds))) > look_at:  # a table's cell closes those in it, so the parser settles it
            so_far = text[: text.rfind("<", 0, end)] + "x"  # it takes text to open them again
            open_now = (node for node in _path_to_the_end(so_far) if node.tag in _FORMATTING)
            if len({(node.tag, *node.attributes.items()) for node in open_now}) > limit:
                raise OverLimit(f"more than {limit:,} formatting tags, such as <font>, are left open at once")
            look_at = most + max(limit, most // 4)


def _check_long_tags(text: str, length: int) -> None:
    """A single tag is enough, if it holds a picture or the like: its attributes are copied each time."""
    copied = at = 0
    while (start := text.rfind("<", at, at + length)) >= 0 or (start := text.find("<", at)) >= 0:
        at = start + 1
        if (tag := _COPIED_TAG.match(text, start)) and len(tag[0]) >= length:
            closing = re.compile(r"</?a\b" if tag[1] in "aA" else rf"</{tag[1]}\b", re.I).search(text, at)
            end = closing.start() if closing else len(text)
            copied += len(tag[0]) * text.count("<", at, end) + end - at
            if copied > _MOST_COPIED:
                raise OverLimit(f"a formatting tag of {len(tag[0]):,} characters is left open")


def _check_depth(text: str, limit: int) -> None:
    first = zlib.crc32(text[::997].encode(errors="replace")) % _SAMPLE_EVERY  # so no layout can dodge the sample
    sample = "".join(text[start : start + _SAMPLE] for start in range(first, len(text), _SAMPLE_EVERY))
    if all(total < limit * _SAMPLE / _SAMPLE_EVERY / 3 for _, total in _unclosed(sample, _TAG)):
        return
    look_at = limit
    for end, total in _unclosed(text, _TAG):
        if total > look_at:  # counting takes many a flat page for deep, so the parser settles it
            depth = sum(1 for _ in _path_to_the_end(text[:end]))
            if depth > limit:
                raise OverLimit(f"tags are nested more than {limit:,} deep")
            # Doubling keeps the cost for a long flat page to about one more parse.
            look_at = 2 * total if depth < limit // 10 else total + limit - depth + 1000


def _unclosed(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Every so often, a position and how many tags before it have had no end tag."""
    unclosed: Counter[str] = Counter()
    step = min(_STEP, len(text) // 20 + 1)
    for start in range(0, len(text), step):
        tags = Counter(pattern.findall(text, start, start + step))
        for tag, count in tags.items():
            if tag.lower() not in _VOID and tag[0] != "/":
                unclosed[tag.lower()] += count
        for tag, count in tags.items():
            if tag[:1] == "/" and (name := tag[1:].lower()) in unclosed:
                unclosed[name] -= count
                if unclosed[name] <= 0:
                    del unclosed[name]
        yield start + step, unclosed.total()


def _path_to_the_end(text: str) -> Iterator[LexborNode]:
    node: LexborNode | None = LexborHTMLParser(text).root
    while node is not None:
        yield node
        node = node.last_child
