"""The changes to Scrapy's modules. Each keeps a project from asking for something that it should not."""

from collections.abc import Iterator
from typing import Any

from scrapy import Request
from scrapy.downloadermiddlewares import cookies
from scrapy.http import TextResponse
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from tldextract import TLDExtract

from crawler.spider.scrapy import links

_extract_links = LinkExtractor.extract_links
_follow_all = TextResponse.follow_all


def apply() -> None:
    """Once for a process."""
    # It would download the public suffix list. The copy that comes with it will do.
    cookies._split_domain = TLDExtract(include_psl_private_domains=True, suffix_list_urls=(), cache_dir=None)
    # These two give what they gave before, and note it, so that `links` can tell it from what is asked for by name.
    LinkExtractor.extract_links = _noting_extract_links  # type: ignore[method-assign]
    TextResponse.follow_all = _noting_follow_all  # type: ignore[method-assign]


def _noting_extract_links(self: LinkExtractor, response: TextResponse) -> list[Link]:
    found = _extract_links(self, response)
    links.taken_from(response).extracted.update(link.url for link in found)
    return found


def _noting_follow_all(self: TextResponse, *arguments: Any, **options: Any) -> Iterator[Request]:
    def noted(request: Request) -> Request:
        links.taken_from(self).selected.add(request.url)
        return request

    return map(noted, _follow_all(self, *arguments, **options))
