"""The folder is the site's history: undo, --as-of, keep and verify."""

import contextlib
import os
import shutil
import sqlite3
from datetime import datetime

import pytest
from simulator.machine import KILL, MISHAPS, Died
from simulator.undoing import outcome
from sites import error, file

import crawler
from crawler.errors import ConfigError, CrawlerError, FolderError
from crawler.runs.build import Mode
from crawler.store import parallel
from crawler.store.folder import CrawlFolder

pytestmark = pytest.mark.simulated

WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord"]
STORY = "The harbour office posts the tides and the opening hours on this board every single morning."
DAY = 24 * 3600


def edition(word, *, sheet="/site.css", rules="p{margin:0}", token=""):
    head = f'<meta name="csrf-token" content="{token}"><link rel="stylesheet" href="{sheet}">'
    return {
        "/": file(f'{head}<p>Welcome to the harbour. <a href="/notice">Notice</a>', "text/html"),
        "/notice": file(f"{head}<p>{STORY} Today: {word}.", "text/html"),
        sheet: file(rules, "text/css"),
    }


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def live_through(serve, crawl, simulation, out):
    """Crawl the first edition, and refresh for each other, a day apart. Gives the files after each."""
    site = serve({})

    def run(*editions, **settings):
        kept = []
        for routes in editions:
            site.routes.update(routes)
            crawl(site.url, **settings)
            kept.append(files_in(out / "pages"))
            if simulation:
                simulation.wait(DAY)
        return kept

    run.site = site
    return run


def notice(out, as_of):
    return crawler.open_folder(out).read("/notice", as_of=as_of).markdown.split()[-1].strip(".")


def test_undo_brings_back_every_byte_although_no_text_had_changed(live_through, out):
    deploys = [edition("amber", sheet=f"/{word}.css", rules=f".{word}{{}}") for word in WORDS[:3]]
    kept = live_through(*deploys, deploys[-1])
    for files in kept[1::-1]:
        assert crawler.open_folder(out).undo() == {"new": 1, "changed only in markup": 2}
        assert files_in(out / "pages") == files
    assert not (out / "previous").exists()
    with pytest.raises(CrawlerError, match="nothing to undo"):
        crawler.open_folder(out).undo()


@pytest.mark.parametrize("mishap", MISHAPS)
def test_an_undo_that_is_cut_short_at_any_step_loses_nothing(mishap, live_through, simulation, crawl, out, tmp_path):
    [first] = live_through(edition("amber"))
    before = outcome(out)
    live_through(edition("birch", sheet="/new.css"))
    after, ends = outcome(out), []
    for step in range(20):
        simulation.disk.sync()
        copy = shutil.copytree(out, tmp_path / str(step))
        with contextlib.suppress(Died, FolderError):
            simulation.undo(copy, mishap=mishap, at=step)
            break
        ends.append([after, before].index(outcome(copy)))
        crawl(mode=Mode.REFRESH, output=copy)
        simulation.undo(copy)
        assert files_in(copy / "pages") == first
    assert set(ends) == {0, 1} and outcome(copy) == before


def test_a_refresh_that_was_killed_at_any_step_can_be_undone(live_through, simulation, crawl, out, tmp_path):
    [first] = live_through(edition("amber"))
    live_through.site.routes.update(edition("birch", sheet="/new.css"))
    for step in range(100):
        copy = shutil.copytree(out, tmp_path / str(step))
        with contextlib.suppress(Died):
            simulation.crawl(mode=Mode.REFRESH, output=copy, mishap=KILL, at=step)
            break
        if simulation.undo(copy):
            assert outcome(copy) == outcome(out)
        assert files_in(copy / "pages") == first
    assert 10 < step < 99


def test_each_earlier_text_is_found_by_number_and_by_date(live_through, simulation, out):
    began = simulation.machine.clock.date()
    live_through(*map(edition, WORDS))
    assert [notice(out, number) for number in range(6)] == WORDS
    assert notice(out, datetime.fromtimestamp(began + 2.5 * DAY)) == "cedar"
    assert notice(out, str(datetime.fromtimestamp(began + DAY + 60).date())) == "birch"
    [change] = crawler.open_folder(out).diff(as_of=2).pages
    assert "birch" in change.diff and "cedar" in change.diff
    [change] = crawler.open_folder(out).diff(out, as_of=0).pages
    assert "amber" in change.diff and "fjord" in change.diff
    for as_of in 6, "2001-01-01":
        with pytest.raises(CrawlerError, match=r"the refreshes from 0 \(.*\) to 5"):
            notice(out, as_of)
    with pytest.raises(ConfigError, match="a date such as"):
        notice(out, "last week")


