import asyncio
import datetime
import inspect
import json
import re
from dataclasses import dataclass
from decimal import Decimal

import pytest
from sites import Answer, error, file, in_turn, links, page, redirect

import crawler
from crawler.model import Reason, State
from crawler.runs.build import Mode


def items_of(folder):
    return [json.loads(line) for line in (folder.path / "items.jsonl").read_text().splitlines()]


def failures(folder):
    return {"/" + each.url.split("/", 3)[3]: each.detail for each in folder.in_state(State.FAILED)}


def at(function, marker):
    """How a message names the line of `function` that holds `marker`."""
    lines, first = inspect.getsourcelines(function)
    return f"test_spider.py, line {first + next(n for n, line in enumerate(lines) if marker in line)}: "


class Headings(crawler.Spider):
    def parse(self, response):
        for heading in response.css("h1::text").getall():
            yield {"heading": heading}
        yield from response.follow_all(css="a")


@dataclass
class Price:
    amount: Decimal


def test_links_are_followed_as_a_browser_would_and_within_the_rules(serve, crawl):
    other = serve({})
    site = serve(
        {
            "/robots.txt": file("User-agent: *\nDisallow: /closed"),
            "/": links("/old", "mailto:a@example.com", "http://[bad", "/closed", "/#top", other.url),
            "/old": redirect("/a"),
            "/a": page('<base href="/sub/"><h1>A</h1><a>no href</a><a href=" b ">b</a><img src="/i.png">'),
            "/sub/b": file("<h1>é</h1>".encode("latin-1"), "text/html; charset=latin-1"),
        }
    )
    folder = crawl(site.url, spider=Headings)
    assert items_of(folder) == [{"heading": "A"}, {"heading": "é"}]
    assert site.paths == ["/", "/old", "/a", "/sub/b"]
    assert not other.seen and not failures(folder)


def test_posts_headers_and_arguments_reach_async_callbacks(serve, crawl):
    def echo(seen):
        return file(json.dumps([seen.method, seen.headers.get("content-type"), seen.body.decode()]), "application/json")

    site = serve({"/": page(), "/moved": redirect("/echo", 307)}, fallback=echo)

    class Posts(crawler.Spider):
        async def parse(self, response):
            yield response.follow("/echo", self.got, form={"a": ["1", "é"]}, cb_kwargs={"n": 1})
            yield response.follow("/echo", self.got, form={"a": ["1", "é"]}, cb_kwargs={"n": "twice"})
            yield response.follow("/moved", "got", json={"b": 2}, cb_kwargs={"n": 2}, meta={"m": [None]})
            yield crawler.FormRequest(
                site.url + "q?old", self.got, formdata={"c": 3}, method="GET", cb_kwargs={"n": 3}, headers={"x-a": "b"}
            )

        async def got(self, response, n):
            await asyncio.sleep(0)
            return {"n": n, "saw": response.json(), "meta": response.meta}

    assert sorted(items_of(crawl(site.url, spider=Posts)), key=lambda item: item["n"]) == [
        {"n": 1, "saw": ["POST", "application/x-www-form-urlencoded", "a=1&a=%C3%A9"], "meta": {"depth": 1}},
        {"n": 2, "saw": ["POST", "application/json", '{"b": 2}'], "meta": {"m": [None], "depth": 1}},
        {"n": 3, "saw": ["GET", None, ""], "meta": {"depth": 1}},
    ]
    assert [seen.headers["x-a"] for seen in site.seen if seen.path == "/q?c=3"] == ["b"]


def test_an_errback_runs_once_after_the_last_try(serve, crawl):
    site = serve(
        {
            "/": links("/missing", "/broken", "/flaky", "/dropped", "/teapot"),
            "/broken": error(500),
            "/flaky": in_turn(error(500), page()),
            "/dropped": Answer(raw=lambda out: None),
            "/teapot": error(418),
            "/after": page(),
        }
    )
    seen = []

    class Careful(crawler.Spider):
        handle_httpstatus_list = [418]

        def parse(self, response):
            yield {"status": response.status}
            yield from response.follow_all(css="a", errback=self.lost)

        def lost(self, failure):
            seen.append((failure.request.url.rpartition("/")[2], failure.status, failure.body))
            return [{"status": failure.status or 0}, crawler.Request(site.url + "after")]

    folder = crawl(site.url, spider=Careful, retries=1)
    assert sorted(seen) == [("broken", 500, b"error"), ("dropped", None, b""), ("missing", 404, b"error")]
    assert sorted(item["status"] for item in items_of(folder)) == [0, 200, 200, 200, 404, 418, 500]


