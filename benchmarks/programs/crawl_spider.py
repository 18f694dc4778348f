"""A CrawlSpider, which Scrapy and crawler both run as it is."""

import os
from collections.abc import Iterator
from typing import Any

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Items(CrawlSpider):
    name = "items"
    start_urls = (os.environ["START_URL"],)
    rules = (Rule(LinkExtractor(allow="/docs/"), callback="parse_start_url", follow=True),)

    def parse_start_url(self, response: Any) -> Iterator[Any]:
        for item in response.css("div.item"):
            yield {"name": item.css("h2::text").get(), "price": item.css("span.price::text").get()}
