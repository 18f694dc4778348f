import json
import os

import pytest
from sites import error, page

from crawler.report.built import check_built
from crawler.report.findings import Options
from crawler.report.verdicts import Health
from crawler.store import parallel


@pytest.fixture
def build(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return tmp_path / "site"

    return write


def anchors(*hrefs):
    return "".join(f'<a href="{href}">x</a>' for href in hrefs)


def found(folder, base_url=None, health=Health.BROKEN):
    with check_built(str(folder), base_url, lambda items, *_: items, Options()) as check:
        return {each.fault.url: [holder.url for holder in check.holders(each)] for each in check.findings(health)}


@pytest.mark.parametrize("in_workers", [False, True])
def test_paths_resolve_as_on_a_static_host(build, monkeypatch, in_workers):
    if in_workers:
        monkeypatch.setattr(parallel, "BATCH_RECORDS", 1)
    good = ["/", "/a", "/a.html", "a?x=1", "/b", "/b/", "/b/index.html", "/b#id", "/a#id", "/c/", "../../a", "/b//"]
    good += ["/v1.2", "/caf%C3%A9 50%25", "/café 50%25.html#id", "/doc.pdf#page=2", "mailto:a@b", "https://far.test/x"]
    bad = ["/A", "/B/", "/b.html", "/empty/", "/empty", "/doc", "/a.html/x", "/b#no", "/a#no", "/%00", "/..%2Fsecret"]
    files = dict.fromkeys(("a.html", "b/index.html", "c/index.htm", "v1.2.html", "café 50%.html"), "<p id=id>")
    files |= {f"more/{number}.html": "" for number in range(9)}
    files |= {"index.html": anchors(*good, *bad, "/a/"), "doc.pdf": "", "empty/x.txt": "", "../secret.html": ""}
    folder = build(files)
    assert found(folder) == {href: ["/index.html"] for href in bad}
    assert list(found(folder, health=Health.UNSURE)) == ["/a/"]


def test_reads_unlinked_pages_and_the_files_that_pages_load(build):
    files = {"index.html": "<link rel=stylesheet href=s/a.css>", "old/lost.html": "<img src=no.png>"}
    files |= {"s/a.css": '@import "b.css";', "s/b.css": '@import "a.css"; p { background: url(bg.png) }'}
    assert found(build(files | {"unused.css": "p { background: url(no.gif) }"})) == {
        "/old/no.png": ["/old/lost.html"],
        "/s/bg.png": ["/s/b.css"],
    }


def test_links_to_the_base_url_are_the_folders_own(build):
    base = "https://example.test/docs/"
    hrefs = ["/docs", "/docs/a", "http://www.example.test/docs/a", f"{base}gone", "/blog/", "/docs-old/a"]
    files = {"index.html": anchors(*hrefs), "a.html": "", "robots.txt": f"Sitemap: {base}no-map.xml"}
    files["sitemap.xml"] = f"<urlset><url><loc>{base}unbuilt/</loc></url></urlset>"
    assert found(build(files), base) == {
        f"{base}gone": [f"{base}index.html"],
        f"{base}unbuilt/": [f"{base}sitemap.xml"],
        f"{base}no-map.xml": [f"{base}robots.txt"],
    }


def test_symbolic_links_are_followed_but_not_in_circles(build):
    folder = build({"index.html": anchors("latest/a", "dangling.html"), "v2/a.html": anchors("/no")})
    for name, target in {"latest": "v2", "v2/up": "..", "dangling.html": "nowhere", "self": "self"}.items():
        os.symlink(target, folder / name)
    assert found(folder) == {"/no": ["/latest/a.html", "/v2/a.html"], "/dangling.html": ["/index.html"]}


def test_other_sites_are_asked_but_no_action_is_requested(build, serve, cli):
    other = serve({"/fine": page(), "/403": error(403)})
    paths = ("fine", "gone", "403", "logout", "do?csrf=a1b2c3d4e5f6")
    markup = anchors(*(other.url + path for path in paths), "/own?csrf=a1b2c3d4e5f6")
    folder = build({"index.html": f'{markup}<a href="{other.url}item/7" data-method="delete">Remove</a>'})
    assert json.loads(cli("check", folder, "--json", code=3).stdout)["not_checked"] == {"on another site": 6}
    done = cli("check", folder, "--json", "--external-links", code=3)
    result = json.loads(done.stdout)
    assert {each["url"] for each in result["broken"]} == {other.url + "gone", "/own?csrf=REDACTED"}
    assert [each["url"] for each in result["could_not_tell"]] == [other.url + "403"]
    assert sorted(other.paths) == ["/403", "/fine", "/gone"] and result["not_checked"] == {"action": 3}
    assert "a1b2c3" not in done.stdout + done.stderr


def test_says_what_is_wrong_with_the_command(build, cli):
    folder = build({"notes.txt": ""})
    assert "neither a crawl nor an HTML file" in cli("check", folder, code=1).stderr
    build({"index.html": "<div id=root></div><script>start()</script>"})
    assert "--render auto" in cli("check", folder, code=1).stderr
    assert "whole URL" in cli("check", folder, "--base-url", "/docs/", code=2).stderr
    assert "no effect" in cli("check", folder, "--max-pages", "3", code=2).stderr
    assert "built files" in cli("check", "http://127.0.0.1:1/", "--base-url", "http://a.test/", code=2).stderr
    assert "one thing" in cli("check", code=2).stderr


def test_the_hosts_redirect_rules_are_followed(build):
    rules = """
        # moved
        /old /new 301
        /caf%C3%A9 /old/
        /blog/* /posts/:splat 301!
        /p/:year/:slug /posts/:slug
        /retired/* /new
        /removed /new 410
        /to-nothing /nothing
        /loop /loop
        /*/*/*/*/:a/:a /new
        /app/* /index.html 200
        /* /index.html 200
    """
    good = ["/old", "/old/#id", "/café", "/blog/a", "/p/2020/a", "/retired", "/retired/x"]
    bad = ["/old#no", "/blog/b", "/p/a", "/removed", "/to-nothing", "/loop", "/app/x", "/typo", "/retiredx"]
    files = {"_redirects": rules, "index.html": anchors(*good, *bad), "new.html": "<p id=id>", "posts/a.html": ""}
    assert sorted(found(build(files))) == sorted(bad)


def test_a_redirect_rule_may_lead_to_another_site(build, serve, cli):
    other = serve({"/fine": page()})
    folder = build(
        {"_redirects": f"/go/* {other.url}:splat", "index.html": anchors("/go/fine", "/go/gone", "/go/logout")}
    )
    assert json.loads(cli("check", folder, "--json").stdout)["not_checked"] == {"on another site": 3}
    result = json.loads(cli("check", folder, "--json", "--external-links", code=3).stdout)
    assert [each["url"] for each in result["broken"]] == [other.url + "gone"]
    assert sorted(other.paths) == ["/fine", "/gone"]
