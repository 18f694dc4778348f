"""One saved page as Markdown, with what the export needs to know to place it among the others."""

import hashlib
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.controls import CONTROL, has_controls
from crawler.markdown import inline, tag_lists
from crawler.markdown.blocks import Block, Heading, joined
from crawler.markdown.convert import convert
from crawler.read.content import main_content, template
from crawler.read.html import Document
from crawler.read.routes import Routes
from crawler.store.scratch.catalogue import Ties
from crawler.urls import resolve_all, url_key

_DESCRIPTION = 200  # characters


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


def read(page: Document, site_template: template.Template, *, shares_file: bool = False) -> tuple[Text, Ties]:
    """A footnote's label holds for a whole file, so pages that share one need labels of their own."""
    note_prefix = f"{hashlib.sha1(page.url.encode()).hexdigest()[:8]}-" if shares_file else ""
    text, ties = _read(page, site_template, note_prefix)
    if any(has_controls(each) or "\r" in each for each in (text.title, text.description, text.markdown)):
        # They must not reach a terminal. Taking them out afterwards could join what is around them into markup.
        clean = Document(page.url, CONTROL.sub("", page.tree.html or "").replace("\r", ""), page.encoding)
        return _read(clean, site_template, note_prefix)
    return text, ties


def _read(page: Document, site_template: template.Template, note_prefix: str) -> tuple[Text, Ties]:
    content = main_content(page)
    heading, blocks, own_links = convert(page, content and template.without(site_template, content), note_prefix)
    title = heading or page.title or page.url
    markdown, sections = _assemble(blocks)
    said = (
        f"{heading}\n{markdown.replace(f'{page.url}#', '#').replace(f'[^{note_prefix}', '[^')}" if markdown else title
    )
    related = _related(page)
    ties = Ties(
        digest=hashlib.sha1(said.encode()).digest(),
        defers=related["canonical"][:1] not in ([], [url_key(page.url)]),
        next=next(iter(related["next"]), None),
        links=_links(page, own_links, content.root if content else None),
        tags=related["tag"],
        entries=list(map(url_key, tag_lists.entries(blocks))),
    )
    return Text(page.url, title, _description(page), markdown, sections), ties


def _assemble(blocks: list[Block]) -> tuple[str, list[Section]]:
    groups: list[list[Block]] = []
    for block in blocks:
        if block.heading or not groups:
            groups.append([])
        groups[-1].append(block)
    texts, sections, start = list(map(joined, groups)), [], 0
    for group, text in zip(groups, texts, strict=True):
        if heading := group[0].heading:
            sections.append(Section(start, heading))
        start += len(text) + len("\n\n")
    return "\n\n".join(texts), sections


def _description(page: Document) -> str:
    text = " ".join(page.meta("description").split())
    return text if len(text) <= _DESCRIPTION else text[:_DESCRIPTION].rsplit(" ", 1)[0] + "…"


def _related(page: Document) -> dict[str, list[str]]:
    hrefs: dict[str, list[str]] = {"next": [], "canonical": [], "tag": []}
    for node in page.tree.css("[rel]"):
        for rel in hrefs.keys() & (node.attrs.get("rel") or "").lower().split():
            hrefs[rel].append(node.attrs.get("href") or "")
    return {rel: _keys(page, found) for rel, found in hrefs.items()}


def _links(page: Document, own_links: list[str], root: LexborNode | None) -> list[str]:
    """The table of contents comes first. It is whichever has the most links: a menu, or the content."""
    menu = max((nav.css("a") for nav in page.tree.tags("nav")), key=len, default=[])
    others = page.anchors if root is None or root.tag == "body" else _anchors_outside(root)
    in_menu, elsewhere = (_keys(page, [each.attrs.sget("href") or "" for each in part]) for part in (menu, others))
    own = list(map(url_key, own_links))
    return [*in_menu, *own, *elsewhere] if len(in_menu) > len(own) else [*own, *in_menu, *elsewhere]


def _anchors_outside(node: LexborNode) -> list[LexborNode]:
    found = []
    while (parent := node.parent) is not None and node.tag != "body":
        found += [link for sibling in parent.iter() if sibling.mem_id != node.mem_id for link in sibling.css("a")]
        node = parent
    return found


def _keys(page: Document, hrefs: list[str]) -> list[str]:
    if "#" in page.url or any(href.startswith(("#/", "#!")) for href in hrefs):  # the menu of an app
        return [url_key(url) for url in map(Routes(page).resolve, hrefs) if url]
    return list(map(url_key, resolve_all(page.base, hrefs, page.encoding))) if hrefs else []
