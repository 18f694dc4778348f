import base64
import hashlib
import os

import pytest
from browsing import open_tab
from sites import file, links, page, redirect

from crawler.errors import FolderError
from crawler.export import mirror
from crawler.export.output import OutputError
from crawler.export.source import Source

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">{}</svg>'
IMAGE = file(SVG.format('<rect width="20" height="20" fill="red"/>'), "image/svg+xml")
LEGACY = '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">'


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "mirror"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def awkward_site():
    style = '@import "/css/more?v=1"; h1 { background: url(/img/a%20b%23%25.svg); height: 50px }'
    integrity = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    home = f"""{LEGACY}<base href="/deep/er/"><meta http-equiv="Content-Security-Policy" content="img-src http:">
        <link rel="stylesheet" href="../../s.php" integrity="sha256-{integrity}" crossorigin>
        <style>p > b::after {{ content: "<&>" url('/img/c:d.svg') }}</style>
        <h1>Привет</h1><p><b>bold</b></p><pre>\n\ntwo</pre><script src="/js"></script>
        <img src="/moved.svg"><img srcset="/img/x,y.svg 1x, /img/large.svg 2x">
        <div style="height: 20px; background: url(&quot;i.svg&quot;)"></div>
        <svg width="20" height="20"><use href="/sprite.svg#dot"/></svg>
        <iframe src="/frame"></iframe><iframe srcdoc="<img src='i.svg'>"></iframe>
        <template><img src="i.svg"></template>
        <script>document.body.append(document.querySelector("template").content.cloneNode(true))</script>
        <a id="next" href="/old#end">next</a>"""
    xhtml = """<html xmlns="http://www.w3.org/1999/xhtml"><head><title>x</title><script src="/empty.js"/></head>
        <body><div style="color: red"/>after<br/><img src="/deep/er/i.svg"/></body></html>"""
    return {
        "/": file(home.encode("cp1251"), "text/html; charset=windows-1251"),
        "/s.php": file(style, "text/css"),
        "/css/more?v=1": file('h1::after { content: "é" }'.encode("latin-1"), "text/css; charset=iso-8859-1"),
        "/js": file('document.write("мир")'.encode("cp1251"), "text/javascript"),
        "/empty.js": file(";", "text/javascript"),
        "/moved.svg": redirect("/deep/er/i.svg"),
        "/sprite.svg": file(SVG.format('<symbol id="dot"><circle r="15" fill="blue"/></symbol>'), "image/svg+xml"),
        "/frame": page('<img src="/deep/er/i.svg">'),
        "/old": redirect("/new/?q=a/b"),
        "/new/?q=a/b": file(xhtml, "application/xhtml+xml"),
    } | dict.fromkeys(
        ["/img/a%20b%23%25.svg", "/img/c:d.svg", "/img/large.svg", "/img/x,y.svg", "/deep/er/i.svg"], IMAGE
    )


def test_looks_like_the_site_with_the_server_off(serve, crawl, copy):
    site = serve(awkward_site())
    mirror.export(Source(crawl(site.url)), str(copy))

    def look(tab, url):
        tab.goto(url, wait_until="commit")
        tab.wait_for_selector("#next")
        # Playwright may miss a frame's events on a busy machine, so the page itself is asked.
        tab.wait_for_function("document.readyState == 'complete' && [...document.images].every(each => each.complete)")
        first = tab.evaluate("document.compatMode"), tab.screenshot()
        tab.click("#next")
        tab.wait_for_url(lambda url: "/new/" in url and url.endswith("#end"))
        return first, tab.inner_text("body").strip(), tab.evaluate("document.querySelector('div').textContent")

    with open_tab() as tab:
        original = look(tab, site.url)
        site.close()
        failed = []
        tab.on("requestfailed", lambda request: failed.append(request.url))
        assert look(tab, next(copy.glob("*/index.html")).as_uri()) == original
        assert failed == []


