"""One run of a crawl: the only place that wires the parts together."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from crawler.errors import ConfigError, CrawlerError
from crawler.fetch import network, tls
from crawler.fetch.cookie_file import read_cookie_file
from crawler.fetch.cookies import Cookies
from crawler.fetch.partial import row_of
from crawler.frontier.frontier import Frontier
from crawler.frontier.redirects import LeftToTheSpider, Redirects
from crawler.frontier.schedule import Host
from crawler.frontier.servers import Servers
from crawler.model import Cause, Purpose, State, Stop
from crawler.policy.actions import Actions
from crawler.policy.addresses import AddressGuard, private_among
from crawler.policy.admission import Admission
from crawler.policy.budget import PageBudget
from crawler.policy.logins import Login
from crawler.policy.scope import Scope
from crawler.runs.engine import Engine, Listener
from crawler.runs.machine import Machine
from crawler.runs.new_items import NewItems
from crawler.runs.plan import Plan, came_to_nothing
from crawler.runs.reopen import Mode, Reopening
from crawler.runs.saved_text import read_copy, read_shown
from crawler.runs.template_edits import unlist_template_edits
from crawler.store import database, lock, privacy, pruning, undoing
from crawler.store.folder import CrawlFolder, Record
from crawler.store.history import QUICK
from crawler.store.items import write_items_file
from crawler.store.recovery import Recovery
from crawler.store.rows import Rows
from crawler.store.saver import Saver
from crawler.store.sites import names_of
from crawler.tuning import most_requests
from crawler.urls import host_of
from crawler.workers.deaths import DEATHS_FILE
from crawler.workers.visit import VisitSetup

__all__ = ["Crawl", "Mode", "open_crawl"]

_OUT_OF_TIME = Stop(Cause.OUT_OF_TIME, "max_time is up")


@contextlib.contextmanager
def open_crawl(
    plan: Plan, mode: Mode, notify: Callable[[str], None] = lambda text: None, machine: Machine | None = None
) -> Iterator["Crawl"]:
    """Claim the folder, creating it if it is new."""
    settings, machine = plan.settings, machine or Machine()
    # Whatever the user must correct is found before the folder is touched.
    tls.tls_context(settings)
    network.Proxies(settings.proxy)
    if settings.render != "never" and not settings.ray:
        from crawler.fetch.browser.finding import find_chromium

        find_chromium(settings)
    imported = read_cookie_file(settings.cookies) if settings.cookies else None
    with contextlib.ExitStack() as stack:
        folder = plan.folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crawler-")))
        cookies = Cookies(plan.credentials, folder / "cookies.txt", machine.clock)
        if imported is not None and not cookies.load(imported):
            raise ConfigError(f"{settings.cookies} holds no live cookie for {settings.urls[0]}")
        stack.enter_context(lock.claim(folder))
        stack.enter_context(database.translating_errors(folder))
        # A plan may be run twice, or wait while another run fills the folder.
        if not lock.has_crawl(folder) or (plan.afresh and came_to_nothing(folder)):
            database.create(folder, {"settings": plan.kept, "needs": plan.needs, "salt": os.urandom(16).hex()})
        cookies.save()
        connection = stack.enter_context(contextlib.closing(machine.disk.database(folder)))
        crawl = Crawl(plan, mode, connection, cookies, notify, machine)
        with privacy.guarding(crawl.folder, signed_in=plan.signed_in, has_spider=bool(settings.spider)):
            yield crawl


class Crawl:
    """One run on a folder that is claimed. `open_crawl` makes it."""

    def __init__(
        self,
        plan: Plan,
        mode: Mode,
        connection: database.Database,
        cookies: Cookies,
        notify: Callable[[str], None],
        machine: Machine,
    ) -> None:
        self.plan = plan
        self.folder = CrawlFolder(connection.folder, connection)
        self.frontier: Frontier | None = None
        self.refreshing = False
        self._out_of_time = False
        self._addresses: dict[str, list[str]] | None = None
        self._mode = mode
        self._database = connection
        self._rows = Rows(connection)
        self._files = machine.disk.files(connection.folder)
        self._machine = machine
        self._cookies = cookies
        self._notify = notify

    async def run(self, listener: Listener | None = None) -> None:
        """Cancel it to stop: all that was fetched is committed first."""
        undoing.finish(self._database, self._machine.disk)
        self._files.clear_incoming(keep=self._is_to_resume)
        os.makedirs(self._files.incoming, exist_ok=True)
        try:
            await self._run(listener)
        except Exception as error:
            self._database.connection.rollback()
            with contextlib.suppress(Exception):
                self._set_stop(Stop(Cause.ERROR, str(error)) if isinstance(error, CrawlerError) else None)
                self._database.commit()
            raise
        finally:
            self._files.clear_incoming(keep=self._is_to_resume)

    def _is_to_resume(self, name: str) -> bool:
        id = row_of(name)
        return id is not None and self._rows.is_still_wanted(id)

    async def _run(self, listener: Listener | None) -> None:
        if self.plan.https_is_guessed:
            await self._choose_schemes()
        concurrency = self._fit_concurrency()
        plan, settings, machine = self.plan, self.plan.settings, self._machine
        for_visits = replace(settings, spider=None) if plan.is_scrapy else settings  # all of its code runs here
        guard, deaths_file = await self._guard(), os.path.join(self._files.root, DEATHS_FILE)
        setup = VisitSetup(for_visits, plan.credentials, guard, self._files.incoming, plan.signed_in, deaths_file)
        recovery = Recovery(self._database, self._files, machine.disk)
        recovery.remove_uncommitted()
        login = await self._log_in(setup)
        self._mark_old_links()
        reopening = Reopening(plan, self.folder, self._rows, recovery, machine.clock.date())
        reopening.keep_the_past(self._mode)
        saver = Saver(self._rows, self._files if plan.folder else None, machine.disk, machine.clock)
        servers = Servers[Host](settings, await self._look_up()) if len(sites := names_of(settings.urls)) > 1 else None
        self.frontier = frontier = self._new_frontier(reopening.retry_entries(), login, saver, servers)
        reopening.begin(self._mode, frontier.graph, self._notify)
        if reopening.starts_over and settings.spider and not plan.signed_in:
            self._cookies.clear()  # a spider that logs in expects to meet the form
            self._cookies.save()
        frontier.schedule.load()
        frontier.retractions.resume()
        if reopening.was_cut_short and not plan.is_scrapy:  # which goes through all its answers again
            frontier.second_look.resume(sites, concurrency)
        self.refreshing = saver.refreshing = reopening.refreshing
        if self.refreshing and self._database.get(QUICK) is not None:
            from crawler.runs.quick import QuickRefresh

            quick = QuickRefresh(self.folder, self._rows, frontier.graph.requeue, machine.dice, self._notify)
            frontier.last_steps.append(quick.go_on)

        async def repair() -> None:
            await reopening.finish(frontier.retractions, engine.wake)
            saver.syncer.enabled = True

        async with contextlib.AsyncExitStack() as stack:
            # Fetching is a small part of a Scrapy project's work, and not worth a second process.
            pool = await stack.enter_async_context(machine.network.workers(setup, may_add_process=not plan.is_scrapy))
            engine = Engine(frontier, pool.visit, saver, self._cookies, machine.clock, concurrency, listener=listener)
            alongside, project = [repair], None
            if plan.is_scrapy:
                from crawler.runs.scrapy_run import ScrapyRun

                project = ScrapyRun(plan, self.folder, engine, starts_over=reopening.starts_over)
                stack.callback(project.close)
                alongside.append(project.run)
            elif plan.scrapes:
                from crawler.runs.scraping import scraping

                engine.after_decision = await stack.enter_async_context(scraping(setup, self.folder, frontier.graph))
            if settings.max_time:
                stack.callback(asyncio.get_running_loop().call_later(settings.max_time, self._time_up, engine).cancel)
            try:
                await engine.run(*alongside)
            except asyncio.CancelledError:
                self._write_items()
                raise
        if self.refreshing:
            await unlist_template_edits(self.folder, self._rows.history, self._notify)
        if self.refreshing and not (plan.scrapes or frontier.hosts.stops or self._rows.count(State.QUEUED)):
            from crawler.runs.dead_ends import drop_unlinked_errors

            drop_unlinked_errors(self.folder, self._rows)
        self._record_ending(frontier, project.finish() if project else _lack_of_entries(self.folder.entries()))
        self._write_items()
        if self.refreshing:
            pruning.prune(self._database, self._files, settings.keep)

    async def _choose_schemes(self) -> None:
        from crawler.runs.schemes import with_schemes_chosen

        plan = self.plan
        setup = VisitSetup(plan.settings, plan.credentials, await self._guard(), self._files.incoming, plan.signed_in)
        http = self._machine.network.client(setup)
        try:
            self.plan = await with_schemes_chosen(plan, self.folder, http, self._notify)
        finally:
            await http.close()

    def _fit_concurrency(self) -> int:
        """How many requests may be in flight. For this run only: the folder keeps what was asked for."""
        settings = self.plan.settings
        most = settings.most_in_flight if settings.ray else min(settings.most_in_flight, most_requests())
        if most < settings.most_to_one_site:
            self._notify(f"The limit on open files (ulimit -n) allows only {most} at a time.")
            self.plan = replace(self.plan, settings=replace(settings, concurrency=most))
        return most

    def _mark_old_links(self) -> None:
        if self._database.get("links_unmarked"):
            from crawler.runs.old_links import mark_old_links

            self._notify("Reading the saved pages once, to find the links that may change the site.")
            mark_old_links(self.folder, Actions(self.plan.settings.release, signed_in=self.plan.signed_in))
            self._database.set("links_unmarked", False)

    def _new_frontier(
        self, landings: dict[str, str], login: Login, saver: Saver, servers: Servers[Host] | None
    ) -> Frontier:
        plan, settings = self.plan, self.plan.settings
        if settings.max_pages_per_site:
            budget = PageBudget(settings, self._rows.pages_counted_by_site())
        else:  # which reads no rows
            budget = PageBudget(settings, {"any": self._rows.pages_counted()} if settings.max_pages else {})
        frontier = Frontier(
            self._rows,
            Admission(settings, Scope(settings, landings, plan.domains), signed_in=plan.signed_in, budget=budget),
            login,
            self._cookies,
            clock=self._machine.clock,
            dice=self._machine.dice,
            withdraw=saver.withdraw,
            read_copy=partial(read_copy, self.folder),
            read_shown=partial(read_shown, self.folder),
            notify=self._notify,
            servers=servers,
            purpose=Purpose.STATUS if plan.status_guard else Purpose.CONTENT,
            redirects=LeftToTheSpider if plan.is_scrapy else Redirects,
        )
        saver.take_room = frontier.graph.late_pages.take_room
        return frontier

    def _write_items(self) -> None:
        if self.plan.folder and self.plan.scrapes:
            write_items_file(self.folder)

    def _time_up(self, engine: Engine) -> None:
        self._out_of_time = True
        engine.stop()

    async def _guard(self) -> AddressGuard:
        """Which entry hosts are private is decided once, so that a later DNS answer cannot open the way in."""
        if self.plan.status_guard:
            return self.plan.status_guard
        urls = self.plan.settings.urls
        private = self._database.get("private_entries")
        if private is None or not self._rows.count(State.SAVED):
            private = private_among(await self._look_up())
        elif added := set(map(host_of, urls)) - set(map(host_of, self._database.get("settings")["urls"])):
            private = sorted({*private, *added.intersection(private_among(await self._look_up()))})
        self._database.set("private_entries", private)
        services = self.plan.settings.spider.named_origins() if self.plan.is_scrapy else ()
        return AddressGuard.for_entries(urls, private, services)

    async def _look_up(self) -> dict[str, list[str]]:
        """The addresses of the entry URLs' hosts."""
        if self._addresses is None:
            self._addresses = await self._machine.network.addresses(self.plan.settings)
        return self._addresses

    async def _log_in(self, setup: VisitSetup) -> Login:
        settings = setup.settings
        if not settings.login:
            return Login(settings.urls, signed_in=setup.signed_in)
        from crawler.fetch.login import LoginForm

        if not settings.cookies:
            self._cookies.clear()  # a live session would be sent past the form
        url = settings.login["url"]
        http = self._machine.network.client(setup)
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(http.close)
            form = await LoginForm(http.fetch, self._cookies, url, settings.urls).submit(settings.login["fields"])
        return Login(settings.urls, signed_in=True, form_url=url, form=form)

    def _record_ending(self, frontier: Frontier, lack: Stop | None) -> None:
        left = {name: host.stop for name, host in frontier.schedule.hosts.items() if host.stop}
        stop = frontier.halt or _together(left, others_have_ended=not self._out_of_time)
        stop = stop or (_OUT_OF_TIME if self._out_of_time else lack)
        has_queue = bool(self._rows.count(State.QUEUED))
        if self.plan.scrapes and not (stop or has_queue):
            stop = self._show_new_items()
        self._set_stop(stop)
        self.folder.finish_skipped_links()
        self._database.set("finished", not (stop or has_queue))
        self._database.commit()

    def _show_new_items(self) -> Stop | None:
        """After a whole run, put its items in place of the earlier ones. Gives the reason not to, if one is known."""
        items = NewItems(self.folder, accept_changes=self.plan.settings.accept_changes)
        if doubt := items.doubt():
            self._database.set("items_doubted", True)
        elif items.are_sound():
            items.show()
            if self.refreshing:
                self._rows.retire_unmet()
        return doubt

    def _set_stop(self, stop: Stop | None) -> None:
        self._database.set("stop", msgspec.to_builtins(stop))


def _together(left: dict[str, Stop], *, others_have_ended: bool) -> Stop | None:
    """`left` says why each host that was left was left."""
    if not (stops := list(left.values())):
        return None
    text = "; ".join(stop.text for stop in stops[:5])
    return msgspec.structs.replace(stops[0], text=text, sites=left if others_have_ended else {})


def _lack_of_entries(entries: list[Record]) -> Stop | None:
    if any(entry.state in (State.SAVED, State.EMPTY) for entry in entries):
        return None
    entry = entries[0]
    text = entry.unreached or f"could not get {entry.url}: {entry.cause}"
    return Stop(Cause.UNAUTHORISED if entry.status == 401 else Cause.ENTRY, text, entry.url, entry.status)