def test_an_error_that_a_spider_takes_for_an_entrys_answer_is_no_gap(serve, crawl):
    site = serve({"/": page(), "/teapot": error(418)})

    class Curious(crawler.Spider):
        start_urls = [site.url, site.url + "teapot"]
        handle_httpstatus_list = [418]

        def parse(self, response):
            yield {"status": response.status}

    folder = crawl(spider=Curious)
    assert sorted(item["status"] for item in items_of(folder)) == [200, 418]
    assert folder.status().missing == []


def test_what_cannot_be_stored_is_refused_at_its_yield(serve, crawl):
    def request(**options):
        return lambda response: response.follow("/never", **options)

    def misspelt(response):
        item = Price(Decimal(1))
        item.amuont = 2
        return item

    cases = {
        "method of the spider": request(callback=lambda response: None),
        "no callback named 'prase'": request(callback="prase"),
        "cb_kwargs['a'][0] cannot be stored: it is a set": request(cb_kwargs={"a": [{1}]}),
        "keys must be text": request(meta={"a": {1: 2}}),
        "use the `proxy` setting": request(meta={"proxy": "x"}),
        "Authorization cannot be one": request(headers={"authorization": "hunter2"}),
        "X-Api-Key cannot be one": request(headers={"X-API-KEY": "hunter2"}),
        "must not hold a line break": request(headers={"A": "b\r\nC: d"}),
        "not an absolute URL": lambda response: crawler.Request("/never"),
        "call .get()": lambda response: {"a": response.css("html")[0]},
        "dicts, dataclasses and Requests, not str": lambda response: "text",
        "Price has no field 'amuont'": misspelt,
    }
    site = serve({"/": links(*range(len(cases)))}, fallback=page())

    class Wrong(crawler.Spider):
        def parse(self, response):
            return response.follow_all(css="a", callback=self.each)

        def each(self, response):
            yield {"lost": True}
            yield list(cases.values())[int(response.url.rpartition("/")[2])](response)

    folder = crawl(site.url, spider=Wrong)
    for number, expected in enumerate(cases):
        detail = failures(folder)[f"/{number}"]
        assert expected in detail and at(Wrong.each, "cases") in detail
    assert items_of(folder) == [] and "/never" not in site.paths
    assert not any(b"hunter2" in each.read_bytes() for each in folder.path.glob("crawl.db*"))


def test_an_exception_fails_one_page_until_it_is_fixed(serve, crawl):
    site = serve({"/": links("/a", "/b"), "/a": page("<h1>A</h1>"), "/b": page("<h1>B</h1><a href=/c>"), "/c": page()})

    class Buggy(Headings):
        def parse(self, response):
            yield from super().parse(response)
            if response.url.endswith("/b"):
                response.json()

    folder = crawl(site.url, spider=Buggy)
    assert items_of(folder) == [{"heading": "A"}] and "/c" not in site.paths
    assert at(Buggy.parse, "json()") + "json.decoder.JSONDecodeError" in failures(folder)["/b"]
    with pytest.raises(crawler.ConfigError, match="--spider"):
        crawl(mode=Mode.RETRY_FAILED)
    assert items_of(crawl(spider=Headings, mode=Mode.RETRY_FAILED)) == [{"heading": "A"}, {"heading": "B"}]
    assert site.counts["/a"] == site.counts["/c"] == 1


def test_the_same_error_everywhere_stops_the_crawl(serve, crawl):
    site = serve({"/": links(*range(200))}, fallback=page("<h1>x</h1>"))

    class Buggy(Headings):
        def parse(self, response):
            return response.follow_all(css="a") or {}[response.url]

    with pytest.raises(crawler.CrawlerError, match=re.escape(at(Buggy.parse, "{}") + "KeyError")):
        crawl(site.url, spider=Buggy)
    assert len(site.paths) < 50
    assert len(items_of(crawl(spider=Headings, mode=Mode.RETRY_FAILED))) == 200


