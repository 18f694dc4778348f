"""Asking again for a site's provisional answers after a right probe, and believing or retracting them by group."""

from collections import deque
from dataclasses import dataclass, field

from crawler.frontier.copies import Copies, words_of
from crawler.frontier.retractions import Retractions
from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.model import HTML_TYPES, Purpose, State, Target, Visit
from crawler.policy import retry, samples
from crawler.store import probe_pages
from crawler.store.provisional import Awaiting, Provisional
from crawler.store.rows import Rows

_MANY = 4  # answers alike, which a few names for one page do not explain
_GROUPS_AT_ONCE = 1000


@dataclass(slots=True, eq=False)
class _Group:
    """The provisional rows of one fingerprint; or, if `is_mixed`, those that each have one of their own."""

    members: list[Awaiting]
    is_mixed: bool = False
    asked: int = 0
    agreed: list[Awaiting] = field(default_factory=list)
    refuted: dict[Awaiting, int] = field(default_factory=dict)  # with the fingerprint of each second answer

    @property
    def is_large(self) -> bool:
        return len(self.members) >= _MANY and not self.is_mixed


@dataclass(slots=True)
class _Round:
    """The second requests that follow one probe."""

    until: int  # the seq of the last row that it covers
    had_a_probe: bool
    after: int = 0  # the fingerprint that it has come to
    groups: list[_Group] = field(default_factory=list)
    asking: dict[Ticket, tuple[_Group, Awaiting]] = field(default_factory=dict)
    answered_at: float = 0


