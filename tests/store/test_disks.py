"""macOS, Windows and network disks, with stand-ins for what those systems do."""

import contextlib
import errno
import fcntl
import os
import platform
import sqlite3
from pathlib import PureWindowsPath

import pytest
from sites import links, page

from crawler.errors import FolderError
from crawler.runs.build import Mode
from crawler.store import disk, disks
from crawler.store.files import Files
from crawler.store.folder import CrawlFolder

F_FULLFSYNC = 51


@pytest.fixture
def flushed(monkeypatch):
    """The inodes that were flushed in macOS's way."""
    found = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda fd, command: command == F_FULLFSYNC and found.append(os.fstat(fd).st_ino)
    )
    return found


def test_macos_flushes_a_replacement_to_the_drive(tmp_path, flushed):
    os.mkdir((files := Files(tmp_path)).incoming)
    files.write("a/b", b"new", replace=True)
    assert flushed == [os.stat(files.path("a/b")).st_ino]


def test_macos_flushes_the_drive_after_a_sync(tmp_path, flushed, monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", lambda name: object())  # no syncfs
    monkeypatch.setattr(os, "sync", lambda: flushed.append("sync"))
    disk._sync(tmp_path)
    assert flushed == ["sync", tmp_path.stat().st_ino]


def test_a_file_system_that_cannot_flush_in_full_is_still_synced(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", -1, raising=False)
    monkeypatch.setattr(os, "fsync", synced.append)
    with open(tmp_path / "a", "wb") as file:
        disks.flush(file.fileno())
        assert synced == [file.fileno()]


def test_windows_calls_a_long_path_missing_and_the_page_gets_a_short_name(serve, crawl, monkeypatch):
    def refusing(call):
        def refuse(path, *arguments, **options):
            if len(str(path)) > 259:
                raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
            return call(path, *arguments, **options)

        return refuse

    monkeypatch.setattr(disks, "IS_WINDOWS", True)
    monkeypatch.setattr(os, "open", refusing(os.open))
    monkeypatch.setattr(os, "mkdir", refusing(os.mkdir))
    long = {f"/{'a' * 100}/{'b' * 100}/{'c' * 100}/page": page("one"), f"/{'d' * 110}/{'e' * 110}": page("two")}
    site = serve({"/": links(*long)} | long)
    folder = crawl(site.url)
    assert folder.status().state == "complete"
    assert [folder.body(folder.find(site.origin + path)) for path in long] == [each.body for each in long.values()]
    assert not disks.is_too_long(FileNotFoundError(errno.ENOENT, "", "short"))


def test_sqlite_takes_the_uri_of_a_unc_path(tmp_path):
    assert disks.sqlite_uri(PureWindowsPath(r"C:\a b\crawl.db")) == "file:///C:/a%20b/crawl.db"
    share = PureWindowsPath(f"/{tmp_path}/crawl.db")  # here, too, a path may begin with two slashes
    with pytest.raises(sqlite3.OperationalError, match="authority"):
        sqlite3.connect(share.as_uri(), uri=True)
    with contextlib.closing(sqlite3.connect(disks.sqlite_uri(share), uri=True)):
        assert (tmp_path / "crawl.db").exists()


@pytest.mark.parametrize(
    "mounts",
    [
        disks.mounts_of_linux(
            b"/dev/a / ext4 rw 0 0\nnas:/x /my\\040nas nfs4 rw 0 0\nb /my\\040nas/own tmpfs rw 0 0\n"
        ),
        disks.mounts_of_bsd(
            b"/dev/a on / (apfs, local)\n//kim@nas/x on /my nas (smbfs, nodev)\n/dev/b on /my nas/own (hfs)\n"
        ),
    ],
    ids=["linux", "macos"],
)
def test_which_folders_are_on_a_network_disk(monkeypatch, mounts):
    monkeypatch.setattr(disks, "_mounts", lambda: mounts)
    folders = ["/my nas", "/my nas/a/b", "/my nas/own/a", "/my nasty"]
    assert list(map(disks.is_on_network, folders)) == [True, True, False, False]


def test_on_a_network_disk_one_machine_uses_a_folder_at_a_time(serve, crawl, out, monkeypatch):
    monkeypatch.setattr(disks, "is_on_network", lambda folder: True)
    monkeypatch.setattr(platform, "node", lambda: "gull")
    first = crawl(serve({"/": page()}).url)
    CrawlFolder(out).close()

    monkeypatch.setattr(platform, "node", lambda: "tern")
    for use in (lambda: CrawlFolder(out), lambda: CrawlFolder(out, untouched=True), lambda: crawl(mode=Mode.REFRESH)):
        with pytest.raises(FolderError, match="open on the machine gull"):
            use()

    first.close()
    (out / "crawl.user.gull.1234").touch()  # as a kill leaves it
    crawl(mode=Mode.REFRESH).close()
    assert not list(out.glob("crawl.user.*"))
