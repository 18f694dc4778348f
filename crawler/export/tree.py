"""Writing a folder of files, among which there may be someone else's.

Files are drafted in a hidden folder. Once all are whole, each site's folder is put together there, and swapped with the
old one in one step, so that not even a kill leaves it half old and half new. A manifest holds each file's digest, so
a later export of the same crawl knows which files it may replace or remove: those that nobody has changed since.
"""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

from filelock import FileLock, Timeout

from crawler.export.output import OutputError, digest_of, explaining_errors, not_ours
from crawler.interrupts import interrupts_held_back
from crawler.store import disks, lookup
from crawler.store.files import on_disk
from crawler.store.folder import CrawlFolder
from crawler.store.privacy import close_to_others, had_login

_DRAFTS = ".crawler-export.part"
_IN_PLACE = "-"  # in the plan, for a file that needs no draft


class Draft(NamedTuple):
    id: int
    digest: str


@dataclass(frozen=True)
class Drafts:
    """Where files wait, by number. Any process may write here."""

    folder: Path

    def path(self, id: int) -> str:
        return f"{self.folder}/{id}"

    def write(self, id: int, content: bytes) -> Draft:
        with open(self.path(id), "wb") as file:
            file.write(content)
        return Draft(id, hashlib.sha1(content).hexdigest())

    def copy(self, id: int, original: str) -> Draft:
        shutil.copyfile(original, self.path(id))
        return Draft(id, digest_of(self.path(id)))


class Tree:
    def __init__(self, root: Path, manifest: Path, plan: TextIO, *, is_private: bool) -> None:
        self.drafts = Drafts(root / _DRAFTS)
        self._root = root
        self._staging = root / _DRAFTS / "folders"
        self._manifest = manifest
        self._plan = plan
        self._is_private = is_private
        # Hashes in place of the text, which would take several times the memory.
        self._earlier = {hash(entry) for entry in self._earlier_entries()}
        self._kept: set[int] = set()
        self._check_folder = lru_cache(maxsize=4096)(self._check_folder_is_free)

    def add(self, name: str, draft: Draft) -> None:
        """Have `draft` become the file `name`. Raises OutputError if someone else's file is in the way."""
        if not _is_plain(name):
            raise OutputError(f"the crawl folder names a file outside itself: {name!r}")
        self._check_folder(name.rpartition("/")[0])
        if os.path.lexists(self._path(name)):
            if not self._is_ours(name):
                raise not_ours(self._path(name))
            self._kept.add(hash(name))
        self._plan.write(f"{draft.id} {draft.digest} {name}\n")

    def write(self, name: str, id: int, content: bytes) -> None:
        """As `add`, but a file that the last export left with the same content is not written again."""
        digest = hashlib.sha1(content).hexdigest()
        if hash((digest, name)) in self._earlier and not self._is_private and self._holds(name, content):
            self._kept.add(hash(name))
            self._plan.write(f"{_IN_PLACE} {digest} {name}\n")
        else:
            self.add(name, self.drafts.write(id, content))

    def _holds(self, name: str, content: bytes) -> bool:
        self._check_folder(name.rpartition("/")[0])
        with contextlib.suppress(OSError), open(self._path(name), "rb", buffering=0) as file:
            return file.read(len(content) + 1) == content
        return False

    def _path(self, name: str) -> str:
        return f"{self._root}/{on_disk(name)}"

    def _check_folder_is_free(self, name: str) -> None:
        if name:
            self._check_folder(name.rpartition("/")[0])
            path = Path(self._path(name))
            if path.is_symlink() or (path.exists() and not path.is_dir() and not self._is_ours(name)):
                raise not_ours(path)

    def _is_ours(self, name: str) -> bool:
        path = self._path(name)
        is_real_file = os.path.isfile(path) and os.path.realpath(path) == os.path.normpath(path)
        return is_real_file and hash((digest_of(path), name)) in self._earlier

    def _earlier_entries(self) -> Iterator[tuple[str, str]]:
        with contextlib.suppress(FileNotFoundError), open(self._manifest, encoding="utf-8", errors="replace") as file:
            for line in file:
                digest, _, name = line.rstrip("\n").partition(" ")
                if _is_plain(name):
                    yield digest, name

    def _planned(self) -> Iterator[list[str]]:
        self._plan.seek(0)
        return (line.rstrip("\n").split(" ", 2) for line in self._plan)

    def commit(self, *, prune: bool) -> None:
        """With `prune`, the earlier export's files that this one lacks are removed."""
        earlier = self._earlier_entries() if prune else ()
        stale = dict.fromkeys(name for _, name in earlier if hash(name) not in self._kept and self._is_ours(name))
        self._write_manifest(with_earlier=True)  # if what follows is cut short, both versions of a file are known
        changed = chain(stale, (name for id, _, name in self._planned() if id != _IN_PLACE))
        staged = set(filter(self._stage, {name.partition("/")[0] for name in changed if "/" in name}))
        self._apply(self._staging, stale, lambda top: top in staged)
        with interrupts_held_back():
            for top in staged:
                self._swap(on_disk(top))
            self._apply(self._root, stale, lambda top: top not in staged)
            self._write_manifest(with_earlier=not prune)

    def _stage(self, top: str) -> bool:
        """Copy a folder of the root by hard links, with whoever's files it holds. False if it cannot be swapped."""
        copy = self._staging / on_disk(top)
        self._staging.mkdir(exist_ok=True)
        if not os.path.lexists(self._path(top)):
            return True
        if not disks.exchange(*(tempfile.mkdtemp(dir=self._staging) for _ in range(2))):
            return False
        try:
            shutil.copytree(self._path(top), copy, symlinks=True, copy_function=os.link)
        except OSError:  # then its files are moved one by one
            return False
        return True

    def _apply(self, root: Path, stale: Iterable[str], is_its_turn: Callable[[str], bool]) -> None:
        """Remove and add the files under `root`. `is_its_turn` is given the first part of each name."""
        for name in stale:
            if is_its_turn(name.partition("/")[0]):
                _remove(root, name)
        make_folder = lru_cache(maxsize=4096)(self._make_folder)
        for id, _, name in self._planned():
            if id != _IN_PLACE and is_its_turn(name.partition("/")[0]):
                make_folder(os.path.dirname(path := f"{root}/{on_disk(name)}"))
                self._put_in_place(self.drafts.path(int(id)), path)

    def _swap(self, top: str) -> None:
        new, old = f"{self._staging}/{top}", f"{self._root}/{top}"
        if not os.path.lexists(old):
            os.rename(new, old)
        elif not os.path.exists(new):  # it held only files that were to go
            os.rename(old, new)
        elif not disks.exchange(new, old):
            raise OutputError(f"cannot replace the folder {old}")

    def _make_folder(self, path: str) -> None:
        """A folder that is there already may hold someone else's files, and so stays open."""
        if not os.path.isdir(path):
            self._make_folder(os.path.dirname(path))
            os.mkdir(path, 0o700 if self._is_private else 0o777)

    def _put_in_place(self, draft: str | Path, path: str | Path) -> None:
        if self._is_private:
            close_to_others(Path(draft))
        os.replace(draft, path)

    def _write_manifest(self, *, with_earlier: bool) -> None:
        draft = self.drafts.folder / "manifest"
        with open(draft, "w", encoding="utf-8", newline="\n") as file:
            if with_earlier:
                file.writelines(f"{digest} {name}\n" for digest, name in self._earlier_entries())
            file.writelines(f"{digest} {name}\n" for _, digest, name in self._planned())
        self._put_in_place(draft, self._manifest)


