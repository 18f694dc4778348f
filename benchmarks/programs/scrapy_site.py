"""Copies a site with Scrapy: `scrapy runspider scrapy_site.py -a url=URL`."""

from collections.abc import AsyncIterator, Iterator
from urllib.parse import urlsplit

from saving import save
from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor


class Site(Spider):
    name = "site"

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.allowed_domains = [urlsplit(url).hostname]
        self.links = LinkExtractor(
            allow_domains=[urlsplit(url).netloc],
            tags=("a", "area", "link", "img", "script"),
            attrs=("href", "src"),
            deny_extensions=(),
        )

    async def start(self) -> AsyncIterator[Request]:
        yield Request(self.url)

    def parse(self, response: Response) -> Iterator[Request]:
        save(response.url, response.body)
        if isinstance(response, HtmlResponse):
            yield from response.follow_all(self.links.extract_links(response))
