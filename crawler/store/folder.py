"""Reading a crawl folder, finished or not. Everything that is made from a crawl starts here."""

import contextlib
import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import msgspec

from crawler.errors import DamagedFile, FolderError
from crawler.model import HTML_TYPES, PAGE_LIMITS, RENDERED_TYPE, Call, Reason, Roles, Sign, State, Stop
from crawler.policy.completeness import Completeness, CrawlFacts, CrawlState, Lack, completeness_of
from crawler.policy.tokens import without_tokens
from crawler.store import lock, past, previous, sites, skipped_links
from crawler.store.bits import from_bits
from crawler.store.database import Database, translating_errors
from crawler.store.files import PAGES, RENDERED, Files
from crawler.store.history import UNDOING, shown_items
from crawler.store.rows import UNSAVED, Rows
from crawler.store.sites import SiteStatus

if TYPE_CHECKING:
    from crawler.read.html import Document


def as_shown(url: str, roles: Roles) -> str:
    """A URL that had to be requested with its token is stored with it, but not shown with it."""
    return url if roles.entry or roles.named else without_tokens(url, clicked=Sign.TOKEN in roles.signs)


class Record(msgspec.Struct, gc=False):
    """All that is known of one URL. From `file` on, the fields describe its last good copy, if it has one."""

    id: int
    url: str
    state: str
    rule: str  # the Reason that decided its state
    reason: str  # the same, in words
    detail: str
    bits: int
    depth: int | None  # None if no clicks lead to it
    referrer: int | None
    status: int | None  # of the latest answer; 304 after a refresh
    location: str | None
    elapsed: float | None
    fetched_at: float | None
    change: str | None
    raw_call: bytes | None
    file: str | None  # under pages/
    saved_status: int | None
    raw_headers: bytes | None
    content_type: str | None
    size: int | None
    digest: bytes | None
    rendered: bool | None
    title: str | None
    saved_at: float | None
    gone: bool | None
    page: bool | None
    is_view: bool | None  # it was fetched, and proved to be a view
    url_as_met: str = ""  # `url` names a copy plainly; this keeps its session id and tracking parameters

    def __post_init__(self) -> None:
        if self.url_as_met:  # it has come from another process
            return
        self.url_as_met = self.url
        if "=" in self.url or "(" in self.url:
            self.url = self.url_as_met = as_shown(self.url, self.roles)
            if self.file:
                from crawler.urls import plain_url

                self.url = plain_url(self.url)

    @property
    def roles(self) -> Roles:
        return from_bits(self.bits)

    @property
    def headers(self) -> dict[str, str]:
        """As served, by lower-case name. Content-Encoding and Content-Length describe the wire, not the file."""
        return msgspec.json.decode(self.raw_headers or b"{}", type=dict[str, str])

    @property
    def call(self) -> Call | None:
        return msgspec.json.decode(self.raw_call, type=Call) if self.raw_call else None

    @property
    def redirects(self) -> bool:
        """Also while a refresh has it queued again."""
        return bool(self.location) and self.state in (State.REDIRECTED, State.QUEUED)

    @property
    def has_copy(self) -> bool:
        """Whether its file stands for the URL today. A later failure leaves it standing; 404 or a move does not."""
        return bool(self.file) and not self.gone and not self.redirects

    @property
    def is_html(self) -> bool:
        return self.has_copy and self.content_type in HTML_TYPES

    @property
    def is_page(self) -> bool:
        """As `model.is_page` found."""
        return self.has_copy and bool(self.page)

    @property
    def is_content(self) -> bool:
        return self.is_page and not self.is_view

    @property
    def is_get(self) -> bool:
        """Whether its answer is what a browser gets at its URL, as that of a spider's POST is not."""
        return (call := self.call) is None or call.method == "GET"

    @property
    def shown_status(self) -> int | None:
        """A refresh's 304 says only that the saved answer stands."""
        return self.saved_status if self.status == 304 and self.file else self.status

    @property
    def cause(self) -> str:
        """Why it is in its state, in words."""
        return self.reason + (f" ({self.detail})" if self.detail else "")

    @property
    def unreached(self) -> str:
        """For where an entry URL ended up: why the crawl has nothing of it, unless the settings left it out."""
        if self.state in (State.SAVED, State.EMPTY, State.QUEUED) or self.rule in (*PAGE_LIMITS, Reason.EXCLUDED):
            return ""
        return f"could not get {self.url}: {self.cause or 'redirect loop'}"


