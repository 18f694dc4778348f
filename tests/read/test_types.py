"""Content types and encodings, as browsers read them."""

import pytest
from sites import file, links, page
from w3lib.encoding import html_to_unicode

from crawler.read.decoding import decode
from crawler.read.fields import content_type

META = "<meta charset='koi8-r'> é"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Text/HTML; Charset='koi8-r'", ("text/html", "koi8-r")),
        ("text/html charset=utf-8", ("text/html", "utf-8")),
        ("text/plain; charset=koi8-r, text/html", ("text/html", "")),
        ("text/html; charset=koi8-r, text/html, */*, nonsense", ("text/html", "koi8-r")),
        ('text/html; note="a, text/plain"', ("text/html", "")),
        ("html", ("", "")),
    ],
)
def test_content_type(header, expected):
    assert content_type(header) == expected


@pytest.mark.parametrize("header", ["html", "text/html charset=utf-8", ["text/plain", "text/html"], "application/xml"])
def test_a_page_under_an_odd_type_is_read(serve, crawl, header):
    markup = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><script/><a href="/behind">on</a></html>'
    odd = file(markup if header == "application/xml" else markup.replace("<script/>", ""), header)
    assert crawl(serve({"/": links("/odd"), "/odd": odd, "/behind": page()}).url).status().pages == 3


@pytest.mark.parametrize(
    ("text", "encoding", "header"),
    [
        (META, "utf-8", "application/json"),
        (META, "utf-8", "text/css"),
        (META, "utf-8", "text/javascript"),
        (META, "utf-16", "application/json; charset=utf-8"),
        ('@charset "utf-16"; é', "utf-8", "text/css"),
        ('@charset "koi8-r"; ж', "koi8-r", "text/css"),
        ('@charset "koi8-r"; ж', "cp1251", "text/css; charset=windows-1251"),
        ("<?xml version='1.0' encoding='koi8-r'?>ж", "koi8-r", "application/rss+xml"),
        ("<meta charset=koi8-r>ж", "koi8-r", "text/plain; charset=utf-8, text/html"),
    ],
)
def test_each_type_is_decoded_by_its_own_rules(text, encoding, header):
    assert decode(text.encode(encoding), header)[1] == text


def test_w3lib_obeys_a_meta_tag_in_anything():
    assert html_to_unicode("application/json", META.encode())[0] == "koi8-r"
