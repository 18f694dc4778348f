"""Telling content from views and traps by evidence: a group of links is fetched for as long as it brings news.

Content has names, while views all say "History" or "Price". So a link whose label is new is fetched, and any other
needs credit. A group has a little to begin with, earns more with each find, and spends it on each miss.
A find is a page that brings news, which is text that no earlier page showed. Any other page is a miss.
"""

import math
from enum import IntEnum

from msgspec import Struct

from crawler.model import Decision, Depth, Reason, State, Target
from crawler.policy.shapes import Tie, is_dated, links_to_own_variants, may_be_endless
from crawler.urls import origin_of

FIND_WORDS = 6  # of news
SHARED_LABEL = 4  # URLs of one shape, which then are a group of their own
BEACON_SAMPLE = 8

_BLANK_PICTURE_BYTES = 100
_PROSE_WORDS = 15  # of news, for a variant of a page to count as a page; its own headings and buttons are fewer
_DEEP = 50  # clicks, after each so many of which even plain links wait
_FIRST_SAMPLE = 3
_EARNED = 10  # by a find
_COST_OF_A_SURE_VIEW = 3
_COST_OF_A_COPY = 0.25  # real sections have stubs, copies and broken links
_MOST_CREDIT = 200
_WAVE = 16
_PROVEN = 50  # finds
_NEAR = 2  # misses in a row, from which a link is still tried
_LOST = 20  # misses in a row, after which even a name proves nothing
_PATIENCE_WITH_VIEWS = 30
_PATIENCE_WITH_CALENDARS = 150
_PATIENCE = 5000
_LONGEST_CALENDAR = 20_000  # pages; it may show another quotation on each


class Stage(IntEnum):
    """These values are stored in crawl.db."""

    UNCHOSEN = 0  # it is fetched only if its group has credit
    OWED = 1  # it needs no credit, and waits only for its rank's turn
    CHOSEN = 2
    UNREAD = 3  # it has answered
    READ = 4
    PASSED = 5  # nothing depended on what it shows


class Noindex(IntEnum):
    """These values are stored in crawl.db."""

    NO = 0
    LIKE_ITS_SECTION = 1  # as in a back office, or on a staging site
    ALONE = 2


class Candidate(Struct, gc=False):
    """A URL that may be a view, or a page whose links may be, with what is known of it so far."""

    id: int
    stage: Stage
    turn: int
    rank: int = 0
    group: int | None = None  # None if it did not wait
    page: int | None = None  # the row that offered it
    tie: Tie = Tie(0)
    is_named: bool = False
    is_near: bool = False  # a find links to it, or content close to one
    steps: int = 0  # from the nearest find, which may be itself
    news: int = 0  # words; a new picture or file, or new figures, count as a page of prose
    is_repeat: bool = False  # an earlier body had just the same blocks of text or bytes, or it is a broken link
    noindex: Noindex = Noindex.NO
    cost: float = 0  # to its group's credit
    keeps_judgement: bool = False  # its answer replaces an earlier one, whose judgement stands

    @property
    def is_find(self) -> bool:
        return self.steps == 0

    @property
    def is_beside_its_page(self) -> bool:
        """It is about a page, and is no page under that one."""
        return Tie.ABOUT in self.tie and Tie.BELOW not in self.tie

    @property
    def goes_by_label(self) -> bool:
        """With no query, /Talk/Tides and /LinksTo/Tides may have one shape, and only their labels tell their kinds."""
        return self.is_beside_its_page and not self.rank

    @property
    def is_in_series(self) -> bool:
        return bool(self.tie & (Tie.CHAIN | Tie.PAGING))

    @property
    def says_noindex(self) -> bool:
        return self.noindex == Noindex.ALONE

    def note_noindex(self, page: "Candidate | None") -> None:
        """It means nothing if the content that led here says it too, unless that is a tool which lists views."""
        lists_views = Tie.REWORDED in self.tie and Tie.SAME_PATH not in self.tie
        is_usual = page is None or (page.noindex and not (page.is_view or (page.says_noindex and lists_views)))
        self.noindex = Noindex.LIKE_ITS_SECTION if is_usual else Noindex.ALONE

    def note(self, words: int, shows_more: bool) -> None:
        """A page that is read again repeats itself, so it keeps what it was found to have."""
        self.news = max(self.news, words, _PROSE_WORDS * shows_more)
        if self.news >= FIND_WORDS:
            self.steps = 0

    @property
    def is_view(self) -> bool:
        """Some real pages bring no news, such as one whose text a list has shown. So its URL must agree."""
        tie = self.tie
        if self.group is None or (Tie.BELOW in tie and self.is_named):
            return False
        if Tie.PAGING in tie and Tie.REWORDED not in tie:
            return self.is_repeat
        if Tie.ABOUT not in tie:
            if self.is_named or Tie.CHAIN in tie:
                return self.is_repeat and Tie.SAME_PATH in tie
            return bool(self.rank) and (self.says_noindex or not self.news)
        if self.says_noindex:
            return True
        if self.is_named and self.rank and Tie.REWORDED not in tie:
            return self.is_repeat
        return self.news < (_PROSE_WORDS if tie & (Tie.REWORDED | Tie.BELOW) else FIND_WORDS)

    @property
    def is_trusted(self) -> bool:
        """Whether the names on its links are taken at their word."""
        return self.is_find or (self.steps <= _NEAR and not self.is_view)

    def is_owed(self, page: "Candidate", *, wants_views: bool) -> bool:
        if self.is_in_series:
            return page.is_find
        if wants_views and page.steps < _NEAR:
            return True
        if self.rank or self.is_beside_its_page:
            return self.is_named and page.is_trusted
        return self.is_named and page.steps < _LOST


