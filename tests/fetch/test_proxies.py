"""Proxies, and TLS with real certificates."""

import pytest
import trustme
from sites import links, page
from tunnels import Tunnel, certified

from crawler.errors import ConfigError
from crawler.model import Reason

AUTHORITY = trustme.CA()


@pytest.fixture
def ca_file(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


def two_pages():
    return {"/": links("/second"), "/second": page()}


@pytest.mark.parametrize("kind", ["http", "socks5", "socks5h"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_with_a_password_carries_the_crawl(serve, crawl, ca_file, kind, scheme):
    site = serve(two_pages(), tls=certified(AUTHORITY, "library.test") if scheme == "https" else None)
    with Tunnel({"library.test:8443": site}, "kim:p@ss") as tunnel:
        proxy = f"{kind}://kim:p%40ss@{tunnel.address}"
        assert crawl(f"{scheme}://library.test:8443/", proxy=proxy, ca_file=ca_file).status().pages == 2
    assert not any({"proxy-authorization", "authorization"} & seen.headers.keys() for seen in site.seen)


@pytest.mark.parametrize(("kind", "scheme"), [("http", "http"), ("http", "https"), ("socks5", "http")])
def test_a_wrong_proxy_password_is_blamed_on_the_proxy(crawl, kind, scheme):
    with Tunnel({}, "kim:right") as tunnel:
        status = crawl(f"{scheme}://library.test/", proxy=f"{kind}://kim:mistaken@{tunnel.address}").status()
    assert "proxy" in status.stopped_because.lower()
    assert "mistaken" not in status.stopped_because


@pytest.mark.parametrize("kind", ["http", "socks5"])
def test_a_dead_proxy_is_not_gone_around(serve, crawl, kind):
    site, gone = serve(two_pages()), serve({})
    gone.close()
    assert Reason.PROXY in crawl(site.url, proxy=f"{kind}://127.0.0.1:{gone.port}").status().stopped_because
    assert not site.seen


def test_the_environment_names_a_proxy_for_each_scheme(serve, crawl, ca_file, monkeypatch):
    plain, secure = serve(two_pages()), serve(two_pages(), tls=certified(AUTHORITY, "safe.test"))
    with Tunnel({"plain.test:80": plain}) as first, Tunnel({"safe.test:443": secure}) as second:
        monkeypatch.setenv("http_proxy", first.address)
        monkeypatch.setenv("HTTPS_PROXY", f"http://{second.address}")
        assert crawl("http://plain.test/", "https://safe.test/", ca_file=ca_file).status().pages == 4


@pytest.mark.parametrize("exceptions", ["127.0.0.1", "other.test, 127.0.0.1:{port}", "*", "127.0.0.0/8"])
def test_no_proxy_is_obeyed(serve, crawl, monkeypatch, exceptions):
    site, proxy = serve(two_pages()), serve({})
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", exceptions.format(port=site.port))
    assert crawl(site.url).status().pages == 2
    assert not proxy.seen


def test_the_setting_beats_the_environment(serve, crawl, monkeypatch):
    ignored, chosen = serve({}), serve({"http://library.test/": page()})
    monkeypatch.setenv("http_proxy", ignored.origin)
    assert crawl("http://library.test/", proxy=chosen.origin).status().pages == 1
    assert not ignored.seen


def test_a_bad_proxy_variable_is_named(crawl, serve, monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://127.0.0.1")
    with pytest.raises(ConfigError, match="https_proxy"):
        crawl(serve({}).url)


@pytest.mark.parametrize(
    ("name", "trusted", "said"), [("127.0.0.1", False, "issuer"), ("elsewhere.test", True, "mismatch")]
)
def test_a_bad_certificate_is_refused_unless_insecure(serve, crawl, ca_file, name, trusted, said):
    site = serve(two_pages(), tls=certified(AUTHORITY, name))
    because = crawl(site.url, ca_file=ca_file if trusted else None).status().stopped_because
    assert Reason.TLS in because and said in because
    assert not site.seen
    assert crawl(site.url, insecure=True).status().pages == 2


@pytest.mark.parametrize("kind", ["http", "socks5"])
def test_certificates_are_checked_through_a_proxy(serve, crawl, kind):
    site = serve(two_pages(), tls=certified(AUTHORITY, "library.test"))
    with Tunnel({"library.test:443": site}) as tunnel:
        status = crawl("https://library.test/", proxy=f"{kind}://{tunnel.address}").status()
    assert Reason.TLS in status.stopped_because
    assert not site.seen


def test_an_authority_of_your_own_is_trusted(serve, crawl, ca_file):
    site = serve(two_pages(), tls=certified(AUTHORITY, "127.0.0.1"))
    assert crawl(site.url, ca_file=ca_file).status().pages == 2


def test_a_ca_file_must_hold_a_certificate(serve, crawl, ca_file):
    ca_file.write_text("not a certificate")
    with pytest.raises(ConfigError, match="PEM"):
        crawl(serve({}).url, ca_file=ca_file)
