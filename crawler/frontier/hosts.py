"""Between the schedule and each host's state: answers become events, and the instructions that come back are done."""

from crawler import limits
from crawler.clock import Clock
from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.model import Cause, Purpose, Response, Stop, Target
from crawler.policy import host as events
from crawler.policy import retry
from crawler.policy.host import Event, Health, Instruction, Leave, Park, Probe, Retry, Unpark
from crawler.policy.robots import Robots, RobotsCache, has_failed
from crawler.read.rate_limits import wait_asked
from crawler.store import probe_pages, requeue
from crawler.store.rows import Rows
from crawler.urls import origin_of, site_of


class Hosts:
    def __init__(self, rows: Rows, schedule: Schedule, robots: RobotsCache, clock: Clock, *, doubts_robots: bool):
        self._doubts_robots = doubts_robots
        self._rows = rows
        self._schedule = schedule
        self._robots = robots
        self._clock = clock
        self._asking_for_probes: set[Host] = set()
        self._without_robots: dict[Host, set[str]] = {}  # the origins whose robots.txt had no rules
        self._doubted: set[Host] = set()  # as the site may have been wrong just then

    @property
    def stops(self) -> list[Stop]:
        """Why each host that was left was left."""
        return [host.stop for host in self._schedule.hosts.values() if host.stop]

    def answered(self, ticket: Ticket, response: Response, now: float, *, heeds_waits: bool = False) -> None:
        """A redirect may ask for a wait before it is followed. A short wait for a spent quota is kept too."""
        wait = self._wait_asked(response) if heeds_waits else None
        if wait and not (response.location if "retry-after" in response.headers else wait <= limits.OUTAGE_SECONDS):
            wait = None
        self._tell(ticket, events.Answered(ticket.target.url, ticket.started_at, response, wait), now)

    def will_retry(self, ticket: Ticket, response: Response, now: float, *, is_last: bool = False) -> bool:
        """For a failure that may pass: arrange another try, unless the URL has had its last. The host hears of it."""
        wait, backlog = self._wait_asked(response), ticket.host.backlog()
        event = events.Failed(ticket.target.url, ticket.started_at, response, wait, ticket.tries, backlog)
        return self._tell(ticket, event, now, may_keep=not is_last)

    def probed_right(self, ticket: Ticket, response: Response, now: float) -> None:
        """Only a probe that the host's own state asked for says whose fault its failures are."""
        host = ticket.host
        if host in self._asking_for_probes or host.state.health is Health.DOWN:
            self._asking_for_probes.discard(host)
            self._tell(ticket, events.Probed(ticket.target.url, ticket.started_at, response, is_right=True), now)
        else:
            self.answered(ticket, response, now)
        self.read_robots_again(host)

    def probed_wrong(self, ticket: Ticket, response: Response, now: float) -> None:
        event = events.Probed(ticket.target.url, ticket.started_at, response, False, self._wait_asked(response))
        self._tell(ticket, event, now)

    def leave(self, host: Host, stop: Stop) -> None:
        """What it forbade on the way there is queued for the next run, with the rest."""
        if stop.cause in (Cause.BANNED, Cause.UNAUTHORISED, Cause.LOGIN_LAPSED):
            requeue.forbidden(self._rows, host.state.name)
        host.state.health = Health.LEFT
        self._schedule.leave(host, stop)

    def _wait_asked(self, response: Response) -> float | None:
        return wait_asked(response.headers, self._clock.date())

    # robots.txt

    def ask_for_robots(self, host: Host, origin: str) -> Ticket:
        host.urgent = Ticket(Target(0, f"{origin}/robots.txt"), host, purpose=Purpose.ROBOTS)
        return host.urgent

    def robots_answered(self, ticket: Ticket, response: Response, now: float, *, is_entry_origin: bool) -> None:
        url, host, origin = ticket.target.url, ticket.host, origin_of(ticket.target.url)
        failure = events.RobotsFailed(url, ticket.started_at, response, self._wait_asked(response), ticket.tries)
        if has_failed(response) and self._tell(ticket, failure, now):
            return
        robots = self._robots.answered(origin, response, now)
        if not isinstance(robots, Robots):
            # An entry that was never reached simply fails. A crawl that is under way keeps its queue.
            is_under_way = any(each.target.copy or not each.target.roles.entry for each in host.waiting.values())
            if is_entry_origin and (is_under_way or host.wants_probe or host.second_requests):
                self.leave(host, Stop(Cause.DOWN, f"{url}: {retry.trouble_of(response)}", url, response.status or None))
            return
        before = self._rows.robots_text(origin) if self._doubts_robots else None
        if before not in (None, robots.text) and self._shuts_out_saved_pages(origin, robots):
            self.leave(host, Stop(Cause.WRONG, f"{url} now forbids the site that it allowed before", url))
            return
        if not robots.has_rules:
            robots = self._keep_vanished_rules(host, origin, before, now) or robots
        self._rows.save_robots(origin, robots.text)
        self._tell(ticket, events.RobotsRead(url, robots.delay), now)

    def _keep_vanished_rules(self, host: Host, origin: str, before: str | None, now: float) -> Robots | None:
        """They hold until a probe is right; and for the rest of the run, if the site has been wrong in it."""
        origins = self._without_robots.setdefault(host, set())
        is_first_time = origin not in origins
        origins.add(origin)
        if not (before and self._robots.parse(before).has_rules and (is_first_time or host.lessons.has_been_wrong)):
            return None
        if is_first_time:
            self.doubt_robots(host)
            self._schedule.want_probe(host)
        return self._robots.learn(origin, before, now)

    def _shuts_out_saved_pages(self, origin: str, robots: Robots) -> bool:
        """A staging site's robots.txt is often deployed by mistake. It is obeyed, but the queue is kept."""
        pages = [page.url for page in probe_pages.any_saved(self._rows, site_of(f"{origin}/"), 3)]
        return bool(pages) and not any(origin_of(url) != origin or robots.allows(url) for url in pages)

    def doubt_robots(self, host: Host) -> None:
        self._doubted.add(host)

    def read_robots_again(self, host: Host) -> None:
        """If the site seemed to have none at a time when it may have been wrong."""
        if host in self._doubted:
            self._doubted.remove(host)
            for origin in self._without_robots.get(host, ()):
                self._robots.forget(origin)

    # Instructions

    def _tell(self, ticket: Ticket, event: Event, now: float, *, may_keep: bool = True) -> bool:
        """True if the ticket is kept for another try."""
        is_kept = False
        for instruction in ticket.host.state.on(event, now):
            if not isinstance(instruction, Retry | Park):
                self._do(instruction, ticket.host)
            elif may_keep:
                self._keep(ticket, instruction)
                is_kept = True
        return is_kept

    def _keep(self, ticket: Ticket, instruction: Retry | Park) -> None:
        ticket.tries = instruction.tries
        if isinstance(instruction, Park):
            ticket.host.parked.append(ticket)
        elif ticket.purpose is Purpose.ROBOTS:  # the whole host waits for it
            self._schedule.put_urgent(ticket)
        else:
            if ticket.purpose is Purpose.CONTENT:
                self._rows.set_attempts(ticket.target.id, instruction.tries.spent)
            self._schedule.retry(ticket, instruction.at)

    def _do(self, instruction: Instruction, host: Host) -> None:
        match instruction:
            case Unpark():
                self._schedule.unpark(host)
            case Probe():
                self._asking_for_probes.add(host)
                self._schedule.want_probe(host)
            case Leave(stop):
                self.leave(host, stop)
