"""What differs from a local Linux disk: macOS's flush, Windows's paths, and disks that several machines share."""

import contextlib
import errno
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePath

from crawler.errors import FolderError

IS_WINDOWS = sys.platform == "win32"
_WINDOWS_PATH_TOO_LONG = 206
_WINDOWS_LONGEST_FOLDER = 247  # characters; a file's path may have 12 more
_NETWORK_TYPES = re.compile(r"nfs|cifs|smb|afp|afs|ceph|lustre|gpfs|beegfs|webdav|davfs|(?:fuse\.)?(?:sshfs|glusterfs)")
_USER = "crawl.user."  # then a machine's name, a dot and a token


def flush(descriptor: int) -> None:
    """Put a file on the disk itself. On macOS, `os.fsync` leaves it in the drive's cache."""
    if not IS_WINDOWS:
        import fcntl

        if command := getattr(fcntl, "F_FULLFSYNC", None):
            with contextlib.suppress(OSError):  # not every file system has it
                fcntl.fcntl(descriptor, command)
                return
    os.fsync(descriptor)


def exchange(one: str, other: str) -> bool:
    """Swap two folders in one step. False where the system or the disk cannot."""
    if IS_WINDOWS:
        return False
    import ctypes

    system, swap, here = ctypes.CDLL(None), 2, -100  # RENAME_EXCHANGE and RENAME_SWAP; AT_FDCWD
    if rename := getattr(system, "renameat2", None):
        return not rename(here, os.fsencode(one), here, os.fsencode(other), swap)
    rename = getattr(system, "renamex_np", None)  # macOS
    return rename is not None and not rename(os.fsencode(one), os.fsencode(other), swap)


def is_too_long(error: OSError) -> bool:
    """Whether a path was refused for its length. Windows mostly says that there is no such file."""
    if error.errno == errno.ENAMETOOLONG or getattr(error, "winerror", 0) == _WINDOWS_PATH_TOO_LONG:
        return True
    longest = max(len(str(path)) for path in (error.filename, error.filename2))
    return IS_WINDOWS and error.errno == errno.ENOENT and longest > _WINDOWS_LONGEST_FOLDER


def sqlite_uri(path: PurePath) -> str:
    """For an absolute path. SQLite refuses a URI with a host, so the host of a UNC path goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else "file://" + uri.removeprefix("file:")


def is_on_network(folder: Path) -> bool:
    path = os.path.realpath(folder)  # which on Windows turns a mapped drive into its UNC path
    if IS_WINDOWS:
        return path.startswith("\\\\")
    kinds = _mounts()
    kind = next((kinds[place] for place in map(str, (path, *Path(path).parents)) if place in kinds), "")
    return _NETWORK_TYPES.match(kind) is not None


@cache
def _mounts() -> dict[str, str]:
    """The type of each mounted file system, by its place."""
    try:
        if sys.platform == "linux":
            return mounts_of_linux(Path("/proc/self/mounts").read_bytes())
        import subprocess

        return mounts_of_bsd(subprocess.run(["/sbin/mount"], capture_output=True, check=False).stdout)
    except OSError:
        return {}


def mounts_of_linux(table: bytes) -> dict[str, str]:
    unescaped = re.compile(rb"\\([0-7]{3})").sub
    rows = (line.split(b" ") for line in table.splitlines())
    return {os.fsdecode(unescaped(lambda code: bytes([int(code[1], 8)]), row[1])): row[2].decode() for row in rows}


def mounts_of_bsd(table: bytes) -> dict[str, str]:
    """Each line is `SOURCE on PLACE (TYPE, OPTIONS)`."""
    rows = (line.partition(" on /")[2].rpartition(" (") for line in os.fsdecode(table).splitlines())
    return {f"/{place}": details.partition(",")[0].rstrip(")") for place, _, details in rows if details}


@contextlib.contextmanager
def on_this_machine_alone(folder: Path, *, untouched: bool) -> Iterator[None]:
    """Keep other machines out of a folder on a network disk. SQLite's log needs memory that all its users share.

    Each user locks a file that names its machine, and then looks for another machine's.
    """
    import platform

    from filelock import FileLock, Timeout

    ours = _USER + re.sub(r"[^\w-]", "_", platform.node()) + "."
    with contextlib.ExitStack() as stack:
        if not untouched:
            mark = folder / (ours + os.urandom(4).hex())
            stack.callback(_remove, mark)
            stack.enter_context(FileLock(mark, thread_local=False))
        for other in folder.glob(_USER + "*"):
            if other.name.startswith(ours):
                continue
            try:
                with contextlib.suppress(PermissionError), FileLock(other, timeout=0.3):
                    pass
            except Timeout:
                machine = other.stem.removeprefix(_USER)
                raise FolderError(
                    f"{folder} is open on the machine {machine}; on a network disk, one machine may use it at a time"
                ) from None
            if not untouched:
                _remove(other)  # its process was killed
        yield


def _remove(mark: Path) -> None:
    with contextlib.suppress(OSError):
        mark.unlink()
