import asyncio
import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from sites import Answer, error, file, links, page, redirect

from crawler import Spider
from crawler.errors import ConfigError
from crawler.report.check import check_links
from crawler.report.findings import Options
from crawler.report.verdicts import Health
from crawler.report.why import explain
from crawler.runs.build import Mode, open_crawl
from crawler.runs.external_links import plan_probe
from crawler.store import parallel


def untracked(items, total, label):
    return items


def found(folder, health=Health.BROKEN, external=None, **options):
    """{URL: (reason, [(page, kind, text)])}, with the site's own URLs as paths."""
    origin = folder.settings["urls"][0].rstrip("/")
    with check_links(folder, untracked, Options(**options), external) as check:
        return {
            finding.fault.url.removeprefix(origin): (
                finding.fault.verdict.reason,
                sorted((url.removeprefix(origin), kind, text) for url, kind, text, _ in check.holders(finding)),
            )
            for finding in check.findings(health)
        }


def blindness(folder):
    with check_links(folder, untracked) as check:
        return check.blindness()


def found_with_other_sites(folder):
    """The reasons of what is broken, and of what is in doubt."""
    with open_crawl(plan_probe(folder, {}), Mode.CRAWL) as probe:
        asyncio.run(asyncio.wait_for(probe.run(), 120))
        both = (found(folder, health, external=probe.folder) for health in (Health.BROKEN, Health.UNSURE))
        return [{url: reason for url, (reason, _) in each.items()} for each in both]


@pytest.mark.parametrize("in_workers", [False, True])
def test_a_broken_footer_link_is_one_finding_with_every_page(serve, crawl, monkeypatch, in_workers):
    if in_workers:
        monkeypatch.setattr(parallel, "BATCH_RECORDS", 1)
    paths = [f"/{number:02}" for number in range(12)]
    footer = '<a href="/legal#a">Legal\n <b>notice</b></a> <a href="/%6cegal">again</a> <a href="/#nope">up</a>'
    folder = crawl(serve({"/": links(*paths)} | {path: page(footer) for path in paths}).url)
    assert found(folder) == {
        "/legal": ("404 Not Found", [(path, "link", text) for path in paths for text in ("Legal notice", "again")]),
        "/#nope": ("no such anchor", [(path, "link", "up") for path in paths]),
    }


def test_finds_every_kind_of_reference(serve, crawl):
    markup = """<base href="/d/"><link rel=stylesheet href=/s.css><link rel=stylesheet href=no.css>
        <script src=no.js></script><img src=no.png alt="A cat" srcset="no2.png 2x"><iframe src=frame></iframe>
        <a href=pictured><img src=/s.css alt=Home></a><a href="http://[bad">typo</a><a href="/shy"></a>
        <a href="mailto:a@b">m</a><a href="javascript:void(0)">j</a><map><area href=area alt=North></map>"""
    site = serve(
        {
            "/": page(markup, headers={"Link": "</header>; rel=next"}),
            "/s.css": file("a { background: url(bg.png) }", "text/css"),
            "/shy": page('<meta name=robots content=nofollow><a href="/d/area">not followed</a>'),
            "/robots.txt": file("Sitemap: /no-map.xml"),
        }
    )
    site.routes["/sitemap.xml"] = file(f"<urlset><url><loc>{site.url}d/area</loc></url></urlset>", "text/xml")
    assert {url: holders for url, (_, holders) in found(crawl(site.url, site.url + "second")).items()} == {
        "/d/no.css": [("/", "stylesheet", "")],
        "/d/no.js": [("/", "script", "")],
        "/d/no.png": [("/", "image", "A cat")],
        "/d/no2.png": [("/", "image", "A cat")],
        "/d/frame": [("/", "frame", "")],
        "/d/pictured": [("/", "link", "Home")],
        "/d/area": [("/", "link", "North"), ("/shy", "link", "not followed"), ("/sitemap.xml", "sitemap", "")],
        "http://[bad": [("/", "link", "typo")],
        "/header": [("/", "link", "")],
        "/bg.png": [("/s.css", "asset", "")],
        "/no-map.xml": [("/robots.txt", "sitemap", "")],
        "/second": [("/second", "entry", "")],
    }


