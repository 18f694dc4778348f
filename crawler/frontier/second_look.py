"""The second look, which settles whether a site's provisional answers are true.

1. A probe asks for a page that is known to be good. It goes out when provisional answers pile up, when the site's
   state asks for one, and before a run may end.
2. If it is wrong, only probes go out until one is right. Every row with its fingerprint is retracted, or just given
   a second look while the probe's page may truly have changed.
3. If it is right, second_requests.py asks again for the rows that were provisional, or for a sample of each group.
4. A group whose answers are all as they were is believed. If any is not, its fingerprint is false, as in 2.

Which rows are provisional is in the folder. All that is kept here only decides when to ask, so a kill loses nothing.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from crawler.fetch.body import content_of
from crawler.frontier.copies import words_of
from crawler.frontier.hosts import Hosts
from crawler.frontier.probes import Miss, ProbeResult, Probes
from crawler.frontier.retractions import Retractions
from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.frontier.second_requests import SecondRequests
from crawler.model import LINK, Cause, Purpose, Stop, Target, Visit
from crawler.policy import retry, samples
from crawler.policy.classify import Kind, as_refusal, learn_from_first_page
from crawler.policy.host import Health
from crawler.store.provisional import Provisional

_FIRST_PILE = 8.0  # provisional answers that others share; the pile must be twice as high after each right probe
# Healthy sites have runs of dead links. A probe for them waits until their sample spares the request that it costs.
_WEIGHT_OF_A_DEAD_LINK = _FIRST_PILE / samples.FEWEST_ERRORS_SAMPLED
_SETTLING = 0.9  # what is left of the pile after a believed answer, so that scattered errors never add up
_MOST_HELD = 1000  # between two probes


@dataclass(slots=True)
class _Site:
    """When the site is next to be probed, and with which page."""

    is_unchecked: bool = False  # it has given an answer since the last right probe was sent
    is_pressing: bool = False  # it cannot wait for a better page than the home page, or for any page at all
    pile: float = 0
    highest_pile: float = _FIRST_PILE
    held: int = 0
    until: int = 0  # the latest provisional row's seq when the probe was sent
    misses: list[Miss] = field(default_factory=list)  # since the last right probe
    acted_at: float = 0  # when a request last changed the site: earlier pages may now differ, for us alone
    changed: set[int] = field(default_factory=set)  # other pages that may have, and so will not do for a probe
    landing: str = ""  # where a probe was redirected to, if that may be a login page


class SecondLook:
    def __init__(
        self,
        provisional: Provisional,
        schedule: Schedule,
        hosts: Hosts,
        probes: Probes,
        requests: SecondRequests,
        retractions: Retractions,
    ) -> None:
        self._provisional = provisional
        self._schedule = schedule
        self._hosts = hosts
        self._probes = probes
        self._requests = requests
        self._retractions = retractions
        self._sites: dict[Host, _Site] = defaultdict(_Site)

    # When to look

    def observe(self, ticket: Ticket, visit: Visit, kind: Kind, date: float, *, leads_on: bool) -> None:
        """For a URL's last answer. A held one that `leads_on` to new URLs is soon looked at, as they wait for it."""
        site, id = self._sites[ticket.host], ticket.target.id
        if kind is Kind.FINAL:
            if ticket.is_action:
                site.acted_at = date
                site.changed.update(id for id, each in self._schedule.tickets.items() if each.is_answered)
            self._provisional.note(id, None)
            return
        site.is_unchecked = True
        if visit.response.status != 304 or not ticket.target.copy:
            self._provisional.note(id, visit.fingerprint or None)
        if kind is Kind.BELIEVED:
            site.pile *= _SETTLING
            return
        if kind is Kind.HELD:
            body = visit.response.body
            in_memory = replace(body, data=content_of(body), spool="")
            self._provisional.hold(id, replace(visit, response=replace(visit.response, body=in_memory)))
            site.held += 1
            site.is_pressing |= site.held >= _MOST_HELD
        else:
            self._provisional.add(id)
        if self._provisional.count_others(visit.fingerprint, id):
            is_dead_link = kind is Kind.PROVISIONAL and visit.response.status in (404, 410)
            site.pile += _FIRST_PILE if leads_on else _WEIGHT_OF_A_DEAD_LINK if is_dead_link else 1
        is_due = site.pile >= site.highest_pile or (site.is_pressing and not self._requests.are_under_way(ticket.host))
        if is_due and ticket.host.state.health is Health.WELL:
            self._schedule.want_probe(ticket.host)

    def resume(self, sites: list[str], concurrency: int) -> None:
        """The last run was cut short. Its last page may have been a notice whose likes were still on their way."""
        self._provisional.add_latest(concurrency)
        for name in sites:
            self._sites[self._schedule.host(name)].is_unchecked = True
        for name in self._provisional.sites():
            self._schedule.want_probe(self._schedule.host(name))

    def begin(self, *, held_only: bool) -> None:
        """For when there is nothing else to ask for."""
        hosts = [self._schedule.host(name) for name in self._provisional.sites(holding=held_only)]
        if not held_only:
            hosts += [host for host, site in self._sites.items() if site.is_unchecked]
        for host in hosts:
            if not host.stop:
                self._sites[host].is_pressing = True
                self._schedule.want_probe(host)

    # Probes

    def page_to_probe(self, host: Host) -> Target | None:
        site = self._sites[host]
        if site.landing:
            return Target(0, site.landing, roles=LINK)
        return self._probes.page(host.state.name, site.acted_at, site.misses, site.changed)

    def begin_probe(self, host: Host, page: Target | None, now: float) -> Ticket | None:
        """All of the site's answers so far are committed."""
        site = self._sites[host]
        host.wants_probe, site.until, site.pile = False, self._provisional.latest(), 0
        if page or site.is_pressing:
            site.is_unchecked = False
        if page:
            return Ticket(page, host, purpose=Purpose.SECOND_LOOK, is_probe=True)
        self._go_on(host, now, had_a_probe=False, is_good_page=False)
        self._hosts.read_robots_again(host)
        return None

    def probed(self, ticket: Ticket, visit: Visit, now: float, *, is_refusal: bool) -> None:
        host, page, site = ticket.host, ticket.target, self._sites[ticket.host]
        result = self._probes.judge(page, visit, site.misses)
        if is_refusal and result is not ProbeResult.LOGIN:
            result = ProbeResult.REFUSED
        if not page.id and result is not ProbeResult.LOGIN:  # it was the landing, and is no login page
            site.landing = ""
            self._schedule.want_probe(host)
        elif result is ProbeResult.BETTER:
            site.changed.add(page.id)
            self._hosts.doubt_robots(host)
            self._hosts.probed_right(ticket, visit.response, now)
            self._retractions.retract([page.id])
        elif result is ProbeResult.RIGHT or (result is ProbeResult.WRONG and host.lessons.accepts_changes):
            self._hosts.probed_right(ticket, visit.response, now)
            if host.lessons.always_asks_to_wait is None:
                learn_from_first_page(page, visit, host.lessons)
            if len(site.misses) == 1 and site.misses[0].id != page.id:
                site.changed.add(site.misses[0].id)
            self._requests.reconsider(ticket, visit, {miss.fingerprint for miss in site.misses})
            site.misses, site.highest_pile = [], 2 * site.highest_pile
            self._go_on(host, ticket.started_at, had_a_probe=True, is_good_page=page.depth > 0)
        else:
            self._missed(ticket, visit, result, now)

    def _go_on(self, host: Host, probed_at: float, *, had_a_probe: bool, is_good_page: bool) -> None:
        site = self._sites[host]
        if self._requests.are_under_way(host):
            self._requests.probed_again(host, probed_at)
        elif is_good_page or site.is_pressing:
            site.held, site.is_pressing = 0, False
            self._requests.begin(host, site.until, had_a_probe=had_a_probe)

    def _missed(self, ticket: Ticket, visit: Visit, result: ProbeResult, now: float) -> None:
        host, page, site, response = ticket.host, ticket.target, self._sites[ticket.host], visit.response
        may_be_the_page = result is ProbeResult.WRONG and not site.misses  # which has changed, or was itself a notice
        site.is_unchecked = host.lessons.has_been_wrong = True
        self._schedule.want_probe(host)
        if result is ProbeResult.FAILED:
            site.misses.append(Miss(page.id))
            self._hosts.probed_wrong(ticket, response, now)
            return
        site.misses.append(Miss(page.id, visit.fingerprint, words_of(page.url, visit) if visit.facts else set()))
        self._hosts.doubt_robots(host)
        if result is not ProbeResult.WRONG or self._probes.is_false(page, visit, site.misses):
            self._retract_its_likes(ticket, visit)
        else:
            self._requests.note_surprise(host, page.id, visit)
        if result is ProbeResult.LOGIN:
            text = f"the login has lapsed, or did not work: {page.url} leads to a login page"
            self._hosts.leave(host, Stop(Cause.LOGIN_LAPSED, text, page.url, response.status))
        elif may_be_the_page:
            self._hosts.answered(ticket, response, now)
            site.landing = response.location if self._probes.may_lead_to_a_login(response.location) else ""
            if visit.facts and page.copy and not host.lessons.refuted[page.id]:
                host.lessons.refuted[page.id] += self._retractions.ask_again(page.id)
        else:
            self._hosts.probed_wrong(ticket, response if self._probes.shuts_out(response) else as_refusal(visit), now)

    def _retract_its_likes(self, probe: Ticket, visit: Visit) -> None:
        """A 404 or a redirect may yet be true of other URLs. A page or a 403 is from now on taken for a refusal."""
        host, page = probe.host, probe.target
        if visit.response.status in retry.DISGUISES:
            host.lessons.note_notice(visit.fingerprint, true_of=page.url)
        host.lessons.confirmed.discard(visit.fingerprint)
        self._retractions.retract_all(visit.fingerprint, spared={page.id})
