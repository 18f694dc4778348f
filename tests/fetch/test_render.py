"""Rendering, in a real Chromium. Starting one is dear, so one crawl covers many pages."""

import base64
import contextlib
import itertools
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sites import error, file, in_turn, links, page, redirect

from crawler.errors import ConfigError, CrawlerError
from crawler.model import Reason, State
from crawler.runs.build import Mode

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

SHOW = "const show = (html) => document.getElementById('app').innerHTML += html;"


def app(script, head="", **options):
    return page(f"{head}<div id=app></div><script>{SHOW}{script}</script>", **options)


def js(source, **options):
    return file(source, "text/javascript", **options)


def showing(path, options="{}"):
    return f"fetch('{path}', {options}).then(r => r.text()).then(show);"


def shown(folder, url):
    record = folder.find(url)
    assert record.rendered, record
    return Path(folder.file_path(record, rendered=True)).read_text("utf-8")


# Each shows the word "arrived", which none of them is served with.
WORD = "'arr' + 'ived'"
WAYS = {
    "/fetch": app(showing("/slow")),
    "/waterfall": app("fetch('/next').then(r => r.text()).then(fetch).then(r => r.text()).then(show)"),
    "/xhr": app("const x = new XMLHttpRequest; x.open('GET', '/word'); x.onload = () => show(x.response); x.send()"),
    "/post": app(showing("/echo", f"{{method: 'POST', body: {WORD}}}")),
    "/redirected": app(showing("/moved")),
    "/timer": app(f"show('<a href=/>Home</a>'); setTimeout(() => setTimeout(() => show({WORD}), 200), 200)"),
    "/long-timer": app(f"setTimeout(() => show({WORD}), 2500)"),
    "/frames": app(f"requestAnimationFrame(() => requestAnimationFrame(() => show({WORD})))"),
    "/module": app("import('/old/module.js').then(module => show(module.word))"),
    "/worker": app("new Worker('/worker.js').onmessage = (event) => show(event.data)"),
    "/image": app(f"Object.assign(new Image, {{src: '/dot.png', onload: () => show({WORD})}})"),
    "/dialog": app(f"alert(1); confirm(2); show({WORD})"),
    "/polling": app(f"show({WORD}); (function poll() {{ fetch('/word?poll').then(poll) }})()"),
    "/clock": app(f"show({WORD}); setInterval(() => document.title = Date.now(), 1)"),
    "/shadow": app(f"document.getElementById('app').attachShadow({{mode: 'open'}}).innerHTML = {WORD}"),
    "/not-found": app(f"fetch('/nothing').then(r => r.status == 404 && show({WORD}))"),
}


