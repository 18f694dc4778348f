"""What the browser knows of a page is saved with it, and the Markdown and the mirror both go by that."""

import re

from browsing import needs_chromium, open_tab
from sites import file, links, page

from crawler.export import markdown, mirror
from crawler.export.source import Source
from crawler.model import Reason

pytestmark = needs_chromium

TEXT = "<h1>Installing</h1><p>" + "Words to be read. " * 10 + "</p>"
LATER = "Some pages hide all that is below the fold until it is wanted"
HELPERS = (
    "<script>const $ = (css) => document.querySelector(css), $$ = (css) => [...document.querySelectorAll(css)]</script>"
)


def article(markup, script=""):
    return page(f"<style>.x {{ display: none }}</style>{HELPERS}<main>{TEXT}{markup}</main><script>{script}</script>")


def rendered(serve, crawl, pages, others=None, **settings):
    site = serve({"/": links(*pages)} | pages | (others or {}), fallback=lambda seen: file(seen.path))
    return site, crawl(site.url, render="always", concurrency=2, **settings)


def words_after_the_text(text):
    return " ".join(re.findall(r"\w+", re.split(r"to be read\.|Source: \S+", text)[-1]))


def as_exported(folder, tmp_path, paths):
    """For each page, the words of its Markdown and those that its mirror shows."""
    mirror.export(Source(folder), str(tmp_path / "mirror"))
    markdown.export(Source(folder), str(tmp_path / "markdown"))
    found = {}
    with open_tab() as tab:
        for path in paths:
            tab.goto(next(tmp_path.glob(f"mirror/*{path}.html")).as_uri())
            written = next(tmp_path.glob(f"markdown/*{path}.md")).read_text("utf-8")
            found[path] = words_after_the_text(written), words_after_the_text(tab.inner_text("body"))
    return found


LABELS = "const labels = ['Linux', 'Windows', 'macOS'], codes = ['apt', 'winget', 'brew'];"
ROLES = "<div role=tablist><b role=tab>Linux</b><b role=tab>Windows</b><b role=tab>macOS</b></div>"
# No class says what these are.
TABS = {
    "/classes": (
        "<div><div><button>Linux</button><button>Windows</button><button>macOS</button></div>"
        "<div id=p><div class=x>brew</div><div>apt</div><div class=x>winget</div></div></div>",
        "$$('button').forEach((each, n) => each.onclick = () =>"
        "$$('#p div').forEach((panel, m) => panel.className = m == (n + 1) % 3 ? '' : 'x'))",
    ),
    "/radios": (
        "<style>#a:not(:checked) ~ .a, #b:not(:checked) ~ .b, #c:not(:checked) ~ .c { display: none }</style><div>"
        "<input type=radio name=r id=a checked><input type=radio name=r id=b><input type=radio name=r id=c>"
        "<label for=a>Linux</label><label for=b>Windows</label><label for=c>macOS</label>"
        "<div class=a>apt</div><div class=b>winget</div><div class=c>brew</div></div>",
        "",
    ),
    "/made": (
        f"<div>{ROLES}<div id=p><div>winget</div></div></div>",
        "$$('b').forEach((each, n) => each.onmousedown = () => $('#p').textContent == codes[n]"
        "|| setTimeout(() => $('#p').innerHTML = `<div>${codes[n]}</div>`, 50))",
    ),
    "/reused": (
        f"<div>{ROLES}<div role=tabpanel>apt</div></div>",
        "$$('b').forEach((each, n) => each.onclick = () => $('[role=tabpanel]').textContent = codes[n])",
    ),
    "/unnamed": (
        "<div><div id=r><div class=on>Linux</div><div>Windows</div><div>macOS</div></div><div id=p>apt</div></div>",
        "$$('#r div').forEach((each, n) => each.onclick = () => $('#p').textContent = codes[n])",
    ),
    "/filled": (
        f"<div>{ROLES}<p role=tabpanel>apt</p><p role=tabpanel hidden></p><p role=tabpanel hidden></p></div>",
        "$$('b').forEach((each, n) => each.onclick = () => $$('[role=tabpanel]').forEach((panel, m) =>"
        "Object.assign(panel, {hidden: m != n, textContent: m == n ? codes[n] : ''})))",
    ),
}


def test_each_panel_is_under_the_tab_that_opens_it(serve, crawl, tmp_path):
    pages = {
        path: article(f"<p>{path} is to be read.</p>{markup}<p>{path}</p>", LABELS + script)
        for path, (markup, script) in TABS.items()
    }
    _, folder = rendered(serve, crawl, pages)
    expected = dict.fromkeys(pages, "Linux apt Windows winget macOS brew") | {
        "/classes": "macOS brew Linux apt Windows winget"
    }
    assert as_exported(folder, tmp_path, pages) == {
        path: (f"{words} {path[1:]}",) * 2 for path, words in expected.items()
    }


