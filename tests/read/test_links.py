"""Every place a link hides, in any charset, asked for as a browser would."""

import pytest
from sites import file, links, page

from crawler.model import ASSET, FRAME, LINK
from crawler.read.html import Document
from crawler.runs.build import Mode

HERE = "http://site.test/shelf/"


def found(markup, content_type="text/html; charset=utf-8"):
    body = markup.encode() if isinstance(markup, str) else markup
    by_role = Document.from_bytes(HERE + "page?n=1", body, content_type).links()
    return {url.removeprefix(HERE): role for role, urls in by_role.items() for url in urls}


@pytest.mark.parametrize(
    ("markup", "role"),
    [
        ("<A HREF=x>", LINK),
        ('<a rel="nofollow" href=" x#part\n">', LINK),
        ('<map><area href="x"></map>', LINK),
        ('<link rel="alternate" href="x">', LINK),
        ('<meta http-equiv="REFRESH" content="0;url=x">', LINK),
        ('<svg><a xlink:href="x"/></svg>', LINK),
        ('<template><template><a href="x"></a></template></template>', LINK),
        ('<select><option value="">Choose<optgroup><option value="./x">X</select>', LINK),
        ('<form method=post><select name=to onchange="MM_jumpMenu(this)"><option value="/shelf/x"></select>', LINK),
        ('<template><img src="x" data-src="{{ photo }}"></template>', ASSET),
        ('<iframe src="x"></iframe>', FRAME),
        ('<frameset><frame src="x"></frameset>', FRAME),
        ('<link rel="Shortcut Icon" href="x">', ASSET),
        ('<link rel="modulepreload" href="x">', ASSET),
        ('<link rel="preload" imagesrcset="x 2x">', ASSET),
        ('<picture><source srcset="x 640w"></picture>', ASSET),
        ('<head><noscript><img src="x"></noscript></head>', ASSET),
        ('<video><track src="x"></video>', ASSET),
        ('<input type="image" src="x">', ASSET),
        ('<embed src="x">', ASSET),
        ('<table background="x"></table>', ASSET),
        ('<svg><image href="x"/></svg>', ASSET),
        ('<iframe srcdoc="&lt;img src=x&gt;"></iframe>', ASSET),
        ('<a style="background: URL(&quot;x&quot;)"></a>', ASSET),
        ("<style>@media print { p { background: image-set('x' 1x) } }</style>", ASSET),
        ("<style>@font-face { src: local('y'), url(\\78) format('woff2') }</style>", ASSET),
    ],
)
def test_where_a_link_hides(markup, role):
    assert found(markup) == {"x": role}


@pytest.mark.parametrize(
    "markup",
    [
        "<script>document.write('<a href=x>')</script>",
        "<title><a href=x></title>",
        '<form action="x"><button formaction="x">',
        '<link rel="preconnect" href="x">',
        '<select onchange="location = this.value"><option value="?a&sort=up"><option value="?a&sort=down"></select>',
        '<select onchange="location = root + this.value"><option value="/x"><option value="/y"></select>',
        '<form method=post><select name=into><option value="/x"><option value="/y"></select></form>',
        '<select><option value="Europe/Oslo"><option value="2"><option>/x</select>',
        '<template><a href="/{{ id }}"></a><a href="/b/:id"></a><a href="/__ID__"></a><img src="${src}"></template>',
        '<template><a href="/<%= id %>"></a><img srcset="%photo% 2x"><p style="background: url([[x]])"></template>',
        '<a href=" JavaScript:x()"></a><a href="ftp://site.test/x"></a><a href="http://[x"></a>',
        '<img src=""><svg><use href="#x"/></svg>',
        "<style>@namespace svg url(x); p { content: 'url(x)'; fill: url(#x) }</style>",
    ],
)
def test_what_is_no_link(markup):
    assert found(markup) == {}


