"""Reading and searching the text of a crawl folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.api.export_formats import CHUNK_SIZE
from crawler.api.observing import UNOBSERVED, Observer
from crawler.errors import ConfigError

if TYPE_CHECKING:
    from crawler.api.times import AsOf
    from crawler.config import Given
    from crawler.index.reading import Reading
    from crawler.index.search import Hit as Hit
    from crawler.markdown.chunks import Chunk

HITS = 10
_MOST_HITS = 1000


def search(path: str | Path, query: str, limit: int = HITS, observer: Observer = UNOBSERVED) -> "list[Hit]":
    from crawler.index import search as searching

    if not 1 <= limit <= _MOST_HITS:
        raise ConfigError(f"the limit must be from 1 to {_MOST_HITS:,}, not {limit}")
    return searching.search(Path(path), query, limit, observer.notify, observer.track)


def read_saved(path: str | Path, url: str, given: "Given", as_of: "AsOf" = None) -> "Reading":
    """`given` may have `content` and `drop`."""
    from crawler.api.damage import advising_repair
    from crawler.api.times import open_as_of
    from crawler.index import reading

    with advising_repair(path, is_earlier=as_of is not None), open_as_of(path, as_of) as folder:
        return reading.read_saved(folder, url, given)


def chunks(path: str | Path, given: "Given", size: int = CHUNK_SIZE) -> "Iterator[Chunk]":
    """`given` may have `include`, `exclude`, `content` and `drop`. What is left out is logged as a warning."""
    import logging

    from crawler.api.damage import advising_repair
    from crawler.export.chunks import distinct_chunks
    from crawler.export.source import Source, Summary
    from crawler.store.folder import CrawlFolder

    if size < 1:
        raise ConfigError("a chunk's size is a number of characters above 0")
    with advising_repair(path), CrawlFolder(path) as folder:
        yield from distinct_chunks(Source.chosen_by(folder, given), size, summary := Summary(0, "page"))
    for note in summary.notes:
        logging.getLogger("crawler").warning(note)
