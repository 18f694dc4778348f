"""Local feeds that get each item of a run once, however often the run is stopped and replayed."""

import contextlib
import errno
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage

from crawler.errors import CrawlerError
from crawler.spider.answers import Answers


class WholeFile(FileFeedStorage):
    """The feed is drafted elsewhere and moved into place, so a kill or a full disk leaves its file as it was."""

    def open(self, spider: Spider) -> IO[bytes]:
        self._spider = spider
        return tempfile.TemporaryFile()

    def store(self, file: IO[bytes]) -> None:
        engine: Any = self._spider.crawler.engine
        with file:
            try:
                if engine.writes_feeds:
                    self._write(file, engine.answers)
            except FileExistsError:  # the feed's mode is "create", and Scrapy says so
                raise
            except OSError as error:
                engine.fail(CrawlerError(f"cannot write the feed {self.path}: {error.strerror}"))

    def _write(self, draft: IO[bytes], answers: Answers) -> None:
        path = os.path.abspath(self.path)
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout, which cannot be replaced
            with super().open(self._spider) as stream:
                draft.seek(0)
                shutil.copyfileobj(draft, stream)
            return
        earlier = _size_before_this_run(path, answers.feed_part(path))
        if earlier is not None and self.write_mode == "xb":
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), self.path)
        with _replacing(Path(os.path.realpath(path))) as feed:
            if earlier and self.write_mode == "ab":
                with open(path, "rb") as old:
                    shutil.copyfileobj(old, feed)
                feed.truncate(feed.seek(earlier))
            draft.seek(0)
            shutil.copyfileobj(draft, feed)
            feed.flush()
            os.fsync(feed.fileno())
            answers.note_feed_part(path, draft.tell(), _digest_from(draft, 0))


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` in one step, if the block ends well."""
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
    new = path.with_name(f".{path.name}.part")
    new.unlink(missing_ok=True)  # from a run that was killed
    try:
        with open(new, "xb") as file:
            if path.exists():
                if not os.access(path, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                shutil.copymode(path, new)
            yield file
        os.replace(new, path)
    finally:
        new.unlink(missing_ok=True)


def _size_before_this_run(path: str, written: tuple[int, bytes] | None) -> int | None:
    """Less what an earlier pass of this run wrote, if the file still ends with just that. None if there was no file."""
    if not os.path.exists(path):
        return None
    size = os.path.getsize(path)
    if written and (start := size - written[0]) >= 0:
        with open(path, "rb") as feed:
            if _digest_from(feed, start) == written[1]:
                return start or None
    return size


def _digest_from(file: Any, start: int) -> bytes:
    file.seek(start)
    return hashlib.file_digest(file, "sha1").digest()
