"""Local feeds that get each item of a run once, however often the run is stopped and replayed."""

import hashlib
import os
import shutil
import tempfile
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage

from crawler.errors import CrawlerError
from crawler.spider.answers import Answers


class WholeFile(FileFeedStorage):
    """The feed is drafted elsewhere, so a kill leaves its file as it was."""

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
        if written := answers.feed_part(path):
            _take_off(path, *written)
        with super().open(self._spider) as feed:
            answers.note_feed_part(path, draft.seek(0, os.SEEK_END), _digest_from(draft, 0))
            draft.seek(0)
            shutil.copyfileobj(draft, feed)


def _take_off(path: str, size: int, digest: bytes) -> None:
    """Remove what an earlier pass of this run wrote, if the file still ends with just that."""
    if not os.path.isfile(path) or (start := os.path.getsize(path) - size) < 0:
        return
    with open(path, "rb") as feed:
        if _digest_from(feed, start) != digest:
            return
    if start or os.path.islink(path):
        os.truncate(path, start)
    else:
        os.unlink(path)


def _digest_from(file: Any, start: int) -> bytes:
    file.seek(start)
    return hashlib.file_digest(file, "sha1").digest()
