import json
import re

import pytest
from sites import file, links, page

from crawler import ConfigError, Response
from crawler.config import check
from crawler.spider.rules import Rules

MARKUP = """<h1> A <i>b</i>\n<script>no()</script>c </h1><ul><li><a href=/1>one</a><li><a href=/2>two</a><li></ul>
<script type="application/ld+json">{"a": [1, "x\ny"]}</script>
<script id=wrapped type="Application/JSON">/*<![CDATA[*/ [1] /*]]>*/</script>
<script id=broken type="application/json">{oops</script><script id=half type="application/json">"\\ud800"</script>"""


def extracted(markup=MARKUP, **rule):
    rules = Rules(check({"extract": [rule]}, "the test")["extract"])
    return list(rules.items(Response("http://h/p", body=markup), "text/html", 86400.5))


@pytest.mark.parametrize(
    ("selector", "value"),
    [
        ("h1", "A b c"),
        ("h1::text", " A "),
        ("a::attr(href)", "/1"),
        (["a"], ["one", "two"]),
        (["//a/@href"], ["/1", "/2"]),
        ("body/ul/li[2]/a/text()", "two"),
        ("count(//li)", 3),
        ("normalize-space(//i)", "b"),
        ("//a[re:test(., '^t')]", "two"),
        ("video", None),
        (["video"], []),
        ('script[type="application/ld+json"]', {"a": [1, "x\ny"]}),
        ('script[type="application/ld+json"]::text', {"a": [1, "x\ny"]}),
        ("#wrapped", [1]),
        ("#wrapped::attr(id)", "wrapped"),
        ("#broken", "{oops"),
        ("#half", '"\\ud800"'),
    ],
)
def test_a_field(selector, value):
    assert extracted(fields={"i": "i", "x": selector}) == [
        {"url": "http://h/p", "fetched_at": "1970-01-02T00:00:00Z", "i": "b", "x": value}
    ]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Pier 4<br>Saltby", "Pier 4 Saltby"),
        ("a<p>b</p>c<ul><li>d<li>e</ul><table><tr><td>f<td>g</table>", "a b c d e f g"),
        ("un<b>bro</b><!-- not this -->ken<style>p {}</style>ly", "unbrokenly"),
    ],
)
def test_words_are_apart_where_a_browser_shows_them_apart(markup, text):
    assert extracted(f"<div>{markup}</div>after", fields={"x": "div"})[0]["x"] == text


@pytest.mark.parametrize(
    "each",
    ["#t > tbody > tr", "tbody tr", '//*[@id="t"]/tbody/tr', "#t tr", "#t > tr", "//table/tr", "body > * > * > *"],
)
def test_a_selector_may_be_copied_from_a_browser_or_written_from_the_source(each):
    table = "<table id=t><tr><td>Gull<td>12<tr><td>Tern<td>7</table>"
    assert [item["name"] for item in extracted(table, each=each, fields={"name": "td"})] == ["Gull", "Tern"]


def test_each_block_that_has_something_is_an_item():
    assert [item["to"] for item in extracted(each="li", fields={"to": "a/@href"})] == ["/1", "/2"]


@pytest.mark.parametrize("fields", [{"x": "a["}, {"x": "a::txt"}, {"x": "a:nope"}, {"x": ""}, {"url": "a"}, {}])
def test_a_bad_rule_is_refused_before_a_folder_is_made(serve, crawl, out, fields):
    with pytest.raises(ConfigError, match="extract"):
        crawl(serve({}).url, extract=[{"fields": fields}])
    assert not out.exists()


def test_a_crawl_applies_each_rule_to_its_pages(serve, crawl):
    site = serve(
        {
            "/": links("/p/1", "/p/big", "/p/text", "/about", "/feed"),
            "/p/1": page("<h1>One</h1>"),
            "/p/big": page("<p>filler" * 20_000 + "<h1>Big</h1>"),
            "/p/text": file("<h1>Not a page</h1>"),
            "/about": page("<h1>About</h1>"),
            "/feed": file("<rss xmlns='urn:x'><Title>Feed</Title></rss>", "application/rss+xml"),
        }
    )
    rules = [{"url": "/p/*", "fields": {"name": "h1"}}, {"url": "/feed", "fields": {"name": "Title"}}]
    items = [json.loads(text) for text in crawl(site.url, extract=rules).item_texts()]
    assert [(item["url"], item["name"]) for item in items] == [
        (site.url + path, name) for path, name in (("p/1", "One"), ("p/big", "Big"), ("feed", "Feed"))
    ]
    assert re.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ", items[0]["fetched_at"])
