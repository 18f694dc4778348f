"""Writing one file: whole or not at all, and never over someone else's."""

import contextlib
import hashlib
import io
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from crawler import controls
from crawler.errors import CrawlerError
from crawler.store import disks
from crawler.store.folder import CrawlFolder
from crawler.store.privacy import had_login

STDOUT = "-"


class OutputError(CrawlerError):
    """The output cannot be written, or is someone else's."""


def not_ours(path: object) -> OutputError:
    return OutputError(
        f"{path} exists, and is not this command's own earlier output, or has been edited since. "
        "Move it, or choose another path"
    )


@contextlib.contextmanager
def write_file(
    path: str | os.PathLike[str], crawl: CrawlFolder, *, is_text: bool = True, replaces_any: bool = False
) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only if the block ends well; `-` is stdout.

    A hidden file beside it holds its digest, by which the next export knows that nobody has changed it.
    If `crawl` had a login, only the file's owner can read it.
    """
    if path == STDOUT:
        yield _Escaping(sys.stdout.buffer) if is_text else sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with explaining_errors(path):
        if os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep)):
            raise OutputError(f"{path} is a folder; name a file to write")
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device, which a rename would destroy
            with open(path, "wb") as stream:
                yield _Escaping(stream) if is_text else stream
            return
        target = Path(os.path.realpath(path))
        if not replaces_any:
            check_replaceable(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if had_login(crawl) else 0o666
        with _draft_of(target) as draft:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                with contextlib.suppress(FileNotFoundError):  # what was made private stays so
                    draft.chmod(stat.S_IMODE(target.stat().st_mode) & mode)
                yield file
                file.flush()
                disks.flush(file.fileno())
            if replaces_any:
                draft.replace(target)
            else:
                check_replaceable(target)  # the work may have taken long
                _replace_and_record(draft, target)


class _Escaping(io.BytesIO):
    """Passes whole pieces of UTF-8 on to a stream that may end at a terminal, where a site's text must stay text."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        self._stream.write(controls.escaped(bytes(data).decode(errors="replace")).encode())
        return len(data)

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)


@contextlib.contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".crawler-{secrets.token_hex(6)}.part")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path) -> None:
    if path.exists() and path.stat().st_size and digest_of(path) not in _recorded_digests(path):
        raise not_ours(path)


def remove_own(path: Path) -> None:
    """Raises OutputError for a file that no export wrote as it now is."""
    check_replaceable(path)
    path.unlink()
    _digest_file(path).unlink(missing_ok=True)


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
        why = "a path is too long for this system" if disks.is_too_long(error) else error.strerror or error
        raise OutputError(f"cannot write {path}: {why}") from None
