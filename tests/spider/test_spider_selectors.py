"""Our short cuts must give exactly what parsel gives."""

import random

import parsel
import pytest

from crawler import Response

_PIECES = [
    *("<div class='a b'>", "<div class=ab>", "</div>", "<p id=x>", "</p>", "<a href='/x?a=1&b'>", "</a>", "<form>"),
    *("<table><td>", "<li class='\ta\n'>", "<!-- c -->", "<script>1<2</script>", "<INPUT Name=n>", "<?pi x?>"),
    *("text", " ", "é—", "&amp;", "\0", "<meta charset=latin-1>", "<svg:a>", "</html>", "\r\n"),
]
_QUERIES = ["*", "div.a", ".a ::text", "p#x::text", "a::attr(href)", "form, input", "div > *:first-child", "::text"]


def described(found):
    return [(each.get(), type(each.root), each.type, repr(each), each.re(r"\w+")) for each in found]


def test_any_markup_selects_as_in_parsel():
    chance = random.Random(1)
    for _ in range(150):
        text = "".join(chance.choices(_PIECES, k=chance.randrange(15)))
        ours, theirs = Response("http://h/", body=text), parsel.Selector(text, type="html")
        for query in _QUERIES:
            inner = chance.choice(_QUERIES)
            assert described(ours.css(query)) == described(theirs.css(query))
            assert described(ours.css(query).css(inner)) == described(theirs.css(query).css(inner))
        for path in ("count(//a)", "boolean(//p)", "//comment()", "//*[re:test(@class, 'a$')]"):
            assert described(ours.xpath(path)) == described(theirs.xpath(path))


def test_xml_json_and_bad_queries():
    feed = Response("http://h/", headers={"Content-Type": "application/rss+xml"}, body="<R><link>a</link></R>")
    assert feed.css("R > link::text").get() == "a"
    assert (
        Response("http://h/", headers={"content-type": "application/json"}, body='{"a":"b"}').jmespath("a").get() == "b"
    )
    with pytest.raises(ValueError, match="XPath error"):
        Response("http://h/", body="<p>").css("nowhere|p")
    assert Response("http://h/", body="<p>x").tree.css_first("p").text() == "x"
