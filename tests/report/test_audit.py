import json
import shutil
from pathlib import Path

import msgspec
import pytest
from sites import file, links, page, redirect

from crawler.report.audit import audit_site
from crawler.report.audit.traits import TraitReader
from crawler.store.url_patterns import views_left_out


def good(name, head="", body="", *, title=None, description=None, text=None, **options):
    head += f"<title>{name if title is None else title}</title>"
    head += f'<meta name=description content="{name if description is None else description}">'
    return page(f"<head>{head}</head><main>{f'<h1>{name}</h1>' if text is None else text}{body}</main>", **options)


def canonical(href):
    return f'<link rel=canonical href="{href}">'


def languages(**hrefs):
    return "".join(f'<link rel=alternate hreflang={code} href="{href}">' for code, href in hrefs.items())


def findings_in(folder):
    """{(kind, path): fact}"""
    origin = folder.settings["urls"][0].rstrip("/")
    with audit_site(folder, lambda items, *_: items) as audit:
        return {
            (kind.value, url.removeprefix(origin)): fact.replace(origin, "") for kind, url, fact in audit.findings()
        }


@pytest.fixture
def audit(serve, crawl):
    def run(routes, unlinked=None, **settings):
        home = good("home", body="".join(f'<a href="{path}">x</a>' for path in routes))
        site = serve(routes | (unlinked or {}) | {"/": home})
        listed = "".join(f"<url><loc>{site.origin}{path}</loc></url>" for path in ["/", *(unlinked or ())])
        site.routes["/sitemap.xml"] = file(f"<urlset>{listed}</urlset>", "text/xml")
        return findings_in(crawl(site.url, **settings))

    return run


def test_finds_what_a_page_lacks(audit):
    harmless = '<img src=/i alt=""><img src=/i role=presentation><img src=/i width=1 height=1>'
    routes = {
        "/untitled": page("<meta name=description content=u><h1>U</h1><svg><title>Icon</title></svg>"),
        "/blank": good("blank", title=" ", description=" ", text="<h1> </h1>"),
        "/pictures": good("pictures", body=f"{harmless}<img src='/cat.png?nonce=a1b2c3'>"),
        "/logo": good("logo", text="<h1><img src=/i alt=Acme></h1>"),
        "/hidden": good("hidden", "<meta name=ROBOTS content=noindex>", description=""),
        "/login": good("login", "<meta name=robots content=noindex>", "<form><input type=password></form>"),
        "/by-header": good("by-header", headers={"X-Robots-Tag": "none"}),
    }
    found = audit(routes)
    assert set(found) == {
        *(("missing-title", "/untitled"), ("missing-title", "/blank"), ("missing-description", "/blank")),
        *(("missing-h1", "/blank"), ("missing-alt", "/pictures"), ("noindex", "/hidden"), ("noindex", "/by-header")),
    }
    assert found["missing-alt", "/pictures"] == "There is no alt text for /cat.png?nonce=REDACTED."


def test_finds_twins_but_not_those_that_own_up(audit):
    same = "<h1>Same</h1><p>The same words."
    routes = {f"/t{n}": good(f"t{n}", title="One") for n in (1, 2, 3)}
    routes |= {f"/d{n}": good(f"d{n}", description="One") for n in (1, 2)}
    routes |= {f"/c{n}": good(f"c{n}", text=same) for n in (1, 2)}
    routes |= {f"/photo{n}": good(f"p{n}", text=f"<h1>Photo</h1><img alt=x src=/{n}.png>") for n in (1, 2)}
    routes |= {"/copy": good("t1", canonical("/t1"), title="One"), "/shy": good("t1", headers={"X-Robots-Tag": "none"})}
    found = audit(routes)
    twins = {"title": ["/t1", "/t2", "/t3"], "description": ["/d1", "/d2"], "content": ["/c1", "/c2"]}
    expected = {(f"duplicate-{what}", path) for what, paths in twins.items() for path in paths}
    assert set(found) == expected | {("noindex", "/shy")}
    assert found["duplicate-title", "/t2"] == 'Its title, "One", is also that of /t1 and 1 more.'


def test_judges_canonical_urls(audit):
    faults = {"/gone": "is broken", "/moved": "redirects to", "/hidden": "says noindex", "/copy": "another in turn"}
    faults |= {"file:///x": "not a web address", "/": "home page"}
    routes = {f"/{n}": good(f"n{n}", canonical(href)) for n, href in enumerate(faults)}
    routes |= {"/two": good("two", canonical("/two"), headers={"Link": "</own>; rel=canonical"})}
    routes |= {"/own": good("own", canonical("/own#top")), "/copy": good("own", canonical("/own"))}
    routes |= {"/moved": redirect("/own"), "/hidden": good("hidden", headers={"X-Robots-Tag": "noindex"})}
    routes |= {"/abroad": good("abroad", canonical("https://far.test/"))}
    found = {path: fact for (kind, path), fact in audit(routes).items() if kind == "bad-canonical"}
    assert "2 canonical URLs" in found.pop("/two") and len(found) == len(faults)
    assert all(words in found[f"/{n}"] for n, words in enumerate(faults.values()))


