"""The one definition of a page's main content.

The page's tree is first made what a browser would show (`late_parts`, `shown`, `depth`), and says where its content is
(`landmarks`). If the folder has the page's siblings, all of that is content, the values of its fields too (`forms`),
less what they repeat (`template`).

A page that stands alone is taken at its word if it is a plain document. Any other is cut into boxes (`outline`), each
box is measured (`evidence`) and judged (`forest`), and the verdicts are made to agree (`choice`).
"""

from crawler.read import shown
from crawler.read.content import choice, depth, forest, landmarks, late_parts, template
from crawler.read.content.elements import Content
from crawler.read.content.evidence import Evidence
from crawler.read.content.outline import Outline
from crawler.read.content.template import NO_TEMPLATE, Template
from crawler.read.html import Document

__all__ = ["Content", "PlainContent", "declared_content", "main_content"]


class PlainContent(Content):
    """That of a plain document, which costs little to find."""


def declared_content(page: Document) -> Content | None:
    """None for a page with no body, such as a frameset."""
    if (body := page.tree.body) is None:
        return None
    late_parts.place(page, body)
    shown.open_shadow_roots(page)
    depth.flatten(page)
    return landmarks.declared(page, body)


def main_content(page: Document, site_template: Template = NO_TEMPLATE) -> Content | None:
    if (declared := declared_content(page)) is None or (body := page.tree.body) is None:
        return None
    if template.fits(site_template, body):
        return template.own_content(site_template, page, body, declared)
    if landmarks.is_plain(page, *declared):
        return PlainContent(*declared)
    outline = Outline(body)
    evidence, judge = Evidence(page, outline), forest.trained()
    likelihoods = {box: judge.probability(parts) for box, parts in evidence}
    kept = choice.choose(outline.boxes, likelihoods, has_code=declared.root.css_first("pre, p > code") is not None)
    kept -= choice.scraps_outside(outline.boxes, kept, *declared)
    if kept.isdisjoint(likelihoods):
        return declared
    if evidence.title.own_heading == evidence.title.own_length > evidence.title.own_linked:
        kept.add(evidence.title)
    return Content(body, choice.omitted_nodes(outline.boxes, kept))
