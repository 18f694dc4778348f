"""A running crawl's status, up to the page that its loop has just been given."""

from collections import deque
from typing import NamedTuple

from crawler.model import Settled, State
from crawler.store.folder import CrawlFolder, Status

_MOST_UNSAVED = 5000  # more than wait for the disk at any time


class _Fetched(NamedTuple):
    id: int
    is_page: bool
    size: int


class LiveStatus:
    """Files are saved in batches, so the folder's own counts lag behind. Those that wait for a batch are added."""

    def __init__(self, folder: CrawlFolder) -> None:
        self.folder = folder
        self._recent: deque[_Fetched] = deque(maxlen=_MOST_UNSAVED)

    def note(self, settled: Settled) -> None:
        if settled.decision.new_copy:
            self._recent.append(_Fetched(settled.target.id, settled.is_page, settled.visit.response.body.size))

    def now(self) -> Status:
        status, recent = self.folder.status(running=True), {each.id: each for each in self._recent}
        self._recent.clear()
        for fetched in recent.values():
            if (record := self.folder.by_id(fetched.id)) and record.state == State.QUEUED:
                self._recent.append(fetched)
                status.counts[State.QUEUED] -= 1
                status.counts[State.SAVED] += 1
                if not record.file:  # else it replaces a copy that is counted already
                    status.files += 1
                    status.pages += fetched.is_page
                    status.bytes += fetched.size
        return status
