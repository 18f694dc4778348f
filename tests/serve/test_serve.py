import re
import shlex
import socket
import time

import pytest
from browsing import needs_chromium, open_tab
from sites import file, links, page, redirect

FILM = bytes(range(256)) * 4000


def test_answers_as_the_site_did(serve, crawl, served):
    routes = {
        "/list?page=1": page("one"),
        "/list?page=2": page("two"),
        "/old": redirect("/list?page=2", 301),
        "/a%20b%26c": file("café".encode("latin-1"), "text/plain; charset=iso-8859-1", headers={"Set-Cookie": "a=b"}),
        "/find": page("search"),
        "/part.txt?_cache=abc": file("part"),
        "/notes": file("plain"),
        "/notes.gz": file(b"packed", "application/gzip"),
    }
    site = serve(routes | {"/": links(*routes, "/broken")})
    crawl(site.url)
    asked, server = len(site.seen), served()

    for path in ("/list?page=1", "/list?page=2", "/notes"):
        assert server.get(path, Accept_Encoding="gzip").body == routes[path].body
    moved = server.get("/old")
    assert (moved.status, moved.headers["Location"]) == (301, f"{server.origin}/list?page=2")
    text = server.get("/a%20b%26c")
    assert (text.body, text.headers["Content-Type"]) == (b"caf\xe9", "text/plain; charset=iso-8859-1")
    assert "Set-Cookie" not in text.headers
    assert server.get("/notes", If_None_Match=server.get("/notes").headers["ETag"]).status == 304
    assert server.get("/find?q=word", Sec_Fetch_Mode="navigate").body == routes["/find"].body
    assert server.get("/part.txt?_cache=xyz").body == b"part"
    assert [server.get(path).status for path in ("/list?page=3", "/broken")] == [404, 404]
    said = server.stop()
    assert "/list?page=3" in said and "/broken" not in said
    assert len(site.seen) == asked


def test_sends_ranges(serve, crawl, served):
    crawl(serve({"/": links("/film"), "/film": file(FILM, "video/mp4")}).url)
    server, size = served(), len(FILM)
    assert server.get("/film").body == FILM
    for asked, start, end in [("10-600000", 10, 600001), ("-5", size - 5, size), (f"1000-{2 * size}", 1000, size)]:
        got = server.get("/film", Range=f"bytes={asked}")
        assert (got.status, got.body) == (206, FILM[start:end])
        assert got.headers["Content-Range"] == f"bytes {start}-{end - 1}/{size}"
    assert server.get("/film", Range=f"bytes={size}-").status == 416
    assert server.get("/film", Range="bytes=0-1", If_Range='"other"').body == FILM
    head = server.get("/film", "HEAD")
    assert (head.headers["Content-Length"], head.body) == (str(size), b"")


def test_serves_only_what_is_listed_and_only_as_itself(serve, crawl, served, out, tmp_path):
    site = serve({"/docs/": links("/docs/a.txt"), "/docs/a.txt": file("listed")})
    folder = crawl(site.url + "docs/")
    saved = out / "pages" / folder.find(site.url + "docs/a.txt").file
    saved.with_name("b.txt").write_text("unlisted")
    server = served()
    assert server.address == f"{server.origin}/docs/" == server.get("/").headers["Location"]
    for path in ("/docs/b.txt", "/crawl.db", "/../../crawl.db", "/%2e%2e/%2e%2e/crawl.db", "/~/http/../crawl.db"):
        assert server.get(path).status == 404
    assert server.get("/docs/a.txt", Host=f"localhost:{server.port}").body == b"listed"
    assert server.get("/docs/a.txt", Host=f"site.example:{server.port}").status == 421
    assert server.get("/docs/a.txt", "POST").status == 405
    assert server.get("/docs/a.txt", Service_Worker="script").status == 403

    (tmp_path / "mine").write_text("mine")
    saved.unlink()
    saved.symlink_to(tmp_path / "mine")
    assert server.get("/docs/a.txt").status == 500
    server.stop()


def test_the_command_that_it_prints_gets_what_is_lacking(serve, crawl, served, cli):
    other = serve({"/font.woff2": file("font")})
    style = f"<style>@font-face {{ src: url({other.url}font.woff2) }}</style>"
    crawl(serve({"/": page(style), "/data/7.json": file("7")}).url)
    server = served()
    paths = ["/data/7.json", f"/~/http/127.0.0.1:{other.port}/font.woff2"]
    assert [server.get(path).status for path in paths * 2] == [404] * 4
    said = server.stop()
    assert said.count("Not in the copy:") == 2
    server = served()
    assert paths[1] not in server.get("/").body.decode()
    cli(*shlex.split(said.splitlines()[-1].partition(": crawler ")[2]))
    assert [server.get(path).body for path in paths] == [b"7", b"font"]
    assert paths[1] in server.get("/").body.decode()


def test_a_port_that_is_taken_is_named(serve, crawl, cli, out):
    crawl(serve({"/": page()}).url)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in cli("serve", out, "--port", port, code=1).stderr
    cli("serve", out, "--port", 70000, code=2)


