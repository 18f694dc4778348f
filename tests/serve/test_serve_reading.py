"""What a reader sees in a served copy."""

import html
import re
import shlex

import pytest
from browsing import needs_chromium, open_tab
from sites import file, links, page, story

from crawler.serve.addresses import Addresses
from crawler.serve.markup import localise_page

GIF = b"GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"


@pytest.mark.parametrize(
    "markup",
    [
        '<a title="a > LIVE" HREF = "HERE/x?to=LIVE/y">curl "LIVE/api" URL=LIVE (LIVE)</a>',
        "<img src=HERE/a.png srcset='HERE/b.png 2x,HERE/c.png 3x' alt='LIVE'><button data-code=\"LIVE\">",
        '<p style="background: url(&quot;HERE/a.png&quot;)"><input value="LIVE"><meta name=url content="LIVE">',
        '<style>@import "HERE/a.css"; a::after { content: "LIVE"; background: url( HERE/a.png) }</style>',
        '<script>show("<a href=\'LIVE\'>")</script><textarea><img src="LIVE"></textarea><img src="HERE/a.png">',
        '<!-- <img src="LIVE"> --><pre>&lt;img src="LIVE"&gt;</pre><meta http-equiv=refresh content="0; url=HERE/">',
        '<script type="importmap">{"imports": {"LIVE/a.js": "HERE/b.js"}}</script><a href="LIVE.org/">',
    ],
)
def test_only_an_address_that_the_browser_follows_is_changed(markup):
    live, here = "https://site.test", "http://127.0.0.1:8000"
    markup = markup.replace("LIVE", live)
    served = localise_page(markup.replace("HERE", live).encode(), Addresses(live, here, ()), is_xml=False)
    assert served.body.decode() == markup.replace("HERE", here)


@needs_chromium
def test_a_script_shows_the_live_address_and_loads_from_the_copy(serve, crawl, served):
    site = serve({"/next": page("<h1>Next</h1>"), "/data.json": file("7")})
    site.routes |= {f"/{name}.gif": file(GIF, "image/gif") for name in ("set", "written")}
    site.routes |= {f"/{name}.js": file(f"got.push('{name}')", "text/javascript") for name in ("added", "module")}
    site.routes["/"] = page(f"""<pre></pre><div></div><script>
        const base = "{site.origin}", got = [];
        document.querySelector("pre").textContent = `curl "${{base}}/api"`;
        fetch(base + "/data.json").then(({{ok}}) => ok && got.push("fetched"));
        import(base + "/module.js");
        document.head.append(Object.assign(document.createElement("script"), {{src: base + "/added.js"}}));
        Object.assign(new Image, {{onload: () => got.push("set"), src: base + "/set.gif"}});
        const markup = `<img src="${{base}}/written.gif" onload="got.push('written')">`;
        onload = () => document.querySelector("div").innerHTML = markup;
        </script><button onclick="location.href = base + '/next'">Go</button>""")
    crawl(site.url, also=list(site.routes))
    asked, server = len(site.seen), served()
    with open_tab() as tab:
        tab.goto(server.address)
        tab.wait_for_function("() => got.length == 5")
        assert tab.inner_text("pre") == f'curl "{site.origin}/api"'
        tab.click("button")
        tab.wait_for_url(f"{server.origin}/next")
    assert len(site.seen) == asked


def test_a_saved_page_is_found_by_its_other_addresses(serve, crawl, served):
    static = {"Last-Modified": "Mon, 04 Jan 2021 10:00:00 GMT"}
    pages = {"/guide/install/": page(headers=static), "/faq": page(), "/about.html": page()}
    crawl(serve(pages | {"/": links(*pages)}).url)
    server = served()
    twins = {"/guide/install": "/guide/install/", "/guide/install/index.html?a=b": "/guide/install/?a=b"}
    for asked, saved in (twins | {"/faq/": "/faq", "/about": "/about.html"}).items():
        assert server.get(asked).headers["Location"] == server.origin + saved
    assert server.get("/guide/install/?h=word", Sec_Fetch_Dest="empty").status == 200
    assert "Not in the copy" not in server.stop()
    assert served().get("/guide/install/?page=2", Sec_Fetch_Dest="empty").status == 404


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"exclude": ["/b"]}, "exclude pattern /b"),
        ({"include": ["/a"]}, "no include pattern"),
        ({"max_depth": 0}, "clicks"),
    ],
)
def test_a_page_that_is_missing_says_why_and_how_to_get_it(serve, crawl, served, cli, settings, why):
    site = serve({"/": links("/b"), "/b": page("<h1>Here</h1>")})
    crawl(site.url, **settings)
    server = served()
    got = server.get("/b", Sec_Fetch_Mode="navigate")
    shown = got.body.decode()
    assert got.status == 404 and why in shown and f'<a href="{site.url}b">' in shown
    assert server.get("/b/", Sec_Fetch_Mode="navigate").body == got.body
    cli(*shlex.split(html.unescape(re.search("<pre>crawler (.*)</pre>", shown)[1])))
    assert b"Here" in server.get("/b").body


