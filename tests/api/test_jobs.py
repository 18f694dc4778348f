"""Each job gives the library what its command prints."""

import asyncio
import json
import subprocess
import sys

import aiohttp
import msgspec
import pytest
from sites import error, file, links, page, redirect, story

import crawler


def article(name, more=""):
    return page(f"<title>{name}</title><h1>{name}</h1><p>{story(name)}</p>{more}")


@pytest.fixture
def site(serve):
    home = article("Home", "".join(f'<a href="/{name}">{name}</a>' for name in ("a", "b", "c", "lost")))
    return serve({"/": home} | {f"/{name}": article(name) for name in "abcde"})


@pytest.fixture
def folder(site, out):
    return crawler.run(site.url, output=out)


def test_check_and_audit_have_the_fields_of_their_json(site, folder, cli, tmp_path):
    result = folder.check()
    (finding,) = result.broken
    assert (finding.url, finding.status, finding.found_on[0].text) == (site.url + "lost", 404, "lost")
    known = tmp_path / "known.json"
    known.write_bytes(msgspec.json.encode(result))
    printed = json.loads(cli("check", folder.path, "--json", "--baseline", known).stdout)
    printed["broken"] = [each | {"new": False} for each in printed["broken"]]  # printed only after a refresh
    unprinted = {"urls": [], "fixed": [], "redirected": []}
    assert msgspec.to_builtins(folder.check(baseline=known)) == printed | unprinted
    assert folder.check(exclude="lost").broken == []
    audit = folder.audit()
    assert audit.findings and msgspec.to_builtins(audit) == json.loads(cli("audit", folder.path, "--json").stdout)


def test_a_site_a_list_and_built_files_are_checked_inside_a_running_loop(site, tmp_path):
    (tmp_path / "urls.txt").write_text(f"{site.url}a\n{site.url}lost\n")
    (tmp_path / "index.html").write_text(f'<a href="none.html">a</a> <a href="{site.url}lost">b</a>')

    async def main():
        assert [each.url for each in crawler.check(site.url).broken] == [site.url + "lost"]
        assert [each.verdict for each in crawler.check(urls_file=tmp_path / "urls.txt").urls] == ["good", "broken"]
        built = crawler.check(tmp_path, base_url="http://localhost:1/", external_links=True)
        assert {each.url for each in built.broken} == {"http://localhost:1/none.html", site.url + "lost"}
        assert crawler.audit(site.url).findings

    asyncio.run(main())


def test_a_check_that_sees_nothing_does_not_pass(serve, folder):
    site = serve({"/": error(403)})
    for job in crawler.check, crawler.audit:
        with pytest.raises(crawler.CrawlerError, match="could not") as raised:
            job(site.url)
        assert (raised.value.url, raised.value.status) == (site.url, 403)
    with pytest.raises(crawler.ConfigError, match="no effect"):
        folder.check(max_pages=3)


def test_a_refresh_its_changes_and_their_undoing(site, folder):
    assert folder.changes() == crawler.Changes()
    site.routes |= {"/a": article("a", '<p>Now open.</p><a href="/d">d</a>'), "/b": error(410), "/c": redirect("/")}
    a, b, c, d = (site.url + name for name in "abcd")
    assert crawler.refresh(folder.path).changes() == crawler.Changes(new=[d], changed=[a], gone=[b], moved=[c])
    assert "+Now open." in next(each.diff for each in folder.diff().pages if each.url == a)
    assert {(each.url, each.state) for each in folder.failures} == {(site.url + "lost", "error"), (b, "gone")}
    assert "410" in folder.why("/b")
    assert folder.undo() == {"new": 1, "changed": 1, "gone": 1, "moved": 1}
    assert folder.diff(folder).pages == []


def test_verify_names_what_is_damaged_until_it_is_repaired(site, folder, cli):
    assert folder.verify() == crawler.Verification(4, [])
    changed, missing = (next(folder.path.glob(f"pages/*/{name}.html")) for name in "ab")
    changed.write_bytes(changed.read_bytes().swapcase())
    missing.unlink()
    asked = len(site.seen)
    problems = {each.url: (folder.path / each.file, each.problem) for each in folder.verify().damaged}
    assert problems == {
        site.url + "a": (changed, "it is not what the site served"),
        site.url + "b": (missing, "it is missing"),
    }
    done = cli("verify", folder.path, code=1)
    assert site.url + "a" in done.stdout and "--repair" in done.stderr and len(site.seen) == asked
    kept, site.routes["/a"] = site.routes["/a"], error(500)
    assert [each.url for each in crawler.resume(folder.path, repair=True, retries=0).verify().damaged] == [
        site.url + "a"
    ]
    site.routes["/a"] = kept
    crawler.resume(folder.path, repair=True)
    assert json.loads(cli("verify", folder.path, "--json").stdout) == {"files": 4, "damaged": []}


def test_a_files_name_chooses_what_is_exported(folder, tmp_path):
    assert folder.export(tmp_path / "site-chunks.jsonl", chunk_size=500).noun == "chunk"
    assert "markdown" in json.loads((tmp_path / "site-chunks.jsonl").read_text().splitlines()[0])
    assert folder.export(tmp_path / "urls.jsonl", include="/a") == crawler.ExportResult(1, "URL", [], None)
    assert folder.export(tmp_path / "chunks.jsonl", "jsonl").noun == "URL"
    assert "--format links" in folder.export(tmp_path / "links.csv").notes[0]
    with pytest.raises(crawler.ConfigError, match="must be one of"):
        folder.export(tmp_path / "x", "output")


def test_the_report_and_the_saved_site(folder):
    async def entry_page():
        async with folder.serve() as address, aiohttp.request("GET", address) as response:
            return await response.text()

    assert "<h1>Home</h1>" in asyncio.run(entry_page())
    assert folder.report() == folder.path / "report.html" and "/lost" in folder.report().read_text()


def test_a_script_with_no_main_guard_runs_once_though_workers_are_started(serve, tmp_path):
    site = serve({"/": links(*range(12))} | {f"/{n}": file(story(n)) for n in range(12)})
    (tmp_path / "script.py").write_text(
        "import crawler\nfrom crawler.store import parallel\n"
        "parallel.BATCH_RECORDS, parallel.usable_cores = 1, lambda: 2\n"
        f"print('once')\nprint(crawler.check({site.url!r}).pages)\n"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "once\n1\n"