@needs_chromium
def test_an_app_works_and_cannot_reach_the_live_site(serve, crawl, served):
    shared = {"Access-Control-Allow-Origin": "*"}
    cdn = serve(
        {
            "/app.js": file(
                """import {show} from "/lib/show.js";
                const route = () => fetch(`/api${location.pathname}?t=${Date.now()}`, {headers: {"X-Key": "k"}})
                    .then((answer) => answer.text()).then(show);
                onclick = (event) => { event.preventDefault(); history.pushState(0, "", event.target.href); route() };
                route();""",
                "text/javascript",
                headers=shared,
            ),
            "/lib/show.js": file(
                "export const show = (html) => document.getElementById('app').innerHTML = html",
                "text/javascript",
                headers=shared,
            ),
        }
    )
    shell = page(f'<div id=app></div><script type=module src="{cdn.url}app.js"></script>')
    data = {"/api/": "<h1>Home</h1><a href=/guide>Guide</a>", "/api/guide": "<h1>The guide</h1><a href=/>Back</a>"}

    def api(seen):
        return file(data[seen.path.partition("?")[0]] if seen.headers.get("x-key") else "no key")

    site = serve({"/": shell, "/guide": shell}, fallback=api)
    crawl(site.url, render="auto", external_assets=True)
    asked, server, unknown = len(site.seen) + len(cdn.seen), served(), serve({})
    with open_tab() as tab:
        tab.goto(server.address)
        tab.click("text=Guide")
        tab.wait_for_selector("text=The guide")
        assert tab.url == f"{server.origin}/guide"
        tab.reload()
        tab.wait_for_selector("text=The guide")
        tried = "url => fetch(url, {mode: 'no-cors'}).then(({status}) => status, () => 'kept from it')"
        assert tab.evaluate(tried, f"{site.url}live.json") == 404
        assert tab.evaluate(tried, unknown.url) == "kept from it"
        assert "Serving" in server.process.stderr.readline()
        assert f"Not in the copy: {site.url}live.json" in server.process.stderr.readline()
        assert any(f"Not in the copy: {unknown.url}" in line for line in server.process.stderr)
    assert len(site.seen) + len(cdn.seen) == asked and not unknown.seen


def test_a_page_that_nothing_leads_to_any_more_is_not_found(serve, crawl, served):
    site = serve({"/": links("/a"), "/a": page()})
    crawl(site.url, extract=[{"fields": {"link": "a"}}])
    site.routes["/"] = page()
    crawl(site.url)
    assert served().get("/a").status == 404


def test_a_file_that_was_asked_for_with_the_time_is_got_for_any_time(serve, crawl, served, cli):
    crawl(serve({"/": page(), "/index.json": file("index")}).url)
    server, now = served(), int(time.time() * 1000)
    assert [server.get(f"/index.json?ts={now + later}").status for later in (0, 1)] == [404, 404]
    (command,) = re.findall(r"crawler (resume .*)", server.stop())
    cli(*shlex.split(command))
    assert served().get(f"/index.json?ts={now + 2}").body == b"index"


@needs_chromium
@pytest.mark.parametrize(
    "load",
    [
        "fetch(`${to}/data.json`).then((answer) => answer.ok || Promise.reject())",
        "new Promise((onload, onerror) => document.head.append("
        "Object.assign(document.createElement('script'), {src: `${to}.js`, onload, onerror})))",
    ],
    ids=["data", "code"],
)
def test_a_page_is_loaded_whole_if_its_router_lacks_a_file(serve, crawl, served, load):
    router = f"""<script>onclick = (event) => {{
        event.preventDefault();
        const to = event.target.pathname;
        {load}.catch(() => {{ history.pushState(0, "", to); document.querySelector("h1").innerText = "Failed" }});
    }}</script><a href=/guide>Guide</a> <a href=/unsaved>Unsaved</a>"""
    site = serve({"/": page(f"<h1>Home</h1>{router}"), "/guide": page(f"<h1>The guide</h1>{router}")})
    crawl(site.url, exclude=["unsaved"])
    server = served()
    with open_tab() as tab:
        tab.goto(server.address)
        assert tab.evaluate("document.scripts.length") == 1
        tab.click("text=Guide")
        tab.wait_for_selector("text=The guide")
        assert tab.url == f"{server.origin}/guide"
        tab.click("text=Unsaved")
        tab.wait_for_selector(f'a[href="{site.url}unsaved"]')
        assert tab.url == f"{server.origin}/unsaved"


def test_a_query_is_ignored_only_if_it_is_a_version(serve, crawl, served):
    files = {"/list.json": file("first"), "/app.js": file("code")}
    crawl(serve(files | {"/": links(*files)}).url)
    server = served()
    for target in ("/list.json?v=2", "/list.json?8f3a", "/app.js?digest=8f3a"):
        assert server.get(target).status == 200
    assert server.get("/list.json?page=2").status == 404


def test_a_link_leads_to_another_site_although_its_assets_are_saved(serve, crawl, served):
    other = serve({"/badge.png": file("badge", "image/png")})
    markup = f'<img src="{other.url}badge.png"><a href="{other.url}project">Project</a>'
    crawl(serve({"/": page(markup)}).url, external_assets=True)
    server = served()
    link = re.search(r'href="(.*?)"', server.get("/").body.decode())[1].removeprefix(server.origin)
    assert server.get(link, Sec_Fetch_Mode="navigate").headers["Location"] == f"{other.url}project"
    assert server.get(link).status == server.get(f"{link}/unlinked", Sec_Fetch_Mode="navigate").status == 404


@needs_chromium
def test_one_command_gets_what_the_scripts_of_every_page_load(serve, crawl, served, cli):
    script = "<script>fetch(location.pathname + '.json')</script>"
    pages = {path: page(f"<h1>{path}</h1><a href=/>Home</a>{script}") for path in ("/a", "/b")}
    crawl(serve(pages | {"/": links(*pages)} | {f"{path}.json": file(path) for path in pages}).url)
    server = served()
    assert server.get("/a.json", Sec_Fetch_Dest="empty").status == 404
    (command,) = re.findall(r"every page: crawler (.*)", server.stop())
    cli(*shlex.split(command))
    server = served()
    assert server.get("/b.json").body == b"/b"
    assert server.get("/c.json", Sec_Fetch_Dest="empty").status == 404 and "--render" not in server.stop()