class Group(Struct, gc=False):
    """The links of one shape, or of one shape and label, and what their pages have turned out to be."""

    id: int
    pattern: str
    tie: Tie
    patience: int = 0  # for a chain: the misses that end it
    near: int = 0  # how many of its links are
    steps: int = _LOST  # of its nearest link
    fetched: int = 0
    finds: int = 0
    credit: float = 0  # earned, less spent

    def take_in(self, candidate: Candidate, url: str) -> None:
        self.near += candidate.is_near
        self.steps = min(self.steps, candidate.steps)
        if Tie.CHAIN in self.tie and Tie.REWORDED not in self.tie and candidate.is_near and not self.patience:
            looks_endless = candidate.rank or is_dated(url)
            self.patience = _PATIENCE_WITH_CALENDARS if looks_endless else _PATIENCE
            if Tie.ABOUT in self.tie:
                self.patience = _PATIENCE_WITH_VIEWS

    def charge(self, candidate: Candidate, cost: float) -> None:
        """In place of what the link has cost so far. It is charged as a miss from when it is chosen."""
        self.credit += candidate.cost - cost
        candidate.cost = cost

    def note(self, candidate: Candidate) -> None:
        """For a link that is judged for the first time, or anew."""
        self.charge(candidate, 0 if candidate.is_find else self._cost_of(candidate))
        if candidate.is_find:
            self.finds += 1
            earned = _MOST_CREDIT if self.patience else _EARNED
            # The first of any kind shows that kind's own headings.
            if self.finds == 1 or (candidate.is_view and candidate.news):
                earned = 1
            self.credit = min(_MOST_CREDIT, self.credit + earned)

    def _cost_of(self, miss: Candidate) -> float:
        if self.patience:
            return 1
        if Tie.ABOUT in miss.tie and (miss.says_noindex or (miss.is_repeat and miss.is_beside_its_page)):
            return _COST_OF_A_SURE_VIEW
        return _COST_OF_A_COPY if miss.is_repeat and not miss.rank and Tie.ABOUT not in miss.tie else 1

    @property
    def is_proven(self) -> bool:
        """Whether it is so plainly content that its named pages need not be read."""
        return self.finds >= _PROVEN and Tie.ABOUT not in self.tie

    @property
    def is_capped(self) -> bool:
        return self.patience in (_PATIENCE_WITH_VIEWS, _PATIENCE_WITH_CALENDARS) and self.fetched >= _LONGEST_CALENDAR

    @property
    def wave(self) -> int:
        """How many of its links to fetch next."""
        if self.is_capped:
            return 0
        sample = _FIRST_SAMPLE + math.isqrt(self.near) if self.near else int(self.steps <= _NEAR)
        most = max(_WAVE, self.finds) if self.fetched >= _FIRST_SAMPLE else _FIRST_SAMPLE
        return max(0, min(int(max(sample, self.patience) + self.credit), most))

    @property
    def refusal(self) -> Decision:
        """What a chain holds beyond a gap is not known, unless it only varies a page and has shown nothing."""
        if self.patience and (Tie.ABOUT not in self.tie or self.finds > 1):
            return Decision(State.SET_ASIDE, Reason.TRAP, self.pattern)
        return Decision(State.SKIPPED, Reason.VIEW, self.pattern)


def waits(target: Target) -> bool:
    """Whether a URL waits for evidence. That is never a page's part, a spider's request, or what a sitemap lists."""
    url, roles = target.url, target.roles
    if "?" not in url and not (target.in_doubt and (target.depth > _DEEP or not url.endswith(".html"))):
        return False
    return not (target.call or roles.entry or roles.listed or roles.embedded or roles.sitemap or roles.guess)


def is_beacon(sizes_and_digests: list[tuple[int, bytes]]) -> bool:
    """For an address that pages load under ever new queries, by what it has answered so far."""
    is_blank = len(set(sizes_and_digests)) == 1 and sizes_and_digests[0][0] <= _BLANK_PICTURE_BYTES
    return is_blank and len(sizes_and_digests) >= BEACON_SAMPLE


def casts_doubt(page: Target, links: list[str]) -> bool:
    """Whether a page's links must wait until it has been read. On a static site none does, and nothing is read."""
    if page.roles.entry:
        return any("?" in link and link.startswith(origin_of(page.url)) for link in links)
    return (
        waits(page)
        or (_DEEP <= page.depth < math.inf and page.depth % _DEEP == 0)
        or may_be_endless(page.url)
        or links_to_own_variants(page.url, links)
    )


def is_only_deep(url: str, depth: Depth, links: list[str]) -> bool:
    """Whether nothing but its depth speaks against a page, as in a manual whose pages each link to the next."""
    if not _DEEP <= depth < math.inf or any("?" in each or may_be_endless(each) for each in (url, *links)):
        return False
    return not links_to_own_variants(url, links)
