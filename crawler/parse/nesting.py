"""Refusing deep nesting before parsing: the parser takes quadratic time in the depth, and cannot be interrupted."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.parse import OverLimit

_TAG = re.compile(r"<(?:!--.*?(?:-->|\Z)|(/?[a-zA-Z][^\s/<>]{0,40}))", re.S)
_VOID = frozenset(("", "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"))
_STEP = 20_000  # characters


def check_nesting(text: str) -> None:
    """Unclosed tags are counted, which is quick but takes many a flat page for deep. The parser settles those."""
    limit = limits.HTML_NESTING
    if len(text) < 3 * limit or (tag_count := text.count("<")) < limit or tag_count - text.count("</") < limit:
        return
    if tag_count > limits.HTML_TAGS:
        raise OverLimit(f"the page has more than {limits.HTML_TAGS:,} tags")
    unclosed: Counter[str] = Counter()
    look_at = limit
    for start in range(0, len(text), _STEP):
        tags = Counter(_TAG.findall(text, start, start + _STEP))
        for tag, count in tags.items():
            if tag.lower() not in _VOID and tag[0] != "/":
                unclosed[tag.lower()] += count
        for tag, count in tags.items():
            if tag[:1] == "/" and (name := tag[1:].lower()) in unclosed:
                unclosed[name] -= count
                if unclosed[name] <= 0:
                    del unclosed[name]
        if (total := unclosed.total()) > look_at:
            depth = _depth_at_end(text[: start + _STEP])
            if depth > limit:
                raise OverLimit(f"tags are nested more than {limit:,} deep")
            # Doubling keeps the cost for a long flat page to about one more parse.
            look_at = 2 * total if depth < limit // 10 else total + limit - depth + 1000


def _depth_at_end(text: str) -> int:
    depth = 0
    node: LexborNode | None = LexborHTMLParser(text).root
    while node is not None:
        depth += 1
        node = node.last_child
    return depth
