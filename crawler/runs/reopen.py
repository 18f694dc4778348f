"""Bringing a folder's queue in line with a new run: its mode, and settings that have changed."""

import asyncio
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import islice

from crawler.frontier.graph import Graph
from crawler.frontier.retractions import Retractions
from crawler.model import ALSO, Cause, State, Target
from crawler.policy.admission import SELECTING_SETTINGS
from crawler.policy.logins import looks_like_login
from crawler.runs.plan import Plan
from crawler.store import requeue, skipped_links
from crawler.store.folder import CrawlFolder
from crawler.store.provisional import Provisional
from crawler.store.recovery import Recovery
from crawler.store.rows import Rows
from crawler.urls import resolve_all

_ROWS_BEFORE_STARTING = 10_000
_ROWS_AT_ONCE = 1000
_MAKING_ITEMS = ("extract", "spider_args")


class Mode(Enum):
    CRAWL = auto()  # start, continue, or refresh what is finished
    RESUME = auto()
    RETRY_FAILED = auto()
    REPAIR = auto()  # resume, and check every saved file
    REFRESH = auto()


class Reopening:
    """`keep_the_past`, `retry_entries` and `begin` are one transaction. What would delay it is left to `finish`."""

    def __init__(self, plan: Plan, folder: CrawlFolder, rows: Rows, recovery: Recovery, date: float) -> None:
        self.refreshing = False
        self.starts_over = False
        self.was_cut_short = False  # the last run, which this one goes on from
        self._plan = plan
        self._folder = folder
        self._recovery = recovery
        self._meta = folder.database
        self._rows = rows
        self._entries_retried = 0
        self._repairs = False
        self._must_start_over = False
        self._date = date
        self._review: Iterator[None] = iter(())

    def keep_the_past(self, mode: Mode) -> None:
        """First of all, in case this run proves to be a refresh: the other steps change rows before that is known."""
        meta = self._meta
        is_open = not meta.get("finished") or (mode is not Mode.REFRESH and self._folder.has_earlier_items)
        # Trying a refresh's failed URLs again is a part of that refresh.
        self.refreshing = bool(meta.get("refreshing")) and (is_open or mode is Mode.RETRY_FAILED)
        self._must_start_over = self._plan.scrapes and self._cannot_continue(mode)
        if self._is_refresh_due(mode, is_finished=meta.get("finished")):
            self._rows.history.snapshot()

    def _is_refresh_due(self, mode: Mode, *, is_finished: bool) -> bool:
        is_asked_for = (mode is Mode.REFRESH and not self.refreshing) or (mode is Mode.CRAWL and is_finished)
        return is_asked_for or self._must_start_over

    def retry_entries(self) -> dict[str, str]:
        """An entry that came to nothing starts again from the top. Gives where each of the others landed."""
        landings: dict[str, str] = {}
        wanted = set(self._plan.entry_keys)
        for entry in filter(None, (self._folder.by_key(key) for key in self._meta.get("entries", []) if key in wanted)):
            chain = self._folder.follow(entry)
            if chain[-1].state in (State.SAVED, State.EMPTY, State.QUEUED):
                landings[entry.url_as_met] = self._past_forwards(chain[-1].url_as_met)
                continue
            for hop in chain:
                if hop is entry or hop.file:
                    self._rows.requeue(hop.id)
                    self._entries_retried += 1
                else:
                    self._rows.forget(hop.id)
        return landings

    def _past_forwards(self, url: str) -> str:
        """Where an entry page, and any after it, sent the crawl by a refresh."""
        forwards = self._meta.get("forwards", {})
        while (onward := forwards.pop(url, None)) and (record := self._folder.find(onward)):
            url = self._folder.end_of(record).url_as_met
        return url

    def begin(self, mode: Mode, graph: Graph, notify: Callable[[str], None]) -> None:
        plan, meta, rows = self._plan, self._meta, self._rows
        self._review = self._reviewing(graph)
        self._repairs = mode is Mode.REPAIR
        reviewed = self._review_some(_ROWS_BEFORE_STARTING)
        finished = meta.get("finished") and reviewed and rows.count(State.QUEUED) == self._entries_retried
        self.was_cut_short = meta.get("entries") is not None and not meta.get("finished")
        if self.was_cut_short:
            Provisional(meta).drop_unrecorded()
            rows.fail_the_sent()
            requeue.wrong_guesses(rows)  # the site may have been wrong just then
        self._apply_changed_entries()
        self._apply_changed_settings()
        self._apply_new_login()
        if mode is Mode.RETRY_FAILED:
            requeue.failed(rows)
        if self._is_refresh_due(mode, is_finished=finished):
            notify(f"Refreshing {plan.folder}: fetching only what has changed.")
            self._begin_refresh(graph)
        graph.add_entries(plan.entries)
        for url in resolve_all(plan.settings.urls[0], plan.settings.also):
            graph.add(Target(0, url, 0, ALSO), None)
        self._folder.set_settings(plan.kept)
        for name, value in {
            "needs": plan.needs,
            "entries": plan.entry_keys,
            "by_scrapy": plan.is_scrapy,
            "refreshing": self.refreshing,
            "finished": False,
            "stop": None,
            "items_doubted": False,
            skipped_links.COUNTED: None,
        }.items():
            meta.set(name, value)
        meta.commit()

    async def finish(self, retractions: Retractions, wake: Callable[[], None]) -> None:
        """Beside the crawl: judge the rest of the rows, and queue those whose files are damaged."""
        while not self._review_some(_ROWS_AT_ONCE):
            wake()
            await asyncio.sleep(0)
        async for id in self._recovery.damaged(everywhere=self._repairs):
            retractions.lose_copy(id)

    def _review_some(self, count: int) -> bool:
        """True once there are none left."""
        return len(list(islice(self._review, count))) < count

    def _reviewing(self, graph: Graph) -> Iterator[None]:
        selection = [{key: getattr(self._plan.settings, key) for key in SELECTING_SETTINGS}, self._plan.domains]
        before = self._meta.get("selection", selection)
        # A folder of an earlier release lacks the newer settings, which were then not set.
        changed = not before or [dict.fromkeys(SELECTING_SETTINGS) | before[0], before[1]] != selection
        if changed:
            self._meta.set("selection", None)  # if this run is cut short, the next reviews, whatever its settings
        yield from graph.revive_pages()
        if changed:
            yield from graph.review(settings_changed=True)
        self._meta.set("selection", selection)

    def _apply_changed_entries(self) -> None:
        now = set(self._plan.entry_keys)
        before = set(self._meta.get("entries", now))
        if now - before:  # links to a new site have been skipped
            self._meta.set("scope_moved", True)
        for key in before - now:
            self._rows.demote_entry(key)

    def _apply_changed_settings(self) -> None:
        settings, meta, rows = self._plan.settings, self._meta, self._rows
        before = meta.get("settings")
        if settings.render not in ("never", before.get("render")):
            requeue.unrendered(rows, shells_only=settings.render == "auto")
        if settings.click and settings.click != before.get("click"):
            requeue.pages(rows, rendered_only=False)
        elif settings.render != "never" and settings.external_assets and not before.get("external_assets"):
            requeue.pages(rows, rendered_only=True)  # they were rendered without other hosts' scripts

    def _apply_new_login(self) -> None:
        settings, meta, rows = self._plan.settings, self._meta, self._rows
        identity = self._plan.identity(bytes.fromhex(meta.get("salt")))
        if meta.get("identity", identity) != identity or settings.cookies:
            requeue.forbidden(rows)
            for row in rows.redirects():
                if looks_like_login(row.location or row.url):
                    rows.requeue(row.id)
        meta.set("identity", identity)

    def _cannot_continue(self, mode: Mode) -> bool:
        """One run's items must all be made in one way. And a session does not outlast what stops a daily run."""
        plan, meta, stop = self._plan, self._meta, self._folder.stop
        if meta.get("entries") is None:
            return False
        if mode is Mode.CRAWL and self.refreshing and stop and stop.cause is not Cause.OUT_OF_TIME:
            return True
        if meta.get("items_doubted") and not plan.settings.accept_changes:
            return True
        before = meta.get("settings")
        has_changed = any((before.get(key) or None) != (plan.kept.get(key) or None) for key in _MAKING_ITEMS)
        has_changed |= meta.get("by_scrapy", False) != plan.is_scrapy  # neither kind can send the other's requests
        return has_changed or set(before["urls"]) != set(plan.kept["urls"])

    def _begin_refresh(self, graph: Graph) -> None:
        for id in self._recovery.missing():
            self._rows.distrust_copy(id)
        is_quick = self._plan.settings.quick and not self._plan.scrapes
        self._rows.history.begin_refresh(self._date, is_quick=is_quick)
        self.refreshing, self.was_cut_short = True, False
        if self._plan.scrapes:  # a run from the start, with the folder as its cache
            graph.forget_all()
            self._rows.history.begin_items_anew()
            self.starts_over = True
        else:
            requeue.for_refresh(self._rows, is_quick=is_quick)
