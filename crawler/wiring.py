"""One run of a crawl: the only place that wires the parts together."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from enum import Enum, auto
from pathlib import Path

import aiohttp

from crawler.engine import Engine, Listener
from crawler.errors import ConfigError
from crawler.fetch import network
from crawler.fetch.cookies import Cookies, read_cookie_file
from crawler.fetch.http import Http
from crawler.frontier import Frontier
from crawler.model import State
from crawler.plan import Plan
from crawler.policy.addresses import AddressGuard
from crawler.policy.logins import LoginWall, looks_like_login
from crawler.policy.scope import Scope
from crawler.runners.choice import open_runner
from crawler.store import database, lock
from crawler.store.files import Files
from crawler.store.folder import CrawlFolder
from crawler.store.items import write_items_file
from crawler.store.recovery import Recovery
from crawler.store.rows import Rows
from crawler.store.saver import Saver
from crawler.visit import VisitSetup

OUT_OF_TIME = "max_time is up"

# Settings that decide which URLs are fetched; when one changes, every waiting or skipped URL is judged again.
_SELECTING = (
    *("scope", "include", "exclude", "assets", "external_assets", "ignore_robots", "release", "user_agent"),
    *("max_depth", "max_pages", "max_file_size"),
)


class Mode(Enum):
    CRAWL = auto()  # start, continue, or refresh what is finished
    RESUME = auto()
    RETRY_FAILED = auto()
    REFRESH = auto()


@contextlib.contextmanager
def open_crawl(plan: Plan, mode: Mode, notify: Callable[[str], None] = lambda text: None) -> Iterator["Crawl"]:
    """Claim the folder, creating it if it is new."""
    settings = plan.settings
    # Whatever the user must correct is found before the folder is touched.
    network.tls_context(settings)
    network.Proxies(settings.proxy)
    if settings.render != "never" and not settings.ray:
        from crawler.fetch.browser.finding import find_chromium

        find_chromium(settings)
    imported = read_cookie_file(settings.cookies) if settings.cookies else None
    with contextlib.ExitStack() as stack:
        folder = plan.folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crawler-")))
        cookies = Cookies(plan.credentials, folder / "cookies.txt")
        if imported is not None and not cookies.load(imported):
            raise ConfigError(f"{settings.cookies} holds no live cookie for {settings.urls[0]}")
        stack.enter_context(lock.claim(folder))
        stack.enter_context(database.translating_errors(folder))
        if plan.afresh or not lock.has_crawl(folder):
            database.create(folder, {"settings": plan.kept, "needs": plan.needs, "salt": os.urandom(16).hex()})
        cookies.save()
        connection = stack.enter_context(contextlib.closing(database.Database(folder)))
        yield Crawl(plan, mode, connection, cookies, notify)


class Crawl:
    def __init__(
        self,
        plan: Plan,
        mode: Mode,
        connection: database.Database,
        cookies: Cookies,
        notify: Callable[[str], None],
    ) -> None:
        self.plan = plan
        self.folder = CrawlFolder(connection.folder, connection)
        self.frontier: Frontier | None = None
        self.refreshing = bool(connection.get("refreshing"))
        self._out_of_time = False
        self._mode = mode
        self._database = connection
        self._rows = Rows(connection)
        self._files = Files(connection.folder)
        self._cookies = cookies
        self._notify = notify

    async def run(self, listener: Listener | None = None) -> None:
        """Cancel it to stop: all that was fetched is committed first."""
        self._files.clear_incoming()
        os.mkdir(self._files.incoming)
        try:
            await self._run(listener)
        except Exception as error:
            self._database.connection.rollback()
            with contextlib.suppress(Exception):
                self._database.set("stopped_because", str(error) if type(error).__module__ == "crawler.errors" else "")
                self._database.commit()
            raise
        finally:
            self._files.clear_incoming()

    async def _run(self, listener: Listener | None) -> None:
        plan, settings = self.plan, self.plan.settings
        setup = VisitSetup(settings, plan.credentials, await self._guard(), self._files.incoming, plan.signed_in)
        recovery = Recovery(self._database, self._files)
        recovery.remove_uncommitted()
        self.frontier = frontier = self._open_frontier(await self._log_in(setup), recovery)
        saver = Saver(self._rows, self._files if plan.folder else None, refreshing=self.refreshing)

        async def repair() -> None:
            async for id in recovery.damaged():
                self._rows.distrust_copy(id)
                if id not in frontier.schedule.held:
                    frontier.graph.requeue(id)
            saver.syncer.enabled = True

        async with contextlib.AsyncExitStack() as stack:
            runner = await stack.enter_async_context(open_runner(setup))
            rendering = settings.render != "never"
            engine = Engine(frontier, runner, saver, self._cookies, settings.concurrency, rendering, listener=listener)
            if settings.spider or settings.extract:
                from crawler.spider.pipelines import running_pipelines

                engine.after_visit = await stack.enter_async_context(running_pipelines(settings))
            if settings.max_time:
                stack.callback(asyncio.get_running_loop().call_later(settings.max_time, self._time_up, engine).cancel)
            try:
                await engine.run(alongside=repair)
            except asyncio.CancelledError:
                self._write_items()
                raise
        self._record_ending(frontier)
        self._write_items()

    def _write_items(self) -> None:
        if self.plan.folder and (self.plan.settings.spider or self.plan.settings.extract):
            write_items_file(self.folder)

    def _time_up(self, engine: Engine) -> None:
        self._out_of_time = True
        engine.stop()

    async def _guard(self) -> AddressGuard:
        """Which entry hosts are private is settled once, so that a later DNS answer cannot open the way in."""
        if self.plan.probing:
            return self.plan.probing
        urls = self.plan.settings.urls
        private = self._database.get("private_entries")
        if private is None or not self._rows.count(State.SAVED):
            proxies = network.Proxies(self.plan.settings.proxy)
            private = await network.private_hosts(urls, proxies, aiohttp.ThreadedResolver())
            self._database.set("private_entries", private)
        return AddressGuard.for_entries(urls, private)

    async def _log_in(self, setup: VisitSetup) -> LoginWall:
        settings = setup.settings
        if not settings.login:
            return LoginWall(signed_in=setup.signed_in)
        from crawler.fetch.login import Login

        if not settings.cookies:
            self._cookies.clear()  # a live session would be sent past the form
        url = settings.login["url"]
        http = Http(settings, setup.credentials, network.Sessions(settings, setup.guard), setup.spool_folder)
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(http.close)
            form = await Login(http.fetch, self._cookies, url, settings.urls).submit(settings.login["fields"])
        return LoginWall(signed_in=True, form_url=url, form=form)

    def _open_frontier(self, wall: LoginWall, recovery: Recovery) -> Frontier:
        """Bring the queue in line with this run's settings, in one transaction."""
        plan, meta, rows = self.plan, self._database, self._rows
        retried, landings = self._retry_entries()
        scope = Scope(plan.settings, landings, signed_in=plan.signed_in, domains=plan.domains)
        frontier = Frontier(rows, plan.settings, scope, wall, notify=self._notify, probing=bool(plan.probing))
        selection = [[getattr(plan.settings, key) for key in _SELECTING], plan.domains]
        if meta.get("selection", selection) != selection:
            frontier.graph.review(settings_changed=True)
        if meta.get("settings").get("render", "never") != plan.settings.render != "never":
            rows.requeue_unrendered(shells_only=plan.settings.render == "auto")
        identity = plan.identity(bytes.fromhex(meta.get("salt")))
        if meta.get("identity", identity) != identity or plan.settings.cookies:
            self._retry_forbidden()
        if self._mode is Mode.RETRY_FAILED:
            rows.requeue_failed()
        finished = meta.get("finished") and rows.count(State.QUEUED) == retried
        unfinished_refresh = self.refreshing and not meta.get("finished")
        if (self._mode is Mode.REFRESH and not unfinished_refresh) or (self._mode is Mode.CRAWL and finished):
            self._notify(f"Refreshing {plan.folder}: fetching only what has changed.")
            for id in recovery.missing():
                rows.distrust_copy(id)
            rows.requeue_for_refresh()
            self.refreshing = True
        else:
            self.refreshing = unfinished_refresh
        frontier.graph.add_entries(plan.entries)
        frontier.schedule.load()
        for name, value in {
            "settings": plan.kept,
            "needs": plan.needs,
            "entries": plan.entry_keys,
            "landings": landings,
            "selection": selection,
            "identity": identity,
            "refreshing": self.refreshing,
            "finished": False,
            "stopped_because": "",
        }.items():
            meta.set(name, value)
        meta.commit()
        return frontier

    def _retry_entries(self) -> tuple[int, dict[str, str]]:
        """An entry that came to nothing starts again from the top. Gives their number, and the others' landings."""
        retried = 0
        landings: dict[str, str] = self._database.get("landings", {})
        for entry in filter(None, map(self.folder.by_key, self._database.get("entries", []))):
            chain = self.folder.follow(entry)
            if chain[-1].state not in (State.SAVED, State.EMPTY, State.QUEUED):
                landings.pop(entry.url, None)
                for hop in chain[1:]:
                    if not hop.file:
                        self._rows.forget(hop.id)
                    else:
                        self._rows.requeue(hop.id)
                        retried += 1
                self._rows.requeue(entry.id)
                retried += 1
        return retried, landings

    def _retry_forbidden(self) -> None:
        self._rows.requeue_forbidden()
        sent_to_login = [
            each.id for each in self.folder.in_state(State.REDIRECTED) if looks_like_login(each.location or "")
        ]
        for id in sent_to_login:
            self._rows.requeue(id)

    def _record_ending(self, frontier: Frontier) -> None:
        for id in frontier.session.distrusted:
            self._rows.distrust_copy(id)
        because = frontier.halted or "; ".join(frontier.sites_given_up[:5])
        if not because and self._out_of_time and self._rows.count(State.QUEUED):
            because = OUT_OF_TIME
        elif not because:
            entries = self.folder.entries()
            if not any(entry.state in (State.SAVED, State.EMPTY) for entry in entries):
                entry = entries[0]
                cause = entry.reason or "redirect loop"
                because = f"could not get {entry.url}: {cause}" + (f" ({entry.detail})" if entry.detail else "")
        self._database.set("stopped_because", because)
        self._database.set("finished", not because and not self._rows.count(State.QUEUED))
        self._database.commit()
