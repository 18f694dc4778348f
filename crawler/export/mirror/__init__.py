"""A copy of the site that opens from disk."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crawler import limits
from crawler.export.mirror import drawings, lists, pages, text
from crawler.export.mirror.links import Linker, Places
from crawler.export.source import NothingToExport, Source, Summary
from crawler.export.tree import Draft, Drafts, write_tree
from crawler.model import State
from crawler.policy.admission import RULES
from crawler.read import Unreadable, reading
from crawler.read.registry import mentions_in
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records
from crawler.wording import plainly

# Whether robots.txt may be ignored is not for a pasted command to decide.
_FLAGS: dict[str, str] = {
    **{rule.reason: rule.remedy for rule in RULES if rule.remedy and "ignore_robots" not in rule.settings},
    State.FAILED: "--retry-failed",
    State.QUEUED: "",
}


class _Copied(NamedTuple):
    name: str
    draft: Draft
    lacking: dict[str, str]  # the assets that it needs and the mirror lacks: why, by URL
    lacking_pages: dict[str, str]  # the same, for those of the site that it links to


class _Copier:
    def __init__(self, places: Places, drafts: Drafts) -> None:
        self._places = places
        self._drafts = drafts

    def __call__(self, folder: CrawlFolder, record: Record) -> _Copied:
        name = self._places.name_of(folder, record)
        linker = Linker(self._places, folder, name)
        try:
            with reading():
                content = _rewritten(folder, record, linker)
        except Unreadable:
            content = None
        if content is None:
            return _Copied(name, self._drafts.copy(record.id, folder.checked_path(record)), {}, {})
        return _Copied(name, self._drafts.write(record.id, content), linker.lacking, linker.lacking_pages)


def _rewritten(folder: CrawlFolder, record: Record, linker: Linker) -> bytes | None:
    """None for a file that is copied as it is."""
    size = record.size or 0
    if record.is_html and size <= limits.HTML_BYTES:
        return pages.rewrite(folder, record, linker)
    if record.content_type == "text/css" and size <= limits.CSS_BYTES:
        return text.rewrite_stylesheet(folder, record, linker)
    if record.content_type == "image/svg+xml" and size <= limits.SVG_BYTES:
        return drawings.rewrite(folder, record, linker)
    if find := mentions_in(record.url, record.roles, record.content_type or "", size):
        return text.rewrite_script(folder, record, linker, find)
    return None


def export(source: Source, path: str) -> Summary:
    places, count = Places(source.with_assets()), 0
    assets, linked = _Tally(), _Tally()
    with write_tree(path, "mirror", source.folder) as tree:
        for number, (name, content) in enumerate(lists.files(source.folder, places)):
            tree.add(name, tree.drafts.write(-number, content))  # no record has such an id
        records = filter(places.holds, source.every_record())
        for _, copied in map_records(_Copier(places, tree.drafts), source.folder, records):
            tree.add(copied.name, copied.draft)
            count += 1
            assets.add(copied.lacking)
            linked.add(copied.lacking_pages)
        if not count:
            raise NothingToExport
    notes = [
        *assets.describe("The mirror lacks {} asset{}, which its pages ask the live site for:", source.resume_command),
        *linked.describe("Its links lead to {} page{} of the site that it lacks:", source.resume_command),
    ]
    return Summary(count, "file", notes)


class _Tally:
    """How many URLs are lacking for each reason."""

    def __init__(self) -> None:
        self._numbers: Counter[str] = Counter()
        self._counted: set[int] = set()

    def add(self, lacking: dict[str, str]) -> None:
        self._numbers.update(why for url, why in lacking.items() if hash(url) not in self._counted)
        self._counted.update(map(hash, lacking))

    def describe(self, heading: str, resume: str) -> Iterator[str]:
        if total := self._numbers.total():
            yield heading.format(f"{total:,}", "s" * (total > 1))
        for why, number in self._numbers.most_common():
            remedy = f". To get them: {resume} {_FLAGS[why]}".rstrip() if why in _FLAGS else ""
            yield f"  {number:,}  {plainly(why)}{remedy}"
