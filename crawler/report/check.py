"""Finding a crawl's broken links, each with every page that holds it."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator

from crawler.export.links import may_be_sitemap
from crawler.export.source import LEFT_BY_SPIDER
from crawler.model import Reason, State
from crawler.policy.retry import status_line
from crawler.policy.robots import OUR_TOKEN, Robots
from crawler.read import not_found
from crawler.report.audit import Audit
from crawler.report.findings import LinkCheck, Options, Redirects, Track, fault_of
from crawler.report.saved_files import SAYS_NOT_FOUND, Scanned, Search, search_files
from crawler.report.verdicts import Health, Verdict, judge
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.scratch.links import Holder, LinkNotes, open_link_notes
from crawler.urls import origin_of, path_of, resolve_all, url_key

# Not broken for certain: the site may have a second name for its home page, or scripts that go by the path.
_SHOWS_HOME = Verdict(Health.UNSURE, "it shows the home page")
_PERMANENT = (301, 308)
_NAME_FOR_HOME = re.compile(r"(?:/[a-z]{2}(?:[-_][a-z]{2,4})?)?(?:/(?:index|default|home|start)(?:\.\w+)?)?/?$", re.I)


@contextlib.contextmanager
def check_links(
    folder: CrawlFolder,
    track: Track,
    options: Options | None = None,
    external: CrawlFolder | None = None,
    audit: Audit | None = None,
) -> Iterator[LinkCheck]:
    """`external` holds other sites' answers. A folder that was refreshed is compared with what it held before.

    An `audit` is given each page that is read, and is left to be judged.
    """
    options = options or Options()
    with (
        open_link_notes() as notes,
        open_link_notes() as earlier_notes,
        folder.before_refresh() or contextlib.nullcontext() as before,
    ):
        check = _CrawlCheck(folder, notes, options)
        earlier = _CrawlCheck(before, earlier_notes, options._replace(redirects=Redirects.NONE)) if before else None
        search_files(
            check.first_search(external, before),
            earlier.first_search(external, None) if earlier else None,
            track,
            anchors=options.anchors,
            list_keys=folder.had_spider,
            audit=audit,
        )
        search_files(check.second_search(), earlier.second_search() if earlier else None)
        check.finish()
        if earlier and not check.damaged:  # a page that cannot be read would seem to be mended
            earlier.finish()
            check.compare_with(earlier)
        yield check


class _CrawlCheck(LinkCheck):
    def __init__(self, folder: CrawlFolder, notes: LinkNotes, options: Options) -> None:
        super().__init__(notes, options, origin_of(folder.home_url()))
        self._folder = folder
        self._unchecked_keys: set[str] = set()  # of the site's own URLs that were asked for before, but not this time
        self._homes = {each.digest: each.url for each in folder.entries() if each.is_html and not each.rendered}
        self._false_pages: dict[int, Verdict] = {}  # that turned out to stand for something missing, by id

    def first_search(self, external: CrawlFolder | None, before: CrawlFolder | None) -> Search:
        """Of every file."""
        return Search(self._folder, self.judge_urls(external, before), self._take_file)

    def second_search(self) -> Search:
        """For suspects that only reading brought to light. Just the files that may hold them are read again."""
        folder, suspects = self._folder, self.judge_false_pages(self._false_pages)

        def may_hold_one(record: Record) -> bool:
            return may_be_sitemap(record) or not suspects.keys().isdisjoint(lookup.targets(folder, record))

        return Search(
            folder, suspects, lambda _, scanned: self._take_faults(scanned.scan), may_hold_one if suspects else None
        )

    def finish(self) -> None:
        unknown = (key for key in self._notes.distinct_keys() if not self._folder.by_key(key))
        self.unchecked += Counter(LEFT_BY_SPIDER for _ in unknown)
        self.match_anchors()
        self.add_starting_points()

    def compare_with(self, earlier: LinkCheck) -> None:
        """A fault is fixed if its target now works, or if nothing links to it any more."""
        self._known_before = {(each.key, each.fragment) for each in earlier.faulty()}
        still = {(each.key, each.fragment) for each in self.faulty()}
        ended = (each for each in earlier.findings(Health.BROKEN) if (each.key, each.fragment) not in still)
        # An anchor is not looked for in a page that is itself broken.
        self.fixed = [each for each in ended if each.key not in self._unchecked_keys and (each.key, "") not in still]

    def judge_urls(self, external: CrawlFolder | None, before: CrawlFolder | None) -> dict[int, str]:
        """Gives the key of each URL whose holders are wanted, by id."""
        suspects = {}
        for record in lookup.unsaved(self._folder):
            chain = self._folder.follow(record)
            # Until a refresh has asked again, the last answer stands.
            if before and chain[-1].state == State.QUEUED and (earlier := before.by_id(chain[-1].id)):
                chain[-1:] = before.follow(earlier)
            if external and lookup.is_external(chain[-1]) and (asked := external.find(chain[-1].url)):
                chain[-1:] = external.follow(asked)
                verdict = judge(chain[-1], external=True)
            elif external and lookup.is_external(chain[-1]):  # it was held back
                verdict = Verdict(Health.UNCHECKED, Reason.ACTION)
            else:
                verdict = judge(chain[-1])
            if verdict.health is Health.UNCHECKED:
                self.unchecked[verdict.reason] += len(chain) == 1
                if record.fetched_at:
                    self._unchecked_keys.add(url_key(record.url))
            if verdict.health in (Health.BROKEN, Health.UNSURE):
                suspects[record.id] = self._add_fault(record, chain[-1], verdict)
            elif end := self._moved_to(chain):
                moved = Verdict(Health.MOVED, status_line(chain[0].status or 0))
                suspects[record.id] = key = self._add_fault(record, end, moved)
                self._faults[key] = self._faults[key]._replace(status=chain[0].status)
        self.unchecked = +self.unchecked
        return suspects

    def _moved_to(self, chain: list[Record]) -> Record | None:
        """What a link should name instead: a redirect that is only for now is not to be written into it."""
        if self.options.redirects is Redirects.NONE or len(chain) == 1:
            return None
        if self.options.redirects is Redirects.ALL:
            return chain[-1]
        end = next((each for each in chain if not (each.redirects and each.status in _PERMANENT)), chain[0])
        return None if end is chain[0] else end

    def _add_fault(self, start: Record, end: Record, verdict: Verdict) -> str:
        key = url_key(start.url)
        self._faults[key] = fault_of(start, end, verdict)
        return key

    def _take_file(self, record: Record, scanned: Scanned) -> None:
        scan = scanned.scan
        self._take_in(str(record.id), scan)
        self._notes.add_keys(scan.keys)
        if scanned.verdict:
            self._false_pages[record.id] = scanned.verdict
        elif (home := self._homes.get(record.digest)) and not scan.shell and _stem(record.url) != _stem(home):
            self._false_pages[record.id] = _SHOWS_HOME

    def judge_false_pages(self, verdicts: dict[int, Verdict]) -> dict[int, str]:
        """As `judge_urls`, for these pages and for whatever redirects to them."""
        suspects = {}
        for record in self._folder.records() if verdicts else ():
            end = self._folder.end_of(record)
            verdict = verdicts.get(end.id)
            if verdict and not (verdict == SAYS_NOT_FOUND and not_found.names_the_subject(record.url)):
                suspects[record.id] = self._add_fault(record, end, verdict)
        return suspects

    def match_anchors(self) -> None:
        def name_of(key: str) -> str | None:
            is_faulty = key in self._faults and self._faults[key].verdict.health is not Health.MOVED
            target = None if is_faulty else self._folder.by_key(key)
            return str(self._folder.end_of(target).id) if target else None

        self._match_anchors(name_of)

    def add_starting_points(self) -> None:
        """What no page need link to: the entry URLs, and the sitemaps that robots.txt names."""
        for key in self._faults.keys() & set(self._folder.database.get("entries", [])):
            self._notes.add_fault(key, "", Holder(self._faults[key].url, "entry", ""))
        for origin, text in lookup.robots_files(self._folder):
            robots = f"{origin}/robots.txt"
            for key in self._faults.keys() & map(url_key, resolve_all(robots, Robots(text, OUR_TOKEN).sitemaps)):
                self._notes.add_fault(key, "", Holder(robots, "sitemap", ""))

    def blindness(self) -> str:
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


def _stem(url: str) -> str:
    """The same for /, /index.html and /en/."""
    return _NAME_FOR_HOME.sub("", path_of(url))


def _was_followed_to(record: Record) -> bool:
    return bool(record.status and record.roles.followed and not record.roles.entry)
