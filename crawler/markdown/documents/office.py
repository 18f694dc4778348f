"""Office files, e-books and Markdown files as HTML, so that they come out in the same Markdown as pages do."""

import re
from collections import Counter

import anydoc
from markdown_it import MarkdownIt

from crawler.markdown.documents import Contents

_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*?\n)---\n", re.S).match
_TITLE = re.compile(r"^title: *(.*)", re.M).search
_NO_PART_OF_A_SLUG = re.compile(r"[^\w -]")


def contents_of(body: bytes) -> Contents:
    try:
        return _rendered(anydoc.to_markdown_bytes(body, ocr="reject"))  # the other choice sends the file away
    except anydoc.EncryptedError:
        return Contents(problem="it is encrypted")
    except anydoc.ResourceLimitError:
        return Contents(problem="it is too large once unpacked")
    except anydoc.ConvertError:
        return Contents(problem="it is damaged, or is not what its name says")


def contents_of_markdown(markdown: str) -> Contents:
    markdown = markdown.replace("\r\n", "\n")
    if not (front_matter := _FRONT_MATTER(markdown)):
        return _rendered(markdown)
    title = _TITLE(front_matter[1])
    return _rendered(markdown[front_matter.end() :], title[1].strip("\"' ") if title else "")


def _rendered(markdown: str, title: str = "") -> Contents:
    """Each heading gets the anchor that GitHub would give it. A lone H1 at the start is the title."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(markdown)
    slugs: Counter[str] = Counter()
    start = 0
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            words = (each.content for each in tokens[at + 1].children or () if each.type in ("text", "code_inline"))
            text = "".join(words).strip()
            slug = _NO_PART_OF_A_SLUG.sub("", text.lower()).replace(" ", "-")
            token.attrSet("id", f"{slug}-{slugs[slug]}" if slugs[slug] else slug)
            slugs[slug] += 1
            if at == 0 and token.tag == "h1" and sum(each.tag == "h1" for each in tokens) == 2:  # it opens and closes
                title, start = text, 3
    return Contents(title, html=parser.renderer.render(tokens[start:], parser.options, {}))
