"""A page or a document, as the library gives it."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from msgspec.structs import replace

from crawler.api.page_texts import PageTexts
from crawler.fetch.body import content_of
from crawler.index.converting import document_kind
from crawler.markdown.kinds import TEXT_KINDS, check_size, kind_of
from crawler.markdown.text import Text
from crawler.model import HTML_TYPES, Body, Request, Settled, Visit
from crawler.model import Response as Served
from crawler.read import OverLimit, Unreadable
from crawler.spider.response import Response
from crawler.store.folder import CrawlFolder
from crawler.store.items import item_texts_of
from crawler.store.names import natural_name
from crawler.store.privacy import had_login
from crawler.store.replay import request_of, visit_of


class Page(Response):
    """A Response, with what the crawl made of it. Its Markdown is made when it is first asked for."""

    _kind: str  # of a document; empty for anything else
    _html_title: str
    _item_texts: Sequence[str | bytes]
    _texts: PageTexts

    @classmethod
    def made_of(
        cls, request: Request, visit: Visit, item_texts: Sequence[str | bytes], kind: str, texts: PageTexts
    ) -> Self:
        page = cls.of(request, visit)
        page._html_title = visit.facts.title if visit.facts else ""
        page._item_texts, page._kind, page._texts = item_texts, kind, texts
        return page

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        return [json.loads(text) for text in self._item_texts]

    @property
    def is_document(self) -> bool:
        return bool(self._kind)

    @cached_property
    def title(self) -> str:
        return self._converted.title if self._kind and isinstance(self._converted, Text) else self._html_title

    @property
    def markdown(self) -> str:
        """Its main content, under its title. Empty if it has a `problem`."""
        return self._converted.titled() if isinstance(self._converted, Text) else ""

    @property
    def problem(self) -> str | None:
        """Why it has no Markdown, as when a document is damaged or encrypted."""
        return self._converted if isinstance(self._converted, str) else None

    @cached_property
    def _converted(self) -> Text | str:
        if not self._kind and self._served.content_type not in HTML_TYPES:
            return "it is neither a page nor a document"
        try:
            if self._kind:
                check_size(self._served.body.size, self._kind)
            return self._texts.text_of(self.url, self.body, self._content_type, self._kind)
        except Unreadable as error:
            return str(error)


def fetched_page(settled: Settled, texts: PageTexts) -> Page | None:
    """None for what a loop is not given, such as an asset or an error."""
    target, visit, decision = settled
    items, size = visit.harvest.items if visit.harvest else [], visit.response.body.size
    kind = "" if settled.is_page or not decision.new_copy else _kind_of_fetched(settled)
    if not (items or (decision.new_copy and (target.call or settled.is_page or kind))):
        return None
    # The saver takes a spooled body away, and the page may be read long after that.
    body = content_of(visit.response.body) if target.call or _is_to_load(size, kind) else b""
    response = replace(visit.response, body=Body(body, size))
    request = Request(target.url, depth=target.depth, call=target.call)
    return Page.made_of(request, replace(visit, response=response), items, kind, texts)


def saved_pages(folder: CrawlFolder) -> Iterator[Page]:
    texts = PageTexts(folder.settings, folder.path, had_login=had_login(folder))
    for record in folder.records():
        kind, size = document_kind(record) if record.has_copy else "", record.size or 0
        if record.is_page or kind or (record.has_copy and record.raw_call):
            if record.raw_call or _is_to_load(size, kind):
                visit = visit_of(folder, record)
            else:
                visit = Visit(Served(record.saved_status or 200, record.headers, body=Body(size=size)))
            yield Page.made_of(request_of(record), visit, item_texts_of(folder, record), kind, texts)


def _kind_of_fetched(settled: Settled) -> str:
    """As `document_kind` will find once it is saved."""
    target, response = settled.target, settled.visit.response
    _, stem, ending = natural_name(target.url, response.content_type, response.headers.get("content-disposition", ""))
    kind = kind_of(response.content_type, stem + ending)
    return kind if target.roles.shown or kind not in TEXT_KINDS else ""


def _is_to_load(size: int, kind: str) -> bool:
    """A document that is too large to read may have gigabytes, which must not come into memory."""
    try:
        if kind:
            check_size(size, kind)
    except OverLimit:
        return False
    return True
