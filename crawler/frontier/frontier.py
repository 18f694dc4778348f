"""`lease` hands out the next job that may go, and `settle` applies what came of it.

Politeness is decided here, where work is handed out, so no worker ever sleeps while it holds a URL.
"""

import re
from collections import deque
from collections.abc import Callable

from crawler import limits
from crawler.config import Settings
from crawler.frontier import redirects
from crawler.frontier.budget import PAST_MAX_PAGES, PageBudget
from crawler.frontier.graph import Graph, unless_guessed
from crawler.frontier.robots_cache import RobotsCache
from crawler.frontier.schedule import Schedule, Site
from crawler.frontier.session import Session
from crawler.frontier.warden import Warden
from crawler.model import UNLINKED, Errand, Job, Outcome, Reason, Result, Role, State, is_page
from crawler.policy import retry
from crawler.policy.logins import LoginWall
from crawler.policy.robots import Robots, token_of
from crawler.policy.scope import Scope
from crawler.policy.traps import Traps
from crawler.store.rows import Rows
from crawler.urls import origin_of, path_of, resolve_all

_NEW_COPY = Result(State.SAVED, new_copy=True)
_SKIPS_AT_ONCE = 500  # then the event loop gets a turn


class Frontier:
    def __init__(
        self,
        rows: Rows,
        settings: Settings,
        scope: Scope,
        wall: LoginWall,
        *,
        notify: Callable[[str], None],
        probing: bool = False,
    ) -> None:
        self.depth = 0
        self.schedule = Schedule(rows, settings.concurrency, settings.delay, remote=bool(settings.ray))
        self._budget = PageBudget(settings.max_pages, rows.pages_saved())
        self.graph = Graph(rows, scope, self.schedule, self._budget)
        self.robots = RobotsCache(rows, token_of(settings.user_agent))
        self._rows = rows
        self._settings = settings
        self._scope = scope
        self._read_sitemaps = not settings.spider and not probing
        self._probing = probing
        self._notify = notify
        self._warden = Warden(rows, self.schedule, settings.retries)
        self._traps = Traps()
        self.session = Session(wall, settings.urls, rows, self._warden)
        self._disk_error = ""
        self._awaiting_pages: set[Site] = set()
        self._sitemaps_added: set[str] = set()  # by origin

    @property
    def halted(self) -> str:
        """Why nothing more may be fetched."""
        return self._disk_error or self.session.lapsed

    # Handing out

    def lease(self, now: float) -> Job | None:
        while not self.halted and (site := self.schedule.next_site(now)):
            if site.errand is None and site.health.down_since is not None:
                self.schedule.choose_probe(site)
            for _ in range(_SKIPS_AT_ONCE):
                verdict = site.errand or self._next_job(site, now)
                if isinstance(verdict, Job):
                    site.errand_sent = verdict is site.errand
                    self.schedule.started(site, verdict, now)
                    return verdict
                if verdict is None:
                    break
            else:
                self.schedule.touch(site)
                return None
        return None

    def _next_job(self, site: Site, now: float) -> Job | Result | None:
        """The site's next job; or the refusal that it has just been given; or None if it has none for now."""
        job = self.schedule.peek(site)
        if job is None:
            if site.parked:
                self.schedule.touch(site)
            return None
        if job.depth >= UNLINKED and site.linked_in_flight:
            return None  # links that are about to be found come first
        # Rows are queued again by many ways, and under other settings, so the scope has the last word here.
        refusal = self._scope.refusal(job.url, job.roles, job.depth, redirected=job.hops > 0)
        counted = not job.answered_before and not job.roles & Role.EMBEDDED
        if not refusal and counted and not self._budget.has_room:
            if not self._budget.spent:
                self._awaiting_pages.add(site)
                return None
            refusal = PAST_MAX_PAGES
        robots = None
        if not refusal and not self._settings.ignore_robots:
            robots = self.robots.get(origin := origin_of(job.url), now)
            if robots is None:
                site.errand = Job(0, f"{origin}/robots.txt", errand=Errand.ROBOTS)
                return site.errand
        self.schedule.take(site, job)
        if refusal := refusal or _robots_refusal(robots, job) or self._trap_refusal(job):
            self._rows.set_state(job.id, unless_guessed(job.roles, refusal))
            self.graph.release(job)
            return refusal
        if counted:
            self._budget.reserve(job)
        self._prepare(site, job, robots)
        return job

    def _trap_refusal(self, job: Job) -> Result | None:
        if job.validators is not None or job.call or job.roles & Role.ENTRY:
            return None
        refusal = self._traps.refusal(job)
        return None if refusal and self._scope.released(job.url) else refusal

    def _prepare(self, site: Site, job: Job, robots: Robots | Result | None) -> None:
        if job.depth < UNLINKED:
            self.depth = job.depth
        if self._probing:
            job.roles |= Role.PROBE
        if self._settings.render != "never":
            job.gap, job.robots = site.throttle.gap(), robots.text if isinstance(robots, Robots) else ""
            if job.validators and job.roles != Role.ASSET:  # it may need rendering, so "not modified" will not do
                job.validators = {}

    def find_more(self) -> bool:
        """With nothing left to do: is there anything that was put off until now?"""
        if self._rows.database.get("scope_moved"):
            self._rows.database.set("scope_moved", False)
            deque(self.graph.review(settings_changed=False), maxlen=0)
        deque(self.graph.revive_pages(), maxlen=0)
        for site in self.schedule.sites.values():
            if site.health.may_be_banned and not site.given_up:  # a ban may have come just before the end
                self._warden.send_canary(site)
        return self.schedule.wake_at() is not None

    @property
    def sites_given_up(self) -> list[str]:
        return [site.given_up for site in self.schedule.sites.values() if site.given_up]

    # Taking back

    def settle(self, job: Job, outcome: Outcome, now: float) -> Result | None:
        """The job's result, or None if it has none yet. A new copy is for the caller to save and release."""
        site = self.schedule.finished(job)
        self._budget.answered(job)
        while self._awaiting_pages:
            self.schedule.touch(self._awaiting_pages.pop())
        result = None
        if outcome.problem == Reason.DISK:
            self._disk_error = f"{Reason.DISK}: {outcome.detail}"
        elif outcome.problem == Reason.WORKER_LOST:  # says nothing about the URL or its site
            site.errand_sent &= not job.errand
            if not job.errand:
                self.schedule.put(site, job, first=True)
        elif job.errand:
            site.errand, site.errand_sent = None, False
            if job.errand == Errand.ROBOTS:
                self._settle_robots(site, job, outcome, now)
            else:
                self.session.canary_answered(job, outcome)
                self._warden.canary_answered(site, job, outcome, now)
        elif not retry.may_pass(outcome) or not self._warden.will_retry(site, job, outcome, now):
            result = self._conclude(site, job, outcome, now)
        if site.one_at_a_time:  # counted from the answer's headers: the request may have left late
            only_request = outcome.status and self._settings.render == "never"
            answered_at = now - (outcome.elapsed - outcome.latency if only_request else 0)
            site.throttle.pause(answered_at + site.throttle.delay, "")
        return result

    def _settle_robots(self, site: Site, job: Job, outcome: Outcome, now: float) -> None:
        origin = origin_of(job.url)
        if not outcome.problem and not retry.may_pass(outcome):
            if outcome.status not in (401, 403):
                site.health.robots_url = job.url
            delay = self.robots.answered(origin, outcome, now).delay
            if delay > limits.WAIT_SECONDS:
                self._warden.too_long(site, "asks in its robots.txt for a Crawl-delay", delay)
            elif delay > 0:
                site.throttle.delay, site.one_at_a_time = max(delay, site.throttle.delay), True
            return
        result = retry.conclude(job, outcome)
        if retry.may_pass(outcome) and job.attempts < self._settings.retries:
            self._warden.wait_asked(site, job, outcome, now)
            site.errand = Job(0, job.url, attempts=job.attempts + 1, errand=Errand.ROBOTS, failed_at=now)
            # An address at which nothing listens is most likely mistyped, and its owner is watching.
            haste = 4 if outcome.problem in (Reason.DNS, Reason.REFUSED) else 1
            site.throttle.pause(now + retry.backoff(job.attempts + 1) / haste, f"robots.txt: {result.reason}")
            return
        if outcome.status:
            result = Result(State.FAILED, result.reason, "for robots.txt; nothing may be fetched until it answers")
        self.robots.unreachable(origin, result, now)
        # An entry that was never reached simply fails. A crawl that is under way keeps its queue.
        begun = origin in self._scope.origins and any(
            each.validators is not None or not each.roles & Role.ENTRY for each in site.waiting.values()
        )
        if begun and not isinstance(self.robots.get(origin, now), Robots):
            self.schedule.give_up(site, f"{origin}/robots.txt: {result.reason}")

    def _conclude(self, site: Site, job: Job, outcome: Outcome, now: float) -> Result | None:
        if not retry.may_pass(outcome):
            self._warden.answered(site, job, outcome, now)
        result = retry.conclude(job, outcome)
        again = None
        if not self._probing and self.session.is_walled(job, outcome):
            if (walled := self.session.hit_wall(site, job, outcome)) is None:
                return None
            result = walled
        elif job.roles == Role.GUESS and not _may_be_sitemap(outcome):
            result = unless_guessed(job.roles, result)
        elif result.state == State.REDIRECTED:
            if job.roles & Role.ENTRY and not self._probing:
                self._move_scope(job, outcome.location)
            result, again = redirects.follow(job, outcome, self._rows, self.graph)
        elif result.state == State.SAVED and outcome.status != 304:
            if job.validators is not None or not is_page(job, outcome) or self._budget.has_room:
                self._take_in(site, job, outcome)
                return _NEW_COPY
            # It went out uncounted, as an asset or because it was no page when it last answered.
            result, outcome = PAST_MAX_PAGES, Outcome()
        elif outcome.requests:  # from an errback
            self.graph.add_links(job, outcome)
        elif outcome.status == 304 and job.roles & Role.ENTRY:
            self._add_sitemaps(job)
        if site.given_up and outcome.status in (401, 403):
            return None
        self._rows.record(job, outcome, result)
        self.graph.release(job)
        if again:
            self.graph.requeue(again)
        return result

    def _take_in(self, site: Site, job: Job, outcome: Outcome) -> None:
        if is_page(job, outcome):
            self.session.got_page(site)
            self._budget.left -= job.validators is None
        new_links = self.graph.unknown(outcome.links.get(Role.LINK, ()), job.depth + 1)
        job.barren = self._traps.observe(job, outcome, new_links)
        if not self._probing:
            self.graph.add_links(job, outcome)
        if job.roles & Role.ENTRY and not outcome.sitemap:
            self._add_sitemaps(job)

    def _add_sitemaps(self, entry: Job) -> None:
        if self._read_sitemaps and (origin := origin_of(entry.url)) not in self._sitemaps_added:
            self._sitemaps_added.add(origin)
            self.graph.add(Job(0, f"{origin}/sitemap.xml", 0, Role.GUESS), entry.id)
            for url in resolve_all(f"{origin}/robots.txt", self.robots.sitemaps(origin)):
                self.graph.add(Job(0, url, UNLINKED, Role.SITEMAP), entry.id)

    def _move_scope(self, job: Job, target: str) -> None:
        if not self._scope.holds_site(target):
            self._notify(f"{job.url} redirects to {target.partition('?')[0]}, so the crawl goes on there.")
        self._scope.follow(job.url, target)
        if len(self._settings.urls) > 1 or job.answered_before:  # links there may have been skipped already
            self._rows.database.set("scope_moved", True)


def _robots_refusal(robots: Robots | Result | None, job: Job) -> Result | None:
    if isinstance(robots, Robots):
        return None if robots.allows(job.url) else Result(State.SKIPPED, Reason.ROBOTS)
    return robots


def _may_be_sitemap(outcome: Outcome) -> bool:
    """Many sites redirect whatever they lack to their home page."""
    moved = outcome.location and re.search(r"sitemap|\.xml|\.gz", path_of(outcome.location), re.I)
    return bool(outcome.sitemap or outcome.status == 304 or moved)
