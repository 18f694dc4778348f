"""A folder that is not ours to write is refused, and left as it was."""

import contextlib
import json
import os
import sqlite3
import threading
from pathlib import Path

import pytest
from sites import links, page

import crawler
from crawler.errors import ConfigError, FolderError
from crawler.runs.build import Mode, open_crawl
from crawler.runs.plan import make_plan
from crawler.store.folder import CrawlFolder


def snapshot(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def execute(folder, *statement):
    with contextlib.closing(sqlite3.connect(folder / "crawl.db")) as connection, connection:
        connection.execute(*statement)


@pytest.fixture
def site(serve, crawl):
    """A site whose first page has been crawled into `out`."""
    site = serve({"/": links("/a"), "/a": page()})
    crawl(site.url, max_pages=1).close()
    site.seen.clear()
    return site


@pytest.fixture
def refused(crawl, out):
    def check(message, *urls, **settings):
        before = snapshot(out.parent)
        with pytest.raises((FolderError, ConfigError), match=message):
            crawl(*urls, **settings)
        assert snapshot(out.parent) == before

    return check


def test_a_moved_folder_is_resumed(site, crawl, out):
    moved = out.rename(out.with_name("moved #1 ?100% é"))
    folder = crawl(mode=Mode.RESUME, output=moved, max_pages="none")
    assert [folder.body(record) for record in folder.records()] == [site.routes["/"].body, site.routes["/a"].body]
    assert site.paths == ["/a"] and not out.exists()


def test_an_empty_folder_and_missing_parents_are_fine(serve, crawl, out):
    site = serve({"/": page()})
    out.mkdir()
    assert crawl(site.url).status().pages == crawl(site.url, output=out.parent / "a" / "b").status().pages == 1


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "pages", "crawl.db.new.notes"])
def test_someone_elses_files(serve, refused, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    refused("other files", serve({}).url)
    refused("not a crawl folder", mode=Mode.RESUME)
    refused("is a file|looks like a file", serve({}).url, output=out / name)


def test_a_different_crawl(site, refused):
    refused("different crawl", site.url + "a")


@pytest.mark.parametrize("log_left", [False, True])
def test_a_mistyped_entry_that_got_nothing_can_be_corrected(serve, crawl, out, log_left):
    site = serve({"/docs": page()})
    folder = crawl(site.url + "dcos")
    crawl(mode=Mode.RESUME).close()
    log = (out / "crawl.db-wal").read_bytes()  # it outlasts the run, as a reader has the folder open
    folder.close()
    if log_left:  # as after a kill
        (out / "crawl.db-wal").write_bytes(log)
    assert [(record.url, record.state) for record in crawl(site.url + "docs").records()] == [
        (site.url + "docs", "saved")
    ]


def test_a_live_folder(site, refused, out):
    with open_crawl(make_plan({"output": str(out)}, existing=True), Mode.RESUME):
        before = {path: state for path, state in snapshot(out).items() if path.name != "crawl.db-shm"}
        with pytest.raises(FolderError, match="in use"), open_crawl(make_plan({"output": str(out)}), Mode.CRAWL):
            pass
        assert before.items() <= snapshot(out).items()


def test_a_newer_format(site, refused, out):
    execute(out, "PRAGMA user_version = 999")
    refused("newer format", site.url)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data[:-4096] + b"\xff" * 4096,
        lambda data: data[:68] + bytes(4) + data[72:],
    ],
    ids=["empty", "text", "cut", "overwritten", "last page", "another program's"],
)
def test_a_damaged_database(site, refused, out, damage):
    (out / "crawl.db").write_bytes(damage((out / "crawl.db").read_bytes()))
    refused("damaged", site.url)
    refused("damaged", mode=Mode.RESUME)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE meta SET value = '{\"urls' WHERE name = 'settings'",
        "UPDATE meta SET value = '{}' WHERE name = 'settings'",
        "DELETE FROM meta",
        "DROP TABLE urls",
    ],
)
def test_a_database_whose_contents_are_damaged(site, refused, out, statement):
    execute(out, statement)
    refused("damaged", site.url)


def test_a_folder_cannot_name_code_or_an_environment_variable(site, crawl, out, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "user:secret")
    (tmp_path / "spider.py").write_text("raise SystemExit('the spider ran')")
    secret = {"env": "SECRET"}
    settings = {"urls": [site.url], "spider": str(tmp_path / "spider.py"), "headers": {"X": secret}, "proxy": secret}
    execute(out, "UPDATE meta SET value = ? WHERE name = 'settings'", [json.dumps(settings)])
    assert crawl(mode=Mode.RESUME).status().pages == 2
    assert "secret" not in str(site.seen)


def test_nothing_is_written_through_a_link_that_leaves_the_folder(site, crawl, out, tmp_path):
    host = next((out / "pages").iterdir())
    host.symlink_to(host.rename(tmp_path / "elsewhere"))
    with pytest.raises(FolderError, match="outside itself"):
        crawl(mode=Mode.RESUME, max_pages="none")
    assert os.listdir(tmp_path / "elsewhere") == ["index.html"]


def test_a_database_that_is_a_link_to_another_crawls(site, refused, out):
    (out / "crawl.db").symlink_to((out / "crawl.db").rename(out.parent / "mine.db"))
    refused("crawl.db is a symbolic link", mode=Mode.REFRESH)
    with pytest.raises(FolderError, match="symbolic link"):
        CrawlFolder(out)


@pytest.mark.parametrize("name", ["crawl.db-wal", "crawl.db-shm", "crawl.lock", "crawl.deaths", "cookies.txt"])
def test_no_other_file_of_a_run_is_written_through_a_link(site, crawl, out, name):
    (notes := out.parent / "notes.txt").write_text("mine")
    (out / name).unlink(missing_ok=True)
    (out / name).symlink_to(notes)
    site.routes["/a"] = page(headers={"Set-Cookie": "a=b"})
    with contextlib.suppress(FolderError):  # it may refuse the link, or replace it
        crawl(mode=Mode.RESUME, max_pages="none").close()
    assert notes.read_text() == "mine"


def test_reading_leaves_no_trace(site, out):
    before = snapshot(out)
    with CrawlFolder(out) as folder:
        assert folder.status().pages == 1
    assert snapshot(out) == before


def test_opening_a_folder_leaves_a_running_crawl_its_locks(serve, out):
    def held():
        inode = f":{(out / 'crawl.db').stat().st_ino} "
        return sum(inode in line for line in Path("/proc/locks").read_text().splitlines())

    looked = threading.Event()
    site = serve({"/": links("/last"), "/last": lambda seen: looked.wait(60) and page()})
    pages = iter(crawler.crawl(site.url, output=out))
    next(pages)
    try:
        assert held()
        assert crawler.open_folder(out).status.state == "running"
        assert held()
    finally:
        looked.set()
        list(pages)
