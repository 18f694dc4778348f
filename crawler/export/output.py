"""Writing one file: whole or not at all, and never over someone else's."""

import contextlib
import os
import secrets
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from crawler.errors import CrawlerError

STDOUT = "-"
_HEAD_BYTES = 65_536

Recogniser = Callable[[bytes], bool]


class OutputError(CrawlerError):
    """The output cannot be written, or is someone else's."""


def not_ours(path: object) -> OutputError:
    return OutputError(f"{path} exists, and is not this command's own earlier output. Move it, or choose another path")


@contextlib.contextmanager
def write_file(path: str | os.PathLike[str], is_ours: Recogniser | None) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only if the block ends well; `-` is stdout.

    `is_ours` is shown the start of a file that is already there, and says whether it may be replaced.
    Pass None for a format with no room for a signature: its files are known by their modification time.
    """
    if path == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with explaining_errors(path):
        if os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep)):
            raise OutputError(f"{path} is a folder; name a file to write")
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device, which a rename would destroy
            with open(path, "wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        check_replaceable(target, is_ours)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".crawler-{secrets.token_hex(6)}.part")
        try:
            with open(draft, "xb") as file:
                with contextlib.suppress(FileNotFoundError):  # what was made private stays so
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            if is_ours is None:
                os.utime(draft, ns=(moment := _stamp(draft.stat()), moment))
            check_replaceable(target, is_ours)  # the work may have taken long
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_replaceable(path: Path, is_ours: Recogniser | None) -> None:
    if not path.exists() or (found := path.stat()).st_size == 0:
        return
    with open(path, "rb") as file:
        if not (is_ours(file.read(_HEAD_BYTES)) if is_ours else found.st_mtime_ns == _stamp(found)):
            raise not_ours(path)


def _stamp(found: os.stat_result) -> int:
    """The file's modification time, with a checksum in place of the microseconds. Any later write undoes it."""
    seconds = found.st_mtime_ns // 10**9
    return seconds * 10**9 + zlib.crc32(f"{seconds} {found.st_size}".encode()) % 10**6 * 1000


@contextlib.contextmanager
def explaining_errors(path: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
