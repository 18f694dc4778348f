"""Which of the parts that a server streams late belong to the content.

Often they are the whole of it. But a designed page that opens with its own heading and text mostly sends its trimmings
late, such as rows of other products. Those stay at the end of the page, outside the content that it declares.
"""

from selectolax.lexbor import LexborNode

from crawler.read import shown
from crawler.read.content import landmarks
from crawler.read.content.text import blocks_of
from crawler.read.html import Document

_SENTENCE = 80  # characters
_DETAIL = 150  # characters; less is a price or a date, and no row of anything
_OWN_TEXT = 500  # characters, with which a page can stand alone


def place(page: Document, body: LexborNode) -> None:
    stands_alone = None
    for placeholder, part in shown.streamed_parts(page):
        if stands_alone is None:
            stands_alone = _stands_alone(page, body)
        if not stands_alone or _is_text(part):
            shown.put_in_place(placeholder, part)


def _stands_alone(page: Document, body: LexborNode) -> bool:
    root, furniture = landmarks.marked_main(body) or body, landmarks.furniture(body, page.title)
    if root.css_first("h1:not([hidden] *)") is None or landmarks.is_plain(page, root, furniture):
        return False
    late = {part.mem_id for part in body.css("[hidden]")}
    return sum(map(len, blocks_of(root, late | furniture))) >= _OWN_TEXT


def _is_text(part: LexborNode) -> bool:
    lengths = list(map(len, blocks_of(part, set())))
    linked = sum(len(link.text(strip=True)) for link in part.css("a[href]"))
    prose = sum(length for length in lengths if length >= _SENTENCE) - linked
    return sum(lengths) < _DETAIL or 2 * prose > sum(lengths) or part.css_first("h1, pre, th") is not None