def test_anchors_are_matched_as_a_browser_does(serve, crawl):
    good = ["#", "#TOP", "#own", "/a#id", "/a#name", "/a#caf%C3%A9", "/a#café", "/a#50%25", "/a#id:~:text=x", "/a#id "]
    good += ["/a#:~:text=x", "/a#!/route", "/a#/route", "/moved#id", "/doc.pdf#page=2", "/app#x", "/stub#x", "/skip#x"]
    bad = ["/#lost", "/a#ID", "/a#field", "/a#own", "/moved#lost", "/a#in-comment"]
    site = serve(
        {
            "/": page("<p id=own>" + "".join(f'<a href="{href}">x</a>' for href in good + bad)),
            "/a": page('<p id=id><a name=name></a><p id=café><p id="50%"><input name=field><!-- <p id=in-comment> -->'),
            "/moved": redirect("/a"),
            "/doc.pdf": file("%PDF", "application/pdf"),
            "/app": page("<div id=root></div><script>start()</script>"),
            "/stub": page('<meta http-equiv=refresh content="0; url=/a">'),
        }
    )
    folder = crawl(site.url, exclude=["/skip"])
    assert set(found(folder)) == set(bad)
    assert set(found(folder, exclude=["/a#"])) == {"/#lost", "/moved#lost"}
    assert found(folder, anchors=False) == {}


def test_broken_is_kept_apart_from_could_not_tell(serve, crawl):
    routes = {f"/{status}": error(status) for status in (401, 403, 404, 410, 429, 500, 503)}
    routes |= {"/to-404": redirect("/404"), "/to-403": redirect("/403"), "/a": redirect("/b"), "/b": redirect("/a")}
    routes |= {"/empty": Answer(status=204), "/to-home": redirect("/"), "/big": file("x" * 9000)}
    routes |= {"/dropped": Answer(raw=lambda wire: None)}
    folder = crawl(serve(routes | {"/": links(*routes)}).url, retries=0, max_file_size="5KB", concurrency=1)
    assert set(found(folder)) == {"/404", "/410", "/500", "/503", "/to-404", "/a", "/b"}
    assert set(found(folder, Health.UNSURE)) == {"/401", "/403", "/429", "/to-403", "/dropped"}


def test_a_bad_gateway_fails_a_check_of_the_site_or_of_a_list_but_not_of_another_site(serve, cli):
    other = serve({"/": error(502)})
    site = serve({"/": links("/dead", "/well", other.url), "/dead": error(502), "/well": page()})
    result = json.loads(cli("check", site.url, "--json", "--external-links", "--retries", 0, code=3).stdout)
    assert [[each["url"] for each in result[key]] for key in ("broken", "could_not_tell")] == [
        [site.url + "dead"],
        [other.url],
    ]
    cli("check", "-i", "-", "--retries", 0, input=f"{site.url}well\n{site.url}dead\n", code=3)


def test_after_a_refresh_only_todays_links_count(serve, crawl):
    site = serve({"/": links("/a", "/b", "/mended"), "/a": links("/only-from-a"), "/b": page()})
    crawl(site.url)
    site.routes = {"/": links("/a")}
    assert set(found(crawl(mode=Mode.REFRESH))) == {"/a"}


def test_a_big_page_is_read_too(serve, crawl):
    folder = crawl(serve({"/": links("/big#end", "/big#no"), "/big": page("x" * 2_000_000 + "<p id=end>")}).url)
    assert set(found(folder)) == {"/big#no"}


def test_a_deleted_file_does_not_hide_its_broken_links(serve, crawl):
    folder = crawl(serve({"/": links("/a#x"), "/a": links("/gone")}).url)
    os.remove(folder.file_path(next(each for each in folder.records() if each.url.endswith("/a"))))
    assert found(folder) == {"/gone": ("404 Not Found", [("/a", "link", "")])}


@pytest.mark.parametrize(
    ("routes", "why"),
    [
        ({"/": error(403)}, "403"),
        ({"/": file("no page")}, "no page"),
        ({"/": page("<div id=root></div><script>start()</script>")}, "--render"),
        ({"/": page("<meta name=robots content=nofollow><a href=/a>a</a>")}, "nofollow"),
        ({"/": links("/a"), "/robots.txt": file("User-agent: *\nDisallow: /")}, "robots.txt"),
        ({"/": links("/a"), "/robots.txt": file("User-agent: *\nDisallow: /a")}, "robots.txt"),
    ],
)
def test_a_check_that_could_see_nothing_says_so(serve, crawl, routes, why):
    assert why in blindness(crawl(serve(routes).url))