def test_what_is_not_shown_is_left_out_unless_a_click_would_show_it(serve, crawl, tmp_path):
    pages = {
        "/hidden": article(
            "<form><input name=children><p class=x>Session expired</p></form><p>Once<span class=x> again</span></p>"
        ),
        "/later": article(f"<p>Top</p>{f'<p class=x>{LATER}</p>' * 9}"),
        "/twice": article("<div class=x><pre>code</pre></div><div><pre>code</pre></div>"),
        "/folded": article("<div style='cursor: pointer'>Dogs</div><div class=x>Yes</div>"),
        "/sort": article(
            "<div><div><button class=on>Up</button><button>Down</button></div><div id=p><p>Ant<p>Bee</div></div>",
            "$$('button').forEach((each, n) => each.onclick = () => p.innerHTML = n ? '<p>Bee<p>Ant' : '<p>Ant<p>Bee')",
        ),
        "/filter": article(
            "<div><div><button>All</button><button>Hats</button></div><p>Cap</p><p id=b>Boot</p></div>",
            "$$('button').forEach((each, n) => each.onclick = () => b.hidden = n)",
        ),
    }
    _, folder = rendered(serve, crawl, pages)
    assert as_exported(folder, tmp_path, pages) == {
        "/hidden": ("Once", "Once"),
        "/later": (" ".join(["Top", *[LATER] * 9]), "Top"),
        "/twice": ("code", "code"),
        "/folded": ("Dogs Yes", "Dogs Yes"),
        "/sort": ("Ant Bee", "UpDown Ant Bee"),
        "/filter": ("Cap Boot", "AllHats Cap Boot"),
    }


def test_shadow_roots_and_adopted_styles_are_saved(serve, crawl, tmp_path):
    script = """const sheet = (css) => { const made = new CSSStyleSheet; made.replaceSync(css); return [made] };
        document.adoptedStyleSheets = sheet("h1 { color: rgb(0, 128, 0) } h1::after { content: '</style>' }");
        const root = $('fare-note').attachShadow({mode: 'open'});
        root.innerHTML = '<h2>Night</h2><p><slot name=fare></slot></p><p class=y>Unseen</p>';
        root.adoptedStyleSheets = sheet('h2 { color: rgb(0, 0, 255) } .y { display: none }');
        $('#closed').attachShadow({mode: 'closed'}).innerHTML = '<p>Closed</p>'"""
    markup = """<fare-note><b slot=fare>Double</b>Unslotted</fare-note><div id=closed></div>
        <div><template shadowrootmode=open><p>Declared</p></template></div><noscript><img src=/a.png></noscript>"""
    site, folder = rendered(serve, crawl, {"/parts": article(markup, script)})
    assert "<noscript><img src=/a.png></noscript>" in folder.document(folder.find(site.url + "parts")).text
    assert as_exported(folder, tmp_path, ["/parts"])["/parts"][0] == "Night Double Closed Declared"
    with open_tab() as tab:
        tab.goto(next(tmp_path.glob("mirror/*/parts.html")).as_uri())
        colours = [tab.locator(css).evaluate("e => getComputedStyle(e).color") for css in ("h1", "h2")]
    assert colours == ["rgb(0, 128, 0)", "rgb(0, 0, 255)"]


ROWS = """const row = (n, style = '') => `<div class=row style="height: 100px; ${style}">Boat ${n}</div>`;
    const rows = (from, to, style) => Array.from({length: Math.min(to, 60) - from},
        (_, n) => row(from + n, style?.(from + n))).join('');
    const list = $('#list'); let at = 0;"""
