"""The spider that both Scrapy and crawler run. To make it a crawler.Spider, the runner changes its import."""

import os
from collections.abc import Iterator
from typing import Any

from scrapy import Spider


class Items(Spider):
    name = "items"
    start_urls = (os.environ["START_URL"],)

    def parse(self, response: Any) -> Iterator[Any]:
        for item in response.css("div.item"):
            yield {"name": item.css("h2::text").get(), "price": item.css("span.price::text").get()}
        # Not the link home: Scrapy leaves start URLs out of its duplicate filter.
        yield from response.follow_all(css='nav a[href^="/docs/"]', callback=self.parse)
