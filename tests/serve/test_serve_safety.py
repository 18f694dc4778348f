"""The server advises nothing harmful, wakes nothing that was inert, and shows a copy only to those it is for."""

import base64
import hashlib
import re

from browsing import needs_chromium, open_tab
from sites import file, links, page

RUNS = "document.documentElement.setAttribute('data-ran', 'yes')"
HAS_RUN = "document.documentElement.hasAttribute('data-ran')"


def test_no_action_is_advised_and_no_other_page_plants_advice(serve, crawl, served):
    site = serve({"/": links("/posts/8/delete", "/left/9/delete")})
    crawl(site.url, exclude=["/left/"])
    server = served()
    for path in ("/posts/7/delete", "/api/7/toggle", "/data/7.json"):
        server.get(path, Sec_Fetch_Site="same-origin", Sec_Fetch_Dest="empty")
    for sender in ({"Sec_Fetch_Site": "cross-site"}, {"Sec_Fetch_Site": "same-site"}, {"Referer": "http://a.test/"}):
        assert b"--also" not in server.get("/planted", Sec_Fetch_Mode="navigate", **sender).body
    for path in ("/posts/7/delete", "/posts/8/delete", "/left/9/delete"):
        shown = server.get(path, Sec_Fetch_Mode="navigate").body.decode()
        assert path in shown and f'href="{site.origin}' not in shown and "crawler resume" not in shown
    said = server.stop()
    assert set(re.findall(r"--also (\S+)", said)) == {f"{site.url}data/7.json"}
    assert "/posts/7/delete" in said and "planted" not in said


@needs_chromium
def test_a_script_runs_only_if_the_site_let_it(serve, crawl, served):
    digest = base64.b64encode(hashlib.sha256(RUNS.encode()).digest()).decode()
    inline, loaded = f"<script nonce=n0nce>{RUNS}</script>", "<script src=/run.js></script>"
    site = serve({"/run.js": file(RUNS, "text/javascript")})
    cases = [
        ("sandbox", inline, False),
        ("img-src *, sandbox allow-forms", inline, False),
        ("default-src 'none'", inline, False),
        ("script-src 'self'", inline, False),
        ("script-src https://cdn.test", loaded, False),
        ("", f"""<meta http-equiv="Content-Security-Policy" content="script-src 'none'">{inline}""", False),
        ("sandbox allow-scripts", inline, True),
        ("default-src 'unsafe-inline'", inline, True),
        ("script-src 'nonce-n0nce' 'strict-dynamic'", inline, True),
        (f"script-src 'sha256-{digest}'", inline, True),
        (f"script-src {site.origin}/run.js", loaded, True),
    ]
    pages = {
        f"/{n}": page(markup, headers={"Content-Security-Policy": policy})
        for n, (policy, markup, _) in enumerate(cases)
    }
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg"><script>{RUNS}</script></svg>'
    pages["/a.svg"] = file(drawing, "image/svg+xml", headers={"Content-Security-Policy": "sandbox"})
    site.routes |= pages | {"/": links(*pages)}
    crawl(site.url)
    server = served()
    with open_tab() as tab:
        ran = [tab.goto(server.origin + path).ok and tab.evaluate(HAS_RUN) for path in pages]
    assert ran == [runs for *_, runs in cases] + [False]


@needs_chromium
def test_a_document_of_another_host_works_in_an_origin_of_its_own(serve, crawl, served):
    other = serve({"/own.js": file("localStorage.seen = 'own script'", "text/javascript")})
    other.routes["/widget"] = page("<script src=/own.js></script><p>Widget")
    site = serve({"/": page(f'<iframe src="{other.url}widget"></iframe><a href=/notes>Notes</a>'), "/notes": page()})
    crawl(site.url, other.url + "widget")
    server = served()
    reads = "url => fetch(url).then(({ok}) => ok, () => false)"
    with open_tab() as tab:
        tab.goto(server.address)
        frame = tab.frames[1]
        assert frame.evaluate("localStorage.seen") == "own script"
        assert frame.evaluate("() => { try { return !!parent.document } catch { return false } }") is False
        for url in (
            "/notes",
            f"{server.origin}/notes",
            f"{site.url}notes",
            f"/~/http/127.0.0.1:{site.port}/notes",
            "/~/",
        ):
            assert not frame.evaluate(reads, url), url
        assert tab.evaluate(reads, "/notes")
    unmarked = server.get(f"/~/http/127.0.0.1:{other.port}/widget")  # by a browser that does not say what it is for
    assert unmarked.headers["Content-Security-Policy"].endswith(", sandbox")


def test_a_copy_made_with_a_login_needs_the_key(serve, crawl, served):
    site = serve({"/": page("<title>Minutes</title>")})
    crawl(site.url, headers={"X-Key": "made-up"})
    server = served()
    for path in ("/", "/~/", "/~/?q=minutes", "/~/key/guess", "/~/page.js"):
        refused = server.get(path, Cookie=f"crawler-key-{server.port}=guess")
        assert refused.status == 403 and "Set-Cookie" not in refused.headers
    opened = server.get(server.address.removeprefix(server.origin))
    assert opened.headers["Location"] == f"{server.origin}/" and "HttpOnly" in opened.headers["Set-Cookie"]
    assert b"Minutes" in server.get("/", Cookie=f"odd={{; {opened.headers['Set-Cookie'].partition(';')[0]}").body


@needs_chromium
def test_with_the_key_a_page_works_as_any_other(serve, crawl, served):
    script = "fetch('/7.json', {credentials: 'omit'}).then(async (answer) => document.title = await answer.text())"
    site = serve({"/": page(f"<script>{script}</script>"), "/7.json": file("seven")})
    crawl(site.url, headers={"X-Key": "made-up"}, also=["/7.json"])
    server = served()
    with open_tab() as tab:
        tab.goto(server.address)
        tab.wait_for_function("() => document.title == 'seven'")
        assert (tab.url, tab.evaluate("document.cookie")) == (f"{server.origin}/", "")