def test_a_refresh_replaces_changed_items_and_drops_those_gone_or_moved(serve, crawl):
    same = in_turn(page("<h1>same</h1>", headers={"ETag": '"1"'}), Answer(status=304))
    site = serve({"/": links("/same", "/a", "/b", "/c"), "/same": same}, fallback=page("<h1>old</h1>"))
    assert len(items_of(crawl(site.url, spider=Headings))) == 4
    site.routes |= {"/a": page("<h1>new</h1>"), "/b": error(404), "/c": redirect("/d"), "/d": page("<h1>moved</h1>")}
    assert [item["heading"] for item in items_of(crawl(site.url, spider=Headings))] == ["same", "new", "moved"]


def test_pipelines_get_the_items_as_yielded_and_in_order(serve, crawl):
    site = serve({"/": page("<b>1</b><b>0</b><b>2</b><a href=/bad>"), "/bad": page("<b>4</b><b>3</b>")})
    events = []

    async def double(item):
        if not item.amount:
            raise crawler.DropItem
        return None if item.amount == 3 else Price(item.amount * 2)

    class Store:
        def open_spider(self, spider):
            events.append(spider.name)

        def process_item(self, item, spider):
            events.append(item)
            return {"amount": item.amount, "on": datetime.date(2020, 1, 2)}

        async def close(self):
            events.append("closed")

    class Prices(crawler.Spider):
        name = "prices"
        pipelines = [double, Store]

        def parse(self, response):
            item = Price(Decimal(0))
            for text in response.css("b::text").getall():
                item.amount = Decimal(text)
                yield item
            yield from response.follow_all(css="a")

    folder = crawl(site.url, spider=Prices)
    assert events == ["prices", Price(2), Price(4), Price(8), "closed"]
    assert items_of(folder) == [{"amount": "2", "on": "2020-01-02"}, {"amount": "4", "on": "2020-01-02"}]
    assert at(double, "def double") + "a pipeline must raise DropItem or return" in failures(folder)["/bad"]


def test_middleware_changes_answers_and_passes_on_failures(serve, crawl):
    site = serve(
        {
            "/": page("<h1>old</h1>" + "".join(f"<a href=/{x}></a>" for x in ("made", "drop", "bug", "away", "big"))),
            "/drop": Answer(raw=lambda out: None),
            "/big": page("<h1>old</h1>" + " " * 5_000_000),
        }
    )

    async def outer(request, fetch):
        request.headers["Authorization"] = "hunter2"
        response = await fetch(request)
        return response.replace(body=response.text.replace("old", "né"))

    class Inner:
        def __call__(self, request, fetch):
            if request.url.endswith("/made"):
                return crawler.Response(request.url, body="<h1>made old</h1>")
            if request.url.endswith("/bug"):
                raise ValueError("oops")
            return fetch(request.replace(url="http://localhost:1/") if request.url.endswith("/away") else request)

    class Wrapped(Headings):
        middleware = [outer, Inner]

    folder = crawl(site.url, spider=Wrapped, retries=0)
    assert [item["heading"] for item in items_of(folder)] == ["né", "made né", "né"]
    assert set(site.paths) == {"/", "/drop", "/big"}
    assert all(seen.headers["authorization"] == "hunter2" for seen in site.seen if seen.path != "/robots.txt")
    assert folder.find(site.url + "drop").reason == Reason.DROPPED
    assert at(Inner.__call__, "oops") + "ValueError: oops" in failures(folder)["/bug"]
    assert "another host" in failures(folder)["/away"]
    assert "né".encode() in folder.body(folder.find(site.url + "big"))


def test_without_parse_it_is_the_plain_crawl(serve, crawl):
    site = serve({"/": page('<h1>Home</h1><a href="/a">a</a>'), "/a": page("<h1>A</h1>")})

    class Plain(crawler.Spider):
        pipelines = [lambda item: {"h": item["h"].lower()}]

    items = items_of(crawl(site.url, spider=Plain, extract=[{"fields": {"h": "h1"}}]))
    assert sorted(item["h"] for item in items) == ["a", "home"]