def test_a_mirror_of_an_earlier_time_has_its_pages_and_styles(live_through, out, tmp_path, monkeypatch):
    live_through(edition("amber", rules=".amber{}"), edition("birch", rules=".birch{}"), {"/notice": error(404)})
    monkeypatch.setattr(parallel, "SMALL_WORK", 0)  # each worker opens the folder for itself
    crawler.open_folder(out).export(tmp_path / "mirror", "mirror", as_of=0)
    held = b"".join(files_in(tmp_path / "mirror").values())
    assert b"Today: amber" in held and b".amber{}" in held and b"birch" not in held
    with pytest.raises(CrawlerError, match="gone"):
        notice(out, 2)


def test_keep_drops_what_is_older_but_for_two_undos(live_through, out):
    live_through(*map(edition, WORDS), keep=1)
    assert [notice(out, number) for number in (3, 4)] == ["delta", "ember"]
    assert len(files_in(out / "previous")) == 2
    with pytest.raises(CrawlerError, match="from 3"):
        notice(out, 2)


def test_versions_that_differ_only_in_a_token_are_kept_once(live_through, out):
    words = ["amber"] * 4 + ["birch"] * 5
    editions = [edition(word, sheet=f"/site.css?v={n}", token=f"{n:032x}") for n, word in enumerate(words)]
    kept = live_through(*editions)
    assert [notice(out, number) for number in range(9)] == words
    assert len(files_in(out / "previous")) == 3 + 2 * 2  # the three texts, and both pages for two undos
    assert len({path.stat().st_ino for path in (out / "pages").rglob("*.css")}) == 1
    folder = crawler.open_folder(out)
    for files in kept[-2], kept[-3]:
        folder.undo()
        assert files_in(out / "pages") == files
    folder.undo()
    assert notice(out, None) == "birch" and not folder.verify().damaged


def test_a_page_keeps_the_version_that_names_the_styles_of_its_day(live_through, out, tmp_path):
    live_through(*(edition("amber", sheet=f"/{word}.css", rules=f".{word}{{}}") for word in WORDS))
    crawler.open_folder(out).export(tmp_path / "mirror", "mirror", as_of=1)
    assert b"birch.css" in next((tmp_path / "mirror").rglob("notice.html")).read_bytes()


@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(b"other")])
def test_verify_names_a_damaged_earlier_version(damage, live_through, out):
    live_through(edition("amber"), edition("birch"))
    folder = crawler.open_folder(out)
    assert folder.verify() == crawler.Verification(4, [])
    [kept] = files_in(out / "previous")
    damage(out / "previous" / kept)
    [found] = folder.verify().damaged
    assert (found.url, found.file, found.as_of) == (live_through.site.url + "notice", f"previous/{kept}", 0)
    with pytest.raises(CrawlerError, match="damaged"):
        notice(out, 0)


def test_a_folder_on_a_full_disk_can_be_read(live_through, cli, out):
    resource = pytest.importorskip("resource")
    live_through(edition("amber"), edition("birch"))
    copy = shutil.copytree(out, out.with_name("copy"), ignore=shutil.ignore_patterns("crawl.db*"))
    with CrawlFolder(out) as folder, contextlib.closing(sqlite3.connect(copy / "crawl.db")) as database:
        folder.database.connection.backup(database)  # with no log beside it, as after a run

    def let_no_file_grow():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert "birch" in cli("diff", copy, preexec_fn=let_no_file_grow).stdout
    assert "previous/" in cli("export", copy, "--as-of=0", "--format=csv", "-o-", preexec_fn=let_no_file_grow).stdout


def test_a_first_crawl_keeps_no_history(serve, crawl, out):
    folder = crawl(serve(edition("amber")).url)
    assert not folder.database.value("SELECT 1 FROM sqlite_master WHERE name GLOB 'past_*'")
    assert folder.before_refresh() is None and notice(out, 0) == "amber"
