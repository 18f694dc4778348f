"""From the bytes of a page or a document to its text."""

from crawler.markdown import page, parsing
from crawler.markdown.documents import convert as documents
from crawler.markdown.text import NO_SELECTORS, Relations, Selectors, Text
from crawler.read import reading
from crawler.read.content.template import Template
from crawler.read.html import Document
from crawler.read.marks import without_secrets


def text_of(
    url: str,
    body: bytes,
    content_type: str,
    kind: str = "",
    selectors: Selectors = NO_SELECTORS,
    template: Template | None = None,
    *,
    had_login: bool,
) -> tuple[Text, Relations]:
    """`content_type` is the whole header. `kind` is what `kinds.kind_of` gives: empty for HTML. Raises Unreadable."""
    with reading():
        if kind:
            return documents.read(url, body, content_type, kind)
        body = without_secrets(url, body) if had_login else body
        parse = parsing.parse if selectors == NO_SELECTORS else Document.from_bytes  # a selector may name any span
        return page.read(parse(url, body, content_type), template, selectors)
