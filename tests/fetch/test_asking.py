"""Referer, conditions, challenges and waits."""

import hashlib
import re

import pytest
from sites import Answer, error, file, links, page, redirect

from crawler import Spider
from crawler.fetch.asking import referer
from crawler.read.rate_limits import retry_after
from crawler.runs.build import Mode


@pytest.mark.parametrize(
    ("source", "url", "expected"),
    [
        ("https://a.test/p?q", "https://a.test/i", "https://a.test/p?q"),
        ("https://a.test/p?q", "https://a.test.b.test/i", "https://a.test/"),
        ("https://a.test/p?q", "https://a.test:8443/i", "https://a.test/"),
        ("http://a.test/p?q", "https://a.test/i", "http://a.test/"),
        ("https://a.test/p?q", "http://a.test/i", ""),
        ("https://a.test/" + "p" * 5000, "https://a.test/i", "https://a.test/"),
    ],
)
def test_the_default_referrer_policy(source, url, expected):
    assert referer(source, url) == expected


def test_a_referer_gives_another_site_no_path_or_password(serve, crawl):
    other = serve({}, fallback=file("x"))
    routes = {"/": links("/a?b"), "/a?b": page('<img src="/own"><img src="/moved">'), "/moved": redirect(other.url)}
    site = serve(routes, fallback=file("x"))
    crawl(site.url.replace("//", "//kim:hush@"), external_assets=True)
    sent = {seen.path: seen.headers.get("referer") for seen in site.seen}
    assert (sent["/"], sent["/a?b"], sent["/own"]) == (None, site.url, site.url + "a?b")
    assert [seen.headers.get("referer") for seen in other.seen] == [None, site.url]  # robots.txt is first


@pytest.mark.parametrize(
    ("header", "markup", "at_home", "abroad"),
    [
        ("", '<img src="{}">', "page", "origin"),
        ("no-referrer", '<img src="{}">', None, None),
        ("unsafe-url, Same-Origin, unknown", '<img src="{}">', "page", None),
        ("strict-origin", '<img src="{}">', "origin", "origin"),
        ("unsafe-url", '<img src="{}">', "page", "origin"),
        ("", '<META NAME=REFERRER CONTENT=NEVER><img src="{}">', None, None),
        ("no-referrer", '<meta name=referrer content=origin><img src="{}">', "origin", "origin"),
        ("", '<img referrerPolicy=no-referrer src="{}">', None, None),
        ("", '<img referrerpolicy=no-referrer src="/else"><img src="{}">', "page", "origin"),
        ("no-referrer", '<img referrerpolicy=origin src="{}">', "origin", "origin"),
        ("", '<picture><source srcset="{}"><img referrerpolicy=same-origin src="/else"></picture>', "page", None),
        ("", '<a rel="noopener NoReferrer" href="{}">a</a>', None, "not asked"),
    ],
)
def test_referrer_policy(serve, crawl, header, markup, at_home, abroad):
    other = serve({}, fallback=file("x"))
    album = page(markup.format("/x") + markup.format(other.url + "x"), headers={"Referrer-Policy": header or None})
    site = serve({"/album": album}, fallback=lambda seen: file(seen.path))
    crawl(site.url + "album", external_assets=True)
    names = {site.url + "album": "page", site.url: "origin", None: None}
    sent = [[names[seen.headers.get("referer")] for seen in each.seen if seen.path == "/x"] for each in (site, other)]
    assert sent == [[at_home], [] if abroad == "not asked" else [abroad]]


def test_referrer_policy_outlasts_redirects_a_resume_and_a_refresh(serve, crawl):
    quiet = {"Referrer-Policy": "no-referrer"}
    routes = {
        "/": page('<a rel=noreferrer href="/a">a</a><a href="/b">b</a><link rel=stylesheet href="/s.css">'),
        "/a": redirect("/end/a"),
        "/b": redirect("/end/b", headers=quiet),
        "/s.css": file("p { background: url(/end/c) }", "text/css", headers=quiet),
    }
    site = serve(routes, fallback=lambda seen: page(seen.path))
    crawl(site.url, max_pages=1)
    crawl(mode=Mode.RESUME, max_pages=10)
    crawl(mode=Mode.REFRESH)
    assert {seen.path for seen in site.seen if "referer" in seen.headers} <= {"/b", "/s.css", "/sitemap.xml"}
    assert [site.counts[f"/end/{name}"] for name in "abc"] == [2, 2, 2]


def test_a_spiders_requests_keep_to_referrer_policy(serve, crawl):
    class Follower(Spider):
        def parse(self, response):
            yield from response.follow_all(css="a")

    routes = {"/": page('<meta name=referrer content=no-referrer><a href="/a">a</a>'), "/a": links("/b"), "/b": page()}
    crawl((site := serve(routes)).url, spider=Follower)
    assert [seen.path for seen in site.seen if "referer" in seen.headers] == ["/b"]


def test_a_resume_sends_it_too_and_the_users_own_wins(serve, crawl):
    site = serve({"/": links("/a", "/b"), "/a": page("A"), "/b": page("B")})
    crawl(site.url, max_pages=1)
    crawl(mode=Mode.RESUME, max_pages=2)
    crawl(mode=Mode.RESUME, max_pages=3, headers={"referer": "http://mine.test/"})
    assert [seen.headers["referer"] for seen in site.seen if seen.path in ("/a", "/b")] == [
        site.url,
        "http://mine.test/",
    ]


@pytest.mark.parametrize(
    ("knows", "downloads"),
    [(lambda tags: '"1"' in tags.split(", "), 0), (lambda tags: tags == '"1-gzip"', 1)],
    ids=["apache", "takes no list"],
)
def test_an_etag_with_a_codings_suffix(serve, crawl, knows, downloads):
    whole = []

    def answer(seen):
        if knows(seen.headers.get("if-none-match", "")):
            return Answer(status=304)
        whole.append(seen.path)
        return links("/a", "/b", "/c", headers={"ETag": '"1-gzip"'})

    crawl(serve({}, fallback=answer).url, concurrency=1)
    whole.clear()
    crawl(mode=Mode.REFRESH)
    assert len(whole) == downloads


@pytest.mark.parametrize(
    "challenges",
    [["Negotiate", "{}"], ['Basic realm="a, Digest b=c", {}'], ['{}, Basic realm="Other"'], ["NTLM abc==", "{}"]],
)
def test_digest_is_answered_wherever_it_stands(serve, crawl, challenges):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(seen):
        given = dict(re.findall(r'(\w+)="?([^",]*)', seen.headers.get("authorization", "")))
        if given.get("response") == md5(md5("kim", "Staff", "hush"), "n", md5("GET", seen.path)):
            return links("/a")
        digest = 'Digest realm="Staff", nonce="n"'
        return error(401, headers={"WWW-Authenticate": [each.format(digest) for each in challenges]})

    assert crawl(serve({}, fallback=answer).url, auth="kim:hush").status().pages == 2


@pytest.mark.parametrize(
    ("value", "expected"),
    [("5, 5", 5), ("2,7", 7), ("Tue, 05 Mar 2030 12:00:09 GMT, 3", 9), ("3, Tue, 05 Mar 2030 12:00:09 GMT", 9)],
)
def test_of_two_retry_afters_the_longer_counts(value, expected):
    assert retry_after({"retry-after": value, "date": "Tue, 05 Mar 2030 12:00:00 GMT"}, 0) == expected
