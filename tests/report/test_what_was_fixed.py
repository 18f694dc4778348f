"""What `check` and `status` say of a site whose owner mends it."""

import contextlib
import json
from argparse import ArgumentParser

import pytest
from simulator.machine import KILL, Died
from sites import cached, error, file, links, page, redirect, story

import crawler
from crawler.cli import check, status
from crawler.runs.build import Mode

pytestmark = pytest.mark.simulated


def article(name, *targets):
    return page(story(name) + "".join(f'<a href="{target}">{target}</a>' for target in targets))


def command(module, *words):
    module.add_arguments(parser := ArgumentParser())
    return module.run(parser.parse_args(list(map(str, words))))


def paths(findings):
    return sorted("/" + each.url.split("/", 3)[3] for each in findings)


def test_check_tells_what_is_fixed_and_what_is_new(serve, crawl, out, capsys):
    site = serve({"/": article("home", "/abuot", "/legal", "/lost", "/guide#setup"), "/guide": article("guide")})
    crawl(site.url)
    assert not any(each.new for each in crawler.check(out).broken)
    site.routes |= {"/": article("home", "/legal", "/lost", "/guide#setup", "/guide#end", "/typo")}
    site.routes |= {"/legal": article("legal"), "/guide": page(story("guide") + "<h2 id=setup>Setup</h2>")}
    crawl(mode=Mode.REFRESH)
    result = crawler.check(out)
    assert paths(result.fixed) == ["/abuot", "/guide#setup", "/legal"]
    assert paths(each for each in result.broken if each.new) == ["/guide#end", "/typo"] and len(result.broken) == 3
    assert command(check, out) == 3
    printed = capsys.readouterr()
    assert f"Broken, new: {site.url}typo" in printed.out and f"Fixed: {site.url}legal" in printed.out
    assert "3 fixed, 2 new" in printed.err
    command(check, out, "--json")
    assert len(json.loads(capsys.readouterr().out)["fixed"]) == 3


def test_a_url_that_nothing_leads_to_is_no_error_until_something_does_again(serve, crawl):
    def sitemap(*listed):
        entries = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in listed)
        return file(f"<urlset>{entries}</urlset>", "application/xml")

    def faults(folder):
        return paths(record for record in folder.records() if record.state in ("error", "failed", "redirected"))

    routes = {"/old": redirect("/lost", 301), "/kept": redirect("/missing", 301), "/crash": error(500)}
    site = serve(routes | {"/": article("home", "/typo", *routes)})
    site.routes["/sitemap.xml"] = sitemap("listed", "unlisted")
    assert len(faults(crawl(site.url, retries=0))) == 8
    site.routes |= {"/": article("home", "/kept"), "/sitemap.xml": sitemap("listed")}
    folder = crawl(mode=Mode.REFRESH)
    assert faults(folder) == ["/kept", "/listed", "/missing"] and folder.status().state == "complete"
    site.routes["/"] = article("home", "/kept", "/typo")
    assert "/typo" in faults(crawl(mode=Mode.REFRESH))


def test_a_page_that_comes_back_unchanged_brings_its_broken_link_back(serve, crawl, out):
    fair = cached(article("fair", "/lost"))
    site = serve({"/": article("home", "/fair", "/a", "/b"), "/fair": fair, "/a": article("a"), "/b": article("b")})
    crawl(site.url)
    del site.routes["/fair"]
    folder = crawl(mode=Mode.REFRESH)
    assert folder.status().counts["error"] == 0 and paths(crawler.check(out).broken) == ["/fair"]
    assert [(each.state, each.status) for each in folder.records() if each.url.endswith("/lost")] == [("gone", 404)]
    site.routes["/fair"] = fair
    crawl(mode=Mode.REFRESH)
    assert paths(crawler.check(out).broken) == ["/lost"]


@pytest.mark.parametrize("step", [3, 8, 14])
def test_half_a_refresh_hides_no_fault_and_mends_none(serve, crawl, simulation, out, step):
    leaves = {f"/{n}": article(n, "/lost", "/old") for n in range(20)}
    crawl(serve({"/": links(*leaves), "/old": redirect("/crash"), "/crash": error(500)} | leaves).url, retries=0)
    with contextlib.suppress(Died):
        simulation.crawl(mode=Mode.REFRESH, output=out, mishap=KILL, at=step)
    result = crawler.check(out)
    assert result.crawl == "stopped" and paths(result.broken) == ["/lost", "/old"] and not result.fixed


def test_every_link_of_a_page_to_a_broken_target_is_listed(serve, crawl, out):
    markup = "<a href=/lost>A</a><a href=lost#x>B</a><a href=/lost>A</a><img src=/lost alt=C>"
    markup += "<a href=#no>D</a><a href=/#no>E</a>"
    crawl(serve({"/": page(markup)}).url)
    target, anchor = crawler.check(out).broken
    assert [(place.text, place.times) for place in target.found_on] == [("A", 2), ("B", 1), ("C", 1)]
    assert target.pages == 1 and [place.text for place in anchor.found_on] == ["D", "E"]


def test_links_that_redirect_permanently_can_be_listed_and_do_not_fail_a_check(serve, crawl, out, capsys):
    routes = {"/old": redirect("/new", 301), "/new": redirect("/today"), "/latest": redirect("/today")}
    site = serve(routes | {"/": article("home", "/old", "/latest"), "/today": article("today")})
    crawl(site.url)
    (moved,) = crawler.check(out, redirects=True).redirected
    assert (moved.url, moved.status, moved.redirects_to) == (f"{site.url}old", 301, f"{site.url}new")
    assert moved.found_on[0].url == site.url and not crawler.check(out).redirected
    assert command(check, out, "--redirects") == 0 and f"Redirected: {site.url}old" in capsys.readouterr().out
    site.routes["/"] = article("home", "/old#nowhere")
    crawl(mode=Mode.REFRESH)
    assert paths(crawler.check(out, redirects=True).broken) == ["/old#nowhere"]


def test_a_limit_is_named_before_a_failure_with_a_command_that_gets_the_rest(serve, crawl, out, capsys):
    leaves = {f"/{n}": article(n) for n in range(9)}
    site = serve({"/": links("/crash", *leaves), "/crash": error(500)} | leaves)
    crawl(site.url, max_pages=4, retries=0)
    command(status, out)
    verdict, advice, _ = capsys.readouterr().out.splitlines()[-3:]
    assert verdict == "Not complete: 6 URLs beyond --max-pages; 1 URL failed."
    assert advice.endswith(f"crawler resume {out} --max-pages none --retry-failed")
    site.routes["/crash"] = article("mended")
    after = crawl(mode=Mode.RETRY_FAILED, max_pages="none").status()
    assert (after.state, after.pages) == ("complete", 11)
