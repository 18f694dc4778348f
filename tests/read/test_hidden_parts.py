"""Files that are named outside the usual attributes are crawled, checked and mirrored."""

import gzip
import json
import re
from urllib.parse import unquote

import pytest
from sites import file, links, page

from crawler.export import mirror
from crawler.export.source import Source
from crawler.read import scripts, sitemap
from crawler.read.html import Document
from crawler.store import names

PNG = file("png", "image/png")


def script(text):
    return file(text, "text/javascript")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<div data-bg="a.png"></div><a data-src="b.jpg?w=1"></a><p data-background-image="/c">', "a.png b.jpg?w=1 c"),
        ('<li data-bg="url(a), url(b)"><li data-bgset="c.png 1x, d.png 2x">', "a b c.png d.png"),
        ('<p data-bg="#fff"><p data-bg="dark"><p data-bg="rgb(0 0 0/5%)"><p data-src="/cart/add">', ""),
        ('<meta property="og:image" content="/a"><meta name="twitter:image" content="b.png">', "a b.png"),
        ('<meta property="og:image:alt" content="a.png"><meta property="og:image" content="none">', ""),
        ('<script type=module>import "./a.js"</script><script type=text/plain>import "./b.js"</script>', "a.js"),
        (
            '<script type=importmap>{"imports": {"x": "/x.js", "lib/": "/l/"}, "scopes": {"/": {"x": "\\/y.js"}}}'
            '</script><script type=module>import "lib/z.js"; import "unmapped"</script>',
            "x.js y.js l/z.js",
        ),
        ('<script type=importmap>{"imports": [1], "scopes": 2}</script><script type=importmap>{</script>', ""),
    ],
)
def test_what_a_page_names(markup, expected):
    found = [url for urls in Document("http://a.test/", markup).links().values() for url in urls]
    assert sorted(found) == sorted(f"http://a.test/{path}" for path in expected.split())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('import a, {b as c} from "./a"; import*as d from\'../b\';import"/c"', "./a ../b /c"),
        ('export * from "./a"\nexport { b, // why\n c } from "./b"\nimport from from "./c"', "./a ./b ./c"),
        ('export default x\nimport y from "./a" with {type: "json"}; await import("./b")', "./a ./b"),
        ('// import "./a"\n/* import b from "./b" */ s = "import \'./c\'"; t = `\nimport "./d"`', ""),
        ('x = /["\']/g; import "./a"; y = b / c; import "./b"; z = d / e', "./a ./b"),
        ('import "react"; x.import("./a"); Array.from("./b"); import("./c" + d); import.meta.url', ""),
    ],
)
def test_what_a_script_imports(source, expected):
    assert [source[start:end] for start, end, _ in scripts.imports(source)] == expected.split()


def parts_site():
    home = """<div data-bg="/u/hero"></div><meta property="og:image" content="/u/card">
        <link rel=manifest href="/app/m"><script type=importmap>{"imports": {"lib": "/vendor/lib?v=1"}}</script>
        <script type=module>import "/js/main"</script>"""
    return {
        "/": page(home),
        "/app/m": file(json.dumps({"shortcuts": [{"icons": [{"src": "/u/icon"}]}]}), "application/json"),
        "/js/main": script('import "lib"; export * from "/js/words?v=2"'),
        "/js/words?v=2": script("export const word = 1"),
        "/vendor/lib?v=1": script(";"),
    } | dict.fromkeys(["/u/hero", "/u/card", "/u/icon"], PNG)


def test_the_mirror_leads_to_every_part(serve, crawl, tmp_path):
    site = serve(parts_site())
    mirror.export(Source(crawl(site.url)), str(tmp_path / "mirror"))
    assert sorted(site.paths) == sorted(site.routes)
    root = tmp_path / "mirror" / f"127.0.0.1_{site.port}"
    named = {
        name: re.findall(r'"([^"<>]*/[^"<>]*)"', unquote((root / name).read_text()))
        for name in ("index.html", "js/main.js", "app/m.json")
    }
    assert named == {
        "index.html": ["u/hero.png", "u/card.png", "app/m.json", "./vendor/lib@v=1.js", "./js/main.js"],
        "js/main.js": ["./words@v=2.js"],
        "app/m.json": ["../u/icon.png"],
    }
    assert all(((root / name).parent / href).is_file() for name, hrefs in named.items() for href in hrefs)


