"""Getting every page of an app, in a real Chromium, and saying so when that was not done."""

import json
import re
import shlex

import pytest
from browsing import needs_chromium, open_tab
from sites import error, file, links, page

from crawler import limits
from crawler.errors import ConfigError
from crawler.export import mirror, sitemap
from crawler.export.source import Source
from crawler.model import Reason, State

pytestmark = needs_chromium


def app(script):
    return page(f"<div id=app></div><script>const app = document.getElementById('app'); {script}</script>")


def routed_site(mark="#/"):
    script = f"""(onhashchange = async () => {{
        const answer = await fetch(`/text/${{location.hash.slice(2).split("?")[0] || "home"}}.txt`);
        app.innerHTML = answer.ok ? await answer.text() : "<h1>Page not found</h1><a href={mark}>Home</a>";
    }})()"""
    texts = {
        "home": f"""<h1 id=top><a href="{mark}?id=top">Welcome</a></h1><a href="{mark}guide?id=more">Guide</a>
            <a href={mark}lost>Lost</a> <a href={mark}items/5/delete>x</a> <a href={mark}thing/7>Delete</a>""",
        "guide": f"<h1>The guide</h1><p id=more><a href={mark}guide/deep>Deep</a> <a href={mark}>Home</a>",
        "guide/deep": f"<h1>Deep down</h1><a href={mark}>Home</a>",
    }
    return {"/": app(script)} | {f"/text/{name}.txt": file(text) for name, text in texts.items()}


@pytest.mark.parametrize("mark", ["#/", "#!"])
def test_routes_in_the_fragment_are_pages(serve, crawl, tmp_path, mark):
    site = serve(routed_site(mark))
    folder = crawl(site.url, render="auto", concurrency=1)
    pages = {each.url.removeprefix(site.url): each for each in folder.records() if each.is_page}
    assert {route: folder.document(each).tree.css_first("h1").text() for route, each in pages.items()} == {
        "": "Welcome",
        f"{mark}guide": "The guide",
        f"{mark}guide/deep": "Deep down",
        f"{mark}lost": "Page not found",
    }
    assert [folder.find(site.url + mark + route).rule for route in ("items/5/delete", "thing/7")] == [Reason.ACTION] * 2
    assert not any("#" in seen.path + seen.headers.get("referer", "") for seen in site.seen)
    assert folder.find(site.url + "text/guide.txt").state == State.SAVED
    assert site.counts["/text/guide.txt"] <= 2  # its page may be rendered once more, as the probe

    assert sitemap.export(Source(folder), str(tmp_path / "sitemap.xml")).count == 1  # no route has an address there

    mirror.export(Source(folder), str(tmp_path / "mirror"))
    with open_tab() as tab:
        tab.goto(next(tmp_path.glob("mirror/*/index.html")).as_uri())
        tab.click("text=Guide")
        tab.wait_for_url("**/guide.html#more")
        tab.click("text=Home")
        tab.wait_for_selector("text=Welcome")


def test_check_finds_missing_data_and_routes_that_lead_nowhere(serve, cli):
    site = serve(routed_site())
    broken = json.loads(cli("check", site.url, "--render", "auto", "--json", code=3).stdout)["broken"]
    found = {each["url"].removeprefix(site.url): json.dumps(each) for each in broken}
    assert found.keys() == {"#/lost", "text/lost.txt"}
    assert '"Lost"' in found["#/lost"] and '"asset"' in found["text/lost.txt"]


def test_a_refresh_gets_data_only_through_its_page(serve, crawl):
    def data(seen):
        return file(edition) if seen.headers.get("x-key") else error(401)

    script = "fetch('/data', {headers: {'X-Key': 'k'}}).then(got => got.text()).then(text => app.innerHTML = text)"
    site = serve({"/": app(script), "/data": data})
    for edition in b"Edition 1", b"Edition 2":
        folder = crawl(site.url, render="auto")
        assert folder.body(folder.find(site.url + "data")) == edition
    assert all(seen.headers.get("x-key") for seen in site.seen if seen.path == "/data")


def listing(name, how, last=3):
    """A list that `how` makes grow, by calling `more`."""
    return app(f"""let n = 0;
        const entry = () => `<p style="height: 2000px"><a href=/{name}/${{n}}>Entry number ${{n++}}</a></p>`;
        const more = () => n <= {last} && fetch(`/next?{name}=${{n}}`).then(() => app.innerHTML += entry());
        app.innerHTML = entry(); {how}""")


BUTTON = "document.body.insertAdjacentHTML('beforeend', '<button class=more>Load more</button>');"
BUTTON += "document.querySelector('.more').onclick = (event) => (n == 3 && event.target.remove(), more());"
AT_THE_END = "const end = document.body.appendChild(document.createElement('hr'));"
AT_THE_END += "new IntersectionObserver(([seen]) => seen.isIntersecting && more()).observe(end);"


