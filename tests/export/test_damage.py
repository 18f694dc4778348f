"""Saved files that a power cut has damaged."""

import contextlib
import re
import shlex

import pytest
from sites import cached, error, file, links, page

from crawler.runs.build import Mode
from crawler.store import recovery
from crawler.store.database import Database
from crawler.store.folder import CrawlFolder

DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "missing": lambda path: path.unlink(),
}


@pytest.fixture
def site(serve, crawl):
    article = page('<title>A</title><p>Some words.</p><img src="/logo.png">', headers={"ETag": '"1"'})
    site = serve({"/": links("/a"), "/a": article, "/logo.png": file("png", "image/png")})
    crawl(site.url)
    return site


def saved(out, name):
    return next((out / "pages").rglob(name))


def contents(path):
    return {each: each.read_bytes() for each in [path, *path.rglob("*")] if each.is_file()}


def advice(done):
    return shlex.split(re.search(r"again: crawler (resume .*)", done.stderr)[1])


@pytest.mark.parametrize(
    ("kind", "name", "damage"),
    [
        ("mirror", "a.html", "zeroed"),
        ("mirror", "logo.png", "emptied"),
        ("warc", "logo.png", "zeroed"),
        ("markdown", "a.html", "missing"),
        ("sitemap", "a.html", "emptied"),
    ],
)
def test_an_export_keeps_the_earlier_one_and_its_advice_repairs_the_file(site, cli, out, tmp_path, kind, name, damage):
    export = ("export", out, "--format", kind, "-o", "made", "-q")
    cli(*export)
    earlier, path = contents(tmp_path / "made"), saved(out, name)
    body = path.read_bytes()
    DAMAGES[damage](path)
    (out / "index.db").unlink(missing_ok=True)  # or Markdown would not need the file

    done = cli(*export, code=1)
    assert name in done.stderr
    assert contents(tmp_path / "made") == earlier

    cli(*advice(done))
    assert path.read_bytes() == body
    cli(*export)


@pytest.mark.parametrize("command", [["check"], ["audit"], ["extract", "-c", "rules.toml"]])
def test_other_commands_tell_of_damage(site, cli, out, tmp_path, command):
    (tmp_path / "rules.toml").write_text('[[extract]]\nfields = { title = "title" }\n')
    DAMAGES["zeroed"](saved(out, "a.html"))
    done = cli(*command, out, code=1)
    assert "damaged" in done.stderr
    cli(*advice(done))
    cli(*command, out)


def test_a_repair_reaches_files_written_long_ago_and_asks_for_no_others(site, crawl, out, monkeypatch):
    monkeypatch.setattr(recovery, "_ALWAYS_CHECKED", 0)
    with contextlib.closing(Database(out)) as database:
        database.set("synced", database.value("SELECT max(seq) FROM names"))
        database.commit()
    DAMAGES["zeroed"](path := saved(out, "a.html"))
    site.seen.clear()

    crawl(mode=Mode.RESUME)
    assert site.paths == []
    assert crawl(mode=Mode.REPAIR).status().state == "complete"
    assert site.paths == ["/a"]
    assert path.read_bytes() == site.routes["/a"].body


def test_a_mirror_keeps_its_good_file_until_the_repair_succeeds(site, crawl, cli, out, tmp_path):
    export = ("export", out, "--format", "mirror", "-o", "made")
    cli(*export)
    DAMAGES["emptied"](saved(out, "logo.png"))
    logo, site.routes["/logo.png"] = site.routes["/logo.png"], error(500)
    crawl(mode=Mode.REPAIR, retries=0)

    done = cli(*export)
    assert next((tmp_path / "made").rglob("logo.png")).read_bytes() == b"png"

    site.routes["/logo.png"] = logo
    cli(*advice(done))
    assert "damaged" not in cli(*export).stderr


def test_a_file_that_a_refresh_replaces_meanwhile_is_not_damaged(site, crawl, out):
    with CrawlFolder(out) as folder:
        record = folder.find(site.url + "logo.png")
        site.routes["/logo.png"] = file("a new one", "image/png")
        crawl(mode=Mode.REFRESH)
        assert folder.body(record) == b"a new one"


def test_not_modified_does_not_vouch_for_a_damaged_file(serve, crawl):
    home = page("whole")
    site = serve({"/": cached(home)})
    folder = crawl(site.url)
    with open(folder.file_path(folder.find(site.url)), "r+b") as file:
        file.write(bytes(len(home.body)))
    folder = crawl(site.url)
    assert folder.body(folder.find(site.url)) == home.body
