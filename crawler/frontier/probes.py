"""Probes: asking for a page that is known to be good, in order to learn whether the site is giving its real pages."""

from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import chain, islice, zip_longest

from crawler.frontier.copies import Copies, Words, words_of
from crawler.model import HTML_TYPES, LINK, Response, Target, Visit
from crawler.policy import retry
from crawler.policy.logins import Login, has_way_back
from crawler.store import probe_pages
from crawler.store.provisional import Provisional
from crawler.store.rows import Rows
from crawler.urls import path_of, site_of

_FEWEST_WORDS = 3
_FEW_REMOVED = 3
_MOST_IN_TURN = 16


class Verdict(Enum):
    RIGHT = auto()
    BETTER = auto()  # the saved entry page was a dead end, and this one leads on
    FAILED = auto()  # in a way that may pass
    WRONG = auto()
    REFUSED = auto()  # it is wrong, and a limiter's
    LOGIN = auto()  # it is wrong, and asks a member to log in


class Probes:
    def __init__(
        self, rows: Rows, provisional: Provisional, copies: Copies, login: Login, may_ask: Callable[[Target], bool]
    ) -> None:
        self._rows = rows
        self._provisional = provisional
        self._copies = copies
        self._login = login
        self._may_ask = may_ask

    def page(self, site: str, since: float, turn: int, passed_over: set[int]) -> Target | None:
        """The page for a probe, after `turn` probes in a row that were not right. It was saved after `since`."""
        found = self._pages(site, since, has_missed=bool(turn or passed_over))
        usable = (page for page in found if page.id not in passed_over)
        pages = list(islice(usable, min(turn + 1, _MOST_IN_TURN)))
        return pages[turn % len(pages)] if pages else None

    def _pages(self, site: str, since: float, *, has_missed: bool) -> Iterator[Target]:
        """The home page comes last, and only if it must, since a cache often keeps it up when the rest is down."""
        rows = self._rows
        answered = self._usable(probe_pages.answered(rows, site, since))
        home = next((page for page in answered if not page.depth), None)
        answered = [page for page in answered if page is not home]
        # A site's only other page, with no earlier copy to be judged by, may be the very answer that is in question.
        # It is not once others are in question, or a probe has missed: a notice would be shared, or retracted.
        is_alone = len(answered) == 1 and home and rows.history.is_new(answered[0].id)
        is_alone = is_alone and not (has_missed or self._provisional.has_unsaved(site))
        trusted = filter(self._has_words, () if is_alone else answered)
        pages = []
        for page in chain(trusted, self._untried(site, since)):
            pages.append(page)
            yield page
        if len(pages) < 2:
            rewritten = self._usable(probe_pages.rewritten(rows, site, since))
            if len(pages) + len(rewritten) > 1:  # one alone would only show that it has changed
                yield from sorted(rewritten, key=lambda page: not page.depth)
            elif home:
                yield home
            yield from () if pages else answered[:1]

    def _untried(self, site: str, since: float) -> Iterator[Target]:
        """Pages that were good before this refresh. New links go between them, for a site whose pages all moved."""
        earlier = self._usable(probe_pages.earlier(self._rows, site, since))
        if all(page.depth and self._is_among_a_few_removed(page) for page in earlier):
            return  # a small site may well remove them all, while its home page stays
        inner = [page for page in earlier if page.depth]
        earlier = inner if len(inner) > 1 else sorted(earlier, key=lambda page: not page.depth)
        unseen = filter(self._may_ask, probe_pages.unseen(self._rows, site)) if len(earlier) > 1 else ()
        yield from filter(None, chain.from_iterable(zip_longest(earlier, unseen)))

    def _is_among_a_few_removed(self, page: Target) -> bool:
        visit = self._provisional.held_answer(page.id)
        if visit is None or visit.facts:
            return False
        return self._provisional.count_held(site_of(page.url), visit.fingerprint) <= _FEW_REMOVED

    def _usable(self, pages: list[Target]) -> list[Target]:
        """The routes of an application may all have one page, which shows nothing about the site."""
        marks = [page.copy and (page.copy.fingerprint or page.copy.digest) for page in pages]
        uses = Counter(marks)
        return [page for page, mark in zip(pages, marks, strict=True) if uses[mark] == 1 and self._may_ask(page)]

    def _has_words(self, page: Target) -> bool:
        words = self._copies.words_of_copy(page)
        return words is None or sum(b"/" not in word for word in words) >= _FEWEST_WORDS

    def judge(self, page: Target, visit: Visit, last_wrong: Words | None) -> Verdict:
        """After a miss, `last_wrong` are the words of the latest probe that gave another page than was expected."""
        response, copy = visit.response, page.copy
        if retry.may_pass(response) or (response.problem and not response.status):
            return Verdict.FAILED
        if response.problem or response.status == 304 or (copy and copy.fingerprint == visit.fingerprint):
            return Verdict.RIGHT
        if response.location:
            return self._judge_redirect(page, visit)
        if not visit.facts or response.content_type not in HTML_TYPES:
            return Verdict.WRONG
        if self._login.signed_in and visit.facts.login_form and not self._had_password_field(page):
            return Verdict.LOGIN
        if copy and (
            self._copies.is_like_its_copy(page, visit) or not (copy.fingerprint or self._copies.read(page.id))
        ):
            return Verdict.RIGHT  # or else only its status was ever asked for
        if page.roles.entry and visit.facts.urls(LINK) and not self._rows.leads(page.id):
            return Verdict.BETTER
        if last_wrong is None or self._provisional.count_others(visit.fingerprint, page.id):
            return Verdict.WRONG
        # A notice is one page for every URL. One that has little in common with the last miss is the site's own.
        words = words_of(page.url, visit)
        is_other = len(words) >= _FEWEST_WORDS and not self._copies.keeps_most(page.url, words, last_wrong)
        return Verdict.RIGHT if is_other else Verdict.WRONG

    def _judge_redirect(self, page: Target, visit: Visit) -> Verdict:
        location = visit.response.location
        if self._login.signed_in:
            is_out_of_reach = not self._may_ask(Target(0, location, roles=page.roles))
            if self._login.is_login_page(location) or (is_out_of_reach and has_way_back(location, page.url)):
                return Verdict.LOGIN
        name = path_of(page.url).rstrip("/").rpartition("/")[2]
        has_moved = visit.response.status in (301, 308) and name in path_of(location).split("/")
        return Verdict.RIGHT if has_moved else Verdict.WRONG

    def may_lead_to_a_login(self, location: str) -> bool:
        """Whether it is worth asking for where a probe was redirected to."""
        return bool(location) and self._login.signed_in and self._may_ask(Target(0, location, roles=LINK))

    def shuts_out(self, response: Response) -> bool:
        """To a visitor with no login, a 403 may be a limiter's, which relents."""
        return response.status == 401 or (response.status == 403 and self._login.signed_in)

    def _had_password_field(self, page: Target) -> bool:
        return bool(page.id) and b"password" in (self._copies.read(page.id) or b"").lower()