def test_a_page_is_scrolled_and_only_the_users_selector_is_clicked(serve, crawl):
    lists = {
        "observer": AT_THE_END,
        "listener": "addEventListener('scroll', () => scrollY + innerHeight > app.offsetHeight - 50 && more())",
        "box": "app.style = 'height: 300px; overflow: auto';"
        "app.addEventListener('scroll', () => app.scrollTop + 350 > app.scrollHeight && more())",
        "window": AT_THE_END + "new MutationObserver(() => app.children[1] && app.firstChild.remove())"
        ".observe(app, {childList: true})",
        "button": BUTTON
        + "document.body.insertAdjacentHTML('beforeend', `<button onclick=fetch('/other')>Go</button>`)",
    }
    routes = {f"/{name}": listing(name, how) for name, how in lists.items()}
    site = serve(routes | {"/": links(*routes)}, fallback=lambda seen: file(seen.path))
    folder = crawl(site.url, render="auto", click=["button.more"], concurrency=2)
    assert {f"/{name}/{number}" for name in lists for number in range(4)} - set(site.paths) == set()
    assert "/other" not in site.paths
    assert folder.status(running=False).state == "complete"


def test_a_page_with_no_end_is_left_and_owned_up_to(serve, crawl, monkeypatch):
    monkeypatch.setattr(limits, "GROWING_ROUNDS", 3)
    site = serve({"/": listing("feed", AT_THE_END, last=10**6)}, fallback=lambda seen: file(seen.path))
    folder = crawl(site.url, render="auto")
    assert folder.find(site.url).rule == Reason.STILL_GROWING and "/feed/1" in site.paths
    assert folder.status(running=False).state == "incomplete"


def test_a_bad_selector_is_refused(serve, crawl):
    site = serve({"/": app("")})
    with pytest.raises(ConfigError, match="add --render"):
        crawl(site.url, click=["button"])
    with pytest.raises(ConfigError, match="not a CSS selector"):
        crawl(site.url, render="auto", click=["button["])


def advice(done):
    (command,) = re.findall(r"crawler (resume .*)", done.stdout + done.stderr)
    return shlex.split(command)


def test_the_advice_gets_an_app_whose_scripts_are_elsewhere(serve, cli):
    code = "document.getElementById('app').innerHTML = '<a href=/about>All about the firm and its people</a>'"
    cdn = serve({"/app.js": file(code, "text/javascript")})
    site = serve({"/": page(f"<div id=app></div><script src={cdn.url}app.js></script>"), "/about": page("About")})
    for folder, flags in ("plain", []), ("rendered", ["--render", "auto"]):
        asked = site.counts["/about"]
        done = cli(*advice(cli("crawl", site.url, "-o", folder, *flags, code=3)))
        assert "Complete." in done.stdout + done.stderr and site.counts["/about"] == asked + 1


def test_the_advice_gets_what_a_button_loads(serve, cli):
    site = serve({"/": listing("post", BUTTON)}, fallback=lambda seen: file(seen.path))
    done = cli("crawl", site.url, "-o", "out", "--render", "auto", code=3)
    assert "the button is button.more" in done.stdout + done.stderr and "/post/1" not in site.paths
    cli(*(word.replace("SELECTOR", "button.more") for word in advice(done)))
    assert "/post/3" in site.paths


@pytest.mark.parametrize("index", [file("words"), error(500)], ids=["working", "broken"])
def test_what_a_search_box_loads_on_focus_is_saved(serve, crawl, index):
    markup = """<input name=email onfocus="fetch('/signup')"><a href=/guide>Guide</a>
        <input placeholder=Search onfocus="this.after('Opened'.toUpperCase()); new Worker('/7.js')">"""
    worker = file("fetch('/8.bin')", "text/javascript")
    site = serve({"/": page(markup), "/guide": page(markup), "/7.js": worker, "/8.bin": index})
    folder = crawl(site.url, render="always", retries=0, concurrency=1)
    assert "OPENED" not in folder.document(folder.find(site.url)).text
    assert site.counts["/8.bin"] == 1 and "/signup" not in site.paths
    assert folder.status(running=False).state == "complete"
    if index.status == 200:
        assert folder.body(folder.find(site.url + "8.bin")) == b"words"


def test_what_a_page_puts_off_until_the_next_frames_is_saved(serve, crawl):
    script = """const later = (n) => requestAnimationFrame(() => n ? later(n - 1) : document.title = "Late");
        const toWellFormed = String.prototype.toWellFormed;  // called as the page is about to be written out
        String.prototype.toWellFormed = function () { later(1); return toWellFormed.call(this) }"""
    site = serve({"/": page(f"<title>Early</title><a href=/>Home</a><script>{script}</script>")})
    assert crawl(site.url, render="always").find(site.url).title == "Late"
