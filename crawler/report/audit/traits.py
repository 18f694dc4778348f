"""Reading one saved page for the audit. What it comes to is judged later, once every page is known."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec
from selectolax.lexbor import LexborNode

from crawler.errors import DamagedFile, FolderError
from crawler.read import Unreadable, indexing, not_found, reading
from crawler.read.content import PlainContent, main_content
from crawler.read.content.text import iter_blocks
from crawler.read.html import Document
from crawler.read.indexing import Named
from crawler.read.labels import link_text
from crawler.read.login_forms import password_forms
from crawler.read.shell import is_shell
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import resolve, resolve_all

_LONGEST_DESCRIPTION = 1000
_OPENING = 300  # characters. With less text than this, a page's pictures are its content.
_OPENINGS_KEPT = 20_000


class Unjudged(StrEnum):
    """Why a saved page is not judged."""

    UNREADABLE = "cannot be read"
    DAMAGED = "is damaged"
    SHELL = "shows nothing without scripts"
    FORWARDS = "forwards to another page"
    NOTICE = 'says "not found"'


class MainText(msgspec.Struct, array_like=True):
    digest: bytes  # empty for a page with no text
    opening: bytes  # the digest of its first characters; empty for a text that is shorter than those
    is_whole: bool  # if not, `digest` is that of the opening


class Traits(msgspec.Struct, array_like=True):
    title: str
    description: str
    text: MainText
    has_h1: bool
    noindex: bool
    noindex_for: list[str]  # the search engines that it tells so by name
    is_login: bool
    canonicals: list[Named]
    translations: list[Named]
    without_alt: list[str]  # the images' URLs
    insecure: list[str]  # what a secure page loads over http

    @property
    def content(self) -> bytes:
        """Once the audit has read every page, it is the same for two only if their main content is."""
        return self.text.digest

    @property
    def canonical(self) -> str | None:
        return self.canonicals[0].url if self.canonicals else None


class Page(NamedTuple):
    """A parsed page, with what both the link check and the audit ask of it."""

    document: Document
    is_shell: bool
    is_notice: bool

    @classmethod
    def of(cls, document: Document, *, is_shell: bool) -> "Page":
        return cls(document, is_shell, not_found.is_notice(document))


def is_to_be_judged(record: Record) -> bool:
    """What is only ever shown in a frame needs no title or heading of its own."""
    return record.is_content and record.is_get and (record.roles.followed or not record.roles.frame)


def source_of(record: Record) -> bytes:
    """The same for two records only if they are one page, byte for byte."""
    return record.digest if record.digest and not record.rendered else b"%d" % record.id


class TraitReader:
    """Reads the pages of one audit, perhaps in another process.

    Taking all of a plain page's text costs more than parsing it, and serves only to find duplicates. So it stops after
    the opening, unless another page has opened in the same way. The audit has the rest read where openings agree.
    """

    def __init__(self, *, whole: bool = False) -> None:
        self._whole = whole
        self._sources: dict[bytes, bytes] = {}  # of the first page with each opening

    def __call__(self, folder: CrawlFolder, record: Record, page: Page | None = None) -> Traits | Unjudged:
        try:
            with reading():
                if page is None:
                    document = folder.document(record)
                    page = Page.of(document, is_shell=is_shell(document))
                return _reason_not_to_judge(page) or _traits_of(
                    page.document, record.headers, self._text_of(record, page)
                )
        except DamagedFile:
            return Unjudged.DAMAGED
        except (FolderError, Unreadable):
            return Unjudged.UNREADABLE

    def _text_of(self, record: Record, page: Page) -> MainText:
        content = main_content(page.document)
        blocks = iter_blocks(*content) if content else iter(())
        text = ""
        while len(text) < _OPENING and (block := next(blocks, "")):
            text += f"\n{block}" if text else block
        opening = _digest([text[:_OPENING]]) if len(text) >= _OPENING else b""
        # Any other page would cost too much to read again.
        if opening and isinstance(content, PlainContent) and not self._whole and self._is_first(opening, record):
            return MainText(opening, opening, is_whole=False)
        pictures = _addresses(page.document, page.document.elements.get("img", ())) if not opening else []
        return MainText(_digest([text, *blocks, *pictures]) if text else b"", opening, is_whole=True)

    def _is_first(self, opening: bytes, record: Record) -> bool:
        if len(self._sources) >= _OPENINGS_KEPT:
            self._sources.clear()
        return self._sources.setdefault(opening, source := source_of(record)) == source


def _digest(lines: list[str]) -> bytes:
    return hashlib.sha1("\n".join(lines).encode(errors="replace")).digest()


def _reason_not_to_judge(page: Page) -> Unjudged | None:
    if indexing.forwards(page.document):
        return Unjudged.FORWARDS
    if page.is_shell:
        return Unjudged.SHELL
    return Unjudged.NOTICE if page.is_notice else None


def _traits_of(page: Document, headers: dict[str, str], text: MainText) -> Traits:
    images = page.elements.get("img", [])
    return Traits(
        title=page.title if _has_own_title(page) else "",
        description=" ".join(page.meta("description").split()).strip(", ")[:_LONGEST_DESCRIPTION],
        text=text,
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