def _skipped_record(fields: tuple[Any, ...]) -> Record:
    return Record(*fields, *_UNANSWERED)


def _address_and_digest(record: Record) -> tuple[str, bytes | None]:
    return record.url.partition("?")[0], record.digest


class Tally(NamedTuple):
    """How many URLs one rule has put in one state."""

    state: str
    rule: str
    reason: str
    number: int


class Status(msgspec.Struct):
    """A crawl in numbers."""

    state: str  # running; complete; incomplete (ran to the end, but missed some); or stopped
    urls: list[str]
    counts: dict[str, int]  # by state
    reasons: dict[str, dict[str, int]]  # by state, then reason
    pages: int
    files: int
    bytes: int
    shells: int  # pages that show nothing without scripts, and were not rendered
    stopped_because: str
    missing: list[str]  # each reason why it is not complete
    sites: list[SiteStatus] = []  # one for each entry URL's site; none inside a loop over a crawl


_UNANSWERED: tuple[Any, ...] = (None,) * 18  # the fields of a Record from `status` on
_RECORD = """
    SELECT urls.id, url, state, rule, reason, detail, roles, iif(typeof(depth) = 'integer', depth, NULL), referrer,
           urls.status, location, elapsed, fetched_at, change, call, file, copies.status, headers, content_type,
           size, digest, rendered_digest IS NOT NULL, title, saved_at, gone, page,
           view_of IS NOT NULL
    FROM urls LEFT JOIN copies ON copies.id = urls.id AND NOT damaged WHERE state != 'absent'"""


