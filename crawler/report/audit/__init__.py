"""What a site's pages lack, for their readers and for search engines. All of it comes from the crawl folder."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from crawler.export.source import Source
from crawler.model import PAGE_LIMITS, Reason, State
from crawler.policy.completeness import CrawlState
from crawler.read.labels import tidy
from crawler.report.audit.addresses import Addresses, shown
from crawler.report.audit.kinds import Kind
from crawler.report.audit.traits import TraitReader, Traits, Unjudged, is_to_be_judged, source_of
from crawler.report.findings import Track
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records
from crawler.store.scratch.audit import AuditNotes
from crawler.store.temporary import scratch_database
from crawler.urls import url_key

_NAMED_IN_A_FINDING = 3
_SHARED = {Kind.DUPLICATE_TITLE: "title", Kind.DUPLICATE_DESCRIPTION: "description", Kind.DUPLICATE_CONTENT: "content"}
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Traits).decode


class Finding(NamedTuple):
    kind: Kind
    url: str
    fact: str

    @property
    def detail(self) -> str:
        return f"{self.fact} {self.kind.advice}"


@contextlib.contextmanager
def audit_site(folder: CrawlFolder, track: Track, exclude: Sequence[str] = ()) -> Iterator["Audit"]:
    with empty_audit(folder, exclude) as audit:
        audit.read_pages(track)
        audit.judge()
        yield audit


@contextlib.contextmanager
def empty_audit(folder: CrawlFolder, exclude: Sequence[str] = ()) -> Iterator["Audit"]:
    """For a caller that reads the pages anyway: have it `take` each one's traits, and then `judge`."""
    with scratch_database() as connection:
        yield Audit(Source(folder, exclude=exclude), AuditNotes(connection))


