"""A journal in a folder from someone else cannot make SQLite delete a file."""

import contextlib
import shutil
import sqlite3
import struct

import pytest
from sites import page

import crawler
from crawler.errors import FolderError
from crawler.store.answers import AnswerLog

MAGIC = bytes.fromhex("d9d505f920a163d7")


def search(folder):
    return crawler.open_folder(folder).search("harbour")


def plant(database, named):
    """A journal with no pages, as SQLite's file format lays it out, whose super-journal is `named`."""
    with contextlib.closing(sqlite3.connect(database)) as connection:
        pages, size = (connection.execute(f"PRAGMA page_{name}").fetchone()[0] for name in ("count", "size"))
    header, name = MAGIC + struct.pack(">5I", 0, 0, pages, 512, size), bytes(named)
    end = struct.pack(">I", 1) + name + struct.pack(">2I", len(name), sum(name)) + MAGIC
    database.with_name(f"{database.name}-journal").write_bytes(header.ljust(512, b"\0") + end)


@pytest.fixture
def folder(serve, crawl, out):
    crawl(serve({"/": page("<p>A harbour")}).url).close()
    search(out)
    AnswerLog(out).close()
    return out


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    return tmp_path / "notes.txt"


@pytest.mark.parametrize(("name", "use"), [("crawl.db", search), ("index.db", search), ("answers.db", AnswerLog)])
def test_a_planted_journal_is_refused(folder, notes, name, use):
    plant(folder / name, notes)
    with pytest.raises(FolderError, match=f"{name}-journal was not written by a crawler"):
        use(folder)
    assert notes.exists()


def test_so_is_one_behind_a_link(folder, notes):
    (folder / "crawl.db").symlink_to((folder / "crawl.db").rename(folder / "pages" / "hidden"))
    plant(folder / "pages" / "hidden", notes)
    with pytest.raises(FolderError, match="symbolic link"):
        search(folder)
    assert notes.exists()


def test_the_journal_of_a_killed_search_is_rolled_back(folder, tmp_path):
    with contextlib.closing(sqlite3.connect(folder / "index.db")) as index:
        index.execute("PRAGMA cache_size = 1")  # so that the change reaches the file before its commit
        index.execute("UPDATE texts SET text = zeroblob(1000000)")
        killed = shutil.copytree(folder, tmp_path / "killed")
    assert (killed / "index.db-journal").read_bytes().startswith(MAGIC)
    assert len(search(killed)) == 1
