"""The second look, which settles whether a site's provisional answers are true.

1. A probe asks for a page that is known to be good. It goes out when provisional answers pile up, when the site's
   state asks for one, and before a run may end.
2. If it is wrong, every row with its fingerprint is retracted, and only probes go out until one is right.
3. If it is right, the rows that were provisional when it was sent are asked for again, or a sample of each group.
4. A group whose answers are all as they were is believed. If any is not, its fingerprint is false, as in 2.

Which rows are provisional is in the folder. All that is kept here only decides when to ask, so a kill loses nothing.
"""

from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from crawler.fetch.body import content_of
from crawler.frontier.copies import Copies, Words, words_of
from crawler.frontier.hosts import Hosts
from crawler.frontier.probes import Probes, Verdict
from crawler.frontier.retractions import Retractions
from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.model import HTML_TYPES, LINK, Cause, Purpose, State, Stop, Target, Visit
from crawler.policy import retry, samples
from crawler.policy.classify import Findings, Kind, as_refusal
from crawler.policy.host import Health
from crawler.store import probe_pages
from crawler.store.provisional import Entry, Provisional
from crawler.store.rows import Rows

_FIRST_PILE = 8.0  # provisional answers that others share; the pile must be twice as high after each right probe
_SETTLING = 0.9  # what is left of the pile after a believed answer, so that scattered errors never add up
_MANY = 4  # answers alike, which a few names for one page do not explain
_MOST_HELD = 1000  # between two probes
_GROUPS_AT_ONCE = 1000
_MOST_REMEMBERED = 10_000


@dataclass(slots=True, eq=False)
class _Group:
    entries: list[Entry]
    is_mixed: bool = False  # each of its answers is like no other, so one says nothing about the rest
    agreed: list[Entry] = field(default_factory=list)
    refuted: list[Entry] = field(default_factory=list)
    may_be_refusals: bool = False  # a limiter may let the probe through, and then refuse again


@dataclass(slots=True)
class _Round:
    """The second requests that follow one right probe."""

    until: int  # the seq of the last entry that it covers
    after: int = 0  # the fingerprint that it has come to
    groups: list[_Group] = field(default_factory=list)
    asking: dict[Ticket, tuple[_Group, Entry]] = field(default_factory=dict)
    answered_at: float = 0


@dataclass(slots=True)
class _Site:
    findings: Findings = field(default_factory=Findings)
    is_unchecked: bool = False  # it has given an answer since the last right probe was sent
    has_been_wrong: bool = False
    acted_at: float = 0  # when a request last changed it: its pages may since have changed for us alone
    pile: float = 0
    highest_pile: float = _FIRST_PILE
    held: int = 0
    is_last_chance: bool = False  # even the home page will do for a probe, or none at all
    until: int = 0  # the latest seq when the probe was sent
    misses: list[int] = field(default_factory=list)  # the rows of the latest probes, while none is right
    changed: set[int] = field(default_factory=set)  # pages that may have, and so will not do for a probe
    last_wrong: Words = field(default_factory=set)
    landing: str = ""  # where a probe was redirected to, if that may be a login page
    round: _Round | None = None


