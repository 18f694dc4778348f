"""A page or a document once it is converted: its Markdown, its sections, and how it stands to other pages."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from crawler.markdown.syntax import is_only_headings, label, plain

_ALLOWED_IN_A_FRAGMENT = "!$&'()*+,;=:@/?"
_PDF_PAGE = re.compile(r"page=(\d{1,9})(?:&.*)?").fullmatch


class Selectors(Struct, frozen=True):
    """The settings `content` and `drop`, by which a user overrules the choice of the main content."""

    content: str | None = None
    drop: tuple[str, ...] = ()


NO_SELECTORS = Selectors()


class Section(Struct, array_like=True, gc=False):
    """What a heading or a definition begins."""

    start: int  # in the Markdown
    end: int  # after its subsections
    titles: list[str]  # in Markdown; a definition has one for each of its terms
    anchors: list[str]  # empty if nothing in the page can be linked to there

    @property
    def name(self) -> str:
        """Its first title, as plain text."""
        return " ".join(plain(self.titles[0]).split())


class Part(NamedTuple):
    """A run of Markdown in which no section begins or ends, and no page of a PDF."""

    url: str  # with the nearest anchor
    headings: list[str]  # the page's title, and those of the sections that it is in
    markdown: str
    opens: list[Section]  # the sections whose headings it starts with


class Text(Struct, array_like=True, gc=False):
    url: str
    title: str
    markdown: str  # without the title
    sections: list[Section] = []  # in order, so that each comes before its subsections
    description: str = ""
    language: str = ""  # as the page declares it
    page_starts: list[int] = []  # of a PDF: where in the Markdown each page begins
    quotes_links: bool = True  # whether its code may hold what looks like a link

    def titled(self) -> str:
        """The Markdown of the whole page, under its title."""
        return f"# {label(self.title)}\n\n{self.markdown}".rstrip()

    def at(self, anchor: str) -> str | None:
        """The Markdown of a section with its subsections, or of a PDF's page. None if there is no such anchor."""
        if (page := _PDF_PAGE(anchor)) and 0 < (number := int(page[1])) <= len(self.page_starts):
            start, end = [*self.page_starts, len(self.markdown)][number - 1 : number + 1]
            return self.markdown[start:end].strip()
        found = (section for section in self.sections if anchor in section.anchors)
        return next((self.markdown[section.start : section.end].strip() for section in found), None)

    def anchors(self) -> list[str]:
        pages = [f"page={number}" for number, _ in enumerate(self.page_starts, 1)]
        return pages or [anchor for section in self.sections for anchor in section.anchors]

    def parts(self) -> Iterator[Part]:
        """All of the Markdown, in order. A heading that has only a subsection below it goes with that."""
        starting = {section.start: section for section in self.sections}
        cuts = sorted({0, *starting, *(each.end for each in self.sections), *self.page_starts, len(self.markdown)})
        path: list[Section] = []
        names = {section.start: section.name for section in self.sections}
        opens: list[Section] = []
        start = 0
        for at, end in pairwise(cuts):
            path = [section for section in path if section.end > at]
            if at in starting:
                path.append(starting[at])
                opens.append(starting[at])
            markdown = self.markdown[start:end].strip()
            if path and path[-1].end > end and end in starting and is_only_headings(markdown):
                continue
            if markdown:
                headings = [self.title, *(names[section.start] for section in path)]
                yield Part(with_anchor(self.url, self._anchor_at(at, path)), headings, markdown, opens)
            start, opens = end, []

    def _anchor_at(self, at: int, path: list[Section]) -> str:
        if self.page_starts:
            return f"page={bisect_right(self.page_starts, at)}"
        return next((section.anchors[0] for section in reversed(path) if section.anchors), "")


class Relations(Struct, array_like=True, gc=False):
    """How a page stands to the others. Each URL is given by its key."""

    digest: bytes  # the same for pages that say the same
    demerit: int = 0  # of several that say the same, the one with the least stands for all
    next: str | None = None
    links: list[str] = []  # in the order that a reader would follow them
    tags: list[str] = []  # the links that it marks as its tags
    listed: list[str] = []  # what it lists, if it is nothing but a list of other pages
    lacks_content: bool = False  # the selector `content` matches nothing in it


def with_anchor(url: str, anchor: str) -> str:
    """A URL that has a fragment already is an app's route, within which an anchor has no standard form."""
    return f"{url}#{quote(anchor, safe=_ALLOWED_IN_A_FRAGMENT)}" if anchor and "#" not in url else url
