"""What every format is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.errors import CrawlerError
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import matches

Track = Callable[[Iterable[Any], int], Iterator[Any]]  # passes a known number of things through a progress bar

LEFT_BY_SPIDER = "not asked for by the spider"


@dataclass
class Summary:
    count: int
    noun: str
    notes: list[str] = field(default_factory=list)


class NothingToExport(CrawlerError):
    """Raised before an earlier export is replaced by an empty one."""

    def __init__(self) -> None:
        super().__init__("nothing to export: no saved page suits this format, or --include and --exclude leave none")


@dataclass
class Source:
    """The part of a crawl that is to be exported."""

    folder: CrawlFolder
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    track: Track = lambda things, total: iter(things)
    resume_command: str = "crawler resume DIR"  # for advice
    given: Mapping[str, Any] = field(default_factory=dict)  # its `content` and `drop` beat the folder's

    @classmethod
    def chosen_by(cls, folder: CrawlFolder, given: Mapping[str, Any]) -> "Source":
        """By the settings that were given for this export."""
        return cls(folder, given.get("include", ()), given.get("exclude", ()), given=given)

    def wants(self, url: str) -> bool:
        included = not self.include or any(matches(pattern, url) for pattern in self.include)
        return included and not self._excludes(url)

    def _excludes(self, url: str) -> bool:
        return any(matches(pattern, url) for pattern in self.exclude)

    def every_record(self) -> Iterator[Record]:
        return self.track(self.folder.records(), lookup.last_id(self.folder))

    def records(self) -> Iterator[Record]:
        return (record for record in self.every_record() if self.wants(record.url))

    def all_met(self) -> Iterator[Record]:
        yield from self.records()
        yield from (record for record in self.folder.skipped_links() if self.wants(record.url))

    def with_assets(self) -> bytearray:
        """A flag for each record's id: whether it is wanted, or is a part of a page that is. `exclude` still wins."""
        flags = bytearray(lookup.last_id(self.folder) + 1)
        for record in self.folder.records():
            pending = [record.id] if self.wants(record.url) else []
            while pending:
                flags[id := pending.pop()] = True
                if self.include:
                    parts = (part for part in lookup.parts_of(self.folder, id) if part < len(flags) and not flags[part])
                    pending += [part for part in parts if not self._excludes(lookup.url_of(self.folder, part) or "")]
        return flags
