"""Resolving, normalising and matching URLs, and the facts about ada and yarl that this leans on."""

import random
import re

import pytest
from ada_url import join_url
from yarl import URL

from crawler.urls import host_of, matches, on_the_wire, parse_typed, resolve, resolve_all, url_key

BASE = "http://site.test/dir/page?query"
PIECES = [
    *("http://", "HTTPS://", "//", "Site.Test", "user:pw@", ":80", ":8080", "[::1]", "mailto:", "a", "B", "é", "中"),
    *("/", "/", "\\", ".", "..", "?", "#", "&", "=", ";", "@", ":", "(", " ", "\t", "~", "%", "2", "4", "1", "e"),
    *("%2e", "%2F", "%2f", "%41", "%7e", "%25", "%26", "%E9", "%00"),
]


def random_hrefs(seed, count=3000):
    chance = random.Random(seed)
    return ["".join(chance.choices(PIECES, k=chance.randint(0, 7))) for _ in range(count)]


def random_urls(seed):
    urls = resolve_all(BASE, random_hrefs(seed))
    assert len(urls) > 1000  # or the loops over them would check nothing
    return urls


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("", BASE),
        ("#top", BASE),
        ("?other", "http://site.test/dir/page?other"),
        ("../../../a", "http://site.test/a"),
        ("%2e%2E/a", "http://site.test/a"),
        ("\\a\\b", "http://site.test/a/b"),
        (" a b\n.html ", "http://site.test/dir/a%20b.html"),
        ("HTTPS://user:secret@BÜCHER.test:443", "https://xn--bcher-kva.test/"),
        ("/a@b", "http://site.test/a@b"),
        ("ftp://site.test/", None),
        ("javascript:go()", None),
        ("http://[bad", None),
    ],
)
def test_an_href_leads_where_a_browser_would_go(href, url):
    assert resolve(BASE, href) == url


@pytest.mark.parametrize("seed", range(3))
def test_any_resolved_url_is_clean_stable_and_sent_unchanged(seed):
    for url in random_urls(seed):
        assert re.fullmatch(r'https?://[^/@A-Z]+/[!"$-~]*', url)
        assert resolve("https://other.test/", url) == url
        assert on_the_wire(url).raw_path_qs in (path := "/" + url.split("/", 3)[3], path.removesuffix("?"))
        assert host_of(url)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_cache_never_changes_where_an_href_leads(encoding):
    for href in random_hrefs(3):
        for base in (BASE, "http://site.test/dir/other", "http://site.test/?a/b", "https://other.test:81/dir/"):
            assert resolve_all(base, [href], encoding) == list(filter(None, [resolve(base, href, encoding)])), href


def test_a_key_ignores_how_unreserved_characters_are_spelled():
    chance = random.Random(4)

    def respell(match):
        if len(match[0]) > 1:
            return match[0].swapcase()
        return chance.choice([match[0], f"%{ord(match[0]):02x}", f"%{ord(match[0]):02X}"])

    for url in random_urls(4):
        if not re.search(r"%(?![0-9a-fA-F]{2})", url):
            start = url.index("/", 8)
            assert url_key(url[:start] + re.sub(r"%..|[\w~-]", respell, url[start:])) == url_key(url)
            assert url_key(url_key(url)) == url_key(url)


def test_urls_that_a_server_can_tell_apart_have_different_keys():
    paths = ["a", "A", "a/", "a//", "a%2F", "a%252F", "a&", "a%26", "a?b", "a%3Fb", "a?b=", "a?b&c", "a?c&b"]
    paths += ["a?b+c", "a?b%2Bc", "a?b%20c", "a;b", "a?b?", "a?sid=1", "a?sid=2"]
    assert len({url_key("http://site.test/" + path) for path in paths}) == len(paths)


@pytest.mark.parametrize(
    ("path", "key"), [("a;jsessionid=1", "a"), ("a?PHPSESSID=1&b=2", "a?b=2"), ("a?b=2&PHPSESSID=1", "a?b=2")]
)
def test_a_key_ignores_session_ids(path, key):
    assert url_key("http://site.test/" + path) == "http://site.test/" + key


@pytest.mark.parametrize(
    ("typed", "url", "password"),
    [
        ("example.com", "https://example.com/", None),
        (" Example.com:8000/a#b ", "http://example.com:8000/a", None),
        ("localhost:8000", "http://localhost:8000/", None),
        ("[::1]:8000", "http://[::1]:8000/", None),
        ("example.com/?to=http://a/", "https://example.com/?to=http://a/", None),
        ("example.com/@me", "https://example.com/@me", None),
        ("me:p%40ss@example.com", "https://example.com/", "me:p@ss"),
    ],
)
def test_a_url_as_people_type_it(typed, url, password):
    assert parse_typed(typed) == (url, password)


@pytest.mark.parametrize(
    "typed", ["ftp://me:secret@a/", "file:///etc/hosts", "mailto:me@example.com", "C:\\a", "http://", "/a", "a b", ""]
)
def test_what_is_no_web_address_is_refused_without_showing_its_password(typed):
    with pytest.raises(ValueError, match="is not a") as refusal:
        parse_typed(typed)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("pattern", "found"), [("/dir/", True), ("site*page?q", True), ("page*dir", False), ("p.ge", False), ("Dir", False)]
)
def test_a_pattern_is_a_piece_with_one_wildcard(pattern, found):
    assert matches(pattern, BASE) is found


def test_yarl_requotes_unless_told_not_to_and_drops_an_empty_query():
    url = "http://site.test/a%26b?c=%2F"
    assert str(URL(url)) != url == str(on_the_wire(url))
    assert on_the_wire("http://site.test/a?").raw_path_qs == "/a"


def test_ada_knows_only_utf_8_queries():
    assert join_url(BASE, "/é?é") == "http://site.test/%C3%A9?%C3%A9"
    assert resolve(BASE, "/é?é中", "cp1252") == "http://site.test/%C3%A9?%E9%26%2320013%3B"


def test_the_short_cut_for_plain_hrefs_agrees_with_ada():
    chance = random.Random(9)
    pieces = ["../", "../", "./", "/", "a", "b.html", "c-d/", ".", "..", "_", "#", "#x", "1.2/"]
    pieces += [
        "http://a.test/",
        "https://",
        "//",
        "b.test/",
        "xn--a.test/",
        "0x1.",
        "?",
        "%2e",
        "%41",
        ":",
        "@",
        "'",
        "(",
    ]
    for base in ["http://site.test/", "http://site.test/a/b/c?d/e", "https://site.test:8/a//b/"]:
        for href in ("".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(6000)):
            assert resolve_all(base, [href]) == list(filter(None, [resolve(base, href + "#x")])), href
