"""The one definition of a page's main content.

The page's tree is first made what a browser would show (`late_parts`, `shown`, `depth`). Nothing else changes it.
A plain document is taken at its word (`landmarks`). Any other page is cut into boxes (`outline`), each box is measured
(`evidence`) and judged (`forest`), and the verdicts are made to agree (`choice`). `template` then takes out what the
other pages of the site show to be no part of this one.
"""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.read import shown
from crawler.read.content import choice, depth, forest, landmarks, late_parts
from crawler.read.content.evidence import Evidence
from crawler.read.content.outline import Outline
from crawler.read.html import Document


class Content(NamedTuple):
    """All that is under `root`, less the nodes whose `mem_id` is in `omitted`, and those that nobody reads."""

    root: LexborNode
    omitted: set[int]


def main_content(page: Document, *, with_comments: bool = False) -> Content | None:
    """None for a page with no body, such as a frameset. The posts of a thread are content, and not comments."""
    if (body := page.tree.body) is None:
        return None
    late_parts.place(page, body)
    shown.open_shadow_roots(page)
    depth.flatten(page)
    main = landmarks.marked_main(body)
    declared = Content(main, set()) if main else Content(body, landmarks.furniture(body, page.title))
    if landmarks.is_plain(page, *declared):
        return declared
    outline = Outline(body)
    evidence, judge = Evidence(page, outline), forest.trained()
    likelihoods = {box: judge.probability(parts) for box, parts in evidence}
    kept = choice.choose(outline.boxes, likelihoods, has_code=declared.root.css_first("pre, p > code") is not None)
    kept -= choice.scraps_outside(outline.boxes, kept, *declared)
    if kept.isdisjoint(likelihoods):
        return declared
    if evidence.title.own_heading == evidence.title.own_length > evidence.title.own_linked:
        kept.add(evidence.title)
    if with_comments:
        kept |= choice.comments(outline.boxes)
    return Content(body, choice.omitted_nodes(outline.boxes, kept))
