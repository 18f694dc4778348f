"""Local feeds that a kill leaves as they were, since the run that follows gives every item again."""

import shutil
import tempfile
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage


class WholeFile(FileFeedStorage):
    def open(self, spider: Spider) -> IO[bytes]:
        self._spider = spider
        return tempfile.TemporaryFile()

    def store(self, file: IO[bytes]) -> None:
        engine: Any = self._spider.crawler.engine
        with file:
            if engine.is_cut_short:
                return
            file.seek(0)
            with super().open(self._spider) as feed:
                shutil.copyfileobj(file, feed)