def test_what_it_lacks_points_at_the_live_site_and_is_counted(serve, crawl, copy):
    markup = """<a href="/no#x"></a><a href="#top"></a><a href="mailto:a@example.com"></a><form action="/find"></form>
        <script src="//cdn.example/a.js" integrity="x"></script><img src="/no.png"><img src="no.png">"""
    site = serve({"/": page(markup)})
    notes = mirror.export(Source(crawl(site.url)), str(copy)).notes
    text = next(copy.glob("*/index.html")).read_text()
    for kept in [f'"{site.url}no#x"', '"#top"', '"mailto:a@example.com"', f'"{site.url}find"', f'"{site.url}no.png"']:
        assert kept in text
    assert 'src="http://cdn.example/a.js" integrity="x"' in text
    assert "lacks 2 assets" in notes[0] and any(note.endswith("resume DIR --external-assets") for note in notes)


def test_a_stylesheet_changes_only_in_its_urls(serve, crawl, copy):
    style = '/* url(/i) */ a{{*zoom:1;b:{0}}}}}\n@x "/i";é{{c:image-set({1} 1x);d:url(#f) url() url(data:,a)}} e{{f:{0}'
    site = serve({"/": page('<link rel="stylesheet" href="c/s.css">'), "/i": IMAGE})
    site.routes["/c/s.css"] = file(style.format(r"URL( \2f i )", "'/i'"), "text/css")
    mirror.export(Source(crawl(site.url)), str(copy))
    expected = '@charset "UTF-8";' + style.format('URL( "../i.svg" )', '"../i.svg"')
    assert next(copy.rglob("s.css")).read_text() == expected


def test_a_refresh_header_moves_into_the_page(serve, crawl, copy):
    site = serve({"/": page(headers={"Refresh": "0; url=/to"}), "/to": page()})
    mirror.export(Source(crawl(site.url)), str(copy))
    assert '<meta http-equiv="refresh" content="0; url=to.html">' in next(copy.glob("*/index.html")).read_text()


@pytest.fixture
def small(serve, crawl):
    return crawl(serve({"/": links("/a/b", "/c"), "/a/b": page("<title>&lt;b></title>"), "/c": links("/a/b")}).url)


def test_a_second_export_replaces_the_first_and_spares_other_files(small, copy):
    copy.mkdir()
    (copy / "notes.txt").write_text("mine")
    mirror.export(Source(small), str(copy))
    first = contents(copy)
    mirror.export(Source(small, include=["/c"]), str(copy))
    assert sorted(path.name for path in copy.glob("127*/*")) == ["c.html"]
    assert "c.html" in (copy / "index.html").read_text()
    assert 'href="http://127.0.0.1' in next(copy.rglob("c.html")).read_text()
    mirror.export(Source(small), str(copy))
    assert contents(copy) == first and first[copy / "notes.txt"] == b"mine"


@pytest.mark.parametrize("name", ["index.html", "127*/a/b.html"])
def test_refuses_to_overwrite_an_edited_file(small, copy, name):
    mirror.export(Source(small), str(copy))
    next(copy.glob(name)).write_text("mine")
    before = contents(copy)
    with pytest.raises(OutputError, match="not this command's own"):
        mirror.export(Source(small), str(copy))
    assert contents(copy) == before


def test_does_not_write_through_a_link(small, copy, tmp_path):
    mirror.export(Source(small), str(copy))
    folder = next(copy.glob("127*/a"))
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    with pytest.raises(OutputError):
        mirror.export(Source(small), str(copy))


def test_a_manifest_cannot_have_an_outside_file_removed(small, copy, tmp_path):
    mirror.export(Source(small), str(copy))
    (tmp_path / "mine").write_text("mine")
    with open(next(copy.glob(".crawler-*")), "a") as manifest:
        manifest.write(f"{hashlib.sha1(b'mine').hexdigest()} ../mine\n")
    mirror.export(Source(small), str(copy))
    assert (tmp_path / "mine").exists()


def test_a_failure_leaves_nothing(small, copy, out):
    next(out.rglob("c.html")).unlink()
    with pytest.raises(FolderError):
        mirror.export(Source(small), str(copy))
    assert not copy.exists()


def test_clears_away_what_a_killed_export_left(small, copy):
    (copy / ".crawler-export.part").mkdir(parents=True)
    (copy / ".crawler-export.part" / "1").write_text("half")
    mirror.export(Source(small), str(copy))
    assert not any(name.endswith(".part") for name in os.listdir(copy))