def test_a_partial_view_is_still_a_check(serve, crawl):
    routes = {"/": links("/a", "/b"), "/a": page(), "/robots.txt": file("User-agent: *\nDisallow: /b")}
    assert blindness(crawl(serve(routes).url)) == ""


def test_other_sites_are_asked_once_politely_and_without_credentials(serve, crawl):
    other = serve(
        {
            "/robots.txt": file("User-agent: *\nDisallow: /closed"),
            "/fine": links("/never"),
            "/moved": redirect("/gone"),
            "/refusing": error(403),
            "/endless": Answer(raw=lambda wire: wire.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n")),
        }
    )
    ailing = serve({"/robots.txt": error(500)})
    dead = serve({})
    paths = ("fine", "fine#part", "moved", "gone", "refusing", "closed", "endless", "ignored")
    outward = [*(other.url + path for path in paths), ailing.url, dead.url]
    site = serve(
        {
            "/": links("/a", "/out", *outward, headers={"Set-Cookie": "id=secret"}),
            "/a": page(f'<a href="{other.url}fine">x</a><img src="{other.url}no.png">'),
            "/out": redirect(other.url + "gone"),
        }
    )
    settings = {"headers": {"X-Key": "secret"}, "auth": "me:secret", "ignore_robots": True, "user_agent": "Mine/1"}
    folder = crawl(site.url, exclude=["ignored"], retries=0, **settings)
    assert found(folder) == {} and other.seen == []

    dead.close()
    broken, unsure = found_with_other_sites(folder)
    assert set(broken) == {"/out", dead.url, *(other.url + path for path in ("moved", "gone", "no.png"))}
    assert set(unsure) == {other.url + "refusing", other.url + "closed", ailing.url}
    assert unsure[other.url + "closed"] == "forbidden by robots.txt"
    assert other.counts == dict.fromkeys(
        ["/robots.txt", "/fine", "/moved", "/gone", "/refusing", "/endless", "/no.png"], 1
    )
    for seen in other.seen:
        assert seen.headers["user-agent"] == "Mine/1"
        assert not {"x-key", "cookie", "authorization"} & seen.headers.keys()


def test_a_public_site_cannot_lead_the_check_to_a_private_address(serve, crawl):
    """The proxy plays the public site, so nothing leaves this machine."""
    inside = serve({"/": page()})
    proxy = serve({"http://public.test/": links(inside.url, "http://far.test/hop")})
    proxy.routes["http://far.test/hop"] = redirect(inside.url + "admin")
    broken, unsure = found_with_other_sites(crawl("http://public.test/", proxy=proxy.origin))
    assert broken == {}
    assert unsure == {inside.url: "private address", "http://far.test/hop": "private address"}
    assert inside.seen == [] and not any(inside.origin in seen.path for seen in proxy.seen)


def test_a_proxy_that_is_not_remembered_is_not_bypassed(serve, crawl):
    proxy = serve({"http://public.test/": links("http://far.test/")})
    folder = crawl("http://public.test/", proxy=proxy.origin.replace("//", "//me:secret@"))
    with pytest.raises(ConfigError, match="--proxy"):
        plan_probe(folder, {})


def test_checks_a_url_in_one_command_and_leaves_nothing(serve, cli, tmp_path):
    other = serve({})
    site = serve({"/": page(f'<a href="/gone">\x1b[2Jbye</a><a href="{other.url}x">out</a><a href=/403>no</a>')})
    site.routes["/403"] = error(403)
    done = cli("check", site.url, "--json", "--external-links", code=3, env=os.environ | {"TMPDIR": str(tmp_path)})
    result = json.loads(done.stdout)
    assert {each["url"] for each in result["broken"]} == {site.url + "gone", other.url + "x"}
    assert result["could_not_tell"] == [
        {
            "url": site.url + "403",
            "reason": "403 Forbidden",
            "status": 403,
            "redirects_to": None,
            "found_on": [{"url": site.url, "kind": "link", "text": "no"}],
        }
    ]
    assert (result["crawl"], result["pages"]) == ("complete", 1)
    assert "2 broken links; could not tell for 1" in done.stderr
    assert os.listdir(tmp_path) == []


def test_exit_codes(serve, crawl, cli, out):
    site = serve({"/": page('<a href="/gone">\x1b[2Jbye</a><a href=/403>no</a>'), "/403": error(403)})
    crawl(site.url)
    listed = cli("check", out, code=3).stdout
    assert f'Broken: {site.url}gone\n  404 Not Found; on 1 page:\n    {site.url}  "\\x1b[2Jbye"\n' in listed
    assert "Could not tell" in cli("check", out, "--exclude", "/gone").stdout
    assert "no effect" in cli("check", out, "--max-depth", "1", code=2).stderr
    assert "404" in cli("check", site.url + "gone", code=1).stderr
    assert "scheme" in cli("check", "example.test", code=1).stderr


def test_a_stopped_check_removes_its_folder_and_does_not_pass(serve, tmp_path):
    asked, finished = threading.Event(), threading.Event()
    site = serve({"/": links("/slow"), "/slow": lambda seen: (asked.set(), finished.wait(60), page())[-1]})
    command = [sys.executable, "-m", "crawler", "check", site.url]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGTERM)
    finished.set()
    assert process.returncode == 143
    assert os.listdir(tmp_path) == []


