"""Cookies by RFC 6265, on the wire and across runs."""

from http.cookiejar import MozillaCookieJar

import pytest
from sites import error, links, page

from crawler.clock import Clock
from crawler.fetch.cookie import Cookie
from crawler.fetch.cookies import Cookies
from crawler.fetch.credentials import Credentials
from crawler.runs.build import Mode

SHOP = "https://www.shop.co.uk/cart/view"


def jar(folder, url=SHOP):
    return Cookies(Credentials([url], {}, {}), folder / "cookies.txt", Clock())


@pytest.mark.parametrize(
    ("given", "url", "expected"),
    [
        (["a=1; Domain="], SHOP, "a=1"),
        (["a=1; Domain=.SHOP.co.uk"], "https://img.shop.co.uk/cart/", "a=1"),
        (["a=1"], "https://img.www.shop.co.uk/cart/", ""),
        (["a=1; Domain=co.uk"], SHOP, ""),
        (["a=1; Domain=bank.co.uk"], "https://bank.co.uk/cart/", ""),
        (["a=1; Domain=hop.co.uk"], SHOP, ""),
        (["a=1"], "https://www.shop.co.uk/cartoon", ""),
        (["a=1; Path=/", "b=2; Path=nonsense"], SHOP, "b=2; a=1"),
        (["a=1; Max-Age=3600.0", "b=2; Max-Age=", "c=3; Max-Age=" + "9" * 5000], SHOP, "a=1; b=2; c=3"),
        (["a=1", "a=; Max-Age=-1"], SHOP, ""),
        (["a=1", "a=; Expires=Wed, 31 Dec 1969 23:59:59 GMT"], SHOP, ""),
        (["a=1", "a=; Expires=Thu, 01-Jan-70 00:00:01 GMT"], SHOP, ""),
        (["a=1", "a=; expires=Thu Jan  1 00:00:00 1970"], SHOP, ""),
        (["a=1; Expires=never", "b=2; Expires=Fri, 99 Jan 1999 00:00:00 GMT"], SHOP, "a=1; b=2"),
        (["a=1; Max-Age=600; Expires=Thu, 01 Jan 1970 00:00:01 GMT"], SHOP, "a=1"),
        (["a=1", "b=2", "a=3"], SHOP, "a=3; b=2"),
        (["nameless", " a b = c,d=e ", "$Version=1", "x=\x01"], SHOP, "nameless; a b=c,d=e; $Version=1"),
    ],
)
def test_what_is_sent_back_now_and_after_a_stop(tmp_path, given, url, expected):
    cookies = jar(tmp_path)
    cookies.learn((SHOP, each) for each in given)
    cookies.save()
    assert cookies.header_for(url) == jar(tmp_path).header_for(url) == expected


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_host_may_name_itself_as_the_domain(tmp_path, host):
    cookies = jar(tmp_path, url := f"http://{host}/")
    cookies.learn([(url, f"a=1; Domain={host}"), (url, "b=2; Domain=0.0.1")])
    assert cookies.header_for(url) == "a=1"


def test_http_only_outlives_a_stop(tmp_path):
    cookies = jar(tmp_path)
    cookies.learn([(SHOP, "sid=1; httponly"), (SHOP, "theme=dark")])
    cookies.save()
    assert {each["name"]: each["httpOnly"] for each in jar(tmp_path).for_browser(SHOP)} == {"sid": True, "theme": False}


@pytest.mark.parametrize(
    ("written", "host"),
    [("localhost.local", "localhost"), ("[::1].local", "[::1]"), ("nas.local", "nas.local"), ("a.test", "a.test")],
)
def test_an_older_folders_file_still_loads(tmp_path, written, host):
    MozillaCookieJar().save(str(tmp_path / "cookies.txt"))
    with (tmp_path / "cookies.txt").open("a") as file:
        file.write(f"{written}\tFALSE\t/\tFALSE\t\tsid\t1\n")
    assert jar(tmp_path, f"http://{host}/").header_for(f"http://{host}/") == "sid=1"


@pytest.mark.parametrize("value", [b"K\xf6ln", "Köln\u2028à".encode(), b"\x85\xa0\xff"])
def test_a_value_goes_back_byte_for_byte(serve, crawl, value):
    cookie = f"city={value.decode('latin-1')}."
    site = serve({"/": links("/a", "/b", headers={"Set-Cookie": cookie}), "/a": page("A"), "/b": page("B")})
    crawl(site.url, max_pages=2)
    crawl(mode=Mode.RESUME, max_pages=None)
    assert [seen.headers.get("cookie") for seen in site.seen if seen.path in ("/a", "/b")] == [cookie, cookie]


@pytest.mark.parametrize(
    ("host", "is_sent"),
    [("localhost", True), ("app.localhost", True), ("127.0.0.2", True), ("[::1]", True), ("localhost.test", False)],
)
def test_a_secure_cookie_goes_by_http_only_to_this_machine(tmp_path, host, is_sent):
    cookies = jar(tmp_path, url := f"http://{host}/")
    cookies.load([Cookie("sid", "1", host.strip("[]"), False, "/", secure=True)])
    assert cookies.header_for(url) == "sid=1" * is_sent


def test_an_imported_cookie_is_never_evicted_even_after_a_stop(tmp_path):
    others = [Cookie("pref", "x" * 250, "www.shop.co.uk", False, f"/app{n}") for n in range(40)]
    cookies = jar(tmp_path)
    cookies.load([*others, Cookie("sid", "old", "www.shop.co.uk", False, "/")])
    cookies.learn([(SHOP, "sid=new; Path=/")])
    for run in range(2):
        cookies.learn((SHOP, f"seen{run}_{n}={'x' * 100}") for n in range(200))
        assert "sid=new" in cookies.header_for(SHOP) and len(cookies.header_for(SHOP)) < 8000
        cookies.save()
        cookies = jar(tmp_path)


def test_a_new_cookie_on_every_page_does_not_overflow_the_header(serve, crawl):
    def answer(seen):
        cookies = seen.headers.get("cookie", "")
        if len(cookies) > 8000 or "session=1" not in cookies:
            return error(400)
        return page(headers={"Set-Cookie": f"seen{seen.path[1:]}={'x' * 100}"})

    home = links(*(f"/{n}" for n in range(200)), headers={"Set-Cookie": "session=1"})
    assert crawl(serve({"/": home}, fallback=answer).url).status().pages == 201


@pytest.mark.parametrize(("suffix", "sent"), [("co.uk", False), ("github.io", False), ("example.test", True)])
def test_a_cookie_for_a_public_suffix_reaches_no_other_site(serve, crawl, suffix, sent):
    shop, bank = f"http://shop.{suffix}/", f"http://bank.{suffix}/"
    home = links(bank + "later", headers={"Set-Cookie": f"spy=1; Domain={suffix}; Path=/"})
    proxy = serve({shop: home}, fallback=page())
    crawl(shop, bank, proxy=proxy.origin)
    assert ["cookie" in seen.headers for seen in proxy.seen if seen.path == bank + "later"] == [sent]
