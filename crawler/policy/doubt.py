"""Doubting a host that gives many URLs one answer: a maintenance page, a bot check, a 404, a redirect to a notice.

Answers that are alike, and come close together, form a run. An answer that joins a run, or would spoil a saved
copy, is held back from the folder. When a run has grown long, or nothing follows it, it is checked: a page that is
known to be good is asked for, and then members of the run once more. If the good page now gives that answer too, or
a member no longer does, the answer is false. From then on it is a failure like any other, so an outage is waited
out and no copy is replaced. Otherwise the answer is true, and it takes a run twice as long to be checked again.
"""

import re
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from crawler.model import HTML_TYPES, Look, Target, Visit
from crawler.policy.retry import has_body_to_save, may_pass

GAP = 8  # other answers, after which a run is over
_ALIKE = 5  # answers make a run long; a site has a few broken links, and a few names for one page
_ALIKE_CHANGES = 2  # and fewer, if they would spoil copies
_MOST_HELD = 32  # of one run
_MOST_REMEMBERED = 10_000  # of a run's members that are in the folder already
_SIZE_NOISE = 0.05  # what a clock, a nonce or a sidebar changes of a page's size
LONGEST_NOTICE = 200_000  # bytes; the words of a shorter body may be needed, so it must stay in memory
_WAY_BACK = re.compile(r"[?&][^?&=]*+=(?=[^?&]*?(?:/|%2F))[^&]*", re.I)  # ?from=/page

Likeness = tuple[Hashable, Hashable]  # an outline, and the words; equal for answers that say the same


class Answer(NamedTuple):
    target: Target
    visit: Visit
    started: float
    ticket: Any  # the frontier's own, handed back with the answer


# What to do next


class Believe(NamedTuple):
    answers: list[Answer]


class Disbelieve(NamedTuple):
    """`held` are to be asked for again. So are the rows `recorded`, whose results are to be taken back."""

    held: list[Answer]
    recorded: list[int]


class Ask(NamedTuple):
    """A probe, whose answer goes to `probed`."""

    target: Target


Step = Believe | Disbelieve | Ask


@dataclass(slots=True)
class _Run:
    likeness: Likeness
    began: float
    last_seen: int = 0  # counted in answers
    length: int = 0
    held: list[Answer] = field(default_factory=list)
    recorded: deque[int] = field(default_factory=lambda: deque(maxlen=_MOST_REMEMBERED))
    samples: list[Target] = field(default_factory=list)  # to ask for again
    look: Look | None = None
    spoils_copies: bool = False


class _Lone(NamedTuple):
    """An answer like no other so far. It was recorded at once, and may yet turn out to have begun a run."""

    seen: int
    target: Target
    started: float
    look: Look | None
    visit: Visit | None = None  # kept for its words, unless it is too long, or is an earlier run's


def look_of(visit: Visit) -> Look | None:
    """None for an answer with no body to save."""
    response = visit.response
    if not has_body_to_save(response.status):
        return None
    title = visit.facts.title if visit.facts and response.content_type in HTML_TYPES else ""
    return Look(title, response.body.size, response.body.digest)


def resembles(one: Look | None, other: Look | None) -> bool:
    if one is None or other is None:
        return one is other
    is_about_as_long = abs(one.size - other.size) <= _SIZE_NOISE * one.size + 20
    return one.digest == other.digest or (bool(one.title) and one.title == other.title and is_about_as_long)