@pytest.mark.parametrize(
    ("markup", "url"),
    [
        ('<a href="x"></a><base target="_top"><base href="deeper/">', "deeper/x"),
        ('<base href="http://[broken"><a href="x">', "x"),
        ('<base href="other?a=1"><a href="?b=2">', "other?b=2"),
        ('<a href="?n=2&reg=1">', "page?n=2&reg=1"),
        ('<a href="http:x">', "x"),
        ('<a href="\\\\SITE.test:80\\shelf\\x">', "x"),
    ],
)
def test_resolution(markup, url):
    assert list(found(markup)) == [url]


@pytest.mark.parametrize(
    ("body", "content_type", "url"),
    [
        ('<a href="я?я">'.encode("cp1251"), "text/html; charset=windows-1251", "%D1%8F?%FF"),
        ('<meta charset=Shift_JIS><a href="①">'.encode("cp932"), "text/html", "%E2%91%A0"),
        ('<a href="€">'.encode("cp1252"), "text/html; charset=iso-8859-1", "%E2%82%AC"),
        ('<a href="é?é">'.encode("utf-16"), "text/html", "%C3%A9?%C3%A9"),
        ('<meta charset=koi8-r><a href="é">'.encode(), "text/html; charset=utf-8", "%C3%A9"),
        ('<a href="é">'.encode("cp1252"), 'text/html; charset="windows-1252"', "%C3%A9"),
        (b'<meta charset=utf-16><a href="x">', "text/html", "x"),
        (b'<a href="x">', "text/html; charset=base64", "x"),
        (b'<a href="?&#1103;">', "text/html; charset=windows-1252", "page?%26%231103%3B"),
        (b'<script src="data:,"/><a href="x"/>', "application/xhtml+xml", "x"),
    ],
)
def test_charsets(body, content_type, url):
    assert list(found(body, content_type)) == [url]


def test_links_in_headers_and_stylesheets_are_fetched(serve, crawl):
    headers = {"Refresh": "3; url=/later", "Link": ['</css/a.css>; rel="stylesheet"', '</two>; title="a, b"; rel=next']}
    sheets = {
        "/css/a.css": file("@import url(more/b.css) screen;", "text/css"),
        "/css/more/b.css": file(
            '@charset "windows-1251"; p { background: url(../я.png) }'.encode("cp1251"), "text/css"
        ),
    }
    site = serve({"/": page(headers=headers)} | sheets)
    crawl(site.url)
    assert set(site.paths) == {"/", "/later", "/two", "/css/%D1%8F.png", *sheets}


def test_an_svg_file_is_read_for_links(serve, crawl):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><image href="photo.png"/><a href="/room"/></svg>'
    site = serve({"/": page('<object data="/art/map.svg"></object>'), "/art/map.svg": file(drawing, "image/svg+xml")})
    crawl(site.url)
    assert {"/art/photo.png", "/room"} <= set(site.paths)


def test_a_url_is_sent_as_written(serve, crawl):
    targets = ["/r%26d", "/a%2Fb?c=%2F&&d", "/100%", "/find?z=1&a=%zz+b", "/semi;colon=1", "/two//slashes"]
    site = serve({"/": links(*targets)}, fallback=lambda seen: page())
    crawl(site.url)
    assert sorted(site.paths) == sorted(["/", *targets])


def test_assets_on_other_hosts_come_on_request_under_their_robots(serve, cli, crawl, out):
    cdn = serve({"/robots.txt": file("User-agent: *\nDisallow: /paid"), "/a.css": file("@import 'b.css';", "text/css")})
    markup = f'<link rel=stylesheet href="{cdn.url}a.css"><img src="{cdn.url}paid.png"><a href="{cdn.url}page">x</a>'
    said = cli("crawl", serve({"/": page(markup)}).url, "-o", out).stderr
    assert f"127.0.0.1:{cdn.port} (2)" in said and f"crawler resume {out} --external-assets" in said
    assert not cdn.seen
    crawl(mode=Mode.RESUME, external_assets=True)
    assert cdn.paths == ["/a.css", "/b.css"]
