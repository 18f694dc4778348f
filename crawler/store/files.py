"""The files under pages/ and rendered/. These calls block, so any that may be slow is made through aiofiles."""

import contextlib
import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from crawler.errors import FolderError
from crawler.store import disks

PAGES = "pages"
RENDERED = "rendered"
_INCOMING = "incoming"
_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)

_NAMES_ARE_UTF8 = sys.getfilesystemencoding() == "utf-8"


def on_disk(name: str) -> str:
    """`name` as the system's calls must be given it, so that it is stored as UTF-8 whatever the locale."""
    return name if _NAMES_ARE_UTF8 else os.fsdecode(name.encode())


def is_about_the_name(error: OSError) -> bool:
    """Whether the system refused a path as too long, or for a character in it."""
    return disks.is_too_long(error) or (error.errno in (errno.EILSEQ, errno.EINVAL) and error.filename is not None)


class Files:
    def __init__(self, folder: Path) -> None:
        self.root = os.path.realpath(folder)
        self.incoming = os.path.join(self.root, _INCOMING)  # downloads and replacements, until they are whole
        self._inside = lru_cache(maxsize=4096)(self._check_inside)
        self._made = lru_cache(maxsize=4096)(self._make)

    def path(self, name: str, tree: str = PAGES) -> str:
        """For reading. A folder from someone else may name anything, or link anywhere."""
        folder, _, file = f"{tree}/{name}".rpartition("/")
        path = os.path.join(self._inside(folder), on_disk(file))
        if file in ("", ".", "..") or "\\" in name or "\0" in name or os.path.islink(path):
            raise FolderError(f"{self.root} names a file outside itself: {name!r}")
        return path

    def _check_inside(self, folder: str) -> str:
        path = os.path.join(self.root, *on_disk(folder).split("/"))
        if "\0" in folder or os.path.normcase(os.path.realpath(path)) != os.path.normcase(path):
            raise FolderError(f"{self.root} names a folder outside itself: {folder!r}")
        return path

    def _make(self, folder: str) -> str:
        os.makedirs(path := self._inside(folder), exist_ok=True)
        return path

    def clear_incoming(self, keep: Callable[[str], bool]) -> None:
        """Remove all but the plain files whose names `keep` wants, and the folder too if there are none."""
        folder = self._inside(_INCOMING)
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry, ignore_errors=True)
                elif not (entry.is_file(follow_symlinks=False) and keep(entry.name)):
                    os.unlink(entry)
            os.rmdir(folder)

    def write(self, name: str, body: bytes, spool: str = "", *, tree: str = PAGES, replace: bool = False) -> None:
        """Put `body`, or the file `spool`, in place. A replacement is on disk, whole, before the old one goes."""
        folder, _, file = f"{tree}/{name}".rpartition("/")
        path = f"{self._made(folder)}/{on_disk(file)}"
        if not spool:
            spool = os.path.join(self.incoming, "replacement") if replace else ""
            descriptor = os.open(spool or path, _WRITE, 0o666)
            try:
                written = os.write(descriptor, body)
                while written < len(body):
                    written += os.write(descriptor, body[written:])
            finally:
                os.close(descriptor)
        if replace:
            with open(spool, "rb+") as whole:
                disks.flush(whole.fileno())
        if spool:
            os.replace(spool, path)

    def read(self, name: str, tree: str = PAGES) -> bytes:
        with open(self.path(name, tree), "rb") as file:
            return file.read()

    def digest(self, name: str, tree: str = PAGES) -> bytes | None:
        try:
            with open(self.path(name, tree), "rb", buffering=0) as file:
                digest = hashlib.sha1()
                while piece := file.read(1 << 18):
                    digest.update(piece)
                return digest.digest()
        except OSError:
            return None

    def size(self, name: str) -> int | None:
        try:
            return os.stat(self.path(name)).st_size
        except OSError:
            return None

    def link(self, source: str, name: str, tree: str) -> None:
        """Give the file at the path `source` a second name, in one step. It takes no more room."""
        self._made(f"{tree}/{name}".rpartition("/")[0])
        (draft := Path(self.incoming, "link")).unlink(missing_ok=True)
        try:
            os.link(source, draft)
        except OSError:  # a file system with no hard links
            shutil.copyfile(source, draft)
            with open(draft, "rb+") as whole:
                disks.flush(whole.fileno())
        os.replace(draft, self.path(name, tree))
        draft.unlink(missing_ok=True)  # it stays if both names were of one file already

    def folder(self, name: str) -> str:
        return self._inside(name)

    def forget_folders(self) -> None:
        """Some that were made have been removed."""
        self._made.cache_clear()

    def remove(self, name: str, trees: tuple[str, ...] = (PAGES, RENDERED)) -> None:
        for tree in trees:
            try:
                Path(self.path(name, tree)).unlink(missing_ok=True)
            except OSError as error:
                if not is_about_the_name(error):  # then there never was such a file
                    raise
