"""A folder can be read whenever a run begins, ends or is killed, and the run comes to no harm by it."""

import contextlib
import os
import resource
import shutil
import sqlite3
import subprocess
import sys

import pytest

from crawler.store import database, disks
from crawler.store.database import Database

READERS = {
    "reader": lambda folder: Database(folder, read_only=True),
    "untouched": lambda folder: Database(folder, read_only=True, untouched=True),
}
each_reader = pytest.mark.parametrize("reader", READERS.values(), ids=READERS)


@pytest.fixture
def folder(out):
    out.mkdir()
    database.create(out, {"settings": {"urls": ["http://example.test/"]}, "needs": {}, "step": 0})
    return out


@pytest.fixture
def killed(folder, tmp_path):
    """A folder whose step 1 is in the log alone."""
    running = shutil.copytree(folder, tmp_path / "running")
    with contextlib.closing(begin_run(running)):
        return shutil.copytree(running, tmp_path / "killed")


@pytest.fixture(params=["local", "network", "read-only"])
def any_disk(request, monkeypatch):
    monkeypatch.setattr(disks, "is_on_network", lambda folder: request.param == "network")
    monkeypatch.setattr(os, "access", lambda *_: request.param != "read-only")


def begin_run(folder, step=1):
    run = Database(folder)
    run.set("step", step)
    run.commit()
    return run


def step_seen(opened):
    with contextlib.closing(opened):
        return opened.get("step")


@each_reader
@pytest.mark.parametrize("connection", [0, 1], ids=["for the format", "for the contents"])
def test_a_run_that_ends_just_before_a_connection(folder, any_disk, reader, connection, monkeypatch):
    run, connect, made = begin_run(folder), sqlite3.connect, []

    def connect_too_late(*arguments, **keywords):
        if len(made) == connection:
            run.close()
        made.append(arguments)
        return connect(*arguments, **keywords)

    monkeypatch.setattr(sqlite3, "connect", connect_too_late)
    assert step_seen(reader(folder)) == 1
    assert len(made) > connection


@each_reader
def test_a_run_that_ends_and_another_that_begins_as_a_folder_is_opened(folder, any_disk, reader, monkeypatch):
    first, connect, runs = begin_run(folder), sqlite3.connect, []

    def connect_between_runs(*arguments, **keywords):
        monkeypatch.setattr(sqlite3, "connect", connect)
        first.close()
        try:
            connection = connect(*arguments, **keywords)
            connection.execute("PRAGMA user_version")
            return connection
        finally:
            runs.append(begin_run(folder, 2))

    monkeypatch.setattr(sqlite3, "connect", connect_between_runs)
    assert step_seen(reader(folder)) == 2
    runs[0].close()


@each_reader
def test_a_run_that_begins_and_ends_beside_a_reader(folder, reader):
    with contextlib.closing(reader(folder)) as opened:
        opened.execute("BEGIN")
        assert opened.get("step") == 0
        begin_run(folder).close()
        opened.execute("PRAGMA shrink_memory")  # as a long read would empty the cache
        assert opened.get("step") == 0
        opened.commit()
        assert opened.get("step") == 1


@each_reader
def test_a_killed_run_is_resumed_beside_a_reader_in_the_same_process(killed, reader):
    with contextlib.closing(reader(killed)) as opened:
        assert opened.get("step") == 1
        assert step_seen(begin_run(killed, 2)) == 2


@pytest.mark.parametrize("has_index", [True, False])
def test_a_killed_runs_log_is_read_and_left_as_it_is(killed, any_disk, has_index):
    def contents():
        return [(killed / name).read_bytes() for name in ("crawl.db", "crawl.db-wal")]

    if not has_index:
        (killed / "crawl.db-shm").unlink()
    before = contents()
    assert step_seen(READERS["untouched"](killed)) == 1
    assert contents() == before


@each_reader
def test_a_finished_runs_folder_gains_no_file(folder, any_disk, reader):
    assert step_seen(reader(folder)) == 0
    assert os.listdir(folder) == ["crawl.db"]


def test_a_full_disk_is_read(folder, killed):
    script = """
import sys, pathlib
from crawler.store.database import Database
print(*(Database(pathlib.Path(path), read_only=True).get("step") for path in sys.argv[1:]))
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, folder, killed],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.stdout, done.stderr) == ("0 1\n", "")
