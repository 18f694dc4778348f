"""Judging the pages of a wave, one by one: what news each has, and what that earns its group and the way to it."""

from collections.abc import Callable, Iterator

from crawler.frontier.offers import Offers
from crawler.frontier.read_ahead import ReadAhead, Shown
from crawler.model import State
from crawler.policy import news, shapes
from crawler.policy.shapes import Address, Tie
from crawler.policy.views import FIND_WORDS, Candidate, Stage, is_only_deep
from crawler.store.evidence import Evidence, Undecided
from crawler.store.rows import Row, Rows

_RECALLED = 5000  # pages that an earlier run read
_STEPS_CREDITED = 3


class Judge:
    def __init__(
        self, rows: Rows, evidence: Evidence, offers: Offers, shown: ReadAhead, choose: Callable[[Candidate], object]
    ) -> None:
        """`choose` puts a link into the next wave."""
        self._rows = rows
        self._evidence = evidence
        self._offers = offers
        self._shown = shown
        self._choose = choose
        self._memory: news.Memory | None = None

    def expects_to_read(self, id: int) -> bool:
        """A forecast, for a row that has just been saved."""
        candidate = self._evidence.candidate(id)
        if candidate and not candidate.keeps_judgement and self._is_in_question(candidate):
            return True
        return self._evidence.leads_to_the_unoffered(id)

    def judge(self, id: int) -> Iterator[None]:
        """Yields after each page that it reads."""
        evidence, row = self._evidence, self._rows.get(id)
        candidate, is_saved = evidence.candidate(id), row.state == State.SAVED
        if (
            candidate is None
            or candidate.stage is not Stage.UNREAD
            or (row.state == State.REDIRECTED and self._hand_on(candidate))
        ):
            return
        leads = evidence.undecided_links_of(id) if is_saved else []
        if candidate.keeps_judgement:
            candidate.stage = Stage.READ
            evidence.save(candidate)
            if (leads := [lead for lead in leads if lead.stage is None]) and (shown := self._shown.take(id)):
                self._offers.offer_all(candidate, row.url, leads, shown.labels)
            yield
        elif self._is_in_question(candidate) or any(map(self._may_gain, leads)):
            yield from self._recall()
            shown = self._shown.take(id) if is_saved else None
            self._weigh(candidate, row.url, shown, has_failed=row.state == State.FAILED)
            if self._clears_its_links(candidate, row, leads):
                leads = self._offers.clear_the_new(leads)
            self._offers.offer_all(candidate, row.url, leads, shown.labels if shown else {})
            yield
        else:
            candidate.steps = 0
            self._pass(candidate)
        self._shown.drop(id)

    # Pages that need not be read

    def _is_in_question(self, candidate: Candidate) -> bool:
        """Content that a find named is not, and neither is a page that never waited."""
        if (group := self._evidence.group_of(candidate)) is None:
            return False
        return (
            candidate.is_view
            or bool(candidate.rank and not group.is_proven)
            or not (candidate.is_named and candidate.is_near)
        )

    def _may_gain(self, lead: Undecided) -> bool:
        """Whether the word of one more page could change its fate."""
        candidate = self._evidence.candidate(lead.id) if lead.stage == Stage.UNCHOSEN else None
        return not (candidate.is_near and Tie.ABOUT in candidate.tie) if candidate else lead.stage is None

    def _pass(self, candidate: Candidate) -> None:
        candidate.stage = Stage.PASSED
        if group := self._evidence.group_of(candidate):
            group.charge(candidate, 0)
        self._evidence.save(candidate, group)

    def _hand_on(self, candidate: Candidate) -> bool:
        """A redirect stands for the page that it leads to, unless that has a place of its own."""
        evidence, end = self._evidence, self._rows.get(self._rows.chain(candidate.id)[-1])
        theirs = evidence.candidate(end.id)
        if evidence.is_undecided(end.id):
            self._choose(theirs or Candidate(end.id, Stage.CHOSEN, shapes.turn_of(end.url)))
        elif end.hops and theirs and theirs.group is None and theirs.stage is Stage.UNREAD and end.id != candidate.id:
            theirs.group, theirs.page, theirs.steps = candidate.group, candidate.page, candidate.steps
            theirs.is_named, theirs.is_near = candidate.is_named, candidate.is_near
            if Address.of(end.url).pairs:
                theirs.tie, theirs.rank = candidate.tie, candidate.rank
            evidence.save(theirs)
            self._pass(candidate)
            return True
        return False

    # What a page earns

    def _weigh(self, candidate: Candidate, url: str, shown: Shown | None, *, has_failed: bool) -> None:
        was_find, candidate.stage = candidate.is_find, Stage.READ
        if shown:
            self._learn(candidate, url, shown)
        else:
            candidate.is_repeat = not has_failed
        if was_find:
            self._evidence.save(candidate)
        else:
            self._tell_its_group(candidate)
        self._evidence.mark_view(candidate)
        if candidate.is_find and not was_find and not candidate.is_view:
            self._credit_the_way_to(candidate)

    def _tell_its_group(self, candidate: Candidate) -> None:
        if group := self._evidence.group_of(candidate):
            group.note(candidate)
        self._evidence.save(candidate, group)

    def _credit_the_way_to(self, candidate: Candidate) -> None:
        """A page that was the way to content is a find too, and its links are offered again as such."""
        for _ in range(_STEPS_CREDITED):
            page = self._page_of(candidate)
            if page is None or page.is_find:
                return
            page.steps, page.stage = 0, Stage.UNREAD
            self._tell_its_group(candidate := page)

    def _clears_its_links(self, candidate: Candidate, row: Row, leads: list[Undecided]) -> bool:
        """News lifts the doubt that depth casts, unless its group has a gap to make up for."""
        if candidate.news < FIND_WORDS or not is_only_deep(row.url, row.depth, [lead.url for lead in leads]):
            return False
        group = self._evidence.group_of(candidate)
        return group is None or group.credit >= 0

    def _page_of(self, candidate: Candidate) -> Candidate | None:
        return self._evidence.candidate(candidate.page) if candidate.page else None

    # What is new in it

    def _recall(self) -> Iterator[None]:
        """The memory is not stored, but made anew from the pages that earlier runs read."""
        if self._memory is None:
            self._memory = news.Memory()
            for id in self._evidence.latest_read(_RECALLED):
                if (candidate := self._evidence.candidate(id)) and (shown := self._shown.take(id)):
                    self._learn(candidate, self._rows.get(id).url, shown)
                yield

    def _learn(self, candidate: Candidate, url: str, shown: Shown) -> None:
        assert self._memory
        learn = self._learn_page if shown.is_page else self._learn_file
        learn(self._memory, candidate, url, shown)
        if shown.says_noindex:
            candidate.note_noindex(self._page_of(candidate))

    def _learn_page(self, memory: news.Memory, candidate: Candidate, url: str, shown: Shown) -> None:
        blocks = shown.blocks
        memory.learn(shown.digest)
        words, figures = memory.learn_text(blocks, url), news.figures_of(blocks, url)
        is_series = candidate.is_in_series and Tie.REWORDED not in candidate.tie
        has_new_figures = memory.learn_figures(figures) and (is_series or news.is_mostly_figures(blocks, figures))
        new_pictures = list(filter(memory.learn, self._evidence.pictures_of(candidate.id)))
        candidate.note(words, bool(has_new_figures or new_pictures))
        candidate.is_repeat = not memory.learn("\n".join(sorted(blocks))) and not candidate.news
        if candidate.rank and Tie.ABOUT not in candidate.tie:
            candidate.tie |= self._late_tie(Address.of(url), shown)

    def _learn_file(self, memory: news.Memory, candidate: Candidate, url: str, shown: Shown) -> None:
        blocks = shown.blocks
        has_new_bytes, words = memory.learn(shown.digest), memory.learn_text(blocks, url)
        all_words = len(news.words_of(" ".join(blocks)))
        is_only_figures = blocks and not all_words
        is_new = memory.learn_figures(news.figures_of(blocks, url)) if is_only_figures else 2 * words >= all_words
        less_ending = url.partition("?")[0].rpartition(".")[0]
        is_format_of_page = candidate.is_beside_its_page and self._evidence.is_saved(less_ending)
        candidate.note(0, has_new_bytes and is_new and not (is_format_of_page or shown.is_archive))
        candidate.is_repeat = not has_new_bytes

    def _late_tie(self, address: Address, shown: Shown) -> Tie:
        """What its own link did not show: its path is a page too, or its query is one that varies other pages."""
        if shapes.is_about_a_saved_page(address, self._evidence.is_saved):
            return shapes.tie_of_query(address.pairs[address.is_script :])
        varies_others = shown.says_noindex and any(map(self._evidence.has_label, shapes.choices_in(address.pairs)))
        return Tie.ABOUT | Tie.REWORDED if varies_others else Tie(0)
