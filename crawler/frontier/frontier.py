"""The frontier, which decides what is asked for next and what each answer means.

`lease` hands out a request, `receive` classifies and decides its answer, and `commit` applies the decision.
Politeness is decided here, where work is handed out, so no worker ever sleeps while it holds a URL.
"""

from collections import deque
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from crawler.clock import Clock
from crawler.fetch.body import discard
from crawler.fetch.cookies import Cookies
from crawler.frontier.copies import Copies, ReadCopy
from crawler.frontier.entries import Entries
from crawler.frontier.graph import Graph
from crawler.frontier.hosts import Hosts
from crawler.frontier.led_back import LedBack
from crawler.frontier.probes import Probes
from crawler.frontier.read_ahead import ReadShown
from crawler.frontier.redirects import Redirects
from crawler.frontier.retractions import Retractions
from crawler.frontier.schedule import Host, Schedule, Then, Ticket
from crawler.frontier.second_look import SecondLook
from crawler.frontier.second_requests import SecondRequests
from crawler.frontier.servers import Servers
from crawler.frontier.views import Views
from crawler.model import (
    ASSET,
    LINK,
    PAGE_LIMITS,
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
from crawler.policy.budget import Allowance
from crawler.policy.classify import (
    Answer,
    Kind,
    as_refusal,
    classify,
    is_refusal,
    is_refusal_of_robots,
    learn_from_first_page,
)
from crawler.policy.decide import PAST_MAX_PAGES, UNCHANGED, Case, decide
from crawler.policy.host import Health, HostState
from crawler.policy.lessons import Lessons
from crawler.policy.logins import URLS_OF_A_WALL, Login
from crawler.policy.robots import Robots, RobotsCache, token_of
from crawler.policy.throttle import Throttle
from crawler.read.rate_limits import says_to_wait
from crawler.store.provisional import Awaiting, Provisional
from crawler.store.rows import Rows
from crawler.urls import origin_of, site_of

_SKIPS_AT_ONCE = 500  # then the event loop gets a turn
_LOST_IN_FLIGHT = Visit(Response(problem=Reason.ANSWER_LOST, detail="its worker died, and the site may have acted"))
_UNSTEADY = Visit(Response(problem=Reason.UNSTEADY))


class Lease(NamedTuple):
    request: Request
    ticket: Ticket  # to be given back with the answer


class Frontier:
    def __init__(
        self,
        rows: Rows,
        admission: Admission,
        login: Login,
        cookies: Cookies,
        *,
        clock: Clock,
        dice: Random,
        withdraw: Callable[[int], bool],
        read_copy: ReadCopy,
        read_shown: ReadShown,
        notify: Callable[[str], None],
        servers: Servers[Host] | None,
        purpose: Purpose = Purpose.CONTENT,
        redirects: type[Redirects] = Redirects,
    ) -> None:
        self._settings = settings = admission.settings
        self.depth = 0
        self.halt: Stop | None = None  # why nothing more may be fetched
        self.on_refusal: Callable[[int, Decision], None] = lambda id, refusal: None  # of a row, at its turn
        self.last_steps: list[Callable[[], object]] = []  # each may queue more, once all answers are believed
        self._rows = rows
        self._admission = admission
        self._budget = admission.budget
        self._login = login
        self._cookies = cookies
        self._clock = clock
        self._dice = dice
        self._purpose = purpose
        self._renders = settings.render != "never"
        self._settled: deque[Settled] = deque()
        self._awaiting_room: dict[Allowance, dict[Host, None]] = {}  # for one more page under each limit
        self._robots = RobotsCache(token_of(settings.agent_for_robots))
        self._provisional = provisional = Provisional(rows.database)
        self._copies = copies = Copies(rows, provisional, read_copy)
        self.schedule = schedule = Schedule(rows, settings, self._new_host, servers)
        self.graph = graph = Graph(rows, admission, schedule, self._known_robots)
        self.hosts = Hosts(rows, schedule, self._robots, clock, doubts_robots=not settings.accept_changes)
        self.retractions = Retractions(rows, provisional, graph, schedule, self._budget, withdraw)
        probes = Probes(rows, provisional, copies, login, self._may_ask_again)
        self._second_requests = requests = SecondRequests(rows, provisional, schedule, copies, self.retractions)
        self.second_look = SecondLook(provisional, schedule, self.hosts, probes, requests, self.retractions)
        self._redirects = redirects(rows, graph)
        self._entries = Entries(rows, graph, admission, self._robots, notify)
        self._led_back = LedBack(rows, admission.actions)
        self._views = Views(rows, graph, admission, read_shown)

    def _new_host(self, name: str) -> Host:
        settings = self._settings
        throttle = Throttle(settings.most_to_one_site, settings.delay)
        if settings.ray and settings.delay:  # two requests sent a delay apart may reach another machine together
            throttle.keep_apart(settings.delay)

        def can_probe() -> bool:
            return self.second_look.page_to_probe(self.schedule.host(name)) is not None

        return Host(
            HostState(name, throttle, settings.retries, self._dice, can_probe), Lessons(settings.accept_changes)
        )

    def _known_robots(self, url: str) -> Robots | None:
        robots = self._robots.get(origin_of(url), self._clock.now())
        return robots if isinstance(robots, Robots) and not self._settings.ignore_robots else None

    # Handing out

    def lease(self, now: float) -> Lease | None:
        """The next request that may go out now, if there is one."""
        while not self.halt and (host := self.schedule.next_host(now)):
            if host.state.health is Health.DOWN and not (host.urgent or host.wants_probe):
                self.schedule.put_last_first(host)
            for _ in range(_SKIPS_AT_ONCE):
                is_looking_again = host.wants_probe or host.second_requests
                ticket = host.urgent or (
                    self._next_second_look(host, now) if is_looking_again else self._next_row(host, now)
                )
                if isinstance(ticket, Ticket):
                    self.schedule.started(ticket, now)
                    return Lease(self._request_for(ticket, now), ticket)
                if not ticket:
                    break
            else:
                self.schedule.touch(host)
                return None
        return None

    def _next_row(self, host: Host, now: float) -> Ticket | bool:
        """The host's next ticket; or else whether to look again, as after a refusal."""
        ticket = self.schedule.peek(host)
        if ticket is None:
            if host.parked:
                self.schedule.touch(host)
            return False
        target = ticket.target
        if target.depth == UNLINKED and host.linked_in_flight:
            return False  # links that are about to be found come first
        # Rows are queued again by many ways, and under other settings, so the rules have the last word here.
        refusal = self._admission.refusal(target)
        is_counted = self._budget.applies_to(target)
        if not refusal:
            if is_counted and (full := self._budget.lacking_room(target)):
                self._awaiting_room.setdefault(full, {})[host] = None
                return False
            robots = None
            if not self._settings.ignore_robots:
                origin = origin_of(target.url)
                if (robots := self._robots.get(origin, now)) is None:
                    return self.hosts.ask_for_robots(host, origin)
            refusal = self._admission.refusal_by_robots(target, robots) or self._views.refusal(target)
        self.schedule.take(ticket)
        if not refusal and self._views.defers(target):
            self.drop_ticket(target.id)
            return True
        if refusal:
            self._rows.refuse(target.id, refusal)
            self.drop_ticket(target.id)
            self.on_refusal(target.id, refusal)
            return True
        if is_counted:
            self._budget.reserve(target)
        if target.depth < UNLINKED:
            self.depth = int(target.depth)
        if target.call or target.roles.named or self._settings.release:  # no other request can be an action
            self._note_if_action(ticket)
        return ticket

    def _note_if_action(self, ticket: Ticket) -> None:
        target = ticket.target
        ticket.is_action = not retry.is_idempotent(target.call) or self._admission.is_wanted_action(target)
        if not retry.is_idempotent(target.call):
            self._rows.note_sent(target.id)

    def _next_second_look(self, host: Host, now: float) -> Ticket | bool:
        """As `_next_row`, for a probe or a second request."""
        if host.wants_probe and host.uncommitted:
            return False
        target = self.second_look.page_to_probe(host) if host.wants_probe else host.second_requests[0].target
        if target and not self._settings.ignore_robots and self._robots.get(origin_of(target.url), now) is None:
            return self.hosts.ask_for_robots(host, origin_of(target.url))
        if host.wants_probe:
            host.urgent = self.second_look.begin_probe(host, target, now)
            return host.urgent or True
        ticket = host.second_requests.popleft()
        if self._second_requests.is_wanted(ticket) and self._may_ask_again(ticket.target):
            return ticket
        self._second_requests.answered(ticket, None, now)
        return True

    def _may_ask_again(self, target: Target) -> bool:
        """Whether a probe or a second request may ask for it. If this run has not met it, its URL alone decides."""
        admission = self._admission
        if not target.roles.is_any:
            target = replace(target, roles=LINK)
        refusal = admission.refusal(target)
        if (refusal and refusal.rule not in PAGE_LIMITS) or not admission.may_be_asked_twice(target):
            return False
        robots = None if self._settings.ignore_robots else self._robots.get(origin_of(target.url), self._clock.now())
        return not admission.refusal_by_robots(target, robots)

    def _request_for(self, ticket: Ticket, now: float) -> Request:
        target, host, is_row = ticket.target, ticket.host, ticket.purpose is Purpose.CONTENT
        url = target.url
        conditions = target.copy.conditions if target.copy and (is_row or ticket.is_probe) else {}
        browser = None
        if self._renders:
            robots = self._robots.get(origin_of(url), now)
            text = robots.text if isinstance(robots, Robots) else ""
            browser = BrowserContext(host.state.throttle.gap(), text, self._cookies.for_browser(url))
            if target.roles != ASSET:  # it may need rendering, so "not modified" will not do
                conditions = {}
        return Request(
            url,
            self._purpose if is_row else ticket.purpose,
            target.id if is_row else 0,
            target.depth,
            target.roles if is_row or target.roles.is_any or not target.id else LINK,
            target.call,
            conditions,
            self._cookies.header_for(url),
            is_retry=ticket.tries.failed_at > 0 or (ticket.is_probe and host.state.health is Health.DOWN),
            reuses_connection=host.state.throttle.is_capped,  # a server that counts them would refuse a new one
            browser=browser,
            referrer="" if target.roles.entry else target.referrer,
            withheld=target.withheld,
        )

    def find_more(self, *, is_the_end: bool = True) -> bool:
        """With nothing left to do: is there anything that was put off until now?"""
        if self._rows.database.get("scope_moved"):
            self._rows.database.set("scope_moved", False)
            deque(self.graph.review(settings_changed=False), maxlen=0)
        steps: list[Callable[[], object]] = [
            lambda: deque(self.graph.revive_pages(), maxlen=0),
            lambda: self.second_look.begin(held_only=True),  # views are judged only by answers that are believed
            self._views.sample,
        ]
        if is_the_end:
            steps += [lambda: self.second_look.begin(held_only=False), *self.last_steps, self._tidy]
        was_reading = self._views.is_reading
        for step in [self._views.sample] if was_reading else steps:
            step()
            if self.has_settled or self._views.is_reading or self.schedule.wake_at() is not None:
                return True
        return was_reading

    def _tidy(self) -> None:
        if not self.hosts.stops:  # else the true answers have yet to come
            self.retractions.tidy()
            deque(self.graph.revive_pages(), maxlen=0)

    # Answers

    def receive(self, ticket: Ticket, visit: Visit, now: float) -> None:
        """Take the answer to a lease. The URL is retried, held for a second look, or settled for `next_settled`."""
        self.schedule.finished(ticket)
        response = visit.response
        if response.problem is Reason.DISK:
            self.halt = Stop(Cause.ERROR, f"{Reason.DISK}: {response.detail}")
        elif ticket.purpose is Purpose.CONTENT:
            self._receive_row(ticket, visit, now)
        elif response.problem is Reason.WORKER_LOST:
            self.schedule.put_again(ticket)
        else:
            self._receive_errand(ticket, visit, now)
        if not ticket.is_answered:
            discard(response.body)
        # A Crawl-delay counts from the answer's headers: the request may have left late.
        is_only_request = response.status and not self._renders
        ticket.host.state.throttle.ended(now - (response.elapsed - response.latency if is_only_request else 0))

    def _answer(self, ticket: Ticket, visit: Visit) -> Answer:
        target, response, call = ticket.target, visit.response, ticket.target.call
        is_last_try = bool(call and call.once)
        if ticket.is_action:
            is_last_try |= 200 <= response.status < 300 if retry.is_idempotent(call) else retry.may_have_acted(response)
        may_be_asked_twice = self._purpose is Purpose.CONTENT and self._admission.may_be_asked_twice(target)
        is_behind_login = self._purpose is Purpose.CONTENT and self._login.is_demanded(target, visit)
        asks_to_wait = says_to_wait(response.headers)
        may_be_asked_twice &= not self._led_back.is_way_back(target, response)
        is_sample = self._views.is_sample(target)
        return Answer(target, visit, is_last_try, may_be_asked_twice, asks_to_wait, is_behind_login, is_sample)

    def _receive_row(self, ticket: Ticket, visit: Visit, now: float) -> None:
        target, response, host = ticket.target, visit.response, ticket.host
        answer, lessons = self._answer(ticket, visit), host.lessons
        kind = classify(answer, lessons, self._copies)
        if own := self._copies.own_fingerprint(target, visit, kind):
            visit = replace(visit, fingerprint=own)
            kind = classify(answer._replace(visit=visit), lessons, self._copies)
        if kind is Kind.UNANSWERED:
            if response.advanced:  # a download that is getting somewhere uses up no retry
                ticket.tries = ticket.tries._replace(failed_at=now)
            self.schedule.put(ticket, first=True)
            self._give_back_room(target)
            return
        if kind is Kind.FAILURE or kind is Kind.RATE_LIMITED:
            if kind is Kind.RATE_LIMITED:
                discard(response.body)
                visit = Visit(as_refusal(visit))
            if self.hosts.will_retry(ticket, visit.response, now, is_last=answer.is_last_try):
                if ticket.is_action:
                    self._rows.note_unsent(target.id)
                self._give_back_room(target)
                return
            kind = Kind.FINAL
        elif response.status:
            if lessons.always_asks_to_wait is None and kind is not Kind.HELD:
                learn_from_first_page(target, visit, lessons)
            self.hosts.answered(
                ticket, response, now, heeds_waits=answer.asks_to_wait and not lessons.always_asks_to_wait
            )
        elif response.problem is Reason.WORKER_LOST:
            visit = _LOST_IN_FLIGHT
        if kind is Kind.UNSTEADY:
            discard(response.body)
            kind, visit = Kind.FINAL, _UNSTEADY
        links = visit.facts.urls(LINK) if kind is Kind.HELD and visit.facts else ()
        leads_on = bool(links) and any(self.graph.unknown(links, target.depth + 1))
        self.second_look.observe(ticket, visit, kind, self._clock.date(), leads_on=leads_on)
        if kind is Kind.HELD:
            self.drop_ticket(target.id)  # it keeps its place under max_pages
        else:
            self._settle(ticket, visit, behind_login=answer.is_behind_login)

    def _receive_errand(self, ticket: Ticket, visit: Visit, now: float) -> None:
        """For robots.txt, a probe or a second request."""
        response, host = visit.response, ticket.host
        answer, lessons = self._answer(ticket, visit), host.lessons
        if ticket.purpose is Purpose.ROBOTS:
            is_entry_origin = origin_of(ticket.target.url) in self._admission.scope.origins
            response = as_refusal(visit) if is_refusal_of_robots(answer) else response
            self.hosts.robots_answered(ticket, response, now, is_entry_origin=is_entry_origin)
        elif ticket.is_probe:
            self.second_look.probed(ticket, visit, now, is_refusal=is_refusal(answer, lessons))
        elif retry.may_pass(response) or is_refusal(answer, lessons):
            failure = response if retry.may_pass(response) else as_refusal(visit)
            if not self.hosts.will_retry(ticket, failure, now):
                self._second_requests.answered(ticket, None, now)
        else:
            self.hosts.answered(ticket, response, now)
            self._second_requests.answered(ticket, visit, now)

    def _settle(self, ticket: Ticket, visit: Visit, *, behind_login: bool) -> None:
        """Decide an answer that will not be asked for again, and line it up for `commit`."""
        target, response = ticket.target, visit.response
        futile_loop = bool(response.location) and self._redirects.is_futile(target, response)
        decision = decide(Case(target, visit, behind_login, not self._budget.lacking_room(target), futile_loop))
        settled = Settled(target, visit, decision)
        if decision.new_copy and settled.is_page and not target.is_counted and not target.roles.frame:
            self._budget.reserve(target)
        self.schedule.answered(ticket)
        self._settled.append(settled)

    def _settle_held(self, held: Awaiting) -> None:
        """Settle a held answer that is now believed. It is read back only now, so a group need not fit in memory."""
        provisional = self._provisional
        if not provisional.stands(held):
            return
        visit = provisional.answer_of(held)
        provisional.remove(held)
        self._rows.requeue(held.id)
        if visit is None:
            self.graph.requeue(held.id)
            return
        target = self._rows.target(held.id)[0]
        ticket = self.schedule.tickets[held.id] = Ticket(target, self.schedule.host(site_of(target.url)))
        is_wall = bool(visit.facts and visit.facts.login_form) and not self._login.is_login_page(target.url)
        is_wall = is_wall and provisional.count_others(held.fingerprint, 0, URLS_OF_A_WALL) == URLS_OF_A_WALL
        self._settle(ticket, visit, behind_login=is_wall or self._login.is_demanded(target, visit))

    def _give_back_room(self, target: Target) -> None:
        """Free the place that it reserved under the limits on pages, and wake the hosts that waited for one."""
        for allowance in self._budget.give_back(target.id, target.url):
            for host in self._awaiting_room.pop(allowance, ()):
                self.schedule.touch(host)

    # Committing

    @property
    def has_settled(self) -> bool:
        return bool(self._settled or self._second_requests.believed)

    def next_settled(self) -> Settled | None:
        """The next answer that has its decision. The caller must pass it to `commit`."""
        while self._second_requests.believed and not self._settled:
            self._settle_held(self._second_requests.believed.popleft())
        return self._settled.popleft() if self._settled else None

    def commit(self, settled: Settled) -> None:
        """Apply a decision to the rows. The saver commits the database's transaction later.

        For a new copy, only the links are added here. The caller has it saved, and then calls `drop_ticket`.
        """
        target = self.schedule.tickets[settled.target.id].target  # as the ticket has it: it may be nearer by now
        self._give_back_room(target)
        if settled.decision.state is State.SAVED and settled.is_page and not (target.is_counted or target.roles.frame):
            self._budget.spend(target.url)
        if settled.decision.new_copy:
            self._add_links_of(target, settled.visit)
        else:
            self._record(target, settled.visit, settled.decision)

    def _record(self, target: Target, visit: Visit, decision: Decision) -> None:
        """Write an answer that brings no new copy into its row, and follow its redirect."""
        response = visit.response
        self._views.observe(target, visit)
        if decision.state is State.REDIRECTED:
            if target.roles.entry and self._purpose is Purpose.CONTENT:
                self._entries.move_scope(target, response.location)
            self._redirects.follow(target, response)
            self._led_back.observe(target, response)
        elif visit.harvest and (visit.harvest.requests or decision is UNCHANGED):  # from an errback, or the copy
            self.graph.add_links(target, visit)
        if response.status == 304 and target.roles.entry and not (visit.facts and visit.facts.is_sitemap):
            self._entries.add_sitemaps(target)
        # A page that found no room must count as one that has yet to answer.
        visit = Visit(Response()) if decision is PAST_MAX_PAGES else visit
        self._rows.record(target, visit, decision, self._clock.date())
        self.drop_ticket(target.id)

    def _add_links_of(self, target: Target, visit: Visit) -> None:
        if self._purpose is Purpose.STATUS:
            return
        if target.roles.entry and visit.facts:
            self._entries.follow_forward(target, visit.facts.forwards_to)
        self.graph.add_links(target, visit, self._views.observe(target, visit))
        if target.roles.entry and not (visit.facts and visit.facts.is_sitemap):
            self._entries.add_sitemaps(target)

    def drop_ticket(self, id: int) -> None:
        """Forget a row whose result is in the database, and do what had to wait for that."""
        then = self.schedule.drop_ticket(id)
        if then is Then.RETRACT:
            self.retractions.retract([id])
        elif then is Then.REQUEUE:
            self.graph.requeue(id)