class SecondLook:
    def __init__(
        self,
        rows: Rows,
        provisional: Provisional,
        schedule: Schedule,
        hosts: Hosts,
        copies: Copies,
        probes: Probes,
        retractions: Retractions,
        *,
        signed_in: bool,
        accepts_changes: bool,
    ) -> None:
        self.believed: deque[Entry] = deque()  # held answers that are now to be recorded
        self._rows = rows
        self._provisional = provisional
        self._schedule = schedule
        self._hosts = hosts
        self._copies = copies
        self._probes = probes
        self._retractions = retractions
        self._signed_in = signed_in
        self._accepts_changes = accepts_changes
        self._sites: dict[Host, _Site] = {}

    def _of(self, host: Host) -> _Site:
        return self._sites.get(host) or self._sites.setdefault(host, _Site())

    def findings_of(self, host: Host) -> Findings:
        return self._of(host).findings

    # When to look

    def observe(self, ticket: Ticket, visit: Visit, kind: Kind, date: float, *, leads_on: bool) -> None:
        """For a URL's last answer. A held one that `leads_on` to new URLs is soon looked at, as they wait for it."""
        site, id = self._of(ticket.host), ticket.target.id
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
            site.is_last_chance |= site.held >= _MOST_HELD
        else:
            self._provisional.add(id)
        site.pile += self._provisional.count_others(visit.fingerprint, id) * (_FIRST_PILE if leads_on else 1)
        if (site.pile >= site.highest_pile or site.is_last_chance) and ticket.host.state.health is Health.WELL:
            self._schedule.want_probe(ticket.host)

    def resume(self, sites: list[str], concurrency: int) -> None:
        """The last run was cut short. Its last page may have been a notice whose likes were still on their way."""
        self._provisional.add_latest(concurrency)
        for name in sites:
            self._of(self._schedule.host(name)).is_unchecked = True
        for name in self._provisional.sites():
            self._schedule.want_probe(self._schedule.host(name))

    def begin(self, *, held_only: bool) -> None:
        """For when there is nothing else to ask for."""
        hosts = [self._schedule.host(name) for name in self._provisional.sites(holding=held_only)]
        if not held_only:
            hosts += [host for host, site in self._sites.items() if site.is_unchecked]
        for host in hosts:
            if not host.stop:
                self._of(host).is_last_chance = True
                self._schedule.want_probe(host)

    # Probes

    def page_to_probe(self, host: Host) -> Target | None:
        site = self._of(host)
        if site.landing:
            return Target(0, site.landing, met=LINK)
        return self._probes.page(host.state.name, site.acted_at, len(site.misses), site.changed)

    def begin_probe(self, host: Host, page: Target | None, now: float) -> Ticket | None:
        """All of the site's answers so far are committed."""
        site = self._of(host)
        host.wants_probe, site.until, site.pile = False, self._provisional.latest(), 0
        if page or site.is_last_chance:
            site.is_unchecked = False
        if page:
            return Ticket(page, host, purpose=Purpose.CHECK, is_probe=True)
        if site.is_last_chance or site.round:
            self._go_on(host, site, now, is_proven=False)
        self._hosts.read_robots_again(host)
        return None

    def probed(self, ticket: Ticket, visit: Visit, now: float, *, is_refusal: bool) -> None:
        host, page, site = ticket.host, ticket.target, self._of(ticket.host)
        verdict = self._probes.judge(page, visit, site.last_wrong)
        if is_refusal and verdict is not Verdict.LOGIN:
            verdict = Verdict.REFUSED
        if not page.id and verdict is not Verdict.LOGIN:  # it was the landing, and is no login page
            site.landing = ""
            self._schedule.want_probe(host)
        elif verdict is Verdict.BETTER:
            site.changed.add(page.id)
            self._hosts.doubt_robots(host)
            self._hosts.probed_right(ticket, visit.response, now)
            self._retractions.retract([page.id])
        elif verdict is Verdict.RIGHT or (verdict is Verdict.WRONG and self._accepts_changes):
            self._hosts.probed_right(ticket, visit.response, now)
            if len(site.misses) == 1 and site.misses != [page.id]:
                site.changed.update(site.misses)
            site.misses, site.last_wrong, site.highest_pile = [], set(), 2 * site.highest_pile
            if page.depth or site.is_last_chance or site.round:
                self._go_on(host, site, ticket.started_at, is_proven=True)
        else:
            self._probed_wrong(ticket, visit, verdict, now)

    def _probed_wrong(self, ticket: Ticket, visit: Visit, verdict: Verdict, now: float) -> None:
        host, page, site, response = ticket.host, ticket.target, self._of(ticket.host), visit.response
        is_first_miss = not site.misses
        site.misses.append(page.id)
        site.is_unchecked = site.has_been_wrong = True
        if not (is_first_miss and verdict is Verdict.WRONG):
            self._end_round(host, site)
        self._schedule.want_probe(host)
        if verdict is Verdict.FAILED:
            self._hosts.probed_wrong(ticket, response, now)
            return
        self._hosts.doubt_robots(host)
        if visit.facts:
            site.last_wrong = words_of(page.url, visit)
        self._find_false(site, visit.fingerprint, response.status, spared={page.id}, true_of=page.url)
        if verdict is Verdict.LOGIN:
            text = f"the login has lapsed, or did not work: {page.url} leads to a login page"
            self._hosts.leave(host, Stop(Cause.LOGIN_LAPSED, text, page.url, response.status))
        elif (
            is_first_miss and verdict is Verdict.WRONG
        ):  # that one page may have changed, or may itself have been a notice
            self._hosts.answered(ticket, response, now)
            if self._signed_in and response.location and self._probes.may_ask(Target(0, response.location, met=LINK)):
                site.landing = response.location
            elif visit.facts and page.copy and site.findings.refuted[page.id] < 1:
                site.findings.refuted[page.id] += 1
                self._retractions.ask_again(page.id)
        else:
            is_shut_out = response.status == 401 or (response.status == 403 and self._signed_in)
            self._hosts.probed_wrong(ticket, response if is_shut_out else as_refusal(visit), now)

    def _find_false(self, site: _Site, fingerprint: int, status: int, *, spared: set[int], true_of: str = "") -> None:
        """A 404 or a redirect may be true of other URLs. A limiter's page, or its 403, is taken for a refusal."""
        notices = site.findings.notices
        if status in retry.DISGUISES and not self._accepts_changes:
            if len(notices) > _MOST_REMEMBERED:
                notices.clear()
            notices[fingerprint] = true_of if notices.get(fingerprint, true_of) == true_of else ""
        site.findings.confirmed.discard(fingerprint)
        ids = [id for id in self._provisional.rows_with(fingerprint) if id not in spared]
        self._retractions.retract([id for id in ids if not self._is_true_entry(id, fingerprint)])

    def _is_true_entry(self, id: int, fingerprint: int) -> bool:
        """A site that has gone wrong may give its home page for every URL."""
        if not self._rows.get(id).met.entry or self._provisional.has(id):
            return False
        pages = (self._rows.target(step)[0] for step in self._rows.leads(id) if step > 0)
        return any(page.copy and page.copy.fingerprint != fingerprint for page in pages)

    # Second requests

    def _go_on(self, host: Host, site: _Site, probed_at: float, *, is_proven: bool) -> None:
        """After a right probe; or, if not `is_proven`, for want of a page to probe."""
        if site.round is None:
            site.round, site.held, site.is_last_chance = _Round(site.until), 0, False
            self._ask_next_groups(host, site, is_proven=is_proven)
        elif not site.round.asking:
            if probed_at >= site.round.answered_at:
                self._believe_groups(host, site, is_proven=is_proven)
            else:
                self._schedule.want_probe(host)

    def _ask_next_groups(self, host: Host, site: _Site, *, is_proven: bool = True) -> None:
        round = site.round
        assert round
        found = self._provisional.groups(host.state.name, round.until, round.after, _GROUPS_AT_ONCE)
        if not found:
            site.round = None
            return
        round.after = found[-1][0].fingerprint
        lone = [entries[0] for entries in found if len(entries) == 1]
        round.groups = [_Group(entries) for entries in found if len(entries) > 1]
        round.groups += [_Group(sorted(lone), is_mixed=True)] if lone else []
        for group in round.groups:
            if not is_proven and self._is_all_there_is(host, group):
                self._find_false(site, group.entries[0].fingerprint, 200, spared=set())
                group.entries = []
                continue
            for entry in self._sample_of(group):
                if entry.is_held or is_proven:  # with no good page to go by, a second answer proves little
                    target = self._rows.target(entry.id)[0]
                    round.asking[ticket := Ticket(target, host, purpose=Purpose.CHECK)] = group, entry
                    self._schedule.put(ticket)
        if not round.asking:
            self._believe_groups(host, site, is_proven=is_proven)

    def _is_all_there_is(self, host: Host, group: _Group) -> bool:
        """Whether the site has said one thing for every URL. Only an application's empty shell does that by right."""
        first = group.entries[0]
        if group.is_mixed or len(group.entries) < _MANY or self._accepts_changes or not first.is_held:
            return False
        visit = self._provisional.answer_of(first)
        if not (visit and visit.facts) or visit.facts.shell or visit.response.content_type not in HTML_TYPES:
            return False
        has_words = bool(words_of(self._rows.get(first.id).url, visit))
        return has_words and not probe_pages.has_other_than(self._rows, host.state.name, first.fingerprint)

    def _sample_of(self, group: _Group) -> list[Entry]:
        entries = group.entries
        if group.is_mixed:
            at_stake = {entry for entry in entries if entry.is_held and self._rows.target(entry.id)[0].copy}
            return [*sorted(at_stake), *samples.of_errors([entry for entry in entries if entry not in at_stake])]
        first = entries[0]
        visit = self._provisional.answer_of(first) if first.is_held else None
        has_body = visit.facts if visit else self._rows.get(first.id).state == State.SAVED
        return samples.of_duplicates(entries) if has_body else samples.of_errors(entries)

    def is_wanted(self, ticket: Ticket) -> bool:
        """Whether a second request is still to be sent."""
        round = self._of(ticket.host).round
        return round is not None and ticket in round.asking

    def answered_again(self, ticket: Ticket, visit: Visit | None, now: float) -> None:
        """`visit` is None if the request could not be made, or failed at every try."""
        host, site = ticket.host, self._of(ticket.host)
        if not (round := site.round) or ticket not in round.asking:
            return
        group, entry = round.asking.pop(ticket)
        if not self._provisional.stands(entry):
            pass
        elif visit is None:
            site.findings.refuted[entry.id] += 1
            self._retractions.retract([entry.id])
        elif self._agrees(ticket.target, entry, visit):
            group.agreed.append(entry)
            is_many = len(group.entries) >= _MANY and not group.is_mixed
            group.may_be_refusals |= is_many and visit.response.status in retry.DISGUISES
        else:
            group.refuted.append(entry)
            site.findings.refuted[entry.id] += 1
            if visit.facts and visit.fingerprint:
                self._note_surprise(site, entry.id, visit.fingerprint)
        if not round.asking:
            round.answered_at = now
            self._conclude(host, site, round)

    def _note_surprise(self, site: _Site, id: int, fingerprint: int) -> None:
        """It may be the second answer that is false, so any other URL that gives it is a duplicate."""
        surprises = site.findings.surprises
        if len(surprises) > _MOST_REMEMBERED:
            surprises.clear()
        surprises[fingerprint] = id if surprises.get(fingerprint, id) == id else 0
        for other in self._provisional.rows_with(fingerprint):
            ticket = self._schedule.tickets.get(other)
            if ticket.is_answered if ticket else self._rows.get(other).state != State.QUEUED:
                self._provisional.add_if_new(other)

    def _is_shared(self, entry: Entry) -> bool:
        return bool(self._provisional.count_others(entry.fingerprint, entry.id))

    def _agrees(self, target: Target, entry: Entry, visit: Visit) -> bool:
        """A page may have been edited since its first answer."""
        if visit.fingerprint == entry.fingerprint:
            return True
        first = self._provisional.answer_of(entry) if entry.is_held else None
        if not visit.facts or (first and not first.facts) or (entry.is_held and not first):
            return False
        if first is None:
            return target.copy is not None and self._copies.is_like_its_copy(target, visit)
        if not first.response.content_type == visit.response.content_type in HTML_TYPES:
            return False
        is_as_its_copy = target.copy is not None and target.copy.fingerprint == visit.fingerprint
        before, after = words_of(target.url, first), words_of(target.url, visit)
        keeps_most = self._copies.keeps_most
        return not is_as_its_copy and keeps_most(target.url, before, after) and keeps_most(target.url, after, before)

    def _conclude(self, host: Host, site: _Site, round: _Round) -> None:
        for group in round.groups:
            for entry in group.refuted if group.is_mixed else group.refuted[:1]:
                spared = {each.id for each in group.agreed}
                is_shared = self._is_shared(entry)
                site.has_been_wrong |= is_shared
                status = self._status_of(entry) if len(group.refuted) > 1 and not group.is_mixed else 0
                self._find_false(site, entry.fingerprint, status, spared=spared)
                self._retractions.retract([entry.id])
            if group.refuted:  # those that agreed are believed only if they stand alone, and the rest not yet
                alone = group.agreed if group.is_mixed else []
                for entry in set(group.entries) - set(alone):
                    self._provisional.put_off(entry)
                group.entries = alone
        is_in_doubt = site.has_been_wrong or any(group.may_be_refusals for group in round.groups)
        if is_in_doubt and any(group.entries for group in round.groups):
            self._schedule.want_probe(host)  # the site may have gone wrong again since the last
        else:
            self._believe_groups(host, site, is_proven=True)

    def _status_of(self, entry: Entry) -> int:
        visit = self._provisional.answer_of(entry) if entry.is_held else None
        return visit.response.status if visit else self._rows.target(entry.id)[0].last_status

    def _believe_groups(self, host: Host, site: _Site, *, is_proven: bool) -> None:
        assert site.round
        confirmed = site.findings.confirmed
        if len(confirmed) > _MOST_REMEMBERED:
            confirmed.clear()
        for group in site.round.groups:
            for entry in group.entries:
                confirmed.add(entry.fingerprint)
                if entry.is_held:
                    self.believed.append(entry)
                else:
                    self._provisional.remove(entry)
        self._ask_next_groups(host, site, is_proven=is_proven)

    def _end_round(self, host: Host, site: _Site) -> None:
        """Its rows stay provisional."""
        site.round = None
        host.second_requests.clear()
