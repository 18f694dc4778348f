"""Quotes and their authors: crawler crawl --spider examples/quotes.py -a site=URL [-a tag=TAG]"""

import crawler


class Quotes(crawler.Spider):
    name = "quotes"
    site = "http://127.0.0.1:8000"
    tag = None

    async def start(self):
        yield crawler.Request(f"{self.site}/tag/{self.tag}/" if self.tag else f"{self.site}/")

    def parse(self, response):
        for quote in response.css("div.quote"):
            yield {
                "text": quote.css("span.text::text").get(),
                "author": quote.xpath("span/small/text()").get(),
                "tags": quote.css("a.tag::text").getall(),
            }
        yield from response.follow_all(response.css(".author + a"), self.parse_author)
        yield from response.follow_all(css="li.next a", callback=self.parse)

    def parse_author(self, response):
        yield {
            "name": response.css("h3::text").get(default="").strip(),
            "born": response.css(".born::text").re_first(r"\d{4}"),
        }
