"""Credentials reach only the site that they were given for, and are never written down."""

import base64
import os
import stat

import pytest
import trustme
from sites import error, file, links, page, redirect
from tunnels import Tunnel, certified

from crawler import Spider
from crawler.errors import ConfigError
from crawler.runs.build import Mode

AUTHORITY = trustme.CA()
ALL = {"authorization", "x-api-key", "cookie"}


def asking(answer):
    """Challenges for a password, as a site that wanted to steal one would too."""
    challenge = error(401, headers={"WWW-Authenticate": 'Basic realm="r"'})
    return lambda seen: answer if "authorization" in seen.headers else challenge


def secrets_seen(site):
    return ALL & {name for seen in site.seen for name in seen.headers}


def written(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "cookies.txt")


@pytest.mark.parametrize("way", ["redirect", "asset"])
@pytest.mark.parametrize(
    ("entry", "target", "expected"),
    [
        ("http://club.test", "http://www.club.test", ALL),
        ("http://www.club.test", "https://club.test", ALL),
        ("https://club.test", "http://club.test", set()),
        ("https://club.test", "http://www.club.test", set()),
        ("http://club.test", "http://club.test:8080", set()),
        ("https://club.test", "https://club.test:8443", set()),
        ("http://club.test", "http://notclub.test", set()),
        ("http://club.test", "http://club.test.evil.test", set()),
    ],
)
def test_where_credentials_go(serve, crawl, tmp_path, entry, target, expected, way):
    def start(origin, routes):
        scheme, _, authority = origin.partition("://")
        host, _, port = authority.partition(":")
        site = serve(routes, tls=certified(AUTHORITY, host) if scheme == "https" else None)
        return f"{host}:{port or (443 if scheme == 'https' else 80)}", site

    lead = redirect(f"{target}/x") if way == "redirect" else page(f'<img src="{target}/x">')
    sites = dict([start(entry, {"/": asking(lead)}), start(target, {"/x": asking(file("x"))})])
    (tmp_path / "jar").write_text(".club.test\tTRUE\t/\tFALSE\t0\tmember\t1\n")
    identity = {"auth": "kim:pw", "headers": {"X-Api-Key": "k"}, "cookies": tmp_path / "jar"}
    with Tunnel(sites) as tunnel:
        crawl(entry, proxy=tunnel.address, insecure=True, external_assets=True, **identity)
    first, second = sites.values()
    assert secrets_seen(first) == ALL
    assert "/x" in second.paths
    assert secrets_seen(second) == expected


def test_a_robots_redirect_carries_no_credentials_away(serve, crawl):
    other = serve({"/rules": asking(file(""))})
    site = serve({"/robots.txt": asking(redirect(other.url + "rules")), "/": page()})
    crawl(site.url, auth="kim:pw", headers={"X-Api-Key": "k", "Cookie": "a=1"})
    assert other.paths == ["/rules"]
    assert not secrets_seen(other)


def test_a_password_in_one_entry_is_not_for_another(serve, crawl):
    first, second = serve({"/": asking(page())}), serve({"/": asking(page())})
    assert crawl(first.url.replace("//", "//kim:pw@"), second.url).status().pages == 1
    assert not secrets_seen(second)


def test_netrc_is_not_read(serve, crawl, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login kim password pw\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    site = serve({"/": asking(page())})
    crawl(site.url)
    assert not secrets_seen(site)


def test_no_secret_is_printed_or_stored(serve, cli, out):
    echoing = {"Set-Cookie": "id=hush-cookie", "X-Api-Key": "hush-header"}
    site = serve(
        {
            "/": asking(links("/moved", "/broken", "/bad-header", headers=echoing)),
            "/moved": redirect("http://kim:hush-location@club.test/new"),
            "/new": page(),
            "/broken": error(500, headers=echoing),
            "/bad-header": page(headers={"Set-Cookie": "id=hush-\0-malformed"}),
        }
    )
    with Tunnel({"club.test:80": site}, "kim:hush-proxy") as tunnel:
        flags = ["--header", "X-Api-Key: hush-header", "--proxy", f"http://kim:hush-proxy@{tunnel.address}"]
        done = cli("crawl", "http://kim:hush-url@club.test/", "-o", out, "-v", "--retries", "0", *flags, code=3)
    assert "/new" in site.paths
    everything = (done.stdout + done.stderr).encode() + written(out)
    assert b"hush" not in everything
    assert base64.b64encode(b"kim:hush-url") not in everything
    assert "hush-cookie" in (out / "cookies.txt").read_text()
    assert stat.S_IMODE((out / "cookies.txt").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "settings",
    [
        {"urls": ["ftp://kim:hush@127.0.0.1/"]},
        {"urls": ["http://kim:hush@[broken/"]},
        {"urls": ["http://kim:hush/and#more@127.0.0.1/"]},
        {"auth": "hush"},
        {"proxy": "gopher://kim:hush@127.0.0.1"},
        {"headers": {"X-Key": "hush\nmore"}},
        {"headers": {"Bearer hush": "x"}},
        {"login": {"url": "/in", "fields": {"password": ["hush"]}}},
    ],
)
def test_an_error_does_not_quote_a_secret(serve, crawl, settings):
    with pytest.raises(ConfigError) as raised:
        crawl(serve({}).url, **settings)
    assert "hush" not in str(raised.value)


def test_a_secret_can_come_from_the_environment(serve, crawl, out, monkeypatch):
    site = serve({"/": page()})
    headers = {"X-Api-Key": {"env": "CLUB_KEY"}}
    with pytest.raises(ConfigError, match="CLUB_KEY"):
        crawl(site.url, headers=headers)
    monkeypatch.setenv("CLUB_KEY", "hush")
    crawl(site.url, headers=headers)
    assert {seen.headers["x-api-key"] for seen in site.seen} == {"hush"}
    assert b"hush" not in written(out)


def test_a_spiders_argument_from_the_environment_is_not_kept(serve, crawl, out, monkeypatch):
    class Checked(Spider):
        def parse(self, response):
            yield {"is_right": type(self.pin) is str and self.pin == os.environ["PIN"], "town": self.town}

    monkeypatch.setenv("PIN", "hush")
    site, arguments = serve({"/": page()}), {"pin": {"env": "PIN"}, "town": "Leiden"}
    folder = crawl(site.url, spider=Checked, spider_args=arguments)
    assert list(folder.item_texts()) == ['{"is_right":true,"town":"Leiden"}']
    assert b"hush" not in written(out) and folder.settings["spider_args"]["town"] == "Leiden"
    with pytest.raises(ConfigError, match="pin"):
        crawl(mode=Mode.REFRESH, spider=Checked)


@pytest.mark.parametrize(
    ("secret", "flag"), [({"auth": "kim:pw"}, "--auth"), ({"headers": {"X-Api-Key": "k"}}, "X-Api-Key")]
)
def test_a_resume_without_its_secret_refuses(serve, crawl, secret, flag):
    site = serve({"/": links("/more"), "/more": page()})
    crawl(site.url, max_pages=1, **secret)
    with pytest.raises(ConfigError, match=flag):
        crawl(mode=Mode.RESUME, max_pages=None)
    assert site.paths == ["/"]
    assert crawl(mode=Mode.RESUME, max_pages=None, **secret).status().pages == 2


def test_a_resume_without_its_cookies_refuses(serve, crawl, out, tmp_path):
    (tmp_path / "jar").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tmember\t1\n")
    crawl(serve({"/": page()}).url, cookies=tmp_path / "jar")
    (out / "cookies.txt").unlink()
    with pytest.raises(ConfigError, match="--cookies"):
        crawl(mode=Mode.RESUME)