AT_THE_END = "onscroll = () => innerHeight + scrollY > document.body.scrollHeight - 99 && at < 40 && more();"
WINDOW = "const box = $('#box'); box.style = 'height: 500px; overflow: auto';"
WINDOW += "list.style = 'height: 6000px; position: relative';"
PLACE = "(n) => `position: absolute; top: ${100 * n}px`"
LISTS = {
    "/dropping": "list.innerHTML = rows(0, 20); const more = () => { at += 10;"
    "list.insertAdjacentHTML('beforeend', rows(at + 10, at + 20));"
    "while (list.children.length > 20) list.firstChild.remove() };" + AT_THE_END,
    "/replacing": "list.innerHTML = rows(0, 20); const more = () => list.innerHTML = rows(at += 20, at + 20);"
    + AT_THE_END,
    "/window": WINDOW + f"box.addEventListener('scroll', draw); draw(); function draw() {{"
    f"at = Math.floor(box.scrollTop / 100); list.innerHTML = rows(at, at + 7, {PLACE}) }}",
    "/next": "list.innerHTML = rows(0, 25); $('#box').insertAdjacentHTML('afterend', '<button class=go>On</button>');"
    "$('.go').onclick = () => at < 50 && fetch(`/rows?${at}`).then(() => $('#list').outerHTML ="
    "`<div id=list>${rows(at += 25, at + 25)}</div>`)",
    "/numbers": "list.innerHTML = rows(0, 20);"
    "$('#box').insertAdjacentHTML('afterend', `<p>${[1, 2, 3].map((n) => `<button class=go>${n}</button>`).join('')}`);"
    "$$('.go').forEach((each, page) => each.onclick = () =>"
    "$$('.row').forEach((row, n) => row.textContent = `Boat ${20 * page + n}`))",
}


def test_a_list_keeps_the_rows_that_it_drops(serve, crawl):
    frame = "<div id=box><div id=list></div></div>"
    prices = "list.innerHTML = rows(0, 4); $('#box').style.height = '3000px';"
    prices += "onscroll = () => list.innerHTML = rows(4, 8)"
    pages = {path: article(frame, ROWS + script) for path, script in (LISTS | {"/prices": prices}).items()}
    site, folder = rendered(serve, crawl, pages, click=[".go"])
    saved = {path: folder.document(folder.find(site.origin + path)).tree.css(".row") for path in pages}
    numbers = {path: [int(row.text().split()[1]) for row in rows] for path, rows in saved.items()}
    assert numbers == {path: list(range(60)) for path in LISTS} | {"/prices": [4, 5, 6, 7]}
    assert folder.status(running=False).state == "complete"


ADD = "$('ul').insertAdjacentHTML('beforeend', '<li><a href=/post/9>Nine</a>')"
# What stands under a list of links, what a press on it does, and the selector that the user is to be given.
UNDER_A_LIST = {
    "/fetches": ("<button class=a>Lisää</button>", "fetch('/pressed?page=2')", "button.a"),
    "/adds": ("<div><button id=b>▾</button></div>", f"setTimeout(() => {ADD}, 100)", "button#b"),
    "/posts": ("<button class=c>Show more</button>", "fetch('/pressed', {method: 'POST'})", "button.c"),
    "/steps": ("<p class=d><button>←</button><button>→</button></p>", ADD, "p.d > button:nth-last-child(1)"),
    "/numbers": ("<p class=e><button>1</button><button>2</button></p>", ADD, "p.e > button"),
    "/unfolds": ("<button>Show more</button>", "$('li.x').className = ''", None),
    "/acts": ("<button>Tidy</button>", "fetch('/pressed/7/delete'); document.cookie = 'pressed=1'", None),
    "/sends": (
        "<button>Subscribe</button>",
        "const send = () => fetch('/pressed', {method: 'POST', keepalive: true}).catch(send); send();"
        "const post = () => { const x = new XMLHttpRequest; x.open('POST', '/pressed'); x.send() };"
        "setInterval(post, 1);"
        "new Worker(URL.createObjectURL(new Blob([`setInterval(() => fetch('${origin}/pressed'), 1)`])));"
        "setInterval(send, 5); navigator.sendBeacon('/pressed'); location = '/pressed'",
        None,
    ),
}


def test_a_button_under_a_list_is_known_by_what_it_does_and_the_site_hears_nothing_of_it(serve, crawl):
    posts = "<ul><li><a href=/post/1>One</a><li><a href=/post/2>Two</a><li class=x><a href=/post/3>Three</a></ul>"
    pages = {
        path: article(posts + markup, f"$$('button').at(-1).onclick = () => {{ {script} }}")
        for path, (markup, script, _) in UNDER_A_LIST.items()
    }
    site = serve({"/": links(*pages, "/last"), "/last": article("")} | pages, fallback=lambda seen: file(seen.path))
    folder = crawl(site.url, render="always", concurrency=1)
    records = {path: folder.find(site.origin + path) for path in pages}
    assert {path: each.detail if each.rule == Reason.NOT_CLICKED else None for path, each in records.items()} == {
        path: selector for path, (_, _, selector) in UNDER_A_LIST.items()
    }
    assert [seen.path for seen in site.seen if "pressed" in seen.path + seen.headers.get("cookie", "")] == []
