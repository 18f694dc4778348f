"""Finding a crawl's broken links, each with every page that holds it."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from crawler.export.parallel import map_records
from crawler.export.source import LEFT_BY_SPIDER, had_spider
from crawler.model import Reason
from crawler.policy.robots import OUR_TOKEN, Robots
from crawler.report.scan import Scanner, lacks
from crawler.report.verdicts import Health, Verdict, judge
from crawler.store import analysis
from crawler.store.analysis import Holder, Ledger
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import matches, resolve_all, url_key

Track = Callable[[Iterable[Any], int, str], Iterable[Any]]  # shows progress: (items, their number, a label)


_decode_names = msgspec.json.Decoder(set[str]).decode
_decode_texts = msgspec.json.Decoder(dict[str, str]).decode


class Fault(NamedTuple):
    """What is wrong with a link's target."""

    url: str
    verdict: Verdict
    status: int | None = None
    redirects_to: str | None = None


class Finding(NamedTuple):
    fault: Fault
    held_by: int
    key: str
    fragment: str


@contextlib.contextmanager
def check_links(
    folder: CrawlFolder,
    track: Track,
    *,
    external: CrawlFolder | None = None,
    anchors: bool = True,
    exclude: Sequence[str] = (),
) -> Iterator["LinkCheck"]:
    """`external` holds other sites' answers. Links that match `exclude` are left out of the findings."""
    with analysis.open_ledger() as ledger:
        check = LinkCheck(folder, ledger, exclude)
        suspects = check.judge_urls(external)
        check.read_files(Scanner(suspects, anchors=anchors, list_keys=had_spider(folder)), track)
        check.match_anchors()
        check.add_starting_points()
        yield check


class LinkCheck:
    def __init__(self, folder: CrawlFolder, ledger: Ledger, exclude: Sequence[str]) -> None:
        self.pages = 0  # that were read
        self.shells = 0
        self.unreadable = 0
        self.damaged = 0  # of those
        self.unchecked: Counter[str] = Counter()  # URLs, by reason
        self._folder = folder
        self._ledger = ledger
        self._exclude = exclude
        self._faults: dict[str, Fault] = {}  # by key

    def judge_urls(self, external: CrawlFolder | None) -> dict[int, str]:
        """Gives the key of each URL that is broken or in doubt, by id."""
        suspects = {}
        for record in analysis.unsaved(self._folder):
            end = self._folder.follow(record)[-1]
            if external and analysis.is_external(end) and (asked := external.find(end.url)):
                end = external.follow(asked)[-1]
                verdict = judge(end, external=True)
            else:
                verdict = judge(end)
            if verdict.health is Health.UNCHECKED:
                self.unchecked[verdict.reason] += end.url == record.url
            elif verdict.health is not Health.GOOD:
                key = suspects[record.id] = url_key(record.url)
                self._faults[key] = Fault(record.url, verdict, end.status, end.url if end.url != record.url else None)
        self.unchecked = +self.unchecked
        return suspects

    def read_files(self, scanner: Scanner, track: Track) -> None:
        folder, ledger = self._folder, self._ledger
        scans = map_records(scanner, folder, analysis.copies(folder))
        keys: set[str] = set()
        for record, scan in track(scans, folder.status().files, "Checking links"):
            self.pages += record.is_html and not scan.unreadable
            self.shells += scan.shell
            keys |= scan.keys
            self.unreadable += scan.unreadable
            self.damaged += scan.damaged
            for key, holder in scan.faults.items():
                ledger.add_fault(key, "", holder)
            ledger.add_anchor_links(scan.anchor_links)
            if scan.anchors is not None:
                ledger.add_anchors(record.id, scan.anchors)
        self.unchecked += Counter(LEFT_BY_SPIDER for key in keys if not folder.by_key(key))

    def match_anchors(self) -> None:
        folder, ledger = self._folder, self._ledger
        for key, links in groupby(ledger.anchor_links(), itemgetter(0)):
            target = folder.by_key(key)
            if not target or (known := ledger.anchors(folder.follow(target)[-1].id)) is None:
                continue
            names = _decode_names(known)
            for _, page, texts in links:
                for fragment, text in _decode_texts(texts).items():
                    if lacks(names, fragment):
                        ledger.add_fault(key, fragment, Holder(page, "link", text))

    def add_starting_points(self) -> None:
        """What no page need link to: the entry URLs, and the sitemaps that robots.txt names."""
        for key in self._faults.keys() & set(self._folder.database.get("entries", [])):
            self._ledger.add_fault(key, "", Holder(self._faults[key].url, "entry", ""))
        for origin, text in analysis.robots_files(self._folder):
            robots = f"{origin}/robots.txt"
            for key in self._faults.keys() & map(url_key, resolve_all(robots, Robots(text, OUR_TOKEN).sitemaps)):
                self._ledger.add_fault(key, "", Holder(robots, "sitemap", ""))

    def findings(self, health: Health) -> Iterator[Finding]:
        for key, fragment, held_by in self._ledger.faults():
            if fragment:
                fault = Fault(f"{key}#{fragment}", Verdict(Health.BROKEN, "no such anchor"))
            else:
                fault = self._faults.get(key) or Fault(key, Verdict(Health.BROKEN, "not a valid URL"))
            if fault.verdict.health is health and not any(matches(each, fault.url) for each in self._exclude):
                yield Finding(fault, held_by, key, fragment)

    def count(self, health: Health) -> int:
        return sum(1 for _ in self.findings(health))

    def holders(self, finding: Finding) -> Iterator[Holder]:
        return self._ledger.holders(finding.key, finding.fragment)

    def blindness(self) -> str:
        """Why finding nothing would prove nothing, if that is so."""
        if not self.pages:
            return self._folder.status().stopped_because or "the crawl holds no page that can be read"
        barred = [reason for reason in (Reason.ROBOTS, Reason.NOFOLLOW) if reason in self.unchecked]
        if self.shells == self.pages:
            obstacle = "no page shows anything without scripts; crawl with --render auto"
        elif barred:
            obstacle = f"no link could be followed ({barred[0]}); if the site is your own, crawl with --ignore-robots"
        else:
            return ""
        return "" if any(map(_was_followed_to, self._folder.records())) else obstacle


def _was_followed_to(record: Record) -> bool:
    return bool(record.status and record.met.followed and not record.met.entry)
