"""Refusing deep nesting before parsing: the parser takes quadratic time in the depth, and cannot be interrupted."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.read import OverLimit

_TAG = re.compile(r"<(?:!--.*?(?:-->|\Z)|(/?[a-zA-Z][^\s/<>]{0,40}))", re.S)
_VOID = frozenset(("", "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"))
_STEP = 20_000  # characters
_SAMPLE, _SAMPLE_EVERY = 1000, 10_000


def check_nesting(text: str) -> None:
    """Each test is dearer and more exact than the one before, and few pages get past the first."""
    limit = limits.HTML_NESTING
    if len(text) < 3 * limit or (tag_count := text.count("<")) < limit:
        return
    if tag_count > limits.HTML_TAGS:
        raise OverLimit(f"the page has more than {limits.HTML_TAGS:,} tags")
    first = zlib.crc32(text[::997].encode(errors="replace")) % _SAMPLE_EVERY  # so no layout can dodge the sample
    sample = "".join(text[start : start + _SAMPLE] for start in range(first, len(text), _SAMPLE_EVERY))
    if all(total < limit * _SAMPLE / _SAMPLE_EVERY / 3 for _, total in _unclosed(sample)):
        return
    look_at = limit
    for end, total in _unclosed(text):
        if total > look_at:  # counting takes many a flat page for deep, so the parser settles it
            depth = _depth_at_end(text[:end])
            if depth > limit:
                raise OverLimit(f"tags are nested more than {limit:,} deep")
            # Doubling keeps the cost for a long flat page to about one more parse.
            look_at = 2 * total if depth < limit // 10 else total + limit - depth + 1000


def _unclosed(text: str) -> Iterator[tuple[int, int]]:
    """Every so often, a position and how many tags before it have had no end tag."""
    unclosed: Counter[str] = Counter()
    step = min(_STEP, len(text) // 20 + 1)
    for start in range(0, len(text), step):
        tags = Counter(_TAG.findall(text, start, start + step))
        for tag, count in tags.items():
            if tag.lower() not in _VOID and tag[0] != "/":
                unclosed[tag.lower()] += count
        for tag, count in tags.items():
            if tag[:1] == "/" and (name := tag[1:].lower()) in unclosed:
                unclosed[name] -= count
                if unclosed[name] <= 0:
                    del unclosed[name]
        yield start + step, unclosed.total()


def _depth_at_end(text: str) -> int:
    depth = 0
    node: LexborNode | None = LexborHTMLParser(text).root
    while node is not None:
        depth += 1
        node = node.last_child
    return depth