@contextlib.contextmanager
def write_tree(path: str, kind: str, crawl: CrawlFolder) -> Iterator[Tree]:
    """A tree whose files appear under `path` only if the block ends well."""
    root = Path(os.path.realpath(path))
    drafts = root / _DRAFTS
    crawl_tag = hashlib.sha1(" ".join(sorted(crawl.settings["urls"])).encode()).hexdigest()[:8]
    with explaining_errors(path), contextlib.ExitStack() as stack:
        if is_new := not root.exists():
            stack.callback(_remove_if_empty, root)
        elif not root.is_dir():
            raise OutputError(f"{path} is a file; name a folder to write")
        if drafts.is_symlink():
            raise not_ours(drafts)
        drafts.mkdir(parents=True, exist_ok=True)
        if is_private := had_login(crawl):
            close_to_others(root if is_new else drafts)
        try:
            lock = FileLock(drafts / "lock", timeout=0)
            lock.acquire()
        except Timeout:
            raise OutputError(f"another export is writing to {path}") from None
        stack.callback(shutil.rmtree, drafts, ignore_errors=True)
        stack.callback(lock.release)
        for leftover in drafts.iterdir():  # of an export that was killed
            if leftover.is_dir() and not leftover.is_symlink():
                shutil.rmtree(leftover)
            elif leftover.name != "lock":
                leftover.unlink()
        plan = stack.enter_context(open(drafts / "plan", "w+", encoding="utf-8", newline="\n"))
        yield (tree := Tree(root, root / f".crawler-{kind}-{crawl_tag}", plan, is_private=is_private))
        tree.commit(prune=not crawl.count_damaged())  # or the only good copy of a page would go


def free_name(crawl: CrawlFolder, stem: str, ending: str) -> str:
    """A name for a converted file that none of the crawl's own files or folders has."""
    while lookup.is_name_taken(crawl, stem + ending):
        stem += "~"
    return stem + ending


def _remove(root: Path, name: str) -> None:
    os.unlink(f"{root}/{on_disk(name)}")
    with contextlib.suppress(OSError):  # at the first folder that is not empty
        for folder in Path(on_disk(name)).parents[:-1]:
            (root / folder).rmdir()


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _is_plain(name: str) -> bool:
    return {"", ".", ".."}.isdisjoint(name.split("/")) and not any(character in name for character in "\\:\0\r\n")
