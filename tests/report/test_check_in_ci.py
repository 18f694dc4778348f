import json
from xml.etree import ElementTree

import pytest
from sites import error, file, links, page, redirect


def test_a_list_shows_each_urls_hops_and_follows_no_link(serve, cli, tmp_path):
    new = serve({"/b": links("/never")})
    old = serve({"/a": redirect("/b", 301), "/b": redirect(new.url + "b", 308), "/c": redirect(new.url + "c", 301)})
    old.routes |= {"/x": redirect("/y"), "/y": redirect("/x"), "/403": error(403)}
    listed = [old.url + path for path in ("a", "c", "x", "403", "a", "edit?csrf=a1b2c3d4e5f6")]
    (tmp_path / "urls.txt").write_bytes("\r\n".join(["\ufeff" + listed[0], "# moved", "", *listed[1:]]).encode())
    done = cli("check", "-i", "urls.txt", "--json", code=3)
    result = json.loads(done.stdout)
    assert result["urls"][0] == {
        "url": old.url + "a",
        "hops": [{"url": old.url + "a", "status": 301}, {"url": old.url + "b", "status": 308}],
        "final_url": new.url + "b",
        "final_status": 200,
        "verdict": "good",
        "reason": None,
    }
    assert [each["verdict"] for each in result["urls"]] == ["good", "broken", "broken", "could_not_tell", "not_checked"]
    assert [each["url"] for each in result["broken"]] == [old.url + "c", old.url + "x"]
    assert sorted(new.paths) == ["/b", "/c"] and "edit" not in "".join(old.paths) and "a1b2c3" not in done.stdout
    shown = cli("check", "-i", "-", input=listed[0]).stdout
    assert shown == f"200  {old.url}a  301 -> {old.url}b  308 -> {new.url}b\n"


def test_a_list_of_which_all_is_gone_fails_and_one_that_is_forbidden_proves_nothing(serve, cli):
    site = serve({})
    listed = "\n".join(f"{site.url}{number}" for number in range(30))
    assert "30 broken links" in cli("check", "-i", "-", input=listed, code=3).stderr
    site.routes["/robots.txt"] = file("User-agent: *\nDisallow: /")
    assert "--ignore-robots" in cli("check", "-i", "-", input=listed, code=1).stderr
    assert "line 1" in cli("check", "-i", "-", input="ftp://a.test/", code=2).stderr
    assert "cannot read" in cli("check", "-i", "missing.txt", code=2).stderr


def test_a_baseline_lets_only_new_faults_fail_even_on_another_port(serve, cli, tmp_path):
    first, later = serve({"/": links("/old", "/#old")}), serve({"/": links("/old", "/#old")})
    (tmp_path / "base.json").write_text(cli("check", first.url, "--json", code=3).stdout, encoding="utf-16")
    assert "Broken, as in the baseline" in cli("check", later.url, "--baseline", "base.json").stdout
    later.routes["/"] = links("/old", "/new")
    done = cli("check", later.url, "--baseline", "base.json", "--json", code=3)
    marks = {each["url"]: each["in_baseline"] for each in json.loads(done.stdout)["broken"]}
    assert marks == {later.url + "old": True, later.url + "new": False}
    assert "2 broken links, 1 of them not in the baseline" in done.stderr


@pytest.mark.parametrize("text", [None, "", "[]", '{"findings": []}', '{"broken": [1]}'])
def test_a_bad_baseline_is_refused_before_any_request(serve, cli, tmp_path, text):
    site = serve({})
    if text is not None:
        (tmp_path / "base.json").write_text(text)
    assert "base.json" in cli("check", site.url, "--baseline", "base.json", code=2).stderr
    assert site.seen == []


def test_junit_is_xml_whatever_the_site_says(serve, cli):
    site = serve({"/": page('<a href="/no?a&b">]]>&lt;é\x1b\uffff"</a><a href=/403>x</a>'), "/403": error(403)})
    suite = ElementTree.fromstring(cli("check", site.url, "--format", "junit", code=3).stdout).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    _, broken, unsure = suite
    assert broken.get("name") == site.url + "no?a&b" and unsure.find("skipped") is not None
    assert broken.find("failure").text.strip() == f'{site.url}  "]]><é\\x1b\ufffd""'
    blind = ElementTree.fromstring(cli("check", site.url + "403", "--format", "junit", code=1).stdout)
    assert "403" in blind.find(".//error").get("message")


def test_an_annotation_is_one_line_and_names_the_file(cli, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "a,b.html").write_text('<a href="http://[x&#10;::error::y">100%\n::stop-commands::z</a>')
    assert cli("check", "site", "--format", "github", code=3).stdout == (
        "::error file=site/a%2Cb.html,title=Broken::http://[x::error::y: not a valid URL; on 1 page:"
        '%0A/a,b.html  "100%25 ::stop-commands::z"\n'
    )


def test_a_check_of_part_of_a_site_says_so_and_what_to_do(serve, crawl, cli, out):
    site = serve({"/": links("/a", "/b"), "/a": page(), "/b": page()})
    crawl(site.url, max_pages=1)
    said = cli("check", out).stderr
    assert "--max-pages none" in said and "only part of the site" in said
    assert cli("check", out, "--format", "github").stdout.startswith("::warning title=Only part")
    site.routes["/a"] = page("<meta name=robots content=nofollow><a href=/c>c</a>")
    said = cli("check", site.url).stderr
    assert "Not complete: nofollow kept the crawl from 1 URL." in said and "again with --ignore-robots" in said