class CrawlFolder:
    """A crawl folder, open for reading. Inside `with`, the view stays the same although a crawl runs."""

    def __init__(
        self,
        path: str | PathLike[str],
        database: Database | None = None,
        *,
        untouched: bool = False,
        as_of: int | None = None,
    ) -> None:
        """`as_of` is a refresh among `refreshes`. The folder is then shown as it stood after that one."""
        self.path = Path(path)
        self.database = database or Database(self.path, read_only=True, untouched=untouched)
        self._files = Files(self.path)
        self._untouched = untouched
        self._unpacked = skipped_links.Unpacked(self.database)
        self.as_of = None if as_of is None or as_of == self.refresh else as_of
        if self.as_of is not None:
            past.look_back(self.database, self.as_of)

    def __enter__(self) -> Self:
        self.database.execute("BEGIN")
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            with translating_errors(self.path):
                raise error

    def close(self) -> None:
        self._unpacked.close()
        self.database.close()

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that were set and may be kept; `urls` is always there."""
        return dict(self.database.get("settings"))

    def set_settings(self, settings: dict[str, Any]) -> None:
        """For a run, whose progress may have read the earlier ones already."""
        self.database.set("settings", settings)
        self.settings = dict(self.database.get("settings"))

    @property
    def refresh(self) -> int:
        """The number of the latest that it shows. The first crawl is 0."""
        return int(self.database.get("refresh", 0))

    @property
    def refreshes(self) -> range:
        """Those after which the folder can be shown."""
        return past.span(self.database)

    def before_refresh(self) -> "CrawlFolder | None":
        """The folder as it stood when that refresh began, if that is kept. The caller closes it."""
        if (before := self.refresh - 1) not in self.refreshes:
            return None
        return CrawlFolder(self.path, untouched=self._untouched, as_of=before)

    def select(self, condition: str = "1", *parameters: Any, order: str = "urls.id") -> Iterator[Record]:
        """For the queries of this package."""
        rows = self.database.execute(f"{_RECORD} AND ({condition}) ORDER BY {order}", parameters)
        return (Record(*row) for row in rows)

    def records(self) -> Iterator[Record]:
        """Every URL that has a row, in the order of meeting."""
        return self.select()

    def skipped_links(self, condition: str = "1", *parameters: Any) -> Iterator[Record]:
        """The other URLs met: those that stayed with their pages. The first call reads the links of every page."""
        return map(_skipped_record, self._unpacked.select(condition, *parameters))

    def all_met(self) -> Iterator[Record]:
        yield from self.records()
        yield from self.skipped_links()

    def in_state(self, state: State) -> Iterator[Record]:
        """For any state but queued and saved."""
        return self.select(f"{UNSAVED} AND state = ?", state, order="rule")

    def by_id(self, id: int) -> Record | None:
        if id >= skipped_links.FIRST_ID:
            return next(self.skipped_links("rowid = ?", id - skipped_links.FIRST_ID), None)
        return next(self.select("urls.id = ?", id), None)

    def by_key(self, key: str) -> Record | None:
        if (record := next(self.select("key = ?", key), None)) or not self._unpacked.may_have(key):
            return record
        return next(self.skipped_links("key = ?", key), None)

    def find(self, url: str) -> Record | None:
        """For a URL as `crawler.urls` gives them."""
        from crawler.urls import url_key

        found = (self.by_key(url_key(each)) for each in (url, without_tokens(url), without_tokens(url, wary=True)))
        return next(filter(None, found), None)

    def follow(self, record: Record) -> list[Record]:
        """`record`, and each that its redirects lead to. A loop ends before its first repeat."""
        ids = Rows(self.database).chain(record.id)[1:] if record.redirects else []
        return [record, *filter(None, map(self.by_id, ids))]

    def end_of(self, record: Record) -> Record:
        """Where its redirects lead; itself if it has none."""
        return self.follow(record)[-1]

    def entries(self) -> list[Record]:
        """Where each entry URL ended up."""
        found = (self.by_key(key) for key in self.database.get("entries", []))
        return [self.end_of(record) for record in found if record]

    def home_url(self) -> str:
        """Where the first entry URL ended up."""
        return str(next((entry.url for entry in self.entries()), self.settings["urls"][0]))

    @property
    def had_spider(self) -> bool:
        """Whether a spider chose the requests, so that the pages may hold URLs that the crawl knows nothing of."""
        return "spider" in self.database.get("needs", {})

    def changes(self) -> Iterator[Record]:
        """What the latest refresh found new, changed, moved or gone. A view only follows its page."""
        restless = self._renamed_parts()
        for record in self.select("change IS NOT NULL", order="change DESC, url"):
            if not (record.is_view or self._is_trimming(record) or _address_and_digest(record) in restless):
                yield record

    def _is_trimming(self, record: Record) -> bool:
        """A part of a view, or a new style or script of a page that says what it said before."""
        page = self.by_id(record.referrer) if record.referrer and not record.roles.shown else None
        is_new_code = record.change == "new" and (record.content_type or "").endswith(("css", "javascript"))
        return page is not None and bool(page.is_view or (is_new_code and not page.change))

    def _renamed_parts(self) -> set[tuple[str, bytes | None]]:
        """The assets that are new only in their query, which many sites change with every visit."""
        with_query = "instr(url, '?') AND digest IS NOT NULL AND NOT page AND "
        new = {_address_and_digest(each) for each in self.select(with_query + "change = 'new'") if each.roles.asset}
        return new.intersection(map(_address_and_digest, self.select(with_query + "change IS NULL") if new else ()))

    def earlier_html(self, record: Record) -> tuple[bytes, str]:
        """As `html`, for the copy that the latest refresh replaced."""
        if (before := self.refresh - 1) not in self.refreshes:
            return b"", ""
        query = f"SELECT file, headers, digest, rendered_digest FROM {past.table_at('copies', '?1')} WHERE id = ?2"
        name, headers, served, rendered = self.database.execute(query, (before, record.id)).fetchone() or [None] * 4
        digest, body = rendered or served, None
        if name and digest != self._digest(record, RENDERED if record.rendered else PAGES):
            with contextlib.suppress(OSError, FolderError):
                place = previous.locate(self.database, self._files, digest, name, RENDERED if rendered else PAGES)
                body = self._files.read(*place)
        if body is None or hashlib.sha1(body).digest() != digest:  # it was not replaced, or it is damaged
            return b"", ""
        return body, RENDERED_TYPE if rendered else msgspec.json.decode(headers).get("content-type", "")

    def _digest(self, record: Record, tree: str) -> bytes | None:
        query = "SELECT rendered_digest FROM copies WHERE id = ?"
        return record.digest if tree == PAGES else self.database.value(query, record.id)

    @cached_property
    def _may_be_elsewhere(self) -> bool:
        return self.as_of is not None or bool(self.database.get(UNDOING))

    def _place(self, record: Record, tree: str) -> tuple[str, str]:
        """The name and tree of its file. That of an earlier time may be under previous/."""
        if self._may_be_elsewhere:
            return previous.locate(self.database, self._files, self._digest(record, tree), record.file or "", tree)
        return record.file or "", tree

    def file_within(self, record: Record) -> str:
        """The path of its body, from the folder."""
        return "/".join(reversed(self._place(record, PAGES)))

    def file_path(self, record: Record, *, rendered: bool = False) -> str:
        return self._files.path(*self._place(record, RENDERED if rendered else PAGES))

    def checked_path(self, record: Record) -> str:
        """The path of a body that is to be streamed. Like each method that reads one, it raises DamagedFile."""
        self._verify(record, PAGES, self._files.digest(*self._place(record, PAGES)))
        return self.file_path(record)

    def body(self, record: Record) -> bytes:
        """As served."""
        return self._read(record, PAGES)

    def html(self, record: Record) -> tuple[bytes, str]:
        """A page as a person sees it, rendered if it was, and the Content-Type to decode it by."""
        if record.rendered:
            return self._read(record, RENDERED), RENDERED_TYPE
        return self._read(record, PAGES), record.headers.get("content-type", "")

    def document(self, record: Record) -> "Document":
        from crawler.read.html import Document

        return Document.from_bytes(record.url, *self.html(record))

    def _read(self, record: Record, tree: str) -> bytes:
        try:
            data = self._files.read(*self._place(record, tree))
        except OSError as error:
            raise DamagedFile(f"cannot read {error.filename}: {error.strerror}") from None
        self._verify(record, tree, hashlib.sha1(data).digest())
        return data

    def _verify(self, record: Record, tree: str, found: bytes | None) -> None:
        if found and (found == record.digest or _is_saved_as(self.database, record, tree, found)):
            return
        # A run may have replaced the file since this view of the folder was taken.
        with contextlib.closing(Database(self.path, read_only=True, untouched=self._untouched)) as latest:
            if found and self.as_of is None and _is_saved_as(latest, record, tree, found):
                return
        problem = "it is not what the site served" if found else "it is missing or cannot be read"
        raise DamagedFile(f"{self._files.path(*self._place(record, tree))} is damaged: {problem}")

    def count_damaged(self) -> int:
        """The copies that a run found damaged, and has yet to fetch again. No record shows them."""
        query = "SELECT count(*) FROM copies JOIN urls USING (id) WHERE damaged AND NOT gone AND location IS NULL"
        return int(self.database.value(query))

    def robots_text(self, origin: str) -> str | None:
        return Rows(self.database).robots_text(origin)

    def item_texts(self) -> Iterator[str]:
        """Each item as JSON, page by page."""
        query = f"SELECT json FROM {shown_items(self.database)} ORDER BY page, position"
        return (row[0] for row in self.database.execute(query))

    def item_count(self) -> int:
        return int(self.database.value(f"SELECT count(*) FROM {shown_items(self.database)}"))

    @property
    def has_earlier_items(self) -> bool:
        """The latest run has not ended well, so the items are still those from before it."""
        return self.database.get("items_shown") is not None

    def tally(self, *, running: bool = False) -> list[Tally]:
        """Largest first. The links that stay with their pages are not counted while a crawl is `running`."""
        query = "SELECT state, rule, reason, count FROM tally WHERE count > 0 AND state != 'absent'"
        counts = Counter(
            {(state, rule, reason): number for state, rule, reason, number in self.database.execute(query)}
        )
        for rule, _, number in self._skipped_counts(running=running):
            counts[State.SKIPPED.value, rule, rule] += number
        return [Tally(*kind, number) for kind, number in counts.most_common()]

    def _skipped_counts(self, *, running: bool = False) -> list[tuple[str, str, int]]:
        """A run takes the stored counts away when it begins, and stores new ones when it ends."""
        counted = self.database.get(skipped_links.COUNTED)
        return self._unpacked.counts() if counted is None and not running else counted or []

    def finish_skipped_links(self) -> None:
        """For the end of a run. It counts them, so that `status` need not."""
        self.database.set(skipped_links.COUNTED, self._unpacked.counts())
        self._unpacked.bring_rows_nearer()
        self._unpacked.close()

    @property
    def stop(self) -> Stop | None:
        """Why the last run ended early, if it says."""
        return msgspec.convert(self.database.get("stop"), Stop | None)

    def has_error(self, status: int) -> bool:
        return any(self.select(f"{UNSAVED} AND state = 'error' AND urls.status = ?", status))

    def status(self, *, running: bool | None = None) -> Status:
        counts = {state.value: 0 for state in State if state != State.ABSENT}
        reasons: dict[str, dict[str, int]] = {}
        for state, _, reason, number in self.tally(running=self._is_running(running)):
            counts[state] += number
            if reason:
                reasons.setdefault(state, Counter())[reason] += number
        reasons = {state: dict(numbers) for state, numbers in reasons.items()}
        files, pages, shells, size = self._totals(running=running)
        completeness, stop = self.completeness(running=running), self.stop
        state, urls, because = completeness.state.value, self.settings["urls"], stop.text if stop else ""
        by_site = [] if running else self._by_site(pages, completeness)
        return Status(state, urls, counts, reasons, pages, files, size, shells, because, completeness.reasons, by_site)

    def _is_running(self, running: bool | None) -> bool:
        return self.as_of is None and lock.is_running(self.path) if running is None else running

    def _by_site(self, pages: int, completeness: Completeness) -> list[SiteStatus]:
        names = sites.names_of(self.settings["urls"])
        if len(names) == 1:
            return [sites.site_status(names[0], pages, completeness)]
        found = self._completeness_by_site(names, is_running=completeness.state is CrawlState.RUNNING)
        return [sites.site_status(name, *each) for name, each in found.items()]

    def completeness(self, *, running: bool | None = None) -> Completeness:
        rows, is_running = Rows(self.database), self._is_running(running)
        tally = self.tally(running=is_running)
        _, pages, shells, _ = self._totals(running=running)
        return completeness_of(
            CrawlFacts(
                is_running,
                bool(self.database.get("finished")),
                self.stop,
                [] if running else list(filter(None, map(self._lack_at, self.entries()))),
                rows.count(State.QUEUED),
                rows.count(State.FAILED),
                rows.count(State.SET_ASIDE),
                0 if running else self._behind_nofollow(),
                pages,
                shells,
                bool(shells and not running) and (self._is_entry_a_shell() or self._has_site_of_shells()),
                sum(each.number for each in tally if each.rule == Reason.OFF_SITE_ASSET),
                {rule: number for state, rule, _, number in tally if state == State.SAVED},
            )
        )

    def _totals(self, *, running: bool | None) -> list[int]:
        """Files, pages, shells and bytes. The copies of what has moved are taken off, unless progress is asking."""
        totals = self.database.execute("SELECT files, pages, shells, bytes FROM totals").fetchone()
        query = f"""SELECT count(*), total(page), total(shell), total(size) FROM urls CROSS JOIN copies USING (id)
                    WHERE {UNSAVED} AND state = 'redirected' AND NOT gone"""
        moved = (0, 0, 0, 0) if running else self.database.execute(query).fetchone()
        return [int(total - less) for total, less in zip(totals, moved, strict=True)]

    def _is_entry_a_shell(self) -> bool:
        return any(self.database.value("SELECT shell FROM copies WHERE id = ?", each.id) for each in self.entries())

    def _completeness_by_site(self, names: list[str], *, is_running: bool) -> dict[str, tuple[int, Completeness]]:
        starts = filter(None, map(self.by_key, self.database.get("entries", [])))
        entries = [sites.EntryResult(start.url, self._lack_at(end := self.end_of(start)), end.id) for start in starts]
        return sites.completeness_by_site(self.database, names, entries, self.stop, is_running=is_running)

    def _lack_at(self, entry: Record) -> str:
        """A spider may want an error or a redirect for its answer."""
        return "" if entry.state in (State.ERROR, State.REDIRECTED) and self.had_spider else entry.unreached

    def _has_site_of_shells(self) -> bool:
        """The other sites' pages must not hide it."""
        names = sites.names_of(self.settings["urls"])
        found = self._completeness_by_site(names, is_running=False).values() if len(names) > 1 else ()
        return any(gap.lack is Lack.SCRIPTS for _, completeness in found for gap in completeness.gaps)

    def first_saved_with(self, rule: Reason) -> Record | None:
        return next(self.select("state = 'saved' AND rule = ?", rule), None)

    def _behind_nofollow(self) -> int:
        return int(self.database.value(f"SELECT count(*) FROM urls WHERE {UNSAVED} AND {sites.BEHIND_NOFOLLOW}"))

    def trap_patterns(self) -> list[tuple[str, str, int]]:
        """The (reason, pattern, count) of what was set aside."""
        return self.database.execute(
            f"""SELECT reason, detail, count(*) FROM urls WHERE {UNSAVED} AND state = 'set aside'
                GROUP BY reason, detail ORDER BY count(*) DESC"""
        ).fetchall()

    def action_patterns(self) -> Counter[str]:
        """How many actions were left out under each pattern."""
        from crawler.policy.actions import count_by_pattern

        query = f"SELECT url FROM urls WHERE {UNSAVED} AND state = 'skipped' AND rule = ?"
        return count_by_pattern(url for (url,) in self.database.execute(query, (Reason.ACTION,)))

    def asset_hosts(self) -> Counter[str]:
        """How many assets were left on each other host."""
        query = f"SELECT site, count(*) FROM urls WHERE {UNSAVED} AND state = 'skipped' AND rule = ? GROUP BY site"
        with_rows = Counter(dict(self.database.execute(query, (Reason.OFF_SITE_ASSET,))))
        return with_rows + Counter({site: number for _, site, number in self._skipped_counts() if site})

    def unmatched(self, patterns: list[str]) -> list[str]:
        """The patterns that no URL met holds."""
        from crawler.urls import matches

        groups = (group for _, _, links in skipped_links.of_all_pages(self.database) for group in links.groups)
        with contextlib.closing(self.database.execute("SELECT url FROM urls")) as rows:
            for url in chain((url for (url,) in rows), (url for group in groups for url in group.urls)):
                if not (patterns := [pattern for pattern in patterns if not matches(pattern, url)]):
                    break
        return patterns


def _is_saved_as(database: Database, record: Record, tree: str, digest: bytes) -> bool:
    """`next_digest` is that of a replacement which is being written. Its rendering is noted only afterwards."""
    matches = "? IN (digest, next_digest)" if tree == PAGES else "(? = rendered_digest OR next_digest IS NOT NULL)"
    return bool(database.value(f"SELECT {matches} FROM copies WHERE id = ?", digest, record.id))
