"""What the examples in the manual take for granted: the sites under example.com, and the reader's own files."""

from sites import file, in_turn, page, redirect, story

_LOGIN_FORM = '<form method="post"><input name="username"><input name="password" type="password"></form>'
PASSWORD = "correct-horse"


def routes_of(host):
    sites = {"club": _club, "wiki": _wiki, "docs": _app, "quotes": _quotes, "127": _quotes, "staging": _staging}
    return sites.get(host.partition(".")[0], _healthy)() | {"/login": _login}


def _login(seen):
    if f"password={PASSWORD}" in seen.body.decode():
        return redirect("/", headers={"Set-Cookie": "session=kim; Path=/"})
    return page(_LOGIN_FORM)


def _article(title, markup="", head="", text=None):
    head = f'<title>{title}</title><meta name="description" content="About {title}">{head}'
    return page(f"{head}<main><h1>{title}</h1><p>{text or story(title)}</p>{markup}</main>")


def _links(targets):
    return " ".join(f'<a href="{href}">{text}</a>' for href, text in targets.items())


def _healthy():
    return {
        "/robots.txt": file("User-agent: *\nDisallow: /private"),
        "/": _article("Home", _links({"/team": "Our team", "/docs/": "Manual", "/prices": "Prices"})),
        "/team": redirect("/about", 301),
        "/about": _article("About us", _links({"/private/plan": "The plan"})),
        "/private/plan": _article("The plan"),
        "/prices": _article("Prices", text="A ticket costs 12 euros."),
        "/docs/": _article("Manual", _links({"intro": "Introduction"})),
        "/docs/intro": _article("Introduction", '<h2 id="linux">Linux</h2><p>Unpack it.</p>'),
        "/news": redirect("/blog", 301),
    }


def _staging():
    return _healthy() | {"/prices": _article("Prices", text="A ticket costs 14 euros.")}


def _club():
    """It has faults, and links that would change it."""
    legal, posts = {"/legal": "Legal notice"}, {f"/posts/{n}/delete": "Delete" for n in range(3)}
    home = {"/about": "About", "/guide#setup": "Set it up", "/logout": "Log out"} | legal | posts
    return {
        "/": _article("The club", _links(home)),
        "/about": _article("About", _links(legal) + '<img src="/team.jpg">'),
        "/guide": _article("Guide", head='<link rel="canonical" href="/handbook">'),
        "/handbook": redirect("/guide"),
        "/team.jpg": file(b"\xff\xd8\xff", "image/jpeg"),
    }


def _wiki():
    """Each page has a history, and one page changes after the first crawl."""
    routes = {"/": _article("Wiki", _links({f"/wiki/{n}": f"Page {n}" for n in range(20)} | {"/hours": "Hours"}))}
    for n in range(20):
        routes[f"/wiki/{n}"] = _article(f"Page {n}", _links({f"/wiki/{n}?action=history": "History"}))
        routes[f"/wiki/{n}?action=history"] = page('<meta name="robots" content="noindex"><title>History</title>')
    routes["/hours"] = in_turn(*(_article("Hours", text=f"We open at {hour}.") for hour in ("nine", "ten")))
    return routes


def _app():
    """It can be read without scripts, and they add to it."""
    return {
        "/": _article("Docs", '<p id="version"></p><script src="/app.js"></script>'),
        "/app.js": file("fetch('/data/7.json').then(r => r.text()).then(t => version.append(t))", "text/javascript"),
        "/data/7.json": file("[7]", "application/json"),
    }


def _quotes():
    def quotes(number, more=""):
        quote = f'<span class="text">{story(number)}</span><small class="author">Author {number}</small>'
        return page(f'<title>Quotes</title><div class="quote">{quote}</div>{more}')

    return {"/": quotes(1, '<li class="next"><a href="/page/2/">Next</a>'), "/page/2/": quotes(2)}


_SPIDER = """import {0}

class Quotes({0}.Spider):
    name = "quotes"
    start_urls = ["https://quotes.example.com/"]

    def parse(self, response):
        yield from ({{"text": text}} for text in response.css("span.text::text").getall())
        yield from response.follow_all(css="li.next a")
"""

# A page's own text for a file takes the place of the one here.
FILES = {
    "quotes.py": _SPIDER.format("crawler"),
    "rules.toml": '[[extract]]\nfields = { title = "title" }\n',
    "myproject/scrapy.cfg": "[settings]\ndefault = myproject.settings\n",
    "myproject/myproject/__init__.py": "",
    "myproject/myproject/settings.py": 'SPIDER_MODULES = ["myproject.spiders"]\n',
    "myproject/myproject/spiders.py": _SPIDER.format("scrapy"),
    "myproject/quotes.py": _SPIDER.format("scrapy"),
    "public/index.html": '<title>Home</title><a href="about.html#team">The team</a>',
    "public/about.html": '<title>About</title><h1 id="team">The team</h1>',
    "old-urls.txt": "https://example.com/team\nhttps://example.com/news\n",
    "sites.txt": "".join(f"https://site{n}.example.com/\n" for n in range(4)),
    "cookies.txt": "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tkim\n",
}
