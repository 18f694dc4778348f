"""An export that is stopped leaves a site's folder as it was, or as it is to be."""

import contextlib
import itertools
import os
import shutil
import sys

import pytest
from sites import error, links, page

import crawler
from crawler.store import disks

pytestmark = pytest.mark.simulated


class Killed(BaseException):
    pass


def held_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def exported(serve, crawl, out, tmp_path):
    """A mirror with a file of the user's in it, of a crawl that has since been refreshed. Gives the site's folder."""
    site = serve(
        {"/": links("/a", "/b/c", "/d/e")} | {path: page(f"Spring at {path}") for path in ("/a", "/b/c", "/d/e")}
    )
    crawl(site.url)
    crawler.open_folder(out).export(tmp_path / "mirror", "mirror")
    site.routes |= {"/a": page("Winter at last"), "/b/c": page("Winter here too"), "/d/e": error(404)}
    crawl(site.url)
    folder = next((tmp_path / "mirror").glob("127*"))
    (folder / "b/notes.txt").write_text("mine")
    return folder


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot swap two folders")
def test_a_stop_at_any_step_leaves_one_version_whole(exported, out, tmp_path, monkeypatch):
    old, left = held_in(exported), []
    for steps in itertools.count():
        copy, countdown = shutil.copytree(exported.parent, tmp_path / str(steps)), itertools.count(steps, -1)

        def replace(*paths, countdown=countdown, replace=os.replace):
            if not next(countdown):
                raise Killed
            replace(*paths)

        with contextlib.suppress(Killed), monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace)
            crawler.open_folder(out).export(copy, "mirror")
            break
        left.append(held_in(copy / exported.name))
        crawler.open_folder(out).export(copy, "mirror")
    new = held_in(copy / exported.name)
    assert {[old, new].index(each) for each in left} == {0, 1}
    assert b"Spring" not in b"".join(new.values()) and b"mine" in new.values()


def test_a_disk_that_cannot_swap_folders_gets_the_same_files(exported, out, tmp_path, monkeypatch):
    crawler.open_folder(out).export(copy := shutil.copytree(exported.parent, tmp_path / "copy"), "mirror")
    monkeypatch.setattr(disks, "exchange", lambda one, other: False)
    crawler.open_folder(out).export(exported.parent, "mirror")
    assert held_in(exported.parent) == held_in(copy)