def test_a_site_of_scripts_is_crawled_as_a_person_sees_it(serve, crawl):
    routes = WAYS | {
        "/word": file("arrived"),
        "/slow": file("arrived", delay=0.4),
        "/next": file("/word"),
        "/moved": redirect("/word"),
        "/echo": lambda seen: file(seen.body),
        "/old/module.js": redirect("/new/module.js", 301),
        "/new/module.js": js("export {word} from './word.js'"),
        "/new/word.js": js("export const word = 'arrived'"),
        "/worker.js": js("postMessage('arrived')"),
        "/leaves": app("location.href = '/by-location'; show('<p>stayed</p>')"),
        "/opens": app("open('/by-window'); show('<iframe src=/by-frame></iframe><a href=/by-anchor>a</a>')"),
        "/pushes": app("history.pushState(0, '', '/by-history/'); show('<a href=relative>a</a>')"),
        "/legacy": file(
            b'<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"><meta charset=latin1>'
            b"<title>caf\xe9</title><style></style>"
            b"<script>document.styleSheets[0].insertRule('p { color: red }')</script>",
            "text/html",
        ),
        "/unsafe": app(
            "fetch('/logout'); fetch('/private/data'); fetch('/unwanted'); fetch('/thing', {method: 'PUT'});"
            "navigator.sendBeacon('/beacon'); addEventListener('pagehide', () => fetch('/bye', {keepalive: true}))"
        ),
        "/robots.txt": file("User-agent: *\nDisallow: /private"),
        "/shared.js": js("document.title = 'shared'"),
        "/shared.css": file("p { background: url(/from-css.png) }", "text/css"),
    }
    head = "<link rel=stylesheet href=/shared.css><script src=/shared.js></script>"
    routes |= {f"/same{number}": page(head) for number in range(4)}
    routes["/"] = links(*WAYS, "/leaves", "/opens", "/pushes", "/legacy", "/unsafe", *(f"/same{n}" for n in range(4)))
    site = serve(routes)
    folder = crawl(site.url, render="always", concurrency=3, exclude=["unwanted"])

    assert [path for path in WAYS if "arrived" not in shown(folder, site.origin + path)] == []
    assert Path(folder.file_path(folder.find(site.url + "fetch"))).read_bytes() == WAYS["/fetch"].body
    assert "<p>stayed</p>" in shown(folder, site.url + "leaves")
    found = {"/by-location", "/by-window", "/by-frame", "/by-anchor", "/by-history/", "/by-history/relative"}
    assert found | {"/from-css.png", "/new/word.js"} <= set(site.paths)
    legacy = shown(folder, site.url + "legacy")
    assert legacy.startswith('<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"><html>')
    assert '<meta charset="utf-8"><title>café</title><style>p { color: red; }</style>' in legacy

    assert not {"/logout", "/private/data", "/unwanted", "/thing", "/beacon", "/bye", "/favicon.ico"} & set(site.paths)
    reasons = [folder.find(site.url + path).reason for path in ("logout", "private/data", "unwanted")]
    assert reasons == [Reason.ACTION, Reason.ROBOTS, Reason.EXCLUDED]
    assert {"/shared.js", "/shared.css"} <= {path for path, count in site.counts.items() if count == 1}
    assert folder.find(site.url + "new/word.js").state == State.SAVED
    assert site.most_at_once <= 3


def test_auto_renders_shells_alone_and_refreshes_their_data(serve, crawl):
    def shell(seen):
        return error(304) if "if-none-match" in seen.headers else app(showing("/data"), headers={"ETag": '"1"'})

    data = file("<a href=/first>first</a>")
    site = serve({"/": links("/shell"), "/shell": shell, "/data": data}, fallback=page("plain"))
    assert crawl(site.url).status(running=False).shells == 1
    folder = crawl(mode=Mode.RESUME, render="auto")
    assert [bool(folder.find(site.url + path).rendered) for path in ("", "shell", "first")] == [False, True, False]
    site.routes["/data"] = file("<a href=/second>second</a>")
    assert "second</a>" in shown(crawl(mode=Mode.REFRESH), site.url + "shell")


def test_auto_follows_routes_that_are_all_served_the_same_bytes(serve, crawl):
    shell = app("const n = +location.pathname.slice(6); show(`Part ${n} <a href=/list/${Math.min(n + 1, 4)}>next</a>`)")
    site = serve({}, fallback=shell)
    assert "Part 4" in shown(crawl(site.url, render="auto", concurrency=1), site.url + "list/4")


def test_the_browser_reaches_no_other_host(serve, crawl):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        other = f"127.0.0.1:{tcp.getsockname()[1]}"
        rels = ("preconnect", "dns-prefetch", "prefetch", "prerender", "stylesheet", "icon", "manifest")
        head = "".join(f"<link rel={rel} href=//{other}/{rel}>" for rel in rels)
        head += f"<script src=//{other}/script.js></script><img src=//{other}/i><iframe src=//{other}/f></iframe>"
        head += f'<script type=speculationrules>{{"prefetch": [{{"urls": ["//{other}/guess"]}}]}}</script>'
        script = f"""
            fetch('//{other}/data'); fetch('/bounce'); navigator.sendBeacon('//{other}/beacon');
            new WebSocket('ws://{other}/'); new EventSource('//{other}/events'); new Worker('/worker.js');
            navigator.serviceWorker.register('/service.js');
            Object.assign(document.createElement('a'), {{href: '//{other}/popup', target: '_blank'}}).click();
            setTimeout(() => show('done'), 1000);
            const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp.getsockname()[1]}'}}]}});
            peer.createDataChannel(''); peer.setLocalDescription();"""
        worker = js(f"fetch('http://{other}/from-worker'); new WebSocket('ws://{other}/')")
        site = serve({"/": app(script, head), "/bounce": redirect(f"//{other}/bounced"), "/worker.js": worker})
        folder = crawl(site.url, render="always")
        assert '<div id="app">done' in shown(folder, site.url)
        assert select.select([tcp, udp], [], [], 0)[0] == []
    assert "/service.js" not in site.paths
    for path in ("script.js", "data", "bounced"):
        assert folder.find(f"http://{other}/{path}").reason == Reason.OFF_SITE_ASSET