class SecondRequests:
    def __init__(
        self, rows: Rows, provisional: Provisional, schedule: Schedule, copies: Copies, retractions: Retractions
    ) -> None:
        self.believed: deque[Awaiting] = deque()  # held answers that are now to be recorded
        self._rows = rows
        self._provisional = provisional
        self._schedule = schedule
        self._copies = copies
        self._retractions = retractions
        self._rounds: dict[Host, _Round] = {}

    def are_under_way(self, host: Host) -> bool:
        return host in self._rounds

    def is_wanted(self, ticket: Ticket) -> bool:
        """False if a wrong probe has had its row retracted meanwhile."""
        return self._provisional.stands(self._rounds[ticket.host].asking[ticket][1])

    def begin(self, host: Host, until: int, *, had_a_probe: bool) -> None:
        """For the rows up to the seq `until`."""
        self._rounds[host] = _Round(until, had_a_probe)
        self._ask_for_next_groups(host)

    def reconsider(self, probe: Ticket, visit: Visit, missed_with: set[int]) -> None:
        """For a right probe amid second requests. That these agreed shows nothing, if the probes tell otherwise."""
        host, page = probe.host, probe.target
        for group in self._rounds[host].groups if host in self._rounds else ():
            for member in group.members:
                if member.id == page.id and member.is_held and self._provisional.stands(member):
                    if not self._agrees(page, member, visit):
                        host.lessons.refuted[member.id] += 1
                        self._retractions.retract([member.id])
                elif member.fingerprint in missed_with and member.fingerprint != visit.fingerprint:
                    self._provisional.put_off(member)

    def probed_again(self, host: Host, sent_at: float) -> None:
        """A right probe that was sent after the last second request closes them."""
        if not (round := self._rounds[host]).asking:
            if sent_at >= round.answered_at:
                self._believe(host)
            else:
                self._schedule.want_probe(host)

    # Asking

    def _ask_for_next_groups(self, host: Host) -> None:
        round = self._rounds[host]
        found = self._provisional.groups(host.state.name, round.until, round.after, _GROUPS_AT_ONCE)
        if not found:
            del self._rounds[host]
            return
        round.after = found[-1][0].fingerprint
        round.groups = [_Group(members) for members in found if len(members) > 1]
        round.groups.append(_Group(sorted(members[0] for members in found if len(members) == 1), is_mixed=True))
        for group in round.groups:
            if not round.had_a_probe and self._is_all_there_is(host, group):
                host.lessons.note_notice(fingerprint := group.members[0].fingerprint)
                self._retractions.retract_all(fingerprint)
                group.members = []
            for member in self._sample_of(group) if group.members else ():
                if member.is_held or round.had_a_probe:  # with no good page to go by, a second answer proves little
                    ticket = Ticket(self._rows.target(member.id)[0], host, purpose=Purpose.SECOND_LOOK)
                    round.asking[ticket] = group, member
                    group.asked += 1
                    self._schedule.put(ticket)
        if not round.asking:
            self._believe(host)

    def _is_all_there_is(self, host: Host, group: _Group) -> bool:
        """Whether the site has said one thing for every URL. Only an application's empty shell does that by right."""
        visit = self._provisional.answer_of(group.members[0]) if group.is_large else None
        if host.lessons.accepts_changes or not (visit and visit.facts) or visit.facts.shell:
            return False
        first = group.members[0]
        has_words = visit.response.content_type in HTML_TYPES and words_of(self._rows.get(first.id).url, visit)
        return bool(has_words) and not probe_pages.has_other_than(self._rows, host.state.name, first.fingerprint)

    def _sample_of(self, group: _Group) -> list[Awaiting]:
        members = group.members
        if group.is_mixed:
            at_stake = {member for member in members if member.is_held and self._rows.target(member.id)[0].copy}
            return [*sorted(at_stake), *samples.of_errors([member for member in members if member not in at_stake])]
        is_of_pages = retry.has_body_to_save(self._status_of(members[0]))
        least = 2 if any(member.is_held for member in members) else 1  # the others were expected to be alike
        return samples.of_duplicates(members, least) if is_of_pages else samples.of_errors(members)

    def _status_of(self, member: Awaiting) -> int:
        visit = self._provisional.answer_of(member)
        return visit.response.status if visit else self._rows.target(member.id)[0].last_status

    # Answers

    def answered(self, ticket: Ticket, visit: Visit | None, now: float) -> None:
        """`visit` is None if the request could not be made, or failed at every try."""
        host, round = ticket.host, self._rounds[ticket.host]
        group, member = round.asking.pop(ticket)
        if not self._provisional.stands(member):
            pass
        elif visit and self._agrees(ticket.target, member, visit):
            group.agreed.append(member)
        else:
            host.lessons.refuted[member.id] += 1
            if visit is None:
                self._retractions.retract([member.id])
            else:
                group.refuted[member] = visit.fingerprint
                self.note_surprise(host, member.id, visit)
        if not round.asking:
            round.answered_at = now
            self._conclude(host, round)

    def _agrees(self, target: Target, member: Awaiting, visit: Visit) -> bool:
        """A page may have been edited since its first answer."""
        if visit.fingerprint == member.fingerprint:
            return True
        if not member.is_held:
            return bool(visit.facts and target.copy) and self._copies.is_like_its_copy(target, visit)
        first = self._provisional.answer_of(member)
        if not (first and first.facts and visit.facts) or (
            target.copy and target.copy.fingerprint == visit.fingerprint
        ):
            return False
        before, after, keeps_most = words_of(target.url, first), words_of(target.url, visit), self._copies.keeps_most
        return keeps_most(target.url, before, after) and keeps_most(target.url, after, before)

    def note_surprise(self, host: Host, id: int, visit: Visit) -> None:
        """For a check's unexpected answer. It may be false, so any other URL that gives it is a duplicate."""
        if not (visit.facts and visit.fingerprint):
            return
        host.lessons.note_surprise(visit.fingerprint, id)
        for other in self._provisional.rows_with(visit.fingerprint):
            ticket = self._schedule.tickets.get(other)
            if ticket.is_answered if ticket else self._rows.get(other).state != State.QUEUED:
                self._provisional.add_if_new(other)

    def _conclude(self, host: Host, round: _Round) -> None:
        for group in round.groups:
            if group.refuted:
                self._retract(host, group)
            elif len(group.agreed) < group.asked:  # a part of its sample gave no answer, and so speaks for no other
                self._keep_only(group, group.agreed)
        standing = [group for group in round.groups if group.members]
        # A limiter may have let the probe through, and then refused again.
        may_be_refusals = any(
            each.is_large and self._status_of(each.members[0]) in retry.DISGUISES for each in standing
        )
        if standing and (host.lessons.has_been_wrong or may_be_refusals):
            self._schedule.want_probe(host)
        else:
            self._believe(host)

    def _retract(self, host: Host, group: _Group) -> None:
        """Of the rest, only a lone answer that agreed is believed now. The others await another look."""
        lessons, first = host.lessons, next(iter(group.refuted))
        now_with_own_answers = sum(not self._has_met_a_notice(member, group) for member in group.refuted)
        if now_with_own_answers > 1 and not group.is_mixed and self._status_of(first) in retry.DISGUISES:
            lessons.note_notice(first.fingerprint)
        for member in group.refuted if group.is_mixed else [first]:
            is_shared = bool(self._provisional.count_others(member.fingerprint, member.id))
            has_met_a_notice = self._has_met_a_notice(member, group)
            lessons.has_been_wrong |= is_shared or has_met_a_notice
            if has_met_a_notice and not is_shared and lessons.refuted[member.id] == 1:
                self._retractions.retract_all(group.refuted[member])  # it is the second answer that is odd
                continue
            lessons.confirmed.discard(member.fingerprint)
            self._retractions.retract_all(member.fingerprint, spared={each.id for each in group.agreed})
        self._keep_only(group, group.agreed if group.is_mixed else [])

    def _keep_only(self, group: _Group, believed: list[Awaiting]) -> None:
        for member in sorted(set(group.members) - set(believed)):
            self._provisional.put_off(member)
        group.members = believed

    def _has_met_a_notice(self, member: Awaiting, group: _Group) -> bool:
        """Whether its second answer is one that other URLs give too."""
        second = group.refuted[member]
        is_repeated = sum(each == second for each in group.refuted.values()) > 1
        return bool(second) and (is_repeated or bool(self._provisional.count_others(second, member.id)))

    def _believe(self, host: Host) -> None:
        for group in self._rounds[host].groups:
            for member in filter(self._provisional.stands, group.members):
                host.lessons.note_confirmed(member.fingerprint)
                if member.is_held:
                    self._retractions.loosen_links_of(member.id)
                    self.believed.append(member)
                else:
                    self._provisional.remove(member)
        self._ask_for_next_groups(host)
