"""Probes: asking for a page that is known to be good, in order to learn whether the site is giving its real pages."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from crawler.frontier.copies import Copies, Words, words_of
from crawler.model import HTML_TYPES, LINK, Response, State, Target, Visit
from crawler.policy import retry
from crawler.policy.logins import Login, has_way_back
from crawler.store import probe_pages
from crawler.store.provisional import Provisional
from crawler.store.rows import Rows
from crawler.urls import path_of, site_of

_FEWEST_WORDS = 3
_FEW_REMOVED = 3
_MOST_IN_TURN = 16
_FOR_GOOD = (301, 308)  # of the redirects


class ProbeResult(Enum):
    RIGHT = auto()
    BETTER = auto()  # the saved entry page was a dead end, and this one leads on
    FAILED = auto()  # in a way that may pass
    WRONG = auto()
    REFUSED = auto()  # it is wrong, and a limiter's
    LOGIN = auto()  # it is wrong, and asks a member to log in


class Miss(NamedTuple):
    """A probe that was not right."""

    id: int  # of its row
    fingerprint: int = 0  # of its answer, unless it failed
    words: Words | None = None  # likewise


def _mark_of(page: Target) -> int | bytes | None:
    return (page.copy.fingerprint or page.copy.digest) if page.copy else None


def _unlike_each_other(pages: list[Target]) -> list[Target]:
    """The routes of an application may all have one page, which shows nothing about the site."""
    uses = Counter(map(_mark_of, pages))
    return [page for page in pages if uses[_mark_of(page)] == 1]


class Probes:
    def __init__(
        self, rows: Rows, provisional: Provisional, copies: Copies, login: Login, may_ask: Callable[[Target], bool]
    ) -> None:
        self._rows = rows
        self._provisional = provisional
        self._copies = copies
        self._login = login
        self._may_ask = may_ask

    def page(self, site: str, since: float, misses: list[Miss], passed_over: set[int]) -> Target | None:
        """The page for the probe after `misses`. It was saved after `since`.

        The pages of the best rank take turns. A lower rank joins them only to make two, as one alone may have changed.
        """
        most, missed = min(len(misses) + 1, _MOST_IN_TURN), Counter(miss.id for miss in misses)
        pages: dict[int, Target] = {}
        for left_out in (passed_over, set()) if misses and passed_over else (passed_over,):  # which are the last rank
            for rank in self._ranks(site, since, bool(misses), left_out):
                usable = (page for page in rank if page.id not in pages and self._is_usable(page, left_out))
                pages |= {page.id: page for page in islice(usable, most - len(pages))}
                if len(pages) >= min(most, 2):
                    return min(pages.values(), key=lambda page: missed[page.id])
        return next(iter(pages.values()), None)

    def _ranks(self, site: str, since: float, has_missed: bool, passed_over: set[int]) -> Iterator[Iterable[Target]]:
        """The site's pages, by how much a right answer for them would show."""
        rows = self._rows
        answered = _unlike_each_other(probe_pages.answered(rows, site, since))
        home = [page for page in answered if not page.depth][:1]
        inner = [page for page in answered if page not in home]
        # With nothing else in question, the latest page is the very answer that is, unless an older copy bore it out.
        is_calm = not (has_missed or passed_over or self._provisional.has_unsaved(site))
        is_last_in_question = inner and is_calm and rows.history.is_new(inner[-1].id)
        yield filter(self._has_words, inner[:-1] if is_last_in_question else inner)
        yield self._untried(site, since)
        yield filter(self._has_words, self._repeated(site, since))
        rewritten = _unlike_each_other(probe_pages.rewritten(rows, site, since))
        rewritten = [page for page in rewritten if self._is_usable(page, passed_over)]
        if has_missed or len(rewritten) > 1:  # these can only be compared with another page's answer
            yield sorted(rewritten, key=lambda page: not page.depth)
        yield home  # a cache often keeps it up when the rest is down
        yield inner

    def _is_usable(self, page: Target, passed_over: set[int]) -> bool:
        return page.id not in passed_over and self._may_ask(page)

    def _untried(self, site: str, since: float) -> Iterator[Target]:
        """Pages that were good before this refresh. New links go between them, for a site whose pages all moved."""
        earlier = _unlike_each_other(probe_pages.earlier(self._rows, site, since))
        if all(page.depth and self._is_among_a_few_removed(page) for page in earlier):
            return  # a small site may well remove them all, while its home page stays
        inner = [page for page in earlier if page.depth]
        earlier = inner if len(inner) > 1 else sorted(earlier, key=lambda page: not page.depth)
        unseen = probe_pages.unseen(self._rows, site) if len(earlier) > 1 else ()
        yield from filter(None, chain.from_iterable(zip_longest(earlier, unseen)))

    def _repeated(self, site: str, since: float) -> Iterable[Target]:
        """One of each set of twins from before this refresh. The home page's twins may be an application's shell."""
        rows = self._rows
        pages = [page for page in probe_pages.repeated(rows, site, since) if not rows.history.is_new(page.id)]
        by_mark = {_mark_of(page): page for page in pages if not self._is_among_a_few_removed(page)}
        for entry in probe_pages.entries(rows, site) if by_mark else ():
            by_mark.pop(_mark_of(entry), None)
        return sorted(by_mark.values(), key=lambda page: rows.get(page.id).state != State.SAVED)

    def _is_among_a_few_removed(self, page: Target) -> bool:
        visit = self._provisional.held_answer(page.id)
        if visit is None or visit.facts or (visit.response.location and visit.response.status not in _FOR_GOOD):
            return False
        return self._provisional.count_held(site_of(page.url), visit.fingerprint) <= _FEW_REMOVED

    def _has_words(self, page: Target) -> bool:
        words = self._copies.words_of_copy(page)
        return words is None or sum(b"/" not in word for word in words) >= _FEWEST_WORDS

    def judge(self, page: Target, visit: Visit, misses: list[Miss]) -> ProbeResult:
        response, copy = visit.response, page.copy
        if retry.may_pass(response) or (response.problem and not response.status):
            return ProbeResult.FAILED
        if response.problem or response.status == 304 or (copy and copy.fingerprint == visit.fingerprint):
            return ProbeResult.RIGHT
        if response.location:
            return self._judge_redirect(page, visit)
        if not visit.facts or response.content_type not in HTML_TYPES:
            return ProbeResult.WRONG
        if self._login.signed_in and visit.facts.login_form and not self._had_password_field(page):
            return ProbeResult.LOGIN
        if copy and (
            self._copies.is_like_its_copy(page, visit) or not (copy.fingerprint or self._copies.read(page.id))
        ):
            return ProbeResult.RIGHT  # or else only its status was ever asked for
        if page.roles.entry and visit.facts.urls(LINK) and not self._rows.has_links(page.id):
            return ProbeResult.BETTER
        return ProbeResult.RIGHT if self._is_a_page_of_its_own(page, visit, misses) else ProbeResult.WRONG

    def _is_a_page_of_its_own(self, page: Target, visit: Visit, misses: list[Miss]) -> bool:
        """A notice is one page for every URL, so an answer that has little in common with the other misses is none.

        If other URLs give it too, the misses must already have shown that the site has different pages.
        """
        latest = {miss.id: miss.words for miss in misses if miss.words is not None}
        others = [words for id, words in latest.items() if id != page.id] or list(latest.values())
        has_had_two_pages = len({miss.fingerprint for miss in misses if miss.words}) > 1
        if not others or (self._provisional.count_others(visit.fingerprint, page.id) and not has_had_two_pages):
            return False
        words = words_of(page.url, visit)
        return len(words) >= _FEWEST_WORDS and not any(
            self._copies.keeps_most(page.url, words, each) for each in others
        )

    def is_false(self, page: Target, visit: Visit, misses: list[Miss]) -> bool:
        """Whether a wrong answer shows its fingerprint to be false. A page that has yet to answer may have changed."""
        if page.roles.is_any and self._rows.get(page.id).state == State.SAVED:
            return True
        return any(miss.fingerprint == visit.fingerprint and miss.id != page.id for miss in misses)

    def _judge_redirect(self, page: Target, visit: Visit) -> ProbeResult:
        location = visit.response.location
        if self._login.signed_in:
            is_out_of_reach = not self._may_ask(Target(0, location, roles=page.roles))
            if self._login.is_login_page(location) or (is_out_of_reach and has_way_back(location, page.url)):
                return ProbeResult.LOGIN
        name = path_of(page.url).rstrip("/").rpartition("/")[2]
        has_moved = visit.response.status in _FOR_GOOD and name in path_of(location).split("/")
        return ProbeResult.RIGHT if has_moved else ProbeResult.WRONG

    def may_lead_to_a_login(self, location: str) -> bool:
        """Whether it is worth asking for where a probe was redirected to."""
        return bool(location) and self._login.signed_in and self._may_ask(Target(0, location, roles=LINK))

    def shuts_out(self, response: Response) -> bool:
        """To a visitor with no login, a 403 may be a limiter's, which relents."""
        return response.status == 401 or (response.status == 403 and self._login.signed_in)

    def _had_password_field(self, page: Target) -> bool:
        return bool(page.id) and b"password" in (self._copies.read(page.id) or b"").lower()
