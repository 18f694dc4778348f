"""Reading a crawl's saved files for a link check, each of them once.

One parse of a page serves the check, the check of the folder as it stood before its last refresh, and the audit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from crawler.errors import DamagedFile, FolderError
from crawler.export.links import kind_outside_markup, listed_in
from crawler.model import State
from crawler.read import Unreadable, not_found, reading
from crawler.report.audit import Audit
from crawler.report.audit.traits import Page, TraitReader, Traits, Unjudged, is_to_be_judged
from crawler.report.findings import Track
from crawler.report.scan import Scan, scan_page
from crawler.report.verdicts import Health, Verdict
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records
from crawler.store.scratch.links import Holder
from crawler.urls import url_key

SAYS_NOT_FOUND = Verdict(Health.BROKEN, 'the page says "not found"')
_IS_NOT_THE_FILE = Verdict(Health.BROKEN, "a page came in place of the file")


class Scanned(NamedTuple):
    scan: Scan
    verdict: Verdict | None = None  # on the file itself, if it stands for something missing
    traits: Traits | Unjudged | None = None  # if the audit wants them


@dataclass
class Search:
    """What a link check looks for in one folder's files."""

    folder: CrawlFolder
    suspects: dict[int, str]  # the key of each URL whose holders are wanted, by id
    take: Callable[[Record, Scanned], None]
    wants: Callable[[Record], bool] | None = lambda _: True  # None if it wants no file at all

    @cached_property
    def keys(self) -> set[str]:
        return set(self.suspects.values())

    @cached_property
    def _has_skipped(self) -> bool:
        """A link may stay with its page although its URL has a row, from a redirect or an earlier release."""
        return any(each.state == State.SKIPPED for each in map(self.folder.by_id, self.suspects) if each)

    def files(self) -> Iterator[Record]:
        return filter(self.wants, lookup.copies(self.folder)) if self.wants else iter(())

    def hand_over(self, record: Record, scanned: Scanned) -> None:
        """With the holders of its own suspects alone, and with those that only the crawl knows of."""
        faults = {key: holders for key, holders in scanned.scan.faults.items() if key in self.keys}
        targets = lookup.targets(self.folder, record, with_skipped=self._has_skipped) if self.suspects else set()
        for id in targets & self.suspects.keys():
            # By the page's scripts.
            is_loaded = record.rendered and id in lookup.parts_of(self.folder, record.id, with_skipped=True)
            kind = "asset" if is_loaded else kind_outside_markup(record)
            faults.setdefault(self.suspects[id], [Holder(record.url, kind, "")])
        self.take(record, scanned._replace(scan=replace(scanned.scan, faults=faults)))


def search_files(
    now: Search,
    before: Search | None,
    track: Track = lambda files, *_: files,
    *,
    anchors: bool = False,
    list_keys: bool = False,
    audit: Audit | None = None,
) -> None:
    """`before` is for the same folder at an earlier time. Only the files that have changed since are read for it."""
    scanner = _Scanner(
        now.keys | (before.keys if before else set()), anchors, list_keys, TraitReader() if audit else None
    )
    is_shared = bytearray(lookup.last_id(before.folder) + 1 if before else 0)
    scans = map_records(scanner, now.folder, now.files())
    for record, scanned in track(scans, now.folder.status().files, "Reading pages" if audit else "Checking links"):
        now.hand_over(record, scanned)
        if audit and scanned.traits:
            audit.take(record, scanned.traits)
        if before and (earlier := before.folder.by_id(record.id)) and _reads_alike(record, earlier):
            is_shared[earlier.id] = True
            if before.wants and before.wants(earlier):
                before.hand_over(earlier, scanned)
    if before:
        rest = (each for each in before.files() if not is_shared[each.id])
        scans = map_records(replace(scanner, traits=None), before.folder, rest)
        changed = before.folder.status().files - is_shared.count(True)
        for record, scanned in track(scans, changed, "Checking links as they were") if changed > 0 else scans:
            before.hand_over(record, scanned)


def _reads_alike(one: Record, other: Record) -> bool:
    """A record's digest says nothing of what a browser made of the page."""
    if one.rendered or other.rendered or not (one.has_copy and other.has_copy):
        return False
    if (one.digest, one.url, one.bits, one.content_type) != (other.digest, other.url, other.bits, other.content_type):
        return False
    return one.headers.get("content-type") == other.headers.get("content-type")


@dataclass
class _Scanner:
    """Reads one saved file, perhaps in another process."""

    keys: set[str]  # of the URLs whose holders are wanted
    anchors: bool
    list_keys: bool
    traits: TraitReader | None

    def __call__(self, folder: CrawlFolder, record: Record) -> Scanned:
        page = verdict = None
        try:
            with reading():
                if record.is_html:
                    document = folder.document(record)
                    scan = scan_page(document, self.keys.__contains__, anchors=self.anchors)
                    page = Page.of(document, is_shell=scan.shell)  # after the scan, as this may rearrange the tree
                    verdict = _verdict_on(record, page)
                else:
                    keys = self.keys.intersection(map(url_key, listed_in(folder, record)))
                    scan = Scan({key: [Holder(record.url, "sitemap", "")] for key in keys})
        except (FolderError, OSError, Unreadable) as error:
            scan = Scan(unreadable=True, damaged=isinstance(error, DamagedFile))
        if not self.list_keys:
            scan.keys.clear()
        traits = self.traits(folder, record, page) if self.traits and is_to_be_judged(record) else None
        return Scanned(scan, verdict, traits)


def _verdict_on(record: Record, page: Page) -> Verdict | None:
    if record.roles.asset and not_found.stands_in_for_a_file(page.document):
        return _IS_NOT_THE_FILE
    return SAYS_NOT_FOUND if page.is_notice else None
