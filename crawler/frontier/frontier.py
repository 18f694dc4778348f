"""`lease` hands out the next request that may go, `take_back` decides on its answer, and `commit` applies that.

Politeness is decided here, where work is handed out, so no worker ever sleeps while it holds a URL.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from crawler import limits
from crawler.fetch.body import discard
from crawler.frontier.doubts import Doubts
from crawler.frontier.graph import Graph
from crawler.frontier.hosts import Hosts
from crawler.frontier.logins import LoginWatch
from crawler.frontier.redirects import Redirects
from crawler.frontier.refusals import unmasked
from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.frontier.views import ReadSaved, Views
from crawler.model import (
    ASSET,
    ENTRY,
    GUESS,
    SITEMAP,
    UNLINKED,
    BrowserContext,
    Cause,
    Decision,
    Purpose,
    Reason,
    Request,
    Response,
    Settled,
    State,
    Stop,
    Target,
    Visit,
)
from crawler.policy import retry
from crawler.policy.admission import Admission
from crawler.policy.decide import PAST_MAX_PAGES, UNCHANGED, Case, decide
from crawler.policy.host import Health, HostState
from crawler.policy.logins import LoginPages
from crawler.policy.robots import Robots, RobotsCache, token_of
from crawler.policy.scope import Place
from crawler.policy.throttle import Throttle
from crawler.store.rows import Rows
from crawler.urls import folder_of, origin_of, resolve_all

_SKIPS_AT_ONCE = 500  # then the event loop gets a turn
_MOST_ENTRY_FOLDERS = 20  # a longer list of entries names pages, and not the folders of sites
_LOST_IN_FLIGHT = Visit(Response(problem=Reason.INTERNAL, detail="its worker died, and the site may have acted on it"))


class Lease(NamedTuple):
    request: Request
    ticket: Ticket  # to be given back with the answer


class Frontier:
    def __init__(
        self,
        rows: Rows,
        admission: Admission,
        login_pages: LoginPages,
        *,
        cookies_for: Callable[[str], str],
        browser_cookies_for: Callable[[str], list[dict[str, object]]],
        withdraw: Callable[[int], bool],
        read_saved: ReadSaved,
        notify: Callable[[str], None],
        purpose: Purpose = Purpose.CONTENT,
        redirects: type[Redirects] = Redirects,
    ) -> None:
        self._settings = settings = admission.settings
        self.depth = 0
        self.settled: deque[Settled] = deque()  # each is to be committed
        self.on_refusal: Callable[[int, Decision], None] = lambda id, refusal: None  # of a row, at its turn
        self.schedule = Schedule(rows, settings.concurrency, self._new_host)
        self.graph = Graph(rows, admission, self.schedule, withdraw, self._known_robots)
        self._robots = RobotsCache(token_of(settings.agent_for_robots))
        self.hosts = Hosts(rows, self.schedule, self._robots, doubts_robots=not settings.accept_changes)
        self.logins = LoginWatch(login_pages, admission, rows, self.graph, self.hosts)
        self._redirects = redirects(rows, self.graph)
        self._views = Views(rows, self.graph, admission, read_saved)
        self._doubts = None
        if purpose is Purpose.CONTENT and not settings.accept_changes:
            self._doubts = Doubts(rows, self.schedule, self.graph, self.hosts, admission, self._believe)
        self._rows = rows
        self._admission = admission
        self._budget = admission.budget
        self._cookies_for = cookies_for
        self._browser_cookies_for = browser_cookies_for
        self._notify = notify
        self._purpose = purpose
        self._renders = settings.render != "never"
        self._disk_failure: Stop | None = None
        self._awaiting_room: set[Host] = set()  # for one more page under max_pages
        self._sitemap_folders: dict[str, set[str]] = {}  # in which one has been looked for, by origin

    def _new_host(self, name: str) -> HostState:
        settings = self._settings
        throttle = Throttle(settings.concurrency, settings.delay)
        if settings.ray and settings.delay:  # two requests sent a delay apart may reach another machine together
            throttle.keep_apart(settings.delay)
        return HostState(name, throttle, settings.retries, lambda: _url_of(self._rows.a_saved_page(name)))

    def _known_robots(self, url: str) -> Robots | None:
        robots = self._robots.get(origin_of(url), time.monotonic())
        return robots if isinstance(robots, Robots) and not self._settings.ignore_robots else None

    @property
    def halt(self) -> Stop | None:
        """Why nothing more may be fetched."""
        return self._disk_failure or self.logins.lapse

    # Handing out

    def lease(self, now: float) -> Lease | None:
        while not self.halt and (host := self.schedule.next_host(now)):
            if host.urgent is None and host.state.health is Health.DOWN:
                self.schedule.put_last_first(host)
            for _ in range(_SKIPS_AT_ONCE):
                ticket = host.urgent or self._next_ticket(host, now)
                if isinstance(ticket, Ticket):
                    self.schedule.started(ticket, now)
                    return Lease(self._request_for(ticket, now), ticket)
                if ticket is None:
                    break
            else:
                self.schedule.touch(host)
                return None
        return None

    def _next_ticket(self, host: Host, now: float) -> Ticket | Decision | None:
        """The host's next ticket; or the refusal that it has just been given; or None if it has none for now."""
        ticket = self.schedule.peek(host)
        if ticket is None:
            if host.parked:
                self.schedule.touch(host)
            return None
        target = ticket.target
        if target.depth == UNLINKED and host.linked_in_flight:
            return None  # links that are about to be found come first
        # Rows are queued again by many ways, and under other settings, so the rules have the last word here.
        refusal = self._admission.refusal(target)
        is_counted = self._budget.applies_to(target)
        if not refusal:
            if is_counted and not self._budget.has_room(target.id):
                self._awaiting_room.add(host)
                return None
            robots = None
            if not self._settings.ignore_robots:
                origin = origin_of(target.url)
                if (robots := self._robots.get(origin, now)) is None:
                    return self.hosts.ask_for_robots(host, origin)
            refusal = self._admission.refusal_by_robots(target, robots) or self._views.refusal(target)
        self.schedule.take(ticket)
        if refusal:
            self._rows.set_state(target.id, refusal)
            self.graph.release(target.id)
            self.on_refusal(target.id, refusal)
            return refusal
        if is_counted:
            self._budget.reserve(target.id)
        if target.depth < UNLINKED:
            self.depth = int(target.depth)
        return ticket

    def _request_for(self, ticket: Ticket, now: float) -> Request:
        target = ticket.target
        url, purpose = target.url, self._purpose if target.id else ticket.purpose
        conditions = target.copy.conditions if target.copy else {}
        browser = None
        if self._renders:
            robots = self._robots.get(origin_of(url), now)
            text = robots.text if isinstance(robots, Robots) else ""
            browser = BrowserContext(ticket.host.state.throttle.gap(), text, self._browser_cookies_for(url))
            if target.met != ASSET:  # it may need rendering, so "not modified" will not do
                conditions = {}
        return Request(
            url,
            purpose,
            target.id,
            target.depth,
            target.met,
            target.call,
            conditions,
            self._cookies_for(url),
            is_retry=ticket.tries.failed_at > 0,
            reuses_connection=ticket.host.state.throttle.is_capped,  # a server that counts them would refuse a new one
            wants_text=self._views.wants_text(target) if ticket.purpose is Purpose.CONTENT else False,
            browser=browser,
            referrer="" if target.met.entry else target.referrer,
            withheld=self._rows.withheld(target.id) if target.id and target.referrer else 0,
        )

    def find_more(self, now: float) -> bool:
        """With nothing left to do: is there anything that was put off until now?"""
        if self._rows.database.get("scope_moved"):
            self._rows.database.set("scope_moved", False)
            deque(self.graph.review(settings_changed=False), maxlen=0)
        deque(self.graph.revive_pages(), maxlen=0)
        if self._doubts:
            self._doubts.settle_all(now)
        if not self.settled and not any(host.has_work for host in self.schedule.hosts.values()):
            self._views.sample()
            self.logins.check_at_the_end()
        return bool(self.settled) or self.schedule.wake_at() is not None

    # Taking back

    def take_back(self, ticket: Ticket, visit: Visit, now: float) -> None:
        """A URL's last answer joins `settled`, at once or when it is no longer in doubt."""
        self.schedule.finished(ticket)
        if not self._must_not_repeat(ticket.target, visit.response):
            visit = unmasked(ticket, visit, self.graph)
        elif visit.response.problem == Reason.WORKER_LOST:
            visit = _LOST_IN_FLIGHT
        response, settled_before = visit.response, len(self.settled)
        if not self._deal_with(ticket, visit, now):
            discard(response.body)
        if len(self.settled) == settled_before:
            self._give_back_room(ticket.target)
            self._settle_doubts_if_idle(ticket.host, now)
        # A Crawl-delay counts from the answer's headers: the request may have left late.
        is_only_request = response.status and not self._renders
        ticket.host.state.throttle.ended(now - (response.elapsed - response.latency if is_only_request else 0))

    def _must_not_repeat(self, target: Target, response: Response) -> bool:
        """Whether the request changes the site, and the site may have acted on it; or its spider says so."""
        if target.call and target.call.once:
            return True
        if not retry.is_idempotent(target.call):
            return retry.may_have_acted(response)
        if not (target.met.named or self._settings.release):  # no other action is ever requested
            return False
        return 200 <= response.status < 300 and self._admission.is_wanted_action(target)

    def _deal_with(self, ticket: Ticket, visit: Visit, now: float) -> bool:
        """True if the answer is kept."""
        response = visit.response
        if response.problem == Reason.DISK:
            self._disk_failure = Stop(Cause.ERROR, f"{Reason.DISK}: {response.detail}")
        elif response.problem == Reason.WORKER_LOST:  # says nothing about the URL or its host
            if ticket.purpose is Purpose.CONTENT:
                self.schedule.put(ticket, first=True)
            else:
                self.schedule.put_urgent(ticket)
        elif response.advanced:  # a download that is getting somewhere uses up no retry
            ticket.tries = ticket.tries._replace(failed_at=now)
            self.schedule.put(ticket, first=True)
        elif ticket.purpose is Purpose.ROBOTS:
            is_entry_origin = origin_of(ticket.target.url) in self._admission.scope.origins
            self.hosts.robots_answered(ticket, response, now, is_entry_origin=is_entry_origin)
        elif ticket.purpose is Purpose.PROBE:
            self._probed(ticket, visit, now)
        else:
            return self._answered(ticket, visit, now)
        return False

    def _probed(self, ticket: Ticket, visit: Visit, now: float) -> None:
        doubts, response = self._doubts, visit.response
        is_for_a_doubt = doubts and doubts.is_awaiting(ticket)
        if doubts:
            doubts.probed(ticket, visit, now)
        failure = doubts and doubts.as_failure(ticket, visit)
        # To a visitor with no login, a 403 may be a limiter's, which relents.
        is_shut_out = response.status == 401 or (response.status == 403 and self._admission.actions.signed_in)
        if is_for_a_doubt and not failure and not retry.may_pass(response):
            return
        self.logins.probed(ticket, visit)
        self.hosts.probed(ticket, failure if failure and not is_shut_out else response, now)

    def _answered(self, ticket: Ticket, visit: Visit, now: float) -> bool:
        if self._doubts and (failure := self._doubts.as_failure(ticket, visit)):
            visit = Visit(failure)
        response = visit.response
        if may_pass := retry.may_pass(response, ticket.target.call):
            if self.hosts.will_retry(ticket, response, now, is_last=self._must_not_repeat(ticket.target, response)):
                return False
        elif response.status:
            self.hosts.answered(ticket, visit, now)
        if self._purpose is Purpose.CONTENT and self.logins.is_behind_login(ticket, visit):
            if self.logins.ends_session(ticket, visit):
                return False
            self._believe(ticket, visit, behind_login=True)
        elif ticket.host.stop and response.status in (401, 403):  # it stays queued with the rest of its host
            return False
        elif self._doubts and not may_pass:
            self._doubts.consider(ticket, visit, now)
        else:
            self._believe(ticket, visit)
        return True

    def _believe(self, ticket: Ticket, visit: Visit, *, behind_login: bool = False) -> None:
        target, response = ticket.target, visit.response
        futile_loop = bool(response.location) and self._redirects.is_futile(target, response)
        decision = decide(Case(target, visit, behind_login, self._budget.has_room(target.id), futile_loop))
        settled = Settled(target, visit, decision)
        if decision.new_copy and settled.is_page:
            self.logins.got_page(ticket.host)
            if not target.is_counted and not target.met.frame:
                self._budget.reserve(target.id)
        self.settled.append(settled)

    def _settle_doubts_if_idle(self, host: Host, now: float) -> None:
        if self._doubts and not (host.in_flight or host.has_work or self.settled):
            self._doubts.settle_host(host, now)

    def _give_back_room(self, target: Target) -> None:
        self._budget.give_back(target.id)
        while self._awaiting_room:
            self.schedule.touch(self._awaiting_room.pop())

    # Committing

    def commit(self, settled: Settled, now: float) -> None:
        """Take in what it leads to, and record it. A new copy is for the caller to save, and then to release."""
        ticket = self.schedule.held[settled.target.id]
        self._give_back_room(ticket.target)
        is_kept = settled.decision.state is State.SAVED and settled.is_page
        if is_kept and not ticket.target.is_counted and not settled.target.met.frame:
            self._budget.spend()
        if settled.decision.new_copy:
            self._take_in(ticket.target, settled)  # as the ticket has it: it may be nearer by now
        else:
            self._record(ticket.target, settled.visit, settled.decision)
        self._settle_doubts_if_idle(ticket.host, now)

    def _record(self, target: Target, visit: Visit, decision: Decision) -> None:
        response = visit.response
        self._views.observe_other(target, visit, decision)
        if decision.state is State.REDIRECTED:
            if target.met.entry and self._purpose is Purpose.CONTENT:
                self._move_scope(target, response.location)
            self._redirects.follow(target, response)
        elif visit.harvest and (visit.harvest.requests or decision is UNCHANGED):  # from an errback, or the copy
            self.graph.add_links(target, visit)
        if response.status == 304 and target.met.entry and not (visit.facts and visit.facts.is_sitemap):
            self._add_sitemaps(target)
        # A page that found no room must count as one that has yet to answer.
        self._rows.record(target, Visit(Response()) if decision is PAST_MAX_PAGES else visit, decision)
        self.graph.release(target.id)

    def _take_in(self, target: Target, settled: Settled) -> None:
        visit = settled.visit
        if self._purpose is Purpose.STATUS:
            return
        if target.met.entry and visit.facts:
            self._follow_forward(target, visit.facts.forwards_to)
        self.graph.add_links(target, visit, self._views.observe(target, visit))
        if target.met.entry and not (visit.facts and visit.facts.is_sitemap):
            self._add_sitemaps(target)

    def _add_sitemaps(self, entry: Target) -> None:
        """A site that lives in a folder cannot write to its host's root, so its sitemap is in that folder."""
        if self._settings.spider:
            return
        origin = origin_of(entry.url)
        if origin not in self._sitemap_folders:
            self.graph.add(Target(0, f"{origin}/sitemap.xml", 0, GUESS), entry.id)
            for url in resolve_all(f"{origin}/robots.txt", self._robots.sitemaps(origin)):
                self.graph.add(Target(0, url, UNLINKED, SITEMAP), entry.id)
        tried = self._sitemap_folders.setdefault(origin, {f"{origin}/"})
        if len(self._settings.urls) <= _MOST_ENTRY_FOLDERS and (folder := folder_of(entry.url)) not in tried:
            tried.add(folder)
            self.graph.add(Target(0, f"{folder}sitemap.xml", 0, GUESS), entry.id)

    def _follow_forward(self, entry: Target, url: str) -> None:
        """An entry page that sends its reader out of the prefix moves the crawl, as a redirect does."""
        scope, database = self._admission.scope, self._rows.database
        forwards = database.get("forwards", {})
        place = scope.place_of(url) if url else Place.INSIDE
        moves = forwards.pop(entry.url, None) == url or place is Place.OUTSIDE_PREFIX
        if place is Place.OFF_SITE:
            self._notify(f"{entry.url} forwards to {url.partition('?')[0]}, which is another site and is not crawled.")
        elif moves and entry.hops < limits.REDIRECTS and not self._admission.actions.of_url(url):
            forwards[entry.url] = url
            self._move_scope(entry, url)
            self.graph.add(Target(0, url, entry.depth, ENTRY, entry.hops + 1), entry.id)
        if forwards or database.get("forwards"):
            database.set("forwards", forwards)

    def _move_scope(self, entry: Target, location: str) -> None:
        scope = self._admission.scope
        if not scope.holds_site(location):
            self._notify(f"{entry.url} redirects to {location.partition('?')[0]}, so the crawl goes on there.")
        scope.follow(entry.url, location)
        if len(self._settings.urls) > 1 or entry.last_status:  # links there may have been skipped already
            self._rows.database.set("scope_moved", True)


def _url_of(target: Target | None) -> str:
    return target.url if target else ""
