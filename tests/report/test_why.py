import pytest
from sites import error, file, links, page, redirect

from crawler.errors import ConfigError
from crawler.report.why import explain


def why(folder, url):
    """With runs of spaces made one."""
    return "\n".join(" ".join(line.split()) for line in explain(folder, url))


def test_shows_the_clicks_and_redirects_that_led_to_a_url(serve, crawl):
    site = serve(
        {
            "/": page('<a href="/old">The <b>guide</b></a>'),
            "/old": redirect("/guide", 301),
            "/guide": page('<link rel="stylesheet" href="s.css">'),
            "/s.css": file("a { background: url(gone.png) }", "text/css"),
        }
    )
    folder = crawl(site.url)
    said = why(folder, site.url + "gone.png")
    assert "State: error: 404 Not Found" in said
    assert said.splitlines()[-5:] == [
        f"start: {site.url}",
        f'link: {site.url}old "The guide"',
        f"redirect: {site.url}guide",
        f"asset: {site.url}s.css",
        f"asset: {site.url}gone.png",
    ]
    said = why(folder, "/old")
    assert f"Status: 301\nDepth: 1\nIt redirects to {site.url}guide\nState: saved" in said
    assert "guide.html (text/html" in said


def test_names_the_rule_that_decided(serve, crawl):
    site = serve(
        {
            "/robots.txt": file("User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow: /private # staff\n"),
            "/": links("/private/a", "/print/a", "/one", "/failing", "/loop"),
            "/one": links("/two"),
            "/failing": error(500),
            "/loop": redirect("/loop"),
        }
    )
    folder = crawl(site.url, exclude=["/print/"], max_depth=1, retries=0)
    assert f"{site.url}robots.txt, line 5: Disallow: /private # staff" in why(folder, "/private/a")
    assert "skipped: matched by --exclude (/print/)" in why(folder, "/print/a")
    assert "max_depth = 1\nTo get it: `crawler resume` with --max-depth none" in why(folder, "/two")
    assert "failed: 500 Internal Server Error" in why(folder, "/failing")
    assert "redirect loop" in why(folder, "/loop")
    assert "never met" in (said := why(folder, "/private/unknown")) and "line 5" in said


def test_takes_a_url_however_it_is_typed(serve, crawl):
    site = serve({"/": links("/café/"), "/caf%C3%A9/": page()})
    folder = crawl(site.url)
    for typed in ("/café/", f"127.0.0.1:{site.port}/caf%c3%a9/", site.url + "café/#part"):
        assert "State: saved" in why(folder, typed)
    said = why(folder, "/café")
    assert "nothing links to it" in said and f"did meet {site.url}caf%C3%A9/ (saved)" in said
    for typed in ("mailto:a", "http://[", "", "/\\["):
        with pytest.raises(ConfigError):
            why(folder, typed)


def test_lists_other_sources_and_knows_an_orphan(serve, crawl):
    pages = [f"/{number}" for number in range(30)]
    site = serve({"/": links(*pages), "/0": page(), "/orphan": page()} | {path: links("/0") for path in pages[1:9]})
    site.routes["/sitemap.xml"] = file(f"<urlset><url><loc>{site.url}orphan</loc></url></urlset>", "text/xml")
    folder = crawl(site.url)
    assert why(folder, "/0").endswith(f"{site.url}5\nand 3 more")
    assert "Also reached" not in why(folder, "/1")
    said = why(folder, "/orphan")
    assert f"sitemap: {site.url}sitemap.xml\nlisted: {site.url}orphan\nNothing links to it" in said


def test_a_sites_text_cannot_drive_the_terminal(serve, crawl, cli, out):
    site = serve({"/": page('<a href="/a">\x1b[2Jwiped</a>')})
    crawl(site.url)
    assert '"\\x1b[2Jwiped"' in cli("why", out, "/a").stdout


def test_takes_a_path_without_its_first_slash(serve, crawl):
    site = serve({"/docs/": links("a.html"), "/docs/a.html": page()})
    folder = crawl(site.url + "docs/")
    for typed in ("a.html", "docs/a.html"):
        assert "State: saved" in why(folder, typed)
    assert why(folder, "b.html").startswith(f"{site.url}docs/b.html")
    assert why(folder, "example.org/b.html").startswith("http://example.org/b.html")
