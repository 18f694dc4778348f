"""The one definition of a page's main content. Nothing here changes the page."""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read.content import landmarks
from crawler.read.html import Document


class Content(NamedTuple):
    """All that is under `root`, less the nodes whose `mem_id` is in `omitted` and those that nobody reads."""

    root: LexborNode
    omitted: set[int]


def main_content(page: Document) -> Content | None:
    """None for a page with no body, such as a frameset."""
    if (body := page.tree.body) is None:
        return None
    if main := landmarks.marked_main(body):
        return Content(main, set())
    return Content(body, landmarks.furniture(body, page.title))
