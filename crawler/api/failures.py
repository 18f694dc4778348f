"""The URLs that a crawl could not get."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct

from crawler.model import State
from crawler.store import lookup
from crawler.store.folder import CrawlFolder


class FailedUrl(Struct):
    """The fields are those of the table of URLs."""

    url: str
    state: str  # failed, if it is worth asking again; error or gone, if the site's answer was a 4xx
    reason: str
    detail: str | None
    status: int | None  # None if no answer came
    referrer: str | None


def failures_in(folder: CrawlFolder) -> Iterator[FailedUrl]:
    for each in chain(*map(folder.in_state, (State.FAILED, State.ERROR, State.GONE))):
        referrer = lookup.url_of(folder, each.referrer)
        yield FailedUrl(each.url, each.state, each.reason, each.detail or None, each.status or None, referrer)
