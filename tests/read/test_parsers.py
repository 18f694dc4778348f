"""The small grammars: right on examples, and seeded inputs never make them raise or hang."""

import contextlib
import gzip
import multiprocessing
import random
from html import escape

import pytest

from crawler.read import OverLimit, fields, rate_limits, scripts, sitemap

NOON = "Tue, 05 Mar 2030 12:00:00 GMT"


def srcset(value):
    return [value[start:end] for start, end in fields.srcset_spans(value)]


def refresh(value):
    return [value[start:end] for start, end in fields.refresh_spans(value)]


def link(value):
    return list(fields.link_header(value))


def retry_after(value):
    wait = rate_limits.retry_after({"retry-after": value, "date": NOON}, 0)
    assert wait is None or 0 <= wait < float("inf")
    return wait


def read_sitemap(value):
    body = value.encode()
    for each in (body, b"<urlset>" + body, gzip.compress(body, 1)[:-9], b"\x1f\x8b" + body):
        with contextlib.suppress(OverLimit):
            sitemap.parse(each)


def read_script(value):
    for find in (scripts.imports, scripts.mapped_modules, scripts.manifest_pictures):
        assert all(0 <= start <= end <= len(value) for start, end, _ in find(value))


PIECES = {
    read_script: ["import", "export ", " from", '"./a"', *" \n\"'`/*\\[{(=,a", '{"icons":[{"src":', "/*", "//"],
    fields.content_type: ["text/html", *' ,;"\\/(', "charset", "="],
    fields.download_name: ["attachment", *' ;"=*0%', "filename", "utf-8''", "rot13''"],
    srcset: ["a.png", ",", " ", "(", ")", "2x", "100w", "\n"],
    refresh: ["0", ".", ";", ",", " ", "url", "=", "'", '"', "/a"],
    link: ["<", ">", "<a>", ";", ",", " ", "rel", "=", '"', "\\"],
    retry_after: ["Tue,", " ", "05 Mar ", "2030 ", "9" * 20, ":", "12:00:00 ", "GMT", "+9999", "-", ".", "0", "²"],
    read_sitemap: [
        *("<urlset>", "<sitemapindex ", "<loc>", "<loc ", "</loc>", "<![CDATA[", "]]>", "<!--", "-->", "<!ENTITY"),
        *("&#x110000;", "&#0;", "&", "http://a/", "\n", "<?xml encoding='", "utf-16'?>", "rot13'?>", "<rss>", "<link "),
    ],
}


@pytest.mark.parametrize("parse", PIECES)
def test_no_input_raises(parse):
    dice = random.Random(3)
    for _ in range(2000):
        parse("".join(dice.choices([*PIECES[parse], "\0", "é", chr(dice.randrange(0x3000))], k=dice.randrange(12))))


def parse_long_inputs(parse):
    """At this length, linear time is a second or two, and quadratic time is hours."""
    dice = random.Random(4)
    for piece in PIECES[parse]:
        unit = piece + dice.choice(["", *PIECES[parse]])
        parse(dice.choice(PIECES[parse]) + unit * (1_000_000 // len(unit)))


@pytest.mark.parametrize("parse", PIECES)
def test_no_input_hangs(parse):
    """In a process of its own, as nothing else can stop a regular expression."""
    process = multiprocessing.get_context("spawn").Process(target=parse_long_inputs, args=[parse])
    process.start()
    process.join(120)
    process.kill()
    process.join()
    assert process.exitcode == 0


@pytest.mark.parametrize(
    ("parse", "value", "expected"),
    [
        (srcset, " a,b.png 1x ,c.png,, d.png 2x", ["a,b.png", "c.png", "d.png"]),
        (srcset, "a.png (x, y) 1x, data:image/gif;base64,AA== 2x", ["a.png", "data:image/gif;base64,AA=="]),
        (refresh, "30", []),
        (refresh, "soon; url=a", []),
        (refresh, "0.5 , URL = 'a b'c", ["a b"]),
        (refresh, '1;"unclosed', ["unclosed"]),
        (refresh, "0; urlsafe.html", ["urlsafe.html"]),
        (link, '<a>; title="<b>; rel=no, \\""; REL="next last", <c,d>', [("a", "next last"), ("c,d", "")]),
        (retry_after, " 120 ", 120),
        (retry_after, "Tue, 05 Mar 2030 12:01:00 GMT", 60),
        (retry_after, "Tuesday, 05-Mar-30 12:00:30 GMT", 30),
        (retry_after, "Tue Mar  5 12:00:05 2030", 5),
        (retry_after, "Mon, 04 Mar 2030 12:00:00 GMT", 0),
        (retry_after, "-5", None),
        (retry_after, "nan", None),
    ],
)
def test_examples(parse, value, expected):
    assert parse(value) == expected


def test_what_is_written_is_read_back():
    dice = random.Random(5)
    for _ in range(300):
        urls = [f"http://a.test/{''.join(dice.choices('ab,;=&?()%é', k=6))}z" for _ in range(dice.randint(1, 4))]
        assert srcset(", ".join(url + dice.choice(["", " 2x", "\n300w "]) for url in urls)) == urls
        assert refresh(dice.choice(["0;url={}", "5; URL='{}'", "1, {}"]).format(urls[0])) == urls[:1]
        assert link(",".join(f'<{url}>; title="a, b"; rel=next' for url in urls)) == [(url, "next") for url in urls]
        places = (dice.choice([escape(url), f"<![CDATA[{url}]]>", f"\n {url} "]) for url in urls)
        xml = "<urlset>" + "".join(f"<url><loc>{place}</loc></url>" for place in places) + "</urlset>"
        assert sitemap.parse(dice.choice([bytes, gzip.compress])(xml.encode())).pages == urls
