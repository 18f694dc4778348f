"""Folders that a released crawler wrote must open whole, and go on. freeze_folders.py made them."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
from importlib.util import find_spec

import pytest
import released_sites as released
from released_sites import ACTIONS_FETCHED, ACTIONS_QUEUED, ORIGIN

import crawler
from crawler.policy.tokens import without_tokens
from crawler.store import database, past

LOOP = ["/loop/", "/loop/more/", "/loop/more/more/"]
PAGES = {
    "finished": ["/", "/frame", "/about", "/nofollow", "/target", "/unlinked", "/behind-unlinked", *LOOP],
    "killed": ["/", "/1", "/2", *ACTIONS_FETCHED],
    "spider": ["/", "/a"],
    "rendered": ["/", "/first"],
}
COUNTS = {
    "finished": {"saved": 14, "redirected": 2, "error": 1, "gone": 1, "skipped": 4, "set aside": 1},
    "killed": {"saved": 6, "queued": 5},
    "spider": {"saved": 2, "queued": 4},
    "rendered": {"saved": 2, "queued": 1},
}
TAGS = ["new", "é"]
ITEMS = [{"url": f"{ORIGIN}/"}, {"url": f"{ORIGIN}/a", "number": 0, "tags": TAGS}]


@pytest.fixture(params=released.FOLDERS, ids="format {}".format)
def format(request):
    return request.param


@pytest.fixture
def thaw(out, format):
    """Copy a frozen folder to `out`. Even SQLite's reading could change the original."""
    return lambda name: shutil.copytree(released.FOLDERS[format] / name, out)


@pytest.fixture
def go_on(serve, cli, out):
    """Run a command on `out` with its site served, and give the paths that were asked for, sorted."""

    def run(routes, command, *flags, code=0):
        proxy = serve(released.proxied(routes))
        cli(command, out, *flags, code=code, env=released.environment(proxy))
        asked = [path.removeprefix(ORIGIN) for path in proxy.paths]
        return sorted(path for path in asked if path not in ("/robots.txt", "/sitemap.xml"))

    return run


@pytest.fixture
def rows(cli, out):
    def export():
        lines = cli("export", out, "--format", "jsonl", "-o", "-").stdout.splitlines()
        return {row["url"].removeprefix(ORIGIN): row for row in map(json.loads, lines)}

    return export


def bodies(folder):
    return {page.url.removeprefix(ORIGIN): page.body for page in crawler.open_folder(folder).pages()}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", PAGES)
def test_it_opens_whole(name, format, thaw, cli, rows):
    folder, routes = thaw(name), getattr(released, name)()
    due, pages = COUNTS[name], PAGES[name]
    if (format, name) == (2, "killed"):  # that release left the actions alone
        due, pages = {"saved": 3, "queued": 2, "skipped": 6}, pages[:3]
    counts = json.loads(cli("status", folder, "--json").stdout)["counts"]
    assert {state: count for state, count in counts.items() if count} == due
    saved = {path: (folder / row["file"]).read_bytes() for path, row in rows().items() if row["state"] == "saved"}
    assert len(saved) == due["saved"]
    assert saved.items() <= {(without_tokens(path), getattr(each, "body", None)) for path, each in routes.items()}
    assert sorted(bodies(folder)) == sorted(map(without_tokens, pages))
    assert list(crawler.open_folder(folder).items()) == (ITEMS if name == "spider" else [])


@pytest.mark.parametrize("name", PAGES)
def test_reading_changes_no_byte(name, format, thaw, cli):
    folder = thaw(name)
    cli("status", folder)
    cli("why", folder, f"{ORIGIN}/")
    cli("export", folder, "--format", "mirror", "-o", "mirror")
    cli("export", folder, "--items", "-o", "items.json")
    assert bodies(folder)
    before, after = contents(released.FOLDERS[format] / name), contents(folder)
    assert before.keys() == after.keys()
    assert {path for path in before if before[path] != after[path]} <= {"crawl.db-shm"}  # SQLite's scratch file


def test_a_finished_folder_keeps_what_it_knew_of_each_url(thaw, rows):
    thaw("finished")
    found = rows()
    expected = {
        "/frame": ("saved", None, 0),
        "/moved": ("redirected", None, 1),
        "/target": ("saved", None, 1),
        "/missing": ("error", "404 Not Found", 1),
        "/old": ("gone", "404 Not Found", 1),
        "/logout": ("skipped", "action", 1),
        "/private": ("skipped", "forbidden by robots.txt", 1),
        "http://elsewhere.test/": ("skipped", "on another site", 1),
        "/behind-nofollow": ("skipped", "nofollow", 2),
        "/unlinked": ("saved", None, None),
        "/behind-unlinked": ("saved", None, None),
        "/loop/more/more/more/": ("set aside", "looks like a trap: endless chain", 4),
    }
    assert {path: tuple(found[path][key] for key in ("state", "reason", "depth")) for path in expected} == expected
    assert found["/moved"]["location"] == f"{ORIGIN}/moved-again"
    assert (found["/about"]["title"], found["/about"]["referrer"]) == ("About", f"{ORIGIN}/")