def test_credentials_stay_on_their_site_and_cookies_travel_both_ways(serve, crawl):
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "x-app"}
    other = serve(
        {
            "/robots.txt": file("User-agent: *\nDisallow: /closed.js"),
            "/lib.js": js("document.title = 'lib'"),
            "/open": file("from afar", headers=cors),
        }
    )
    password = "Basic " + base64.b64encode(b"user:secret").decode()

    def data(seen):
        if seen.headers.get("authorization") != password:
            return error(401, headers={"WWW-Authenticate": "Basic"})
        return file("<a href=/next>next</a>", headers={"Set-Cookie": "data=2; HttpOnly"})

    head = f"<script src={other.url}lib.js></script><script src={other.url}closed.js></script>"
    script = "document.cookie = 'script=3';" + showing("/data") + showing(other.url + "open", "{headers: {'x-app': 1}}")
    entry = app(script, head, headers={"Set-Cookie": "page=1; HttpOnly"})
    site = serve({"/": entry, "/data": data, "/next": app(showing("/last")), "/last": file("last")})
    folder = crawl(
        site.url, render="auto", concurrency=2, external_assets=True, auth="user:secret", headers={"X-Key": "key"}
    )
    assert "from afar" in shown(folder, site.url)
    assert folder.find(site.url).title == "lib"
    sent = {seen.path: seen.headers for seen in site.seen}
    assert sent["/data"]["x-key"] == "key"
    assert sent["/data"]["user-agent"].startswith("SiteCrawler")
    for path in ("/next", "/last"):
        assert sorted(sent[path]["cookie"].split("; ")) == ["data=2", "page=1", "script=3"]
    assert set(other.paths) == {"/lib.js", "/open"}
    assert not {"cookie", "authorization", "x-key"} & {name for seen in other.seen for name in seen.headers}


def test_requests_go_through_the_proxy_one_at_a_time_and_keep_the_delay(serve, crawl):
    url = "http://site.invalid/"
    routes = {url: app("".join(showing(f"/{number}") for number in range(5)))}
    proxy = serve(routes, fallback=file("proxied", delay=0.02))
    folder = crawl(url, render="auto", proxy=proxy.origin, delay="0.3s", concurrency=4)
    assert shown(folder, url).count("proxied") == 5
    times = [seen.at for seen in proxy.seen if seen.path[-1].isdigit()]
    assert proxy.most_at_once == 1
    assert times[-1] - times[0] > 0.6  # half of the four delays; load can only lengthen them


def test_a_page_is_not_saved_without_its_data(serve, crawl):
    busy = error(429, headers={"Retry-After": "1"})
    data = {
        "/limited.json": in_turn(busy, busy, file("arrived")),
        "/flaky.json": in_turn(error(500), file("arrived")),
        "/broken.json": error(500),
    }
    pages = {path.removesuffix(".json"): app(showing(path)) for path in data}
    site = serve({"/": links(*pages)} | pages | data)
    folder = crawl(site.url, render="auto", concurrency=1)
    assert "arrived" in shown(folder, site.url + "limited")
    assert "arrived" in shown(folder, site.url + "flaky")
    broken = folder.find(site.url + "broken")
    assert (broken.state, broken.reason) == (State.FAILED, Reason.RENDER_FAILED)
    assert "broken.json: 500" in broken.detail
    for seen, following in itertools.pairwise(site.seen):
        if seen.path == "/limited.json" and seen.nth < 3:
            assert following.at - seen.at >= 0.99