class Audit:
    def __init__(self, source: Source, notes: AuditNotes) -> None:
        self.pages = 0  # that were judged
        self.unjudged: Counter[str] = Counter()  # pages, by reason
        self.knows_every_link = _knows_every_link(source.folder)  # or else no page can be called an orphan
        self._source = source
        self._folder = source.folder
        self._notes = notes
        self._addresses = Addresses(source.folder, self._traits_of)

    @property
    def damaged(self) -> int:
        return self.unjudged[Unjudged.DAMAGED]

    def counts(self) -> dict[Kind, int]:
        counts = self._notes.counts()
        return {kind: counts[kind] for kind in Kind if kind in counts}

    def findings(self, *kinds: Kind) -> Iterator[Finding]:
        """Of every kind, if none is named."""
        return (Finding(kind, *each) for kind in kinds or Kind for each in self._notes.findings(kind))

    def read_pages(self, track: Track) -> None:
        folder = self._folder
        records = (each for each in lookup.copies(folder) if is_to_be_judged(each) and self._source.wants(each.url))
        for record, found in track(
            map_records(TraitReader(), folder, records), folder.status().pages, "Auditing pages"
        ):
            self.take(record, found)

    def take(self, record: Record, found: Traits | Unjudged) -> None:
        if isinstance(found, Unjudged):
            self.unjudged[found] += 1
        else:
            self.pages += 1
            self._notes.add_page(record.id, _encode(found), found.text.opening, source_of(record), found.text.is_whole)

    def judge(self) -> None:
        self._read_the_rest()
        self._judge_pages()
        self._judge_redirects()

    def _read_the_rest(self) -> None:
        """Of the pages that their openings do not tell apart."""
        records = filter(None, map(self._folder.by_id, self._notes.take_out_undecided()))
        for record, found in map_records(TraitReader(whole=True), self._folder, records):
            self.pages -= 1
            self.take(record, found)

    def _traits_of(self, record: Record) -> Traits | None:
        stored = self._notes.page(record.id)
        return _decode(stored) if stored else None

    def _judge_pages(self) -> None:
        for id, stored in self._notes.pages():
            if record := self._folder.by_id(id):
                for kind, fact in self._judge(record, _decode(stored)):
                    self._notes.add_finding(kind, record.url, fact)
        for twin in self._notes.twins():
            what = _SHARED[Kind(twin.kind)] + (f', "{twin.quote}",' if twin.quote else "")
            where = twin.other_url + (f" and {twin.others - 1:,} more" if twin.others > 1 else "")
            self._notes.add_finding(twin.kind, twin.url, f"Its {what} is also that of {where}.")

    def _judge(self, record: Record, page: Traits) -> Iterator[tuple[Kind, str]]:
        if page.insecure:
            yield Kind.MIXED_CONTENT, f"It loads {_some(page.insecure)}."
        if fault := self._addresses.canonical_fault(record, page):
            yield Kind.BAD_CANONICAL, fault
        elif self._addresses.is_copy(record, page):
            return  # the original has the same faults, and answers for them
        yield from _faults_for_readers(page)
        if not page.noindex:
            if page.noindex_for and not page.is_login:
                yield Kind.NOINDEX, f"It says noindex to {', '.join(page.noindex_for)}."
            yield from self._faults_for_search(record, page)
            self._note_features(record, page, is_canonical_sound=not fault)
        elif record.roles.listed:
            yield Kind.NOINDEX, "It says noindex, yet a sitemap lists it."
        elif not page.is_login:  # which is right to say so
            yield Kind.NOINDEX, "It says noindex."

    def _faults_for_search(self, record: Record, page: Traits) -> Iterator[tuple[Kind, str]]:
        if not page.description:
            yield Kind.MISSING_DESCRIPTION, "It has no description."
        if faults := " ".join(self._addresses.translation_faults(record, page)):
            yield Kind.BAD_HREFLANG, faults
        if self.knows_every_link and _is_orphan(record):
            yield Kind.ORPHAN, "A sitemap lists it, but no links lead to it from the start page."

    def _note_features(self, record: Record, page: Traits, *, is_canonical_sound: bool) -> None:
        """Pages that name one canonical URL are one page, and so are the regional versions of a page."""
        translations = sorted(each.url for each in page.translations if each.url)
        names = [*translations[:1], page.canonical if is_canonical_sound else None, record.url]
        identity = url_key(next(filter(None, names)))
        for kind, text in ((Kind.DUPLICATE_TITLE, page.title), (Kind.DUPLICATE_DESCRIPTION, page.description)):
            if text:
                self._notes.add_feature(kind, hashlib.sha1(text.encode()).digest(), identity, record.url, tidy(text))
        if page.content:
            self._notes.add_feature(Kind.DUPLICATE_CONTENT, page.content, identity, record.url, "")

    def _judge_redirects(self) -> None:
        for first, *rest in lookup.redirects(self._folder):
            if len(rest) > 1 and first.roles.shown and self._source.wants(first.url):
                fact = f"It redirects {len(rest)} times: to {', then to '.join(each.url for each in rest)}."
                self._notes.add_finding(Kind.REDIRECT_CHAIN, first.url, fact)


def _faults_for_readers(page: Traits) -> Iterator[tuple[Kind, str]]:
    if not page.title:
        yield Kind.MISSING_TITLE, "It has no title."
    if not page.has_h1:
        yield Kind.MISSING_H1, "It has no main heading."
    if page.without_alt:
        yield Kind.MISSING_ALT, f"There is no alt text for {_some(page.without_alt)}."


def _some(urls: list[str]) -> str:
    distinct = list(dict.fromkeys(urls))
    more = len(distinct) - _NAMED_IN_A_FINDING
    return ", ".join(map(shown, distinct[:_NAMED_IN_A_FINDING])) + (f" and {more:,} more" if more > 0 else "")


def _knows_every_link(folder: CrawlFolder) -> bool:
    status = folder.status(running=False)
    is_cut_short = not {*PAGE_LIMITS, Reason.MAX_DEPTH}.isdisjoint(status.reasons.get(State.SKIPPED, {}))
    return status.state == CrawlState.COMPLETE and not is_cut_short


def _is_orphan(record: Record) -> bool:
    """In a sitemap, but no clicks lead to it. What an entry sitemap lists has a depth all the same."""
    roles = record.roles
    if not roles.listed or roles.nofollow:
        return False
    return record.depth is None or not (roles.entry or roles.link or roles.embedded)