def test_a_finished_folder_fetches_only_what_new_settings_revive(thaw, go_on):
    thaw("finished")
    assert go_on(released.finished(), "resume", code=3) == []
    assert go_on(released.finished(), "resume", "--ignore-robots", code=3) == ["/behind-nofollow", "/private"]


def test_a_finished_folder_refreshes_with_nothing_changed(thaw, go_on):
    folder = thaw("finished")
    pages = contents(folder / "pages")
    asked = go_on(released.finished(), "refresh", code=3)
    assert set(asked) >= set(PAGES["finished"]) and len(asked) == len(set(asked))
    assert "/logout" not in asked
    assert contents(folder / "pages") == pages


def test_a_killed_crawl_goes_on(thaw, go_on):
    folder, routes = thaw("killed"), released.killed()
    assert [path for path in go_on(routes, "resume") if path not in ACTIONS_QUEUED] == ["/3", "/4", "/5"]
    assert bodies(folder).items() >= {(path, routes[path].body) for path in ("/", "/1", "/2", "/3", "/4", "/5")}


def test_actions_that_an_earlier_release_followed_or_queued_are_never_requested(thaw, go_on):
    thaw("killed")
    asked = go_on(released.killed(), "resume") + go_on(released.killed(), "refresh")
    assert "/1" in asked
    assert [path for path in asked if path in ACTIONS_FETCHED + ACTIONS_QUEUED] == []


def test_a_spiders_queued_requests_go_on(thaw, go_on):
    folder = thaw("spider")
    assert go_on(released.spider(), "resume", "--spider", released.SPIDER) == ["/b", "/c", "/search", "/search"]
    items = [json.loads(line) for line in (folder / "items.jsonl").read_bytes().splitlines()]
    assert items == [
        *ITEMS,
        {"url": f"{ORIGIN}/b", "number": 1, "tags": TAGS},
        {"url": f"{ORIGIN}/c", "number": 2, "tags": TAGS},
        {"word": "fern", "answer": "POST q=fern fern"},
        {"word": "moss", "answer": "POST q=moss moss"},
    ]


@pytest.mark.skipif(not shutil.which("chromium") or not find_spec("playwright"), reason="needs a browser")
def test_a_rendered_crawl_goes_on_rendering(thaw, go_on):
    folder = thaw("rendered")
    assert go_on(released.rendered(), "resume") == ["/second", "/third"]
    pages = {page.url: page.css("a::attr(href)").getall() for page in crawler.open_folder(folder).pages()}
    assert (pages[f"{ORIGIN}/"], pages[f"{ORIGIN}/second"]) == (["/first", "/second"], ["/third"])


def test_a_refresh_of_format_2_can_be_compared_and_undone(out, cli, go_on):
    folder = shutil.copytree(released.FOLDERS[2] / "edited", out)
    pages = json.loads(cli("diff", folder, "--json").stdout)["pages"]
    changes = {page["url"].removeprefix(ORIGIN): page["change"] for page in pages}
    assert changes == {"/hours": "changed", "/holidays": "new", "/offer": "gone", "/staff": "moved"}
    assert "-We open at nine" in next(page["diff"] for page in pages if page["change"] == "changed")
    refreshed = bodies(folder)
    assert "nine" in crawler.open_folder(folder).read("/hours", as_of=0).markdown
    assert not crawler.open_folder(folder).verify().damaged
    cli("undo", folder)
    assert bodies(folder) == {path: answer.body for path, answer in released.edited(refreshed=False).items()}
    go_on(released.edited(), "refresh")
    assert bodies(folder) == refreshed


def layout(folder):
    """Each table's columns, and all that is derived from them."""
    with contextlib.closing(sqlite3.connect(folder / "crawl.db")) as connection:
        parts = connection.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
        columns = {name: connection.execute(f"PRAGMA table_info({name})").fetchall() for _, name, _ in parts}
        return {name: columns[name] if kind == "table" else sql for kind, name, sql in parts}


def test_a_migrated_folder_is_laid_out_as_a_new_one(thaw, tmp_path):
    database.create(tmp_path, {"settings": {"urls": [ORIGIN]}, "needs": {}})
    for each in (folder := thaw("finished")), tmp_path:
        with contextlib.closing(database.Database(each)) as opened:
            past.make_tables(opened)
    assert layout(folder) == layout(tmp_path)


KILLED_AT_A_STEP = """
import os, pathlib, sys
from crawler.store import database

connect, steps = database._connect, int(sys.argv[2])


def count_down(statement):
    global steps
    if (steps := steps - 1) == 0:
        os.kill(os.getpid(), 9)


def watched(*arguments):
    connection = connect(*arguments)
    connection.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
    connection.set_trace_callback(count_down)
    return connection


database._connect = watched
database.Database(pathlib.Path(sys.argv[1]))
"""


def test_a_kill_in_the_middle_of_a_migration_loses_nothing(format, thaw, rows):
    folder = thaw("finished")
    whole, formats = rows(), []
    for steps in (12, 20, 30, 45, 55):
        assert subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, folder, str(steps)]).returncode == -9
        formats.append(database.format_of(folder))
        assert rows() == whole
    assert formats[:4] == [format] * 4


def test_an_old_folders_tokens_are_not_shown(thaw, rows):
    thaw("killed")
    assert "8c1f04be7a" not in json.dumps([row | {"file": "", "title": ""} for row in rows().values()])