def test_judges_translations(audit):
    pair = languages(**{"en-GB": "/en", "zh-Hant-TW": "/zh", "x-default": "/en"})
    routes = {"/en": good("en", pair, title="Acme"), "/zh": good("zh", pair, title="Acme")}
    routes |= {"/one-way": good("a", languages(en="/en")), "/dead": good("b", languages(de="/gone"))}
    routes |= {f"/{code}": good(code, languages(**{code: f"/{code}"})) for code in ("en_US", "en-UK", "jp")}
    found = audit(routes)
    assert set(found) == {("bad-hreflang", path) for path in ("/one-way", "/dead", "/en_US", "/en-UK", "/jp")}
    assert found["bad-hreflang", "/one-way"] == 'Its URL for "en", /en, does not link back.'


def test_only_a_secure_page_can_have_mixed_content(serve, crawl):
    parts = '<a href="http://far.test/">x</a><img src="http://far.test/a.png"><script src="//far.test/a.js"></script>'
    folder = crawl(serve({"/": good("home", body=parts)}).url)
    [record] = folder.entries()
    assert TraitReader()(folder, record).insecure == []
    secure = msgspec.structs.replace(record, url="https://site.test/")
    assert TraitReader()(folder, secure).insecure == ["http://far.test/a.png"]


def test_finds_chains_and_orphans_and_judges_only_content(audit):
    routes = {"/a": redirect("/b"), "/one": redirect("/"), "/stub": page("<meta http-equiv=refresh content='0;url=/'>")}
    routes |= {"/framed": good("framed", body="<iframe src=/frame></iframe>"), "/lost": page("<h1>Not found</h1>")}
    others = {"/b": redirect("/c"), "/c": redirect("/"), "/alone": good("alone", canonical("/alone"))}
    assert audit(routes, others) == {
        ("redirect-chain", "/a"): "It redirects 3 times: to /b, then to /c, then to /.",
        ("orphan", "/alone"): "A sitemap lists it, but no links lead to it from the start page.",
    }


def test_no_page_is_an_orphan_while_another_may_link_to_it(audit):
    assert audit({"/down": page(status=503)}, {"/alone": good("alone")}, retries=0) == {}


def test_the_command(serve, cli):
    site = serve({"/": good("home", body="<a href=/a>a</a>"), "/a": good("a", title=""), "/plain": file("x")})
    [finding] = json.loads(cli("audit", site.url, "--json", "--fail-on", "orphan,noindex").stdout)["findings"]
    detail = "It has no title. Add a <title> that says what the page is about."
    assert finding == {"kind": "missing-title", "url": site.url + "a", "detail": detail}
    assert f"  {site.url}a  It has no title." in cli("audit", site.url, "--fail-on", "missing-title", code=3).stdout
    assert "missing-h1" in cli("audit", site.url, "--fail-on", "h1", code=2).stderr
    assert "could not audit" in cli("audit", site.url + "plain", code=1).stderr
    site.routes["/"] = links("/a")
    assert "only part of the site" in cli("audit", site.url, "--max-pages", "1").stderr


def test_views_are_counted_and_listed_but_not_judged(serve, crawl, cli, out):
    routes = {}
    for name in (a + b for a in "abcdef" for b in "uvwxy"):
        text = f"<h1>{name}</h1><p>{' '.join(name + word for word in 'abcdefghijklmnopqrstuvwxyz')}"
        routes[f"/{name}"] = good(name, text=text, body=f'<a href="/{name}?print=1">Print</a>')
        routes[f"/{name}?print=1"] = page(f"<main>{text}</main>")
    home = good("home", body="".join(f'<a href="{path}">x</a>' for path in routes if "?" not in path))
    folder = crawl(serve(routes | {"/": home}).url)
    [(_, left_out, fetched, _)] = views_left_out(folder)
    assert fetched and left_out and findings_in(folder) == {}
    assert f"{left_out}  not checked: another view of a page" in cli("check", out).stderr
    assert "print" not in cli("export", out, "--format", "sitemap", "-o", "-").stdout
    assert "reason=another+view+of+a+page&amp;pattern=" in cli("report", out, "-o", "-").stdout


def test_an_old_folder_is_audited_and_reported_too(cli, out):
    shutil.copytree(Path(__file__).parents[1] / "store" / "format1" / "finished", out)
    assert "missing-description" in cli("audit", out).stdout
    assert "missing-description" in cli("report", out, "-o", "-").stdout
    assert '"kind":"image"' in cli("export", out, "--format", "links", "-o", "-").stdout


def test_noindex_for_one_search_engine(audit):
    routes = {
        "/meta": good("meta", '<meta name=GoogleBot content="nofollow, noindex">'),
        "/header": good("header", headers={"X-Robots-Tag": ["googlebot: nofollow", "bingbot: none"]}),
        "/news": good("news", "<meta name=googlebot-news content=noindex><meta name=googlebot content=all>"),
    }
    assert audit(routes) == {
        ("noindex", "/meta"): "It says noindex to googlebot.",
        ("noindex", "/header"): "It says noindex to bingbot.",
    }


def test_a_refresh_that_a_browser_would_not_soon_obey_hides_no_page(audit):
    refresh = '<meta http-equiv=refresh content="{}; url=/">'.format
    heads = {"/noscript": f"<noscript>{refresh(0)}</noscript>", "/late": refresh(1800), "/stub": refresh(0)}
    found = audit({path: good(path, head, title="") for path, head in heads.items()})
    assert set(found) == {("missing-title", "/noscript"), ("missing-title", "/late")}
