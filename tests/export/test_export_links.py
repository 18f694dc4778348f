import csv
import json
import re

from sites import file, links, page, redirect


def test_the_link_graph_has_every_kind_of_link(serve, crawl, cli, out, tmp_path):
    markup = """<a href="/old#a">=1+1</a><a href="/old#b">=1+1</a><a href=#top>up</a><link rel=stylesheet href=/s.css>
        <a rel="NoFollow" href="http://far.test/">far</a><img src=/no.png alt=Cat><a href="/do?csrf=a1b2c3d4">do</a>"""
    site = serve({"/": page(markup), "/old": redirect("/new", 301), "/s.css": file("a{x:url(/no.png)}", "text/css")})
    site.routes["/new"] = page("<meta name=robots content=nofollow><a href=/>home</a>")
    site.routes["/sitemap.xml"] = file(f"<urlset><url><loc>{site.url}new</loc></url></urlset>", "text/xml")
    crawl(site.url)
    lines = cli("export", out, "--format", "links", "-o", "-").stdout.replace(site.origin, "").splitlines()
    assert sorted(tuple(json.loads(line).values()) for line in lines) == [
        ("/", "/do?csrf=REDACTED", "link", "do", False, None),
        ("/", "/no.png", "image", "Cat", False, 404),
        ("/", "/old", "link", "=1+1", False, 301),
        ("/", "/s.css", "stylesheet", "", False, 200),
        ("/", "http://far.test/", "link", "far", True, None),
        ("/new", "/", "link", "home", True, 200),
        ("/old", "/new", "redirect", "", False, 200),
        ("/s.css", "/no.png", "asset", "", False, 404),
        ("/sitemap.xml", "/new", "sitemap", "", False, 200),
    ]
    for _ in range(2):  # the second replaces the first
        cli("export", out, "--format", "links", "-o", "links.csv")
    header, first, *_ = csv.reader((tmp_path / "links.csv").read_text(encoding="utf-8-sig").splitlines())
    assert header == ["source", "target", "kind", "text", "nofollow", "status"]
    assert first[2:] == ["link", "'=1+1", "false", "301"]


def test_a_sitemap_lists_only_canonical_pages(serve, crawl, cli, out):
    def naming(href):
        return page(f'<link rel="Canonical" href="{href}">')

    routes = {"/a": naming("/a"), "/a-again": naming("/a"), "/b/": naming("/b"), "/b": redirect("/b/")}
    routes |= {"/abroad": naming("https://far.test/"), "/by-header": page(headers={"Link": '</a>; rel="canonical"'})}
    routes |= {"/stub": page("<meta http-equiv=refresh content='0;url=/a'>"), "/lost": page("<h1>Not found</h1>")}
    site = serve(routes | {"/": links(*routes)})
    crawl(site.url)
    done = cli("export", out, "--format", "sitemap", "-o", "-")
    assert sorted(re.findall(f"<loc>{site.origin}(.*?)</loc>", done.stdout)) == ["/", "/a", "/b/"]
    assert "another canonical URL: 3" in done.stderr
    assert "canonical" in cli("export", out, "--include", "/abroad", "-o", "map.xml", code=1).stderr
