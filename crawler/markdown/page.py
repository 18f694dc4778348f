"""One HTML page as Markdown, with what an export needs to know to place it among the others."""

import hashlib
import re

from selectolax.lexbor import LexborNode

from crawler.controls import CONTROL, has_controls
from crawler.markdown import tag_lists
from crawler.markdown.convert import convert
from crawler.markdown.languages import is_mislabelled
from crawler.markdown.sections import assemble
from crawler.markdown.text import NO_SELECTORS, Relations, Selectors, Text
from crawler.read.content import main_content, selected, template
from crawler.read.html import Document
from crawler.read.routes import Routes
from crawler.urls import resolve_all, url_key

_DESCRIPTION = 200  # characters
_HAS_ROUTE = re.compile("\0#[/!]").search  # among hrefs that each follow a NUL
_LONGEST_LANGUAGE = 35  # characters, as RFC 5646 advises


def read(
    page: Document, site_template: template.Template | None = None, selectors: Selectors = NO_SELECTORS
) -> tuple[Text, Relations]:
    page, site_template = selected.without(page, selectors.drop), site_template or template.Template()
    text, relations = _read(page, site_template, selectors.content)
    shown = " ".join([text.title, text.description, text.language, text.markdown, *text.anchors()])
    if has_controls(shown) or "\r" in shown:
        # They must not reach a terminal. Taking them out afterwards could join what is around them into markup.
        clean = Document(page.url, CONTROL.sub("", page.tree.html or "").replace("\r", ""), page.encoding)
        return _read(clean, site_template, selectors.content)
    return text, relations


def _read(page: Document, site_template: template.Template, selector: str | None) -> tuple[Text, Relations]:
    chosen = selected.content(page, selector) if selector else None
    content = chosen or main_content(page, site_template)
    heading, blocks, own_links = convert(page, content, site_template)
    title, language = heading or page.title or page.url, _language(page)
    markdown, sections = assemble(blocks)
    said = f"{heading}\n{markdown.replace(f'{page.url}#', '#')}" if markdown else title
    related = _related(page)
    defers = related["canonical"][:1] not in ([], [url_key(page.url)])
    relations = Relations(
        digest=hashlib.sha1(said.encode()).digest(),
        demerit=2 * defers + is_mislabelled(markdown, language),
        next=next(iter(related["next"]), None),
        links=_links(page, own_links, content.root if content else None),
        tags=related["tag"],
        listed=list(map(url_key, tag_lists.listed(blocks))),
        lacks_content=bool(selector) and not chosen,
    )
    quotes_links = content is not None and "](" in content.root.text_lexbor()
    return Text(page.url, title, markdown, sections, _description(page), language, quotes_links=quotes_links), relations


def _language(page: Document) -> str:
    attributes = page.tree.root.attributes if page.tree.root else {}
    return (attributes.get("lang") or attributes.get("xml:lang") or "").strip()[:_LONGEST_LANGUAGE]


def _description(page: Document) -> str:
    text = " ".join(page.meta("description").split())
    return text if len(text) <= _DESCRIPTION else text[:_DESCRIPTION].rsplit(" ", 1)[0] + "…"


def _related(page: Document) -> dict[str, list[str]]:
    hrefs: dict[str, list[str]] = {"next": [], "canonical": [], "tag": []}
    for node in page.tree.css("[rel]"):
        attributes = node.attributes
        for rel in hrefs.keys() & (attributes.get("rel") or "").lower().split():
            hrefs[rel].append(attributes.get("href") or "")
    return {rel: found and _keys(page, found) for rel, found in hrefs.items()}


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
    if "#" in page.url or _HAS_ROUTE("\0".join(["", *hrefs])):  # the menu of an app
        return [url_key(url) for url in map(Routes(page).resolve, hrefs) if url]
    return list(map(url_key, resolve_all(page.base, hrefs, page.encoding))) if hrefs else []
