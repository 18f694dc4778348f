"""One saved page as Markdown, with what the export needs to know to place it among the others."""

import hashlib
import re
from typing import NamedTuple

from crawler.export.markdown import inline, tag_lists
from crawler.export.markdown.blocks import Block, Heading, Kind, joined
from crawler.export.markdown.convert import convert, without_controls
from crawler.parse.content import main_content, template
from crawler.parse.html import Document
from crawler.urls import resolve_all, url_key

_DESCRIPTION = 200  # characters
_WHITE_SPACE = re.compile(r"\s+")


class Section(NamedTuple):
    start: int  # in the page's Markdown
    heading: Heading


class Text(NamedTuple):
    url: str
    title: str
    description: str
    markdown: str  # without the title
    sections: list[Section]

    def whole(self) -> bytes:
        return f"# {inline.label(self.title)}\n\nSource: <{self.url}>\n\n{self.markdown}".rstrip().encode() + b"\n"


class Ties(NamedTuple):
    """How a page stands to the others. Each URL is given by its key."""

    digest: bytes  # the same for pages that say the same
    defers: bool  # it names another URL as its canonical one
    next: str | None
    links: list[str]  # in the order that a reader would follow them
    tags: list[str]  # the links that it marks as its tags
    entries: list[str]  # what it lists, if it is nothing but a list of other pages


def read(page: Document, site_template: template.Template) -> tuple[Text, Ties]:
    content = main_content(page)
    heading, blocks = convert(page, content and template.without(site_template, content))
    title = heading or without_controls(page.title) or page.url
    markdown = joined(blocks)
    description = without_controls(_WHITE_SPACE.sub(" ", page.meta("description")).strip())
    if len(description) > _DESCRIPTION:
        description = description[:_DESCRIPTION].rpartition(" ")[0] + "…"
    said = f"{heading}\n{markdown.replace(f'{page.url}#', '#')}" if markdown else title
    text = Text(page.url, title, description, markdown, _sections(blocks))
    return text, _ties(page, hashlib.sha1(said.encode()).digest(), blocks)


def _sections(blocks: list[Block]) -> list[Section]:
    sections, start, length = [], 0, 0
    for number, block in enumerate(blocks):
        if block.kind is Kind.HEADING and block.heading:
            if number:
                length += len(joined(blocks[start:number])) + len("\n\n")
            sections.append(Section(length, block.heading))
            start = number
    return sections


def _ties(page: Document, digest: bytes, blocks: list[Block]) -> Ties:
    related: dict[str, list[str]] = {"next": [], "canonical": [], "tag": []}
    for node in page.tree.css("[rel]"):
        for rel in related.keys() & (node.attrs.get("rel") or "").lower().split():
            related[rel].append(node.attrs.get("href") or "")
    base = page.base
    keys = {rel: list(map(url_key, resolve_all(base, hrefs, page.encoding))) for rel, hrefs in related.items()}
    # The table of contents is whichever has the most links: a menu, or the main content.
    contents = max((part.css("a") for tag in ("nav", "main") for part in page.tree.tags(tag)), key=len, default=[])
    anchors = {node.mem_id: node for node in (*contents, *page.anchors)}.values()
    hrefs = [href for node in anchors if (href := node.attrs.sget("href"))]
    return Ties(
        digest,
        defers=keys["canonical"][:1] not in ([], [url_key(page.url)]),
        next=next(iter(keys["next"]), None),
        links=list(map(url_key, resolve_all(base, hrefs, page.encoding))),
        tags=keys["tag"],
        entries=list(map(url_key, tag_lists.entries(blocks))),
    )
