"""Comparing an answer with what the folder holds: other rows' fingerprints, and the words of a saved page."""

from collections.abc import Callable
from itertools import islice

from crawler import limits
from crawler.fetch.body import content_of
from crawler.model import HTML_TYPES, Target, Visit
from crawler.policy.classify import Answer, Kind
from crawler.read import fingerprints
from crawler.store import probe_pages
from crawler.store.provisional import Provisional
from crawler.store.rows import Rows
from crawler.urls import site_of

ReadCopy = Callable[[int], bytes | None]  # a row's saved body, rendered if it was; None if there is no such file
Words = set[bytes]

_IN_QUESTION = (Kind.PROVISIONAL, Kind.HELD)
_MOST_AMBIGUOUS = 10_000
_MOST_FRAMES = 64
_COMPARED = 4  # rows among which a page is sought, since the latest may not be saved yet


def words_of(url: str, visit: Visit) -> Words:
    return fingerprints.words_of(url, _page_of(visit))


def _page_of(visit: Visit) -> bytes:
    return visit.rendered or content_of(visit.response.body)


class Copies:
    def __init__(self, rows: Rows, provisional: Provisional, read_copy: ReadCopy) -> None:
        self.read = read_copy
        self._rows = rows
        self._provisional = provisional
        self._frames: dict[str, Words] = {}  # by site
        # Each fingerprint that different pages have proved to share, with `of_words` of the page that keeps it.
        self._ambiguous: dict[int, int] = {}

    def is_duplicate(self, answer: Answer) -> bool:
        """A view often repeats the page that links to it, and no notice led the way to another URL."""
        fingerprint, id = answer.visit.fingerprint, answer.target.id
        if not self._provisional.count_others(fingerprint, id):
            return False
        referrer = self._provisional.referrer_with(fingerprint, id)
        return not (referrer and id in map(abs, self._rows.leads(referrer)))

    def own_fingerprint(self, target: Target, visit: Visit, kind: Kind) -> int:
        """For a page that only seems a duplicate, as generated pages with one title and one shape do. Else NONE."""
        copy, response = target.copy, visit.response
        is_new_to_it = kind is Kind.BELIEVED and copy and copy.fingerprint != visit.fingerprint
        if not ((kind in _IN_QUESTION or is_new_to_it) and visit.facts and response.content_type in HTML_TYPES):
            return fingerprints.NONE
        if copy and copy.fingerprint and copy.digest == response.body.digest and not visit.rendered:
            return copy.fingerprint
        if not (first := self._ambiguous.get(visit.fingerprint) or self._find_ambiguity(target, visit)):
            return fingerprints.NONE
        own = fingerprints.of_words(target.url, _page_of(visit))
        return fingerprints.NONE if own == first else own

    def _find_ambiguity(self, target: Target, visit: Visit) -> int:
        """If a page with its fingerprint says something else, note that page's `of_words` and give it. Else NONE."""
        for id in self._provisional.others(visit.fingerprint, target.id, _COMPARED):
            other, held = self._rows.target(id)[0], self._provisional.held_answer(id)
            is_saved = other.copy and other.copy.fingerprint == visit.fingerprint
            if page := _page_of(held) if held else is_saved and self.read(id):
                own = _page_of(visit)
                if page == own or not fingerprints.say_different_things(target.url, own, other.url, page):
                    break
                if len(self._ambiguous) > _MOST_AMBIGUOUS:
                    self._ambiguous.clear()
                return self._ambiguous.setdefault(visit.fingerprint, fingerprints.of_words(other.url, page))
        return fingerprints.NONE

    def is_like_its_copy(self, target: Target, visit: Visit) -> bool:
        assert target.copy
        response = visit.response
        if response.content_type != target.copy.content_type or target.copy.size > limits.HTML_BYTES:
            return False
        words = self.words_of_copy(target)
        return words is not None and self.keeps_most(target.url, words, words_of(target.url, visit))

    def words_of_copy(self, target: Target) -> Words | None:
        page = self.read(target.id)
        return None if page is None else fingerprints.words_of(target.url, page)

    def keeps_most(self, url: str, before: Words, after: Words) -> bool:
        """Of the words that were the page's own. So a redesign passes, and a notice in the site's frame does not."""
        own = before - self._frame_of(site_of(url))
        return 2 * len(own & after) > len(own)

    def _frame_of(self, site: str) -> Words:
        """The words that all of a few of its pages have. It is unknown until two of them can be read."""
        if site not in self._frames:
            pages = list(islice(filter(None, map(self.words_of_copy, probe_pages.any_saved(self._rows, site))), 3))
            if len(pages) < 2:
                return set()
            if len(self._frames) >= _MOST_FRAMES:
                self._frames.clear()
            self._frames[site] = set.intersection(*pages)
        return self._frames[site]