def test_a_hung_tab_fails_alone_and_wait_for_is_awaited(serve, crawl):
    late = "show('<a href=/>Home</a>'); setTimeout(() => show('<p class=ready>' + 6 * 7), 2300)"
    ready = "show('<p class=ready>'); fetch('/long-poll')"
    pages = {"/hangs": app("for (;;);"), "/late": app(late), "/never": app(""), "/polls": app(ready)}
    site = serve({"/": links(*pages), "/long-poll": file("", delay=20)} | pages)
    folder = crawl(site.url, render="auto", wait_for="p.ready", timeout="6s", concurrency=3)
    assert ">42<" in shown(folder, site.url + "late")
    assert folder.find(site.url + "polls").rendered
    failed = {each.url.removeprefix(site.url): (each.reason, each.detail) for each in folder.in_state(State.FAILED)}
    assert failed == {
        "hangs": (Reason.RENDER_FAILED, "it hung its tab for 6 s"),
        "never": (Reason.RENDER_FAILED, "nothing matched p.ready after 6 s"),
    }


def descendants(root):
    """The command lines of a process's descendants, by id."""
    rows = subprocess.check_output(["ps", "-eww", "-o", "pid=,ppid=,args="], text=True).splitlines()
    table = [row.split(None, 2) for row in rows]
    found, parents = {}, {root}
    while children := {int(id): words for id, parent, words in table if int(parent) in parents}:
        found |= children
        parents = set(children)
    return found


def kill_descendants(having, lacking="\0"):
    for id, words in descendants(os.getpid()).items():
        if having in words and lacking not in words:
            with contextlib.suppress(ProcessLookupError):
                os.kill(id, signal.SIGKILL)
    return file("", delay=0.2)


def test_a_crashed_tab_fails_alone_and_a_dead_browser_is_replaced(serve, crawl):
    routes = {
        "/": links("/crashes", "/unlucky"),
        "/crashes": app(showing("/crash")),
        "/crash": lambda seen: kill_descendants("--type=renderer"),
        "/unlucky": app(showing("/once")),
        "/once": lambda seen: file("arrived") if seen.nth > 1 else kill_descendants("debugging-pipe", "--type="),
    }
    site = serve(routes)
    folder = crawl(site.url, render="auto", concurrency=1)
    assert folder.find(site.url + "crashes").detail == "it crashed its tab"
    assert "arrived" in shown(folder, site.url + "unlucky")


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_browser_outlives_the_crawl(serve, out, how, code):
    site = serve({"/": app("fetch('/begun').then(() => { for (;;); })"), "/begun": file("")})
    command = [sys.executable, "-m", "crawler", "crawl", site.url, "-o", out, "--render", "auto", "--timeout", "5m"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            eventually(lambda: site.counts["/begun"])
            started = descendants(process.pid)
            (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # as a terminal sends Ctrl-C
            assert process.wait(60) == code
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
    assert any("--type=renderer" in words for words in started.values())
    states = ["ps", "-o", "stat=", "-p", ",".join(map(str, started))]
    eventually(lambda: {each[0] for each in subprocess.run(states, capture_output=True).stdout.split()} <= {ord("Z")})


def test_no_chromium_is_an_error_before_anything_is_fetched(serve, cli, out, tmp_path):
    site = serve({"/": app("")})
    bare = os.environ | {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    assert "needs Chromium" in cli("crawl", site.url, "-o", out, "--render", "auto", code=2, env=bare).stderr
    assert not site.seen
    assert not out.exists()


def test_a_bad_browser_or_selector_stops_the_crawl(serve, crawl):
    site = serve({"/": app("")})
    with pytest.raises(CrawlerError, match="did not start"):
        crawl(site.url, render="auto", chromium=shutil.which("false"))
    with pytest.raises(ConfigError, match="not a CSS selector"):
        crawl(site.url, render="auto", wait_for="p[")
