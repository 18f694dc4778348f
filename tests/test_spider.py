import json

from sites import links, page

import crawler


def items_of(folder):
    return [json.loads(line) for line in (folder.path / "items.jsonl").read_text().splitlines()]


def test_a_spider_follows_links_and_leaves_items(serve, crawl):
    site = serve({"/": links("/a", "mailto:a@example.com"), "/a": page("<h1>A</h1>")})

    class Headings(crawler.Spider):
        def parse(self, response):
            yield {"heading": response.css("h1::text").get()}
            yield from response.follow_all(css="a")

    assert items_of(crawl(site.url, spider=Headings)) == [{"heading": None}, {"heading": "A"}]
