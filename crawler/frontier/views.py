"""Fetching the links that wait for evidence in waves, as `policy.views` has it.

A link waits in its row. When there is nothing else to fetch, and every answer is believed, the pages that came since
the last wave are judged in a fixed order. Then the next wave is chosen. So neither the order of the answers nor a
kill changes what is fetched, and a page that is retracted is simply judged again.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from crawler.frontier.graph import Graph
from crawler.frontier.judging import Judge
from crawler.frontier.offers import Offers
from crawler.frontier.read_ahead import ReadAhead, ReadShown
from crawler.model import ASSET, LINK, Decision, Reason, State, Target, Visit
from crawler.policy import shapes
from crawler.policy.admission import Admission
from crawler.policy.shapes import Tie
from crawler.policy.views import BEACON_SAMPLE, Candidate, Stage, casts_doubt, is_beacon, waits
from crawler.store.evidence import Evidence
from crawler.store.rows import Rows
from crawler.urls import matches

_READ_AT_ONCE = 50  # then the event loop gets a turn
_MOST_BEING_SAVED = 1000
_STEPS_OF_WANTED_VIEWS = 2  # from a find


class Views:
    def __init__(self, rows: Rows, graph: Graph, admission: Admission, read_shown: ReadShown) -> None:
        settings = admission.settings
        self._rows = rows
        self._graph = graph
        self._admission = admission
        self._wants_views = settings.views
        self._wanted = [*settings.release, *(rule["url"] for rule in settings.extract if rule["url"])]
        self._evidence = evidence = Evidence(rows)
        self._shown = ReadAhead(read_shown)
        self._judge = Judge(rows, evidence, Offers(evidence, wants_views=settings.views), self._shown, self._take)
        self._being_saved: deque[int] = deque(maxlen=_MOST_BEING_SAVED)  # rows that are to be judged
        self._beacons: set[str] = set()
        self._round: Iterator[None] | None = None

    # While the crawl runs

    def refusal(self, target: Target) -> Decision | None:
        """A picture that only counts visits is asked for a few times, and not once for each page."""
        address, has_query, _ = target.url.partition("?")
        if not has_query or target.roles != ASSET or target.copy or self._wants_views or self._is_wanted(target):
            return None
        if address not in self._beacons and is_beacon(self._evidence.answers_at(address, BEACON_SAMPLE)):
            self._beacons.add(address)
        return Decision(State.SKIPPED, Reason.VIEW, f"{address}?*") if address in self._beacons else None

    def is_sample(self, target: Target) -> bool:
        """Whether it is fetched on suspicion of being a view, and so is likely to say what other pages do."""
        candidate = self._evidence.candidate(target.id) if waits(target) else None
        return bool(candidate and candidate.group and Tie.CHAIN not in candidate.tie and not candidate.is_named)

    def defers(self, target: Target) -> bool:
        """Whether a row whose turn has come must wait for a wave. If so, it is marked as waiting."""
        if not self._must_wait(target):
            return False
        candidate = self._evidence.candidate(target.id)
        if candidate and candidate.stage >= Stage.CHOSEN:
            return False
        self._evidence.wait(target.id)
        return True

    def _must_wait(self, target: Target) -> bool:
        """Not where a redirect leads, nor what has answered before."""
        if not waits(target) or target.hops or target.copy or target.last_status:
            return False
        return not self._is_wanted(target)

    def _is_wanted(self, target: Target) -> bool:
        return any(matches(pattern, target.url) for pattern in self._wanted)

    def observe(self, target: Target, visit: Visit) -> bool:
        """For any answer that is committed. Gives whether its links must wait until it has been read."""
        self._shown.drop(target.id)
        if target.call or not target.roles.shown or (target.copy and not visit.facts):
            return False
        links = visit.facts.urls(LINK) if visit.facts else []
        is_in_doubt = casts_doubt(target, links)
        if is_in_doubt or (target.roles.entry and links):
            self._evidence.note_answer(
                target.id, target.url, casts_doubt=is_in_doubt, keeps_judgement=bool(target.copy)
            )
        if is_in_doubt and visit.facts:
            self._read_ahead()
            self._being_saved.append(target.id)
        return is_in_doubt

    def _read_ahead(self) -> None:
        """The pages that have reached the folder since the last answer."""
        being_saved, shown = self._being_saved, self._shown
        while being_saved and self._rows.get(being_saved[0]).state != State.QUEUED:
            id = being_saved.popleft()
            if shown.has_room and self._judge.expects_to_read(id):
                shown.read(id)

    # When it has nothing else to do

    @property
    def is_reading(self) -> bool:
        """Whether `sample` has more to do before the next wave."""
        return self._round is not None

    def sample(self) -> None:
        """Judge a few more pages, and queue the next wave once all are judged."""
        self._round = self._round or self._make_wave()
        if len(list(islice(self._round, _READ_AT_ONCE))) < _READ_AT_ONCE:
            self._round = None

    def _make_wave(self) -> Iterator[None]:
        evidence = self._evidence
        self._being_saved.clear()
        if self._free_the_plain():
            return
        while unread := evidence.unread(10_000):
            for id in unread:
                yield from self._judge.judge(id)
        if self._wants_views:
            evidence.owe_the_waiting(_STEPS_OF_WANTED_VIEWS)
        for id in evidence.waiting_unoffered():
            yield from self._offer_by_referrer(id)
        while (rank := evidence.lowest_rank()) is not None and not self._choose(rank):
            pass
        evidence.refuse_the_waiting()

    def _free_the_plain(self) -> bool:
        """Those that need not have waited, had another way to them been found first."""
        evidence, freed = self._evidence, False
        if next(evidence.waiting(), None) is None and evidence.lowest_rank() is None:
            return False
        for id in evidence.linked_from_plain_pages():
            evidence.lift_doubt(id)
            if not self._must_wait(self._rows.target(id)[0]):
                self._graph.requeue(id)
                freed = True
        for id in evidence.waiting():
            target = self._rows.target(id)[0]
            if refusal := self._admission.refusal(target):
                self._rows.refuse(id, refusal)
            elif not self._must_wait(target):
                self._graph.requeue(id)
                freed = True
        return freed

    def _offer_by_referrer(self, id: int) -> Iterator[None]:
        """For a row that no page has offered: one that an earlier release met, or that new settings take in."""
        evidence, row = self._evidence, self._rows.get(id)
        if row.referrer and evidence.candidate(id) is None:
            evidence.note_answer(row.referrer, self._rows.get(row.referrer).url, casts_doubt=True, keeps_judgement=True)
            yield from self._judge.judge(row.referrer)
        if evidence.candidate(id) is None:
            self._take(Candidate(id, Stage.CHOSEN, shapes.turn_of(row.url)))

    # Choosing a wave

    def _choose(self, rank: int) -> bool:
        """False if it has come to nothing, as other rules have refused those links since."""
        evidence = self._evidence
        chosen = evidence.owed(rank)
        # Named content comes before samples. A series brings only a page a wave, and so does not hold them up.
        are_series = all(candidate.is_in_series for candidate in filter(None, map(evidence.candidate, chosen)))
        groups = evidence.groups_at(rank) if are_series else []
        for group in groups:
            chosen += evidence.unchosen(group, group.wave)
        taken = [self._take(candidate) for candidate in filter(None, map(evidence.candidate, chosen))]
        for group in groups:  # its links may all have moved to other groups
            evidence.save_group(evidence.group(group.id) or group)
        return any(taken)

    def _take(self, candidate: Candidate) -> bool:
        evidence, is_undecided = self._evidence, self._evidence.is_undecided(candidate.id)
        if candidate.stage is Stage.OWED and candidate.group is None:
            evidence.lift_doubt(candidate.id)
        candidate.stage = Stage.CHOSEN
        if group := evidence.group_of(candidate):
            group.fetched += is_undecided
            group.charge(candidate, is_undecided)
        evidence.save(candidate, group)
        if is_undecided:
            self._graph.requeue(candidate.id)
        return is_undecided