def test_owns_up_to_what_a_spider_did_not_ask_for(serve, crawl):
    class Choosy(Spider):
        def parse(self, response):
            yield response.follow("/wanted")

    site = serve({"/": links("/wanted", "/other", "/other#a"), "/wanted": file('<img src="/i.png">', "text/html")})
    folder = crawl(site.url, spider=Choosy)
    with check_links(folder, untracked) as check:
        assert check.unchecked == {"not asked for by the spider": 2}
    assert "never met: not asked for by the spider" in "".join(explain(folder, "/other"))


def test_a_stand_in_for_a_mail_link_is_not_broken(serve, crawl):
    assert set(found(crawl(serve({"/": links("/cdn-cgi/l/email-protection#0a6b", "/cdn-cgi/x")}).url))) == {
        "/cdn-cgi/x"
    }


@pytest.mark.parametrize(
    "notice",
    [
        "<title>Page not found | Acme</title><h1>Acme</h1>",
        "<title>Acme</title><h1>Acme</h1><main><h1>Oops! That page can’t be found.</h1><p>Try a search.</main>",
        "<title>Acme</title><h2>Error 404</h2>",
        "<title>Acme</title><h1>Seite nicht gefunden</h1>",
        "<h1>ページが見つかりません</h1>",
        "<title>Acme</title><h1>Oops!</h1><p>The page you requested was not found. Try the menu.",
        "Sorry, we couldn't find that page.",
    ],
)
def test_a_site_that_answers_200_for_every_path_does_not_hide_its_broken_links(serve, crawl, notice):
    routes = {"/": page("<a href=/giude#a>Guide</a><a href=/old>Old</a><a href=/404.html>Demo</a><img src=/a.png>")}
    folder = crawl(serve(routes | {"/old": redirect("/404.html")}, fallback=page(notice)).url)
    assert found(folder) == {
        "/giude": ('the page says "not found"', [("/", "link", "Guide")]),
        "/old": ('the page says "not found"', [("/", "link", "Old")]),
        "/a.png": ("a page came in place of the file", [("/", "image", "")]),
    }


def test_an_article_about_things_not_found_is_not_broken(serve, crawl):
    routes = {"/long": page("<h1>404 Not Found</h1>" + "<p>It is a status." * 40), "/room": page("<h1>Room 404</h1>")}
    routes |= {"/import": page("<title>Module not found</title><p>Install it."), "/File:a.png": page("<h1>A picture")}
    routes |= {"/api": page("<h1>GET /boats</h1><ul><li>200 OK<li>404 Not Found</ul>")}
    assert found(crawl(serve(routes | {"/": links(*routes)}).url)) == {}


@pytest.mark.parametrize("typos", [1, 8])
def test_a_link_that_only_shows_the_home_page_is_not_passed_as_good(serve, crawl, typos):
    mistyped = [f"/giude-{number}" for number in range(typos)]
    home = links("/guide", "/index.html", "/en/", "/?from=menu", *mistyped)
    folder = crawl(serve({"/": home, "/guide": page("<h1>Guide</h1>")}, fallback=home).url)
    assert found(folder) == {}
    unsure = {url: reason for url, (reason, _) in found(folder, Health.UNSURE).items()}
    assert unsure == dict.fromkeys(mistyped, "it shows the home page")
