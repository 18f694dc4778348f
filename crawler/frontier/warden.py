"""Acting on a site's signs of distress: retries, pauses, outages and bans."""

import time

from crawler import limits
from crawler.frontier.schedule import Schedule, Site
from crawler.model import Errand, Job, Outcome, Reason, Role, is_page
from crawler.parse.fields import retry_after
from crawler.policy import retry
from crawler.store.rows import Rows

_FEW = 20  # failing URLs; with no others left, they may just be broken pages


def trouble_of(outcome: Outcome) -> str:
    return outcome.problem or retry.status_line(outcome.status)


def _wait_to_probe(site: Site, now: float) -> None:
    site.throttle.pause(now + site.health.probe_gap, f"seems to be down ({site.health.trouble})")


class Warden:
    def __init__(self, rows: Rows, schedule: Schedule, retries: int) -> None:
        self._rows = rows
        self._schedule = schedule
        self._retries = retries

    def answered(self, site: Site, job: Job, outcome: Outcome, now: float) -> None:
        """A final answer, good or bad."""
        health = site.health
        if not outcome.status:
            return
        site.throttle.answered(job.started_at, now, outcome.latency)
        if health.answered(job.started_at, now):
            if health.probes > 1:
                site.throttle.recovered(now)
            self._unpark(site)
        if outcome.status in (401, 403):
            if health.forbidden(now):
                self.send_canary(site)
            else:
                self._check_if_alone(site, outcome)
        elif outcome.status in (200, 304) and not (outcome.problem or (job.call and job.call.method != "GET")):
            as_before = outcome.status == 304 and not job.roles & Role.SUPPORT
            page = as_before or is_page(job, outcome)
            if page and not outcome.login_form:  # a firewall may go on serving static files
                health.good_url = job.url
            if (page or job.call) and job.started_at > health.refused_since:
                health.refusals = 0

    def _check_if_alone(self, site: Site, outcome: Outcome) -> None:
        """With no other URL to ask for, nothing would show whether the site is well."""
        health = site.health
        if not health.good_url or site.in_flight or site.has_work:
            return
        if site.alone_in_a_row >= 2 or health.may_be_banned:  # a chain of pages all hangs on this one
            self.send_canary(site)
        elif health.robots_url and outcome.status != 500:
            site.errand = Job(0, health.robots_url, errand=Errand.CANARY)

    def will_retry(self, site: Site, job: Job, outcome: Outcome, now: float) -> bool:
        """For a failure that may pass: arrange another try, unless the URL has had its last."""
        health = site.health
        wait = self.wait_asked(site, job, outcome, now)
        if outcome.status != 202:
            health.failed(job, outcome, trouble_of(outcome), now)
        site_may_be_down = health.is_news(job) and outcome.status not in (202, 206)
        job.failed_at = now
        if site.given_up:
            return True
        if health.down_since is not None:
            site.parked.append(job)
            health.probes += job.started_at > health.down_since
            _wait_to_probe(site, now)
            only_a_few = len(site.parked) < _FEW and not site.waiting and not site.backlog
            suspect_pages = only_a_few or outcome.status == 500
            if health.wants_canary(now, suspect_pages=suspect_pages) and not self.send_canary(site):
                self._canary_failed(site, now)
            return True
        if job.attempts >= self._retries:
            return False
        job.attempts += 1
        self._rows.set_attempts(job)
        if job.attempts == self._retries and site_may_be_down:
            self._check_if_alone(site, outcome)
        self._schedule.retry(job, now + (wait or retry.backoff(job.attempts)))
        return True

    def wait_asked(self, site: Site, job: Job, outcome: Outcome, now: float) -> float | None:
        """Obey a Retry-After, a 429 or a 503, and give the seconds asked for."""
        headers, status = outcome.headers, outcome.status
        wait = retry_after(headers.get("retry-after", ""), headers.get("date", ""), time.time())
        why = f"answered {retry.status_line(status)}"
        if wait and wait > limits.WAIT_SECONDS:
            self.too_long(site, f"{why} and asks for a wait", wait)
        elif status in (429, 503) and site.health.is_news(job):
            if status == 429 or wait is not None or site.health.overloaded():
                site.throttle.refused(job.started_at, now, wait or None, why)
        elif wait and status != 202:
            site.throttle.pause(now + wait, why)
        return wait

    def too_long(self, site: Site, what: str, seconds: float) -> None:
        self._schedule.give_up(
            site,
            f"{site.name} {what} of {seconds:,.0f} s; the longest that is waited is {limits.WAIT_SECONDS} s",
        )

    def send_canary(self, site: Site) -> bool:
        """False if no page of the site is known to have worked."""
        if site.errand is None and (url := site.health.good_url or self._rows.a_saved_url(site.name)):
            site.errand = Job(0, url, errand=Errand.CANARY)
            self._schedule.touch(site)
        return site.errand is not None

    def canary_answered(self, site: Site, job: Job, outcome: Outcome, now: float) -> None:
        health = site.health
        if outcome.status in (401, 403):
            self._rows.requeue_forbidden(site.name)
            self._schedule.give_up(
                site,
                f"{site.name} now answers {retry.status_line(outcome.status)} even for pages that worked: "
                "the crawler was banned, or its login has lapsed",
            )
        elif outcome.problem == Reason.TLS or retry.may_pass(outcome):
            health.went_down(now)
            health.probes += 1
            health.trouble = trouble_of(outcome)
            _wait_to_probe(site, now)
            self._canary_failed(site, now)
        else:
            health.cleared()
            if health.answered(job.started_at, now):
                self._unpark(site)

    def _canary_failed(self, site: Site, now: float) -> None:
        if site.health.stays_down(now):
            self._schedule.give_up(
                site, f"{site.name} has been down for over {limits.OUTAGE_SECONDS} s ({site.health.trouble})"
            )

    def _unpark(self, site: Site) -> None:
        for job in site.parked:
            self._schedule.put(site, job)
        site.parked.clear()
