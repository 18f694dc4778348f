"""Offering the links of a judged page: each is put into a group, and is owed if its name speaks for it."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from crawler.policy import news, shapes
from crawler.policy.shapes import Address, IsSaved, Shape, Tie
from crawler.policy.views import SHARED_LABEL, Candidate, Group, Stage
from crawler.store.evidence import Evidence, Undecided
from crawler.urls import url_key

_TIES_OF_A_GROUP = Tie.ABOUT | Tie.BELOW | Tie.REWORDED | Tie.CHAIN
_NO_LABEL = " "  # no label is white space


class _Page:
    """A judged page, and how its undecided links stand to it."""

    def __init__(
        self, candidate: Candidate, url: str, leads: list[Undecided], labels: Mapping[str, list[str]], is_saved: IsSaved
    ) -> None:
        self.candidate = candidate
        self.address = Address.of(url)
        self._leads = leads
        self._labels = labels
        self._is_saved = is_saved

    def labels_of(self, url: str) -> list[str]:
        return self._labels.get(url_key(url), [])

    def _label_of(self, url: str) -> str:
        return next(iter(self.labels_of(url)), "")

    def tie_and_shape_of(self, url: str) -> tuple[Tie, Shape]:
        address = Address.of(url)
        tie = shapes.tie_of(address, self.address, self.candidate.tie, self._label_of(url), self._is_saved)
        return tie, shapes.shape_of(address, self.address, tie)

    def lists(self, url: str, tie: Tie, shape: Shape) -> bool:
        """A list may say "Download" on each row. Views come one of a kind to a page, or vary the page itself."""
        label = self._label_of(url)
        if not label or (Tie.ABOUT in tie and Tie.BELOW not in tie) or self._uses[label] < 2 or self.candidate.is_view:
            return False
        alike = self._uses_by_shape[shape]
        is_bare_folder = Tie.BELOW in tie and alike[label] == len(self._labels)  # it links to nothing else
        return (
            len(alike) == 1
            and alike[label] > 1
            and (self.candidate.is_trusted if is_bare_folder else self.candidate.is_find)
        )

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(self._label_of(lead.url) for lead in self._leads)

    @cached_property
    def _uses_by_shape(self) -> dict[Shape, Counter[str]]:
        uses: dict[Shape, Counter[str]] = {}
        for lead in self._leads:
            uses.setdefault(self.tie_and_shape_of(lead.url)[1], Counter())[self._label_of(lead.url)] += 1
        return uses


class Offers:
    def __init__(self, evidence: Evidence, *, wants_views: bool) -> None:
        self._evidence = evidence
        self._wants_views = wants_views

    def offer_all(self, judged: Candidate, url: str, leads: list[Undecided], labels: Mapping[str, list[str]]) -> None:
        """Those that are owed already, as the links of a site's menus soon are, have nothing more to gain."""
        page = _Page(judged, url, leads, labels, self._evidence.is_saved)
        still_open = (lead for lead in leads if lead.stage in (None, Stage.UNCHOSEN))
        for lead in sorted(still_open, key=lambda lead: (len(lead.url), shapes.turn_of(lead.url))):
            self._offer(lead, page)

    def clear_the_new(self, leads: list[Undecided]) -> list[Undecided]:
        """Those that no page has offered are owed, in no group, as if they had never waited. Gives the rest."""
        for lead in leads:
            if lead.stage is None:
                self._evidence.save(Candidate(lead.id, Stage.OWED, shapes.turn_of(lead.url)))
        return [lead for lead in leads if lead.stage is not None]

    def _offer(self, lead: Undecided, page: _Page) -> None:
        evidence, (id, url, stage) = self._evidence, lead
        address, (tie, shape) = Address.of(url), page.tie_and_shape_of(url)
        candidate = Candidate(
            id, Stage.UNCHOSEN, shapes.turn_of(url), shapes.rank_of(address, tie), None, page.candidate.id, tie
        )
        candidate.is_named, candidate.is_near, candidate.steps = (
            page.lists(url, tie, shape),
            page.candidate.is_trusted,
            page.candidate.steps + 1,
        )
        if Tie.ABOUT in tie and address.pairs:
            added = [pair for pair in address.pairs[address.is_script :] if pair not in page.address.pairs]
            evidence.add_labels(shapes.choices_in(added), id)
        earlier = None if stage is None else evidence.candidate(id)
        shared_label = self._weigh_labels(candidate, address, shape, page.labels_of(url), is_new=earlier is None)
        is_owed = candidate.is_owed(page.candidate, wants_views=self._wants_views)
        if earlier and not is_owed and (candidate.steps, not candidate.is_near) >= (earlier.steps, not earlier.is_near):
            return
        pattern, tie = shapes.pattern_of(address, page.address, tie), tie & _TIES_OF_A_GROUP
        group = evidence.group_for((*shape, int(tie), shared_label), pattern, tie)
        refusal = group.refusal
        group.pattern = shapes.widened(group.pattern, pattern)
        group.take_in(candidate, url)
        candidate.group, candidate.stage = group.id, Stage.OWED if is_owed and not group.is_capped else Stage.UNCHOSEN
        evidence.save(candidate, group)
        if group.refusal != refusal:
            evidence.restate_refusal(group)
        if shared_label and candidate.goes_by_label:
            self._widen(evidence.group_for((*shape, int(tie), ""), pattern, tie), pattern)

    def _widen(self, group: Group, pattern: str) -> None:
        """The first link of a label is in the group of its shape, and is to be counted under the others' pattern."""
        if (wider := shapes.widened(group.pattern, pattern)) != group.pattern:
            group.pattern = wider
            self._evidence.save_group(group)
            self._evidence.restate_refusal(group)

    def _weigh_labels(
        self, candidate: Candidate, address: Address, shape: Shape, labels: list[str], *, is_new: bool
    ) -> str:
        """Note whether the link is named. Gives its label if that makes a group."""
        if Tie.CHAIN in candidate.tie:
            return ""
        numbers = filter(str.isdecimal, (label.rpartition(" ")[2] for label in labels))
        if not candidate.rank and address.name in numbers:  # each table has a row 7, and each long post a page 2
            candidate.is_named = True
            return ""
        if not labels:  # as in a page's head; a feed must not live on what the named links of its shape earn
            return _NO_LABEL
        shared, is_below = "", Tie.BELOW in candidate.tie
        for label in map(shapes.without_ids, labels):
            if Tie.ABOUT in candidate.tie and "://" in label:  # its own address, which names nothing
                continue
            # A file's name is on the links to its log and its diffs too.
            names = {label, label.rpartition("/")[2]} if not is_below else ()
            is_borrowed = any(self._evidence.has_label((shape.section, shape.ending, "", True, each)) for each in names)
            if Tie.ABOUT in candidate.tie and candidate.rank:  # "Revision 7" and "Revision 8" are one label
                label = " ".join(news.words_of(label))
            first, count = self._evidence.count_label((*shape[:-1], is_below, label), candidate.id, is_new_link=is_new)
            candidate.is_named |= first == candidate.id and not is_borrowed
            if (count >= SHARED_LABEL or (candidate.goes_by_label and not is_borrowed)) and not candidate.is_named:
                shared = shared or label
                if count == SHARED_LABEL and is_new:
                    self._unname(first)
        candidate.is_named &= not (is_below and shapes.is_growing(address))
        return shared

    def _unname(self, id: int) -> None:
        """The first of its kind only seemed to have a name."""
        if (candidate := self._evidence.candidate(id)) and candidate.is_named:
            candidate.is_named = False
            if candidate.stage is Stage.PASSED:
                candidate.stage, candidate.steps = Stage.UNREAD, 1
            self._evidence.save(candidate)
            if candidate.stage is Stage.READ:
                self._evidence.mark_view(candidate)
