"""index.db is disposable: nothing that happens to it changes an answer."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sites import links, page, story

import crawler
from crawler.index import texts
from crawler.store import text_index
from crawler.store.scratch.catalogue import Catalogue

PATHS = [f"/{number}" for number in range(12)]


@pytest.fixture
def site(serve):
    return serve({"/": links(*PATHS)} | {path: page(f"<h1>{path}</h1><p>harbour {story(path)}") for path in PATHS})


@pytest.fixture
def folder(site, out):
    return crawler.run(site.url, output=out)


@pytest.fixture
def converted(monkeypatch):
    urls, convert = [], texts.convert
    monkeypatch.setattr(
        texts, "convert", lambda folder, recipe: urls.append(recipe.record.url) or convert(folder, recipe)
    )
    return urls


def answers(folder):
    return folder.search("harbour", 50), list(folder.chunks()), folder.read("/3")


def test_a_crawl_makes_no_index_and_each_page_is_read_once(site, folder, out, converted, tmp_path):
    assert not (out / "index.db").exists()
    folder.export(tmp_path / "all.md")
    answers(folder)
    assert len(converted) == len(PATHS) + 1
    converted.clear()
    site.routes["/3"] = page("<h1>/3</h1><p>harbour, anew")
    crawler.refresh(out)
    answers(folder)
    assert converted == [site.url + "3"]
    with sqlite3.connect(out / "index.db") as index:
        assert index.execute("SELECT count(*) FROM texts").fetchone() == (len(PATHS) + 1,)


def change(query):
    def run(path):
        with sqlite3.connect(path) as index:
            index.execute(query)

    return run


MISHAPS = {
    "deleted": lambda path: path.unlink(),
    "overwritten": lambda path: path.write_bytes(b"no database" * 999),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:20_000]),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:9000].ljust(path.stat().st_size, b"\0")),
    "garbled": change("UPDATE texts SET text = x'c1'"),
    "of another version": change("UPDATE meta SET value = '0' WHERE name = 'edition'"),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_spoilt_index_is_made_again(folder, out, mishap):
    before = answers(folder)
    MISHAPS[mishap](out / "index.db")
    assert answers(folder) == before


def test_it_can_be_deleted_while_it_is_written(folder, out, monkeypatch):
    add, calls = text_index.IndexFile.add, []

    def add_after_deleting(self, batch):
        if len(calls) == 1:
            (out / "index.db").unlink()
        calls.append(batch)
        return add(self, batch)

    monkeypatch.setattr(texts, "_BATCH_TEXTS", 3)
    monkeypatch.setattr(text_index.IndexFile, "add", add_after_deleting)
    assert len(folder.search("harbour", 50)) == len(PATHS)


@pytest.mark.parametrize("step", [(Catalogue, "add"), (Catalogue, "arrange")], ids=lambda step: step[1])
def test_it_can_be_deleted_or_emptied_during_an_export(folder, out, monkeypatch, step):
    before, done = list(folder.chunks()), getattr(*step)
    (out / "index.db").unlink()
    mishaps = [MISHAPS["deleted"] if step[1] == "add" else change("DELETE FROM texts")]

    def after_a_mishap(*arguments):
        while mishaps:
            mishaps.pop()(out / "index.db")
        return done(*arguments)

    monkeypatch.setattr(texts, "_BATCH_TEXTS", 3)
    monkeypatch.setattr(*step, after_a_mishap)
    assert list(folder.chunks()) == before
    assert not mishaps


def test_an_export_is_the_same_whichever_texts_it_finds_ready(folder, out, tmp_path):
    first = folder.export(tmp_path / "first.md", content="nothing")
    change("DELETE FROM texts WHERE id % 2")(out / "index.db")
    second = folder.export(tmp_path / "second.md", content="nothing")
    assert second.notes == first.notes != []
    assert (tmp_path / "second.md").read_bytes() == (tmp_path / "first.md").read_bytes()


def test_a_kill_amid_a_transaction_spoils_nothing(folder, out):
    program = """if True:
        import os, sys, crawler
        from crawler.index import texts
        from crawler.store.text_index import IndexFile
        texts._BATCH_TEXTS, run, calls = 3, IndexFile._run, []
        def run_and_die(self, query, *parameters, **options):
            rows = run(self, query, *parameters, **options)
            calls.extend([query] * query.startswith("INSERT INTO passages"))
            return rows if len(calls) < 2 else os._exit(9)
        IndexFile._run = run_and_die
        crawler.open_folder(sys.argv[1]).search("harbour")"""
    assert subprocess.run([sys.executable, "-c", program, out], timeout=100).returncode == 9
    after = answers(folder)
    (out / "index.db").unlink()
    assert after == answers(folder)


def test_several_may_build_it_at_once(folder, monkeypatch):
    monkeypatch.setattr(texts, "_BATCH_TEXTS", 2)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(answers, [folder] * 4)
    assert len(first[0]) == len(PATHS) and others == [first] * 3


@pytest.mark.parametrize("has_index", [False, True])
def test_a_folder_that_cannot_be_written_still_works(folder, out, monkeypatch, converted, has_index):
    if has_index:
        list(folder.chunks())
    connect, before = sqlite3.connect, sorted(out.glob("index.db*"))

    def read_only(path, *arguments, **options):  # permissions do not hold for root
        if path == out / "index.db":
            return connect(f"{path.as_uri()}?mode=ro", *arguments, uri=True, **options)
        return connect(path, *arguments, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert len(answers(folder)[0]) == len(PATHS)
    assert sorted(out.glob("index.db*")) == before and len(converted) == len(PATHS) + 1


def test_a_link_in_its_place_is_not_followed(folder, out, tmp_path):
    (out / "index.db").symlink_to(tmp_path / "elsewhere")
    assert folder.search("harbour") and not (tmp_path / "elsewhere").exists()


def test_it_works_beside_a_running_crawl(site, out):
    counts = [len(crawler.open_folder(out).search("harbour", 50)) for _ in crawler.crawl(site.url, output=out)]
    assert counts == sorted(counts) and len(crawler.open_folder(out).search("harbour", 50)) == len(PATHS)


def test_a_damaged_file_costs_a_search_only_itself_and_is_named(folder, out, cli):
    next((out / "pages").rglob("3.html")).write_bytes(b"")
    done = cli("search", out, "harbour", "--limit", 50)
    assert "3.html is damaged" in done.stderr and done.stdout.count("http://") == len(PATHS) - 1