def test_arguments_settings_and_typed_urls_hold_when_it_continues(serve, crawl):
    site = serve({"/own": page(), "/typed": links("/a"), "/a": page()})

    class Configured(crawler.Spider):
        start_urls = [site.url + "own"]
        custom_settings = {"USER_AGENT": "Mine/1", "CLOSESPIDER_PAGECOUNT": 1}

        def __init__(self, word):
            self.word = word

        def parse(self, response):
            yield {"word": self.word}
            yield from response.follow_all(css="a")

    assert len(items_of(crawl(site.url + "typed", spider=Configured, spider_args={"word": "w"}))) == 1
    assert items_of(crawl(spider=Configured, max_pages=5, mode=Mode.RESUME)) == [{"word": "w"}] * 2
    assert site.paths == ["/typed", "/a"]
    assert {seen.headers["user-agent"] for seen in site.seen} == {"Mine/1"}


_HEAD = "import crawler\nclass S(crawler.Spider):\n  start_urls = ['http://127.0.0.1:1/']\n"
_PARSE = "  def parse(self, response): pass\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef (", "s.py, line 2: SyntaxError"),
        ("\n\n1/0", "s.py, line 3: ZeroDivisionError"),
        ("raise SystemExit(4)", "s.py, line 1: SystemExit"),
        ("", "no class that extends"),
        ("import json", "no class that extends crawler.Spider"),
        ("import crawler\nclass I(crawler.Item): pass", "a dict or a dataclass"),
        (_HEAD, "no callback named 'parse'"),
        (_HEAD + "class T(crawler.Spider): pass", "several spiders"),
        (_HEAD + _PARSE + "  start_urls = 'http://127.0.0.1:1/'", "must be a list"),
        (_HEAD + _PARSE + "  start_urls = []", "nowhere to start"),
        (_HEAD + _PARSE + "  allowed_domains = ['http://a/']", "names such as"),
        (_HEAD + _PARSE + "  custom_settings = {'ITEM_PIPELINES': {}}", "pipelines = "),
        (_HEAD + _PARSE + "  custom_settings = {'dealy': 1}", "'delay'"),
        (_HEAD + _PARSE + "  pipelines = ['a.B']", "is no pipeline"),
        (_HEAD + _PARSE + "  middleware = [dict]", "is no middleware"),
        (_HEAD + _PARSE + "  def __init__(self, tag): pass", "-a NAME=VALUE"),
        (_HEAD + _PARSE + "  async def start(self):\n    yield 'url'", "line 6: a spider starts with Requests"),
    ],
)
def test_a_bad_spider_is_explained_before_a_folder_is_made(crawl, out, tmp_path, source, message):
    (tmp_path / "s.py").write_text(source)
    with pytest.raises(crawler.ConfigError, match=re.escape(message)):
        crawl(spider=tmp_path / "s.py")
    assert not out.exists()


def test_exit_and_cancellation_in_a_callback_fail_only_its_page(serve, crawl):
    site = serve({"/": links("/exit", "/cancel", "/a")}, fallback=page("<h1>A</h1>"))

    class Abrupt(Headings):
        def parse(self, response):
            if error := {"exit": SystemExit, "cancel": asyncio.CancelledError}.get(response.url.rpartition("/")[2]):
                raise error
            return super().parse(response)

    folder = crawl(site.url, spider=Abrupt)
    assert set(failures(folder)) == {"/exit", "/cancel"} and len(items_of(folder)) == 1


def test_an_errback_waits_for_the_last_try_even_with_no_retries(serve, crawl):
    paths, lost = [f"/{number}" for number in range(20)], []

    class Patient(crawler.Spider):
        def parse(self, response):
            for path in paths:
                yield response.follow(path, self.got, errback=self.failed)

        def got(self, response):
            yield {"url": response.url}

        def failed(self, failure):
            lost.append(failure.request.url)

    site = serve({"/": page()}, fallback=lambda seen: error(502) if 3 < len(site.paths) < 14 else page())
    got = [json.loads(text)["url"] for text in crawl(site.url, spider=Patient, retries=0).item_texts()]
    assert sorted(got + lost) == sorted(site.origin + path for path in paths)
    assert any(site.counts[url.removeprefix(site.origin)] > 1 for url in got)


def test_a_spiders_file_runs_once_when_its_start_names_the_folder(serve, cli, tmp_path):
    source = f"""
import crawler
print("loaded")

class Once(crawler.Spider):
    def start_requests(self):
        print("started")
        yield crawler.Request({serve({"/": page()}).url!r})

    def parse(self, response):
        pass
"""
    (tmp_path / "once.py").write_text(source)
    assert cli("crawl", "--spider", "once.py").stdout.split() == ["loaded", "started"]
