"""Between the schedule and each host's state: answers become events, and the actions that come back are done."""

import time

from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.model import LINK, Cause, Purpose, Response, Stop, Target, Visit, is_page
from crawler.policy import host as events
from crawler.policy import retry
from crawler.policy.host import Action, Event, Leave, Park, Probe, Retry, Unpark
from crawler.policy.robots import Robots, RobotsCache, has_failed
from crawler.read.rate_limits import retry_after, wait_asked
from crawler.store.rows import Rows
from crawler.urls import origin_of


class Hosts:
    def __init__(self, rows: Rows, schedule: Schedule, robots: RobotsCache, *, doubts_robots: bool) -> None:
        self._doubts_robots = doubts_robots
        self._rows = rows
        self._schedule = schedule
        self._robots = robots

    @property
    def stops(self) -> list[Stop]:
        """Why each host that was left was left."""
        return [host.stop for host in self._schedule.hosts.values() if host.stop]

    def answered(self, ticket: Ticket, visit: Visit, now: float) -> None:
        target, response = ticket.target, visit.response
        is_good = response.status in (200, 304) and not response.problem
        is_get = not target.call or (target.call.method == "GET" and not target.call.once)
        as_before = response.status == 304 and target.met.followed and not target.met.embedded
        is_good_page = is_good and is_get and (as_before or is_page(target.met, response.content_type))
        can_be_probe = is_good_page and target.vouches and not (visit.facts and visit.facts.login_form)
        is_heeded = response.location and not ticket.host.limiter.always_asks
        wait = retry_after(response.headers, time.time()) if is_heeded else None
        self._tell(ticket, events.Answered(target.url, ticket.started_at, response, can_be_probe, wait), now)

    def will_retry(self, ticket: Ticket, response: Response, now: float, *, is_last: bool = False) -> bool:
        """For a failure that may pass: arrange another try, unless the URL has had its last. The host hears of it."""
        wait = wait_asked(response.headers, time.time())
        event = events.Failed(ticket.target.url, ticket.started_at, response, wait, ticket.tries, ticket.host.backlog())
        return self._tell(ticket, event, now, may_keep=not is_last)

    def probe(self, host: Host) -> bool:
        """False if no page of the host is known to have worked."""
        if url := host.state.probe_url:
            self._do(Probe(url), host)
        return host.urgent is not None

    def probed(self, ticket: Ticket, response: Response, now: float) -> None:
        self._tell(ticket, events.Probed(ticket.started_at, response, wait_asked(response.headers, time.time())), now)

    # robots.txt

    def ask_for_robots(self, host: Host, origin: str) -> Ticket:
        host.urgent = Ticket(Target(0, f"{origin}/robots.txt"), host, purpose=Purpose.ROBOTS)
        return host.urgent

    def robots_answered(self, ticket: Ticket, response: Response, now: float, *, is_entry_origin: bool) -> None:
        url, host = ticket.target.url, ticket.host
        if has_failed(response):
            wait = wait_asked(response.headers, time.time())
            if self._tell(ticket, events.RobotsFailed(ticket.started_at, response, wait, ticket.tries), now):
                return
        robots = self._robots.answered(origin_of(url), response, now)
        if isinstance(robots, Robots) and self._shuts_out_a_saved_site(host, origin_of(url), robots):
            self._schedule.leave(host, Stop(Cause.WRONG, f"{url} now forbids the site that it allowed before"))
            return
        if isinstance(robots, Robots):
            self._rows.save_robots(origin_of(url), robots.text)
            self._tell(ticket, events.RobotsRead(url, response.status, robots.delay), now)
            return
        # An entry that was never reached simply fails. A crawl that is under way keeps its queue.
        is_under_way = any(each.target.copy or not each.target.met.entry for each in host.waiting.values())
        if is_entry_origin and is_under_way:
            self._schedule.leave(host, Stop(Cause.DOWN, f"{url}: {retry.trouble_of(response)}"))

    def _shuts_out_a_saved_site(self, host: Host, origin: str, robots: Robots) -> bool:
        """A staging site's robots.txt is often deployed by mistake. It is obeyed, but the queue is kept."""
        before = self._rows.robots_text(origin)
        if not self._doubts_robots or before in (None, robots.text):
            return False
        page = self._rows.a_saved_page(host.state.name)
        return page is not None and origin_of(page.url) == origin and not robots.allows(page.url)

    # Actions

    def _tell(self, ticket: Ticket, event: Event, now: float, *, may_keep: bool = True) -> bool:
        """True if the ticket is kept for another try."""
        is_kept = False
        for action in ticket.host.state.on(event, now):
            if not isinstance(action, Retry | Park):
                self._do(action, ticket.host)
            elif may_keep:
                self._keep(ticket, action)
                is_kept = True
        return is_kept

    def _keep(self, ticket: Ticket, action: Retry | Park) -> None:
        ticket.tries = action.tries
        if isinstance(action, Park):
            ticket.host.parked.append(ticket)
        elif ticket.purpose is Purpose.ROBOTS:  # the whole host waits for it
            self._schedule.put_urgent(ticket)
        else:
            self._rows.set_attempts(ticket.target.id, action.tries.spent)
            self._schedule.retry(ticket, action.at)

    def _do(self, action: Action, host: Host) -> None:
        match action:
            case Unpark():
                self._schedule.unpark(host)
            case Probe(url):
                self._schedule.put_urgent(Ticket(Target(0, url, met=LINK), host, purpose=Purpose.PROBE))
            case Leave(stop):
                if stop.cause in (Cause.BANNED, Cause.UNAUTHORISED):
                    self._rows.requeue_forbidden(host.state.name)
                self._schedule.leave(host, stop)
