"""What a refresh changed, how two crawls differ, and taking a refresh back."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from crawler.api.observing import UNOBSERVED, Observer
from crawler.api.times import AsOf, open_as_of
from crawler.errors import CrawlerError
from crawler.report import diff, item_diff
from crawler.report.diff import Difference
from crawler.report.item_diff import ItemDifference
from crawler.runs.undo import undo_refresh
from crawler.store.folder import CrawlFolder


class Changes(Struct):
    """URLs, by what the latest refresh found."""

    new: list[str] = []
    changed: list[str] = []
    gone: list[str] = []
    moved: list[str] = []


class Diff(Struct):
    pages: list[Difference]
    items: list[ItemDifference]


class Differences(NamedTuple):
    """A Diff that is worked out as it is read."""

    pages: Iterator[Difference]
    items: Iterator[ItemDifference]

    def whole(self) -> Diff:
        return Diff(list(self.pages), list(self.items))


def changes_in(folder: CrawlFolder) -> Changes:
    changes = Changes()
    for record in folder.changes():
        getattr(changes, record.change or "").append(record.url)
    return changes


@contextlib.contextmanager
def open_diff(
    path: str | Path, other: str | Path | None, observer: Observer = UNOBSERVED, as_of: AsOf = None
) -> Iterator[Differences]:
    """With no `other` crawl, what the last refresh changed. `as_of` is for the first folder."""
    with contextlib.ExitStack() as stack:
        folders = [stack.enter_context(open_as_of(path, as_of))]
        folders += [stack.enter_context(CrawlFolder(other))] if other else []
        for folder in folders:
            if (state := folder.status().state) != "complete":
                observer.notify(f"The crawl in {folder.path} is {state}, so only what it has so far is compared.")
        if other:
            yield Differences(diff.between(*folders), item_diff.between(*folders))
        else:
            yield Differences(diff.since_refresh(*folders), item_diff.since_refresh(*folders))


def undo(path: Path) -> Counter[str]:
    """Gives how many changes of each kind were undone."""
    if not (undone := undo_refresh(path)):
        raise CrawlerError(f"{path} holds no refresh that changed anything, so there is nothing to undo")
    return undone