@needs_chromium
def test_a_click_on_an_unsaved_page_leads_somewhere_under_any_router(serve, crawl, served):
    routers = {
        "/silent": ("/left/a", "onclick = (event) => { event.preventDefault(); fetch('/left/a.json') }"),
        "/idle": ("/left/b", "onclick = (event) => event.preventDefault()"),
        "/hashed": ("/hashed#/left/c", "onhashchange = () => fetch('/left/c.md')"),
    }
    pages = {path: page(f"<a href={to}>Go</a><script>{code}</script>") for path, (to, code) in routers.items()}
    site = serve(pages | {"/": links(*pages)})
    crawl(site.url, exclude=["/left/"])
    server = served()
    with open_tab() as tab:
        for path, (to, _) in routers.items():
            tab.goto(server.origin + path)
            tab.click("text=Go")
            tab.wait_for_selector(f'h1:has-text("not in the copy") ~ p a[href="{site.origin}{to}"]')


@needs_chromium
def test_our_search_is_offered_where_the_sites_cannot_work(serve, crawl, served):
    pages = {
        "/pieces": page("""<input oninput="fetch('/index/' + this.value)">"""),
        "/service": page("""<dialog><input oninput="fetch('http://127.0.0.1:9/')"></dialog>
            <script>document.querySelector("dialog").showModal()</script>"""),
        "/form": page("<form><input name=s></form>"),
    }
    crawl(serve(pages | {"/": links(*pages)}).url)
    server = served()
    with open_tab() as tab:
        for path in pages:
            tab.goto(server.origin + path)
            tab.fill("input", "tide")
            tab.press("input", "Enter")
            tab.click("text=Search the saved pages")
            tab.wait_for_url(f"{server.origin}/~/?q=tide")


def test_lists_the_pages(serve, crawl, served):
    pages = {"/b": page("<title>&lt;b&gt;Tides</title>"), "/a": page("<title>Fares</title>"), "/c.txt": file("no page")}
    site = serve(pages | {"/": links(*pages)})
    crawl(site.url)
    server = served()
    listed = re.findall(r'<li><a href="(.*?)".*?>(.*?)</a>', server.get("/~/").body.decode())
    assert listed == [
        (server.address, site.url),
        (f"{server.origin}/a", "Fares"),
        (f"{server.origin}/b", "&lt;b&gt;Tides"),
    ]
    assert server.get(f"/~/?after={site.url}a").body.count(b"<li>") == 1


def test_searches_the_pages(serve, crawl, served):
    text = (
        f'<title>Harbour</title><main><p>{story(1)}<h2 id="tides">Tides</h2><p>A &lt;b&gt; spring tide is high.</main>'
    )
    crawl(serve({"/": links("/a"), "/a": page(text)}).url)
    server = served()
    shown = server.get("/~/?q=spring+%22%3E%3Cb%3E").body.decode()
    assert f'href="{server.origin}/a#tides"' in shown and "<mark>spring</mark> tide is high." in shown
    assert "<b>" not in shown
    assert b"No saved page" in server.get("/~/?q=zebra").body
    assert b"tide" not in server.get("/~/?q=spring", Sec_Fetch_Site="cross-site").body


def test_no_command_is_advised_that_a_pattern_would_defeat(serve, crawl, served):
    crawl(serve({"/": page()}).url, exclude=["*.mp4"])
    said = served().get("/film.mp4").body.decode()
    assert "exclude pattern *.mp4" in said and "--also" not in said
