"""Reading one saved page for the audit. What it comes to is judged later, once every page is known."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

import msgspec
from selectolax.lexbor import LexborNode

from crawler.errors import DamagedFile, FolderError
from crawler.read import Unreadable, indexing, not_found, reading
from crawler.read.html import Document
from crawler.read.indexing import Named
from crawler.read.labels import link_text
from crawler.read.login_forms import password_forms
from crawler.read.main_text import main_blocks
from crawler.read.shell import is_shell
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import resolve, resolve_all

_LONGEST_DESCRIPTION = 1000
_CAPTION_LENGTH = 300  # characters; with less text than this, a page's pictures are its content


class Unjudged(StrEnum):
    """Why a saved page is not judged."""

    UNREADABLE = "cannot be read"
    DAMAGED = "is damaged"
    SHELL = "shows nothing without scripts"
    FORWARDS = "forwards to another page"
    NOTICE = 'says "not found"'


class Traits(msgspec.Struct, array_like=True):
    title: str
    description: str
    content: bytes  # a digest; empty for a page with no text
    has_h1: bool
    noindex: bool
    noindex_for: list[str]  # the search engines that it tells so by name
    is_login: bool
    canonicals: list[Named]
    translations: list[Named]
    without_alt: list[str]  # the images' URLs
    insecure: list[str]  # what a secure page loads over http

    @property
    def canonical(self) -> str | None:
        return self.canonicals[0].url if self.canonicals else None


def read_traits(folder: CrawlFolder, record: Record) -> Traits | Unjudged:
    try:
        with reading():
            page = folder.document(record)
            return _reason_not_to_judge(page) or _traits_of(page, record.headers)
    except DamagedFile:
        return Unjudged.DAMAGED
    except (FolderError, Unreadable):
        return Unjudged.UNREADABLE


def _reason_not_to_judge(page: Document) -> Unjudged | None:
    if indexing.forwards(page):
        return Unjudged.FORWARDS
    if is_shell(page):
        return Unjudged.SHELL
    return Unjudged.NOTICE if not_found.is_notice(page) else None


def _traits_of(page: Document, headers: dict[str, str]) -> Traits:
    images = page.elements.get("img", [])
    return Traits(
        title=page.title if _has_own_title(page) else "",
        description=" ".join(page.meta("description").split()).strip(", ")[:_LONGEST_DESCRIPTION],
        content=_content_digest(page, images),
        has_h1=any(node.text().strip() or link_text(node) for node in page.tree.tags("h1")),
        noindex=indexing.says_noindex(page, headers),
        noindex_for=indexing.engines_told_noindex(page, headers),
        is_login=bool(password_forms(page)),
        canonicals=indexing.canonicals(page, headers),
        translations=indexing.translations(page),
        without_alt=_addresses(page, filter(_lacks_alt, images)),
        insecure=_insecure_parts(page, headers),
    )


def _has_own_title(page: Document) -> bool:
    """An icon drawn in SVG has a <title> too."""
    return any(node.parent and node.parent.tag in ("head", "body") for node in page.elements.get("title", ()))


def _content_digest(page: Document, images: list[LexborNode]) -> bytes:
    text = "\n".join(main_blocks(page))
    pictures = _addresses(page, images) if len(text) < _CAPTION_LENGTH else []
    return hashlib.sha1("\n".join([text, *pictures]).encode(errors="replace")).digest() if text else b""


def _lacks_alt(image: LexborNode) -> bool:
    given = image.attributes
    is_named = not given.keys().isdisjoint(("alt", "aria-label", "aria-labelledby"))
    is_hidden = given.get("aria-hidden") == "true" or given.get("role") in ("presentation", "none") or "hidden" in given
    is_counter = given.get("width") in ("0", "1") and given.get("height") in ("0", "1")
    return not (is_named or is_hidden or is_counter)


def _addresses(page: Document, images: Iterable[LexborNode]) -> list[str]:
    sources = (node.attrs.get("data-src") or node.attrs.get("src") for node in images)
    return [(source and resolve(page.base, source, page.encoding)) or "an inline image" for source in sources]


def _insecure_parts(page: Document, headers: dict[str, str]) -> list[str]:
    if not page.url.startswith("https:"):
        return []
    policies = [headers.get("content-security-policy", "")]
    policies += (node.attrs.get("content") or "" for node in page.elements.get("meta", ()))
    if any("upgrade-insecure-requests" in policy for policy in policies):
        return []
    # What a <meta> names is for other sites' previews, and no browser loads it.
    loaded = (each for each in page.references_outside_anchors() if each.way.embedded and each.node.tag != "meta")
    urls = resolve_all(page.base, [href for reference in loaded for href in reference.hrefs()], page.encoding)
    return [url for url in urls if url.startswith("http:")]