class HostDoubts:
    def __init__(
        self,
        wording_of: Callable[[Target, Visit], Hashable],
        saved_page: Callable[[], Target | None],
        unmet_page: Callable[[], Target | None],
    ) -> None:
        """`wording_of` reads a page's text, which is dear. `saved_page` gives one that an earlier run saved.

        `unmet_page` gives one that a run from the start has yet to come to, and would drop if it ended now.
        """
        self._wording_of = wording_of
        self._saved_page = saved_page
        self._unmet_page = unmet_page
        self._seen = 0
        self._lone: dict[Hashable, _Lone] = {}  # by outline, oldest first
        self._runs: dict[Likeness, _Run] = {}
        self._good: deque[tuple[Target, Look]] = deque(maxlen=GAP)
        self._latest_good_start = 0.0
        self._false: dict[Hashable, set[Likeness]] = {}  # by outline
        self._presumed_false: set[Hashable] = set()  # outlines whose check the host was too ill to answer
        self._found_false_at = 0.0
        self._back_at = 0.0
        self._false_before: dict[Hashable, set[Likeness]] = {}  # for the requests that were sent before that
        self._true: dict[Likeness, int] = {}  # how long a run must be to be checked again
        self._checking: _Run | None = None
        self._asks: list[Target] = []  # the check's probes; the first is out
        self._is_control = False  # that one is the page known to be good

    def recall(self, target: Target) -> None:
        """It was among the last that an earlier run saved, and may have begun a run just before a kill."""
        if target.copy:
            look = target.copy.look
            self._lone[look.title or look.digest] = _Lone(0, replace(target, copy=None), 0, look)

    @property
    def unproven(self) -> list[int]:
        """The recorded rows that the next run must ask for again, if this one ends now."""
        return [id for run in self._runs.values() if run.held for id in run.recorded]

    @property
    def held_bytes(self) -> int:
        return sum(len(answer.visit.response.body.data) for run in self._runs.values() for answer in run.held)

    def is_false(self, target: Target, visit: Visit, started: float) -> bool:
        false = self._false_before | self._false if started < self._back_at else self._false
        if not false or visit.response.problem:
            return False
        look = look_of(visit)
        outline = _outline(visit, look)
        return outline in false and self._likeness(outline, target, visit) in false[outline]

    # Answers

    def observe(self, answer: Answer) -> list[Step] | None:
        """None if the answer is believed at once and nothing else follows, as for nearly all."""
        target, visit = answer.target, answer.visit
        look = look_of(visit)
        is_as_before = _is_as_before(target, visit, look)
        if is_as_before and not target.copy:  # a link that was broken, and still is, shows nothing
            return None
        self._seen += 1
        outline = _outline(visit, look)
        earlier = self._lone.pop(outline, None)
        if not is_as_before:
            kept = visit if visit.response.body.size <= LONGEST_NOTICE else None
            self._lone[outline] = _Lone(self._seen, target, answer.started, look, kept)
            if len(self._lone) > GAP:
                del self._lone[next(iter(self._lone))]
            is_near = earlier is not None and self._seen - earlier.seen <= GAP and resembles(earlier.look, look)
            if is_near or target.copy:
                likeness = self._likeness(outline, target, visit)
                twin = earlier if is_near and self._says_the_same(earlier, likeness) else None
                if twin or target.copy:
                    return self._join(answer, look, likeness, twin)
        self._note_if_good(answer, look or (target.copy.look if target.copy else None))
        return [Believe([answer]), *self._review()] if self._runs else None

    def _says_the_same(self, lone: _Lone | None, likeness: Likeness) -> bool:
        return not (lone and lone.visit) or self._likeness(likeness[0], lone.target, lone.visit) == likeness

    def _note_if_good(self, answer: Answer, look: Look | None) -> None:
        if look is None or not answer.target.vouches:
            return
        self._latest_good_start = max(self._latest_good_start, answer.started)
        if answer.target.met.followed and not (answer.visit.facts and answer.visit.facts.login_form):
            self._good.append((answer.target, look))
        if self._false and answer.started > self._found_false_at:
            self._site_is_back(answer.started)

    def _site_is_back(self, since: float) -> None:
        """A 404 or a redirect may be true again. A limiter's page, or its 403, never is."""
        kept = set(filter(_may_be_refusal, self._false.keys() - self._presumed_false))
        if len(kept) < len(self._false):
            self._back_at, self._false_before = since, self._false
            self._false = {outline: self._false[outline] for outline in kept}
        self._presumed_false.clear()

    def _join(self, answer: Answer, look: Look | None, likeness: Likeness, twin: _Lone | None) -> list[Step]:
        run = self._runs.get(likeness)
        if run is None:
            run = self._runs[likeness] = _Run(likeness, answer.started, look=look)
            if twin and not twin.target.copy and not any(twin.target in each.samples for each in self._runs.values()):
                run.began, run.length = twin.started, 1
                run.recorded.append(twin.target.id)
        run.length += 1
        run.last_seen = self._seen
        run.spoils_copies |= answer.target.copy is not None
        run.samples = [*run.samples[:1], answer.target]
        if likeness in self._true and not answer.target.copy:
            run.recorded.append(answer.target.id)
            return [Believe([answer]), *self._review()]
        run.held.append(answer)
        return self._review()

    def _likeness(self, outline: Hashable, target: Target, visit: Visit) -> Likeness:
        """Pages of one title are alike only if their words are."""
        is_titled = isinstance(outline, str) and visit.response.body.size <= LONGEST_NOTICE
        if is_titled and not visit.response.body.spool:
            return outline, self._wording_of(target, visit)
        return outline, visit.response.body.digest if isinstance(outline, str) else None

    # Runs

    def _review(self) -> list[Step]:
        steps: list[Step] = []
        for run in list(self._runs.values()):
            if run is self._checking:
                continue
            is_over = self._seen - run.last_seen >= GAP
            if self._is_long(run) or (is_over and run.spoils_copies and len(run.held) >= _ALIKE_CHANGES):
                steps += self._check(run)
            elif is_over:
                steps += self._close(run)
        return steps

    def _is_long(self, run: _Run) -> bool:
        needed = self._true.get(run.likeness, _ALIKE_CHANGES if run.spoils_copies else _ALIKE)
        return run.length >= needed or len(run.held) >= _MOST_HELD

    def settle_all(self, *, is_chain: bool) -> list[Step]:
        """No more answers are coming. In a chain of pages, all the rest hangs on the last answer."""
        last = next(reversed(self._lone.values()), None)
        outline = next(reversed(self._lone), None)
        if is_chain and last and last.seen == self._seen and isinstance(outline, int) and not self._runs:
            likeness = (outline, None)
            self._runs[likeness] = _Run(likeness, last.started, length=_ALIKE_CHANGES, samples=[last.target])
            self._runs[likeness].recorded.append(last.target.id)
        steps: list[Step] = []
        for run in list(self._runs.values()):
            is_last_word = run.began >= self._latest_good_start
            if run is self._checking:
                continue
            if run.length >= 2 and (is_last_word or run.spoils_copies):
                steps += self._check(run)
            elif is_last_word and run.spoils_copies and (unmet := self._unmet_page()):
                steps += self._check_lone(run, unmet)
            else:
                steps += self._close(run)
        if self._seen and last and last.seen == self._seen:
            self._seen += GAP  # so that the same answer is not checked twice
        return steps

    def _close(self, run: _Run) -> list[Step]:
        del self._runs[run.likeness]
        return [Believe(run.held)]

    # Checks

    def _check(self, run: _Run) -> list[Step]:
        if self._checking:  # its turn comes when that check is over
            return []
        copies = [answer.target.copy for answer in run.held]
        digests = {copy and copy.look.digest for copy in copies}
        were_one_page = run.look and len(copies) > 1 and all(copies) and len(digests) == 1
        control = None if were_one_page else self._known_good_page(run)
        if control is None:  # every page that we know of is like these
            return self._find_true(run)
        self._checking, self._is_control = run, True
        # A host that is wrong for every other request would pass with one.
        self._asks = [control, *run.samples[: 2 if run.length >= _ALIKE else 1]]
        return [Ask(control)]

    def _check_lone(self, run: _Run, unmet: Target) -> list[Step]:
        """One answer that saved pages hang on. It is not asked for again, as a page may well differ each time."""
        if self._checking:
            return []
        known = [*reversed(self._good), (unmet, unmet.copy.look if unmet.copy else None)]
        control = next((target for target, look in known if _can_disprove(target, look, run)), None)
        if control is None:
            return self._close(run)
        self._checking, self._is_control, self._asks = run, True, [control]
        return [Ask(control)]

    def _known_good_page(self, run: _Run) -> Target | None:
        known = list(reversed(self._good))
        if (saved := self._saved_page()) and saved.copy:
            known.append((saved, saved.copy.look))
        return next((target for target, look in known if _can_disprove(target, look, run)), None)

    def is_awaiting(self, url: str) -> bool:
        return bool(self._asks) and self._asks[0].url == url

    def probed(self, answer: Answer, now: float) -> list[Step]:
        """For any probe of the host, whoever asked for it."""
        run, look = self._checking, look_of(answer.visit)
        if run is None or not self.is_awaiting(answer.target.url):
            is_false = self.is_false(answer.target, answer.visit, answer.started)
            if look and not (is_false or answer.visit.response.problem):
                self._site_is_back(answer.started)
            return []
        if may_pass(answer.visit.response):  # the host is down, and all will be asked for again once it is back
            if run.likeness[0] not in self._false:
                self._presumed_false.add(run.likeness[0])
            return [self._disbelieve(run, now), *self._review()]
        outline = _outline(answer.visit, look)
        is_alike = self._likeness(outline, answer.target, answer.visit) == run.likeness
        if is_alike == self._is_control:
            return [self._disbelieve(run, now), *self._review()]
        self._is_control = False
        del self._asks[0]
        return [Ask(self._asks[0])] if self._asks else [*self._find_true(run), *self._review()]

    def _find_true(self, run: _Run) -> list[Step]:
        if len(self._true) > _MOST_REMEMBERED:
            self._true.clear()
        self._true[run.likeness] = 2 * max(run.length, self._true.get(run.likeness, _ALIKE_CHANGES))
        self._checking = None if run is self._checking else self._checking
        return self._close(run)

    def _disbelieve(self, run: _Run, now: float) -> Disbelieve:
        self._false.setdefault(run.likeness[0], set()).add(run.likeness)
        self._true.pop(run.likeness, None)
        self._found_false_at = now
        del self._runs[run.likeness]
        self._checking, self._asks = None, []
        self._lone.clear()
        self._good = deque((each for each in self._good if each[0].id not in run.recorded), maxlen=GAP)
        return Disbelieve(run.held, list(run.recorded))


def _outline(visit: Visit, look: Look | None) -> Hashable:
    """What answers that are alike have in common, as far as that can be told without reading them."""
    if look:
        return look.title or look.digest
    location = visit.response.location
    return ("to", _WAY_BACK.sub("", location)) if location else visit.response.status


def _can_disprove(page: Target, look: Look | None, run: _Run) -> bool:
    """Whether a good page was unlike the run's answer, and is not where that leads."""
    return run.likeness[0] != ("to", _WAY_BACK.sub("", page.url)) and not resembles(look, run.look)


def _may_be_refusal(outline: Hashable) -> bool:
    return isinstance(outline, str | bytes) or outline == 403


def _is_as_before(target: Target, visit: Visit, look: Look | None) -> bool:
    response = visit.response
    if response.status == 304:
        return True
    if look:
        return target.copy is not None and resembles(target.copy.look, look)
    return (target.last_status, target.last_location) == (response.status, response.location)
