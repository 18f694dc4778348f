import json
from unittest.mock import ANY

import pytest
from sites import file, links, page, redirect

import crawler

RULE = [{"each": "body:has(h1)", "fields": {"x": "h1"}}]


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": links("/old", "/b", "/missing"),
            "/old": redirect("/a"),
            "/a": page("<h1>A</h1><h2>a</h2>"),
            "/b": page("<h1>B</h1><h2>b\x9b</h2>"),
            "/post": redirect("/api", 307),
            "/api": lambda seen: file(seen.body, "application/json"),
        }
    )


class First(crawler.Spider):
    query = "h1::text"

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.detail, errback=self.lost)
        yield response.follow("/post", self.posted, json={"x": "posted"})

    def detail(self, response):
        yield {"x": response.css(self.query).get()}

    def posted(self, response):
        return response.json()

    def lost(self, failure):
        yield {"x": failure.body.decode()}


def values(out):
    return sorted(json.loads(line)["x"] for line in (out / "items.jsonl").read_text().split("\n") if line)


def test_changed_rules_run_offline_and_are_kept(site, crawl, out):
    before = [json.loads(text) for text in crawl(site.url, extract=RULE).item_texts()]
    asked = len(site.seen)
    folder = crawler.extract(out, extract=[{"url": "/a", "fields": {"x": "h2"}}])
    any_time = {"fetched_at": ANY}  # a page may be saved in the second after it was fetched
    assert list(folder.items()) == [each | any_time | {"x": "a"} for each in before if each["x"] == "A"]
    assert values(out) == ["a"] and len(site.seen) == asked
    crawl(site.url)
    assert values(out) == ["a"]


def test_a_changed_spider_is_replayed_from_its_start(site, crawl, out):
    class Second(First):
        pipelines = [lambda item: {"x": item["x"][0]}]

        def parse(self, response):
            yield response.follow("/old", self.renamed, cb_kwargs={"tag": "h2"})
            yield response.follow("/missing", errback=self.lost)
            yield response.follow("/post", self.posted, json={"x": "posted"})
            yield response.follow("/never-fetched")

        def renamed(self, response, tag):
            yield {"x": response.css(f"{tag}::text").get()}

    crawl(site.url, spider=First)
    assert values(out) == ["A", "B", "error", "posted"]
    asked = len(site.seen)
    crawler.extract(out, spider=Second)
    assert values(out) == ["a", "error", "p"] and len(site.seen) == asked


def test_a_spider_with_no_start_sees_every_page_of_a_plain_crawl(site, crawl, out):
    class Every(crawler.Spider):
        def parse(self, response):
            return [{"x": text} for text in response.css("h1::text").getall()]

    crawl(site.url)
    crawler.extract(out, spider=Every)
    assert values(out) == ["A", "B"]


def test_any_failure_leaves_the_items_alone(site, crawl, out):
    class Buggy(First):
        def posted(self, response):
            raise KeyError("k")

    class Elsewhere(First):
        def start_requests(self):
            yield crawler.Request(site.url + "elsewhere")

    crawl(site.url, spider=First)
    for message, settings in {
        r"test_extract.py, line \d+: KeyError": {"spider": Buggy, "spider_args": {"query": "h2::text"}},
        "no saved page": {"spider": Elsewhere},
        "rules match": {"extract": [{"url": "/typo", "fields": {"x": "h1"}}]},
        "name it again": {},
    }.items():
        with pytest.raises(crawler.CrawlerError, match=message):
            crawler.extract(out, **settings)
        assert values(out) == sorted(item["x"] for item in crawler.open_folder(out).items())
        assert values(out) == ["A", "B", "error", "posted"]


def test_the_command_tries_one_page_or_replaces_all(site, crawl, cli, out, tmp_path):
    crawl(site.url, extract=RULE)
    (tmp_path / "c.toml").write_text('[[extract]]\neach = "body:has(h2)"\nfields = { x = "h2" }')
    shown = cli("extract", out, "-c", "c.toml", "--url", site.url + "b").stdout
    assert json.loads(shown)["x"] == "b\x9b" and "\x9b" not in shown
    assert values(out) == ["A", "B"]
    assert "2 items from 3 pages" in cli("extract", out, "-c", "c.toml").stderr
    assert values(out) == ["a", "b\x9b"]
