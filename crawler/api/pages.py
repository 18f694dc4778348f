"""A page, as the library gives it."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from msgspec.structs import replace

from crawler.fetch.body import content_of
from crawler.model import Body, Request, Settled, Visit
from crawler.spider.response import Response
from crawler.store.folder import CrawlFolder
from crawler.store.items import item_texts_of
from crawler.store.replay import request_of, visit_of


class Page(Response):
    """A Response, with what the crawl made of it."""

    title: str
    _item_texts: Sequence[str | bytes]

    @classmethod
    def made_of(cls, request: Request, visit: Visit, item_texts: Sequence[str | bytes]) -> Self:
        page = cls.of(request, visit)
        page.title, page._item_texts = visit.facts.title if visit.facts else "", item_texts
        return page

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        return [json.loads(text) for text in self._item_texts]


def fetched_page(settled: Settled) -> Page | None:
    """None for what a loop is not given, such as an asset or an error."""
    target, visit, decision = settled
    items = visit.harvest.items if visit.harvest else []
    if not (items or (decision.new_copy and (target.call or settled.is_page))):
        return None
    # The saver takes a spooled body away, and the page may be read long after that.
    response = replace(visit.response, body=Body(content_of(visit.response.body)))
    request = Request(target.url, depth=target.depth, call=target.call)
    return Page.made_of(request, replace(visit, response=response), items)


def saved_pages(folder: CrawlFolder) -> Iterator[Page]:
    for record in folder.records():
        if record.is_page or (record.has_copy and record.raw_call):
            yield Page.made_of(request_of(record), visit_of(folder, record), item_texts_of(folder, record))
