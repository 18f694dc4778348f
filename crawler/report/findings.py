"""What any link check gathers, whether of a crawl, of built files or of a list: faults, and their holders."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from crawler.policy.tokens import without_tokens
from crawler.report.baseline import Baseline
from crawler.report.scan import Scan, counted, lacks
from crawler.report.verdicts import Health, Verdict
from crawler.store.folder import Record
from crawler.store.scratch.links import Holder, LinkNotes
from crawler.urls import matches

Track = Callable[[Iterable[Any], int, str], Iterable[Any]]  # shows progress: (items, their number, a label)

_MAIL_STAND_IN = "/cdn-cgi/l/email-protection"  # Cloudflare's script turns it back into a mailto: link
_NO_ANCHOR = Verdict(Health.BROKEN, "no such anchor")
_NO_URL = Verdict(Health.BROKEN, "not a valid URL")
_decode_names = msgspec.json.Decoder(set[str]).decode
_decode_texts = msgspec.json.Decoder(dict[str, list[str]]).decode


class Redirects(Enum):
    """Which links that redirect, and are not broken, are findings too."""

    NONE = auto()
    PERMANENT = auto()
    ALL = auto()


class Options(NamedTuple):
    anchors: bool = True
    exclude: Sequence[str] = ()  # links that match are left out of the findings
    baseline: Baseline | None = None
    redirects: Redirects = Redirects.NONE


class Fault(NamedTuple):
    """What is wrong with a link's target."""

    url: str
    verdict: Verdict
    status: int | None = None
    redirects_to: str | None = None


def fault_of(start: Record, end: Record, verdict: Verdict) -> Fault:
    """For a link to `start`, whose redirects lead to `end`."""
    return Fault(start.url, verdict, end.shown_status, end.url if end.url != start.url else None)


class Finding(NamedTuple):
    fault: Fault
    held_by: int
    key: str
    fragment: str
    in_baseline: bool
    is_new: bool  # since the refresh before


class LinkCheck(ABC):
    def __init__(self, notes: LinkNotes, options: Options, site: str) -> None:
        self.site = site  # the origin of the site's own URLs; empty if they are shown as paths
        self.options = options
        self.pages = 0  # that were read
        self.shells = 0
        self.unreadable = 0
        self.damaged = 0  # of those
        self.unchecked: Counter[str] = Counter()  # URLs, by reason
        self.fixed: list[Finding] | None = None  # since the refresh before; None if there is none to compare with
        self._known_before: set[tuple[str, str]] = set()  # the key and fragment of each fault of that time
        self._notes = notes
        self._faults: dict[str, Fault] = {}  # by key

    @abstractmethod
    def blindness(self) -> str:
        """Why finding nothing would prove nothing, if that is so."""

    def file_of(self, url: str) -> str | None:
        """The user's own file that a holder was read from."""
        return None

    def findings(self, health: Health) -> Iterator[Finding]:
        baseline = self.options.baseline
        for key, fragment, held_by in self._notes.faults():
            fault = Fault(f"{without_tokens(key)}#{fragment}", _NO_ANCHOR) if fragment else self._faults.get(key)
            if fault and fault.verdict.health is health and not self._is_exempt(fault.url):
                url = self._shown(fault.url)
                in_baseline = baseline is not None and baseline.holds(url, self.site)
                is_comparable = self.fixed is not None and health is not Health.MOVED
                is_new = is_comparable and (key, fragment) not in self._known_before
                yield Finding(fault._replace(url=url), held_by, key, fragment, in_baseline, is_new)

    def faulty(self) -> Iterator[Finding]:
        yield from self.findings(Health.BROKEN)
        yield from self.findings(Health.UNSURE)

    def count_new(self) -> int:
        return 0 if self.fixed is None else sum(finding.is_new for finding in self.findings(Health.BROKEN))

    def count(self, health: Health) -> int:
        return sum(1 for _ in self.findings(health))

    def count_failing(self) -> int:
        return sum(not finding.in_baseline for finding in self.findings(Health.BROKEN))

    def holders(self, finding: Finding) -> Iterator[Holder]:
        found = self._notes.holders(finding.key, finding.fragment)
        return (holder._replace(url=self._shown(holder.url)) for holder in found)

    def _shown(self, url: str) -> str:
        return url

    def _is_exempt(self, url: str) -> bool:
        return _MAIL_STAND_IN in url or any(matches(pattern, url) for pattern in self.options.exclude)

    def _take_in(self, name: str, scan: Scan) -> None:
        """`name` is what the file's anchors will be asked for by."""
        self.pages += scan.is_page
        self.shells += scan.shell
        self.unreadable += scan.unreadable
        self.damaged += scan.damaged
        self._take_faults(scan)
        self._notes.add_anchor_links(scan.anchor_links)
        if scan.anchors is not None:
            self._notes.add_anchors(name, scan.anchors)

    def _take_faults(self, scan: Scan) -> None:
        self._faults.update((href, Fault(href, _NO_URL)) for href in scan.malformed)
        for key, holders in (scan.faults | scan.malformed).items():
            for holder in counted(holders):
                self._notes.add_fault(key, "", holder)

    def _match_anchors(self, name_of: Callable[[str], str | None]) -> None:
        """`name_of` tells which file a key leads to."""
        for key, links in groupby(self._notes.anchor_links(), itemgetter(0)):
            if (name := name_of(key)) is None or (known := self._notes.anchors(name)) is None:
                continue
            names = _decode_names(known)
            for _, page, texts in links:
                for fragment, labels in _decode_texts(texts).items():
                    if lacks(names, fragment):
                        for holder in counted([Holder(page, "link", label) for label in labels]):
                            self._notes.add_fault(key, fragment, holder)
