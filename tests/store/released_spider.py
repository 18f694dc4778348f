"""The spider of the frozen `spider` folder, whose queued requests name its callbacks and their arguments."""

import crawler


class Shop(crawler.Spider):
    def parse(self, response):
        yield {"url": response.url}
        for number, href in enumerate(response.css("a::attr(href)").getall()):
            yield response.follow(href, callback=self.product, cb_kwargs={"number": number, "tags": ["new", "é"]})
        for word in ("fern", "moss"):
            yield crawler.Request(
                response.urljoin("/search"),
                method="POST",
                body=f"q={word}".encode(),
                headers={"X-Word": word},
                callback=self.found,
                errback=self.not_found,
                cb_kwargs={"word": word},
            )

    def product(self, response, number, tags):
        yield {"url": response.url, "number": number, "tags": tags}

    def found(self, response, word):
        yield {"word": word, "answer": response.css("p::text").get()}

    def not_found(self, failure):
        yield {"failed": True}