def test_a_check_names_the_file_that_holds_a_broken_part(serve, cli):
    routes = parts_site()
    holders = {"/u/hero": "/", "/u/card": "/", "/u/icon": "/app/m", "/js/words?v=2": "/js/main"}
    site = serve({path: answer for path, answer in routes.items() if path not in holders})
    said = cli("check", site.url, code=3).stdout
    assert all(path in said and holder in said for path, holder in holders.items())


RSS = """<rss><channel><atom:link rel="self" href="/self"/><atom:link rel="next" href="/more"/><item><link>/post</link>
    <description><![CDATA[<link href="/quoted"><link>/quoted</link>]]></description>
    <enclosure length="3" url='/1.mp3?a&amp;b'/></item></channel></rss>"""
ATOM = """<feed><link href="/more" rel="next"/>text<link rel="hub" href="/hub"/><entry><link href="/post"/>
    <link rel="edit" href="/edit"/><link href="/1.mp3?a&amp;b" rel="enclosure"/></entry></feed>"""


@pytest.mark.parametrize("entry", ["", "news"])
@pytest.mark.parametrize(("feed", "kind"), [(RSS, "application/rss+xml"), (ATOM, "text/xml")], ids=["rss", "atom"])
def test_a_feed_leads_to_its_pages_and_enclosures(serve, crawl, entry, feed, kind):
    site = serve({"/": links("/news"), "/news": file(feed, kind)}, fallback=page())
    crawl(site.url + entry)
    assert set(site.paths) - {"/"} == {"/news", "/more", "/post", "/1.mp3?a&b"}


def test_a_sitemaps_alternates_are_pages_and_bytes_after_its_gzip_are_ignored():
    xml = b'<urlset><url><loc>/en</loc><xhtml:link hreflang="nl" href="/nl" rel="alternate"/></url></urlset>'
    assert sitemap.parse(gzip.compress(xml[:9]) + gzip.compress(xml[9:]) + b"\n").pages == ["/en", "/nl"]


@pytest.mark.parametrize(
    ("path", "kind", "disposition", "expected"),
    [
        ("get.php?id=7", "application/octet-stream", 'attachment; filename="a b.pdf"', "get.php@id=7.pdf"),
        ("get", "application/gzip", "attachment; filename*=UTF-8''caf%C3%A9.tar.gz", "get.tar.gz"),
        ("fetch.php?media=a", "image/png", "", "fetch.php@media=a.png"),
        ("a.PDF", "application/pdf", "inline; filename=b.pdf", "a.PDF"),
        ("get.php", "text/html", "attachment; filename=a.pdf", "get.php.html"),
        ("get.php", "text/plain", 'attachment; filename="a./../../b"', "get.php"),
    ],
)
def test_a_download_gets_the_ending_that_opens_it(path, kind, disposition, expected):
    assert "".join(names.natural_name(f"http://a.test/{path}", kind, disposition)[1:]) == expected


@pytest.mark.parametrize("is_older_folder", [False, True])
def test_and_has_it_in_the_mirror(serve, crawl, tmp_path, monkeypatch, is_older_folder):
    download = file("%PDF", "application/pdf", headers={"Content-Disposition": "attachment; filename=a.pdf"})
    site = serve({"/": links("/get.php"), "/get.php": download})
    with monkeypatch.context() as patch:
        if is_older_folder:
            patch.setattr(names, "better_ending", lambda *_: "")
        folder = crawl(site.url)
    mirror.export(Source(folder), str(tmp_path / "mirror"))
    assert [path.read_text() for path in tmp_path.glob("mirror/*/get.php.pdf")] == ["%PDF"]


def test_a_large_drawing_is_read_for_its_links_and_pictures(serve, crawl):
    shapes = f'<path d="M0 0{" l1 1" * 100}"/>' * 4000
    drawing = file(f'<svg>{shapes}<a href="/room"><image href="/room.png"/></a></svg>', "image/svg+xml")
    assert len(drawing.body) > 2_000_000
    too_many_tags = file("<svg>" + '<g><use href="#a"/></g>' * 600_000, "image/svg+xml")
    home = page('<object data="/map.svg"></object><img src="/dots.svg">')
    site = serve({"/": home, "/map.svg": drawing, "/dots.svg": too_many_tags}, fallback=page())
    assert crawl(site.url).find(site.url + "dots.svg").state == "saved"
    assert {"/room", "/room.png"} <= set(site.paths)
