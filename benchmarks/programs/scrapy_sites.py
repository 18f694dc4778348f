"""Copies many sites with Scrapy: `scrapy runspider scrapy_sites.py -a urls_file=FILE`."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from saving import save
from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor


class Sites(Spider):
    name = "sites"
    links = LinkExtractor(tags=("a", "area", "link", "img", "script"), attrs=("href", "src"), deny_extensions=())

    def __init__(self, urls_file: str) -> None:
        super().__init__()
        self.start_urls = Path(urls_file).read_text().split()

    def parse(self, response: Response) -> Iterator[Request]:
        host = urlsplit(response.url).netloc
        save(response.url, response.body, f"out/{host}")
        if isinstance(response, HtmlResponse):
            # Quicker than thousands of allowed_domains, which become one pattern that each link is tried against.
            found = self.links.extract_links(response)
            yield from response.follow_all(link for link in found if urlsplit(link.url).netloc == host)
