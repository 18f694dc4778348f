"""Writing one file: whole or not at all, and never over someone else's."""

import contextlib
import hashlib
import os
import secrets
import stat
import sys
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
    Pass None for a format with no room for a signature: a hidden file beside it then holds its digest.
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
        with _draft_of(target) as draft:
            with open(draft, "xb") as file:
                with contextlib.suppress(FileNotFoundError):  # what was made private stays so
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            check_replaceable(target, is_ours)  # the work may have taken long
            if is_ours:
                draft.replace(target)
            else:
                _replace_and_record(draft, target)


@contextlib.contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".crawler-{secrets.token_hex(6)}.part")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, is_ours: Recogniser | None) -> None:
    if not path.exists() or path.stat().st_size == 0:
        return
    with open(path, "rb") as file:
        if not (is_ours(file.read(_HEAD_BYTES)) if is_ours else digest_of(path) in _recorded_digests(path)):
            raise not_ours(path)


def digest_of(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


def _replace_and_record(draft: Path, target: Path) -> None:
    digest = digest_of(draft)
    _record_digests(target, [digest, *_recorded_digests(target)])  # after a kill here, either version is known
    draft.replace(target)
    _record_digests(target, [digest])


def _digest_file(path: Path) -> Path:
    """Its name is cut to what a file system allows."""
    return path.with_name(f".crawler-{os.fsencode(path.name)[:240].decode(errors='ignore')}.sha1")


def _recorded_digests(path: Path) -> list[str]:
    record = _digest_file(path)
    return record.read_text(encoding="utf-8", errors="replace").split() if record.is_file() else []


def _record_digests(path: Path, digests: list[str]) -> None:
    with _draft_of(path) as draft:
        draft.write_text("".join(f"{digest}\n" for digest in digests), encoding="utf-8")
        draft.replace(_digest_file(path))


@contextlib.contextmanager
def explaining_errors(path: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
