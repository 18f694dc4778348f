"""Telling content from views and from traps, by one idea: a pattern is fetched for as long as it brings something.

Each answer is content, or a view of content that is had elsewhere, or merely empty. A pattern's ledger counts the
fruitless answers since its last find, and a page that was the first way to content is a find too. When the count
passes the pattern's patience, the rest of its URLs are left out, but for samples at a falling rate. Views are left
out as no loss. Emptiness proves less, so it takes more of it, and what is set aside leaves the crawl incomplete.
"""

import math
import re
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from crawler.model import ASSET, FRAME, HTML_TYPES, LINK, Decision, PageFacts, Reason, State, Target, Visit
from crawler.policy.patterns import (
    CALENDAR,
    CHAIN,
    GROWING,
    LONGEST_EMPTY_CHAIN,
    SESSION,
    TOKEN,
    Pattern,
    Suspicion,
    choices_in,
)
from crawler.urls import folder_of, origin_of, url_key

_SUSPECT_SAMPLE = 3  # views in a row
_PLAIN_SAMPLE = 8
_VIEWS_FOR_A_FIND = 10  # missing a page is worse than fetching ten views
_SUSPECT_VIEWS_FOR_A_FIND = 5  # a view is often the first to show a text whose own page comes later
_MOST_EARNED = 200
_PROSE_BYTES = 60  # of new text outside links, to outweigh what a page says of itself
_SHORT = 100  # characters; only a longer URL is refused for its looks alone
_REMEMBERED = 100_000
_LEVELS = 10_000

_FOR_PROGRAMS = re.compile(r"[/+](?:json|xml)$")
_STATIC = re.compile(r"\.(?:css|js|png|jpe?g|gif|webp|svg|ico|woff2?)$", re.I)
names_a_download = re.compile(r"[^?]*\.(?:pdf|zip|gz|docx?|xlsx?|pptx?|od[tsp]|epub|jpe?g|png|mp[34])", re.I).fullmatch
_PICTURE_NAME = re.compile(r"\w*(?:(?<!s)id|file|name|img|image|photo|date|src|url)=", re.I)


class Yield(Enum):
    CONTENT = auto()
    VIEW = auto()
    EMPTY = auto()


class Ledger(Struct):
    """What one pattern's pages have turned out to be."""

    pattern: str
    sample: int  # views in a row that drop it, before any find
    patience: int  # empty pages in a row
    is_suspect: bool  # it waits until all else is fetched
    finds: int = 0
    views: int = 0  # since the last find
    empties: int = 0  # likewise; views count as empty too
    is_due: bool = False  # URLs of it are left out, and may have to be fetched after all

    @classmethod
    def of(cls, pattern: Pattern) -> "Ledger":
        sample = _SUSPECT_SAMPLE if pattern.suspicion else min(_PLAIN_SAMPLE, pattern.patience)
        if pattern.trap == CALENDAR:  # its pages often say noindex, and the next event may be months away
            sample = pattern.patience
        return cls(pattern.text, sample, pattern.patience, bool(pattern.suspicion))

    def note(self, found: Yield) -> None:
        if found is Yield.CONTENT:
            self.finds, self.views, self.empties = self.finds + 1, 0, 0
        else:
            self.views += found is Yield.VIEW
            self.empties += 1

    @property
    def _views_allowed(self) -> int:
        """One find earns little: a pattern's first page shows its own headings and menus for the first time."""
        for_each = _SUSPECT_VIEWS_FOR_A_FIND if self.is_suspect else _VIEWS_FOR_A_FIND
        earned = for_each * (self.finds - 1) if self.finds > 1 else _SUSPECT_SAMPLE * self.finds
        return self.sample + min(earned, _MOST_EARNED)

    @property
    def is_of_views(self) -> bool:
        return self.views >= self._views_allowed

    @property
    def holds_back_views(self) -> bool:
        return self.is_of_views or (self.is_suspect and self.finds < 2)

    @property
    def is_exhausted(self) -> bool:
        return self.empties >= self.patience

    def view_samples(self, left_out: int) -> int:
        """How many more to fetch, of so many. The share that is sampled falls as a pattern grows."""
        return self._views_allowed + math.isqrt(left_out) // (3 if self.is_suspect else 1) - self.views

    def trap_samples(self, left_out: int) -> int:
        return self.patience + math.isqrt(left_out) - self.empties


class News(NamedTuple):
    """What an answer shows that no other has."""

    anything: bool
    prose: bool  # a few sentences' worth, or a picture


def is_judged(target: Target) -> bool:
    """Only a link's first answer is: not a page's part, a sitemap, a spider's request, nor anything in a refresh."""
    met = target.met
    return not (target.call or target.copy or target.last_status or met.embedded or met.sitemap or met.guess)


def links_to_namesake(url: str, facts: PageFacts) -> bool:
    """/news/ that links to /news/news/ vouches for nothing."""
    return url.endswith("/") and f"{url}{url[:-1].rpartition('/')[2]}/" in facts.urls(LINK)


def refusal_without_sample(target: Target, pattern: Pattern | None) -> Decision | None:
    """For a chain or a URL so long that no sample could show it to be content."""
    if target.stale_pages >= LONGEST_EMPTY_CHAIN:
        origin = origin_of(target.url)
        start = re.split(r"(?<=.)[/\d]", target.url[len(origin) :], maxsplit=1)[0]
        return set_aside(f"{origin}{start}*", CHAIN)
    if pattern and not pattern.patience and (target.stale_pages or len(target.url) >= _SHORT):
        return set_aside(pattern.text, pattern.trap)
    return None


def set_aside(pattern: str, trap: str) -> Decision:
    return Decision(State.SET_ASIDE, Reason.TRAP, pattern, f"{Reason.TRAP}: {trap}")


def judge(pattern: Pattern, visit: Visit, news: News, *, disowned: bool) -> Yield:
    """For an answer with a body. `disowned`: it says noindex, or names a known page as canonical."""
    kind, facts, suspicion = visit.response.content_type, visit.facts or PageFacts(), pattern.suspicion
    if kind not in HTML_TYPES:
        # A PDF or a picture is content whatever it tells search engines.
        is_for_programs = facts.is_feed or (_FOR_PROGRAMS.search(kind) and (disowned or suspicion is Suspicion.NAMED))
        is_raw_text = kind.startswith("text/") and (pattern.rearranges or (disowned and suspicion is Suspicion.NAMED))
        if is_for_programs or is_raw_text:
            return Yield.VIEW
        is_alias = "?" in pattern.text or pattern.trap == SESSION  # a saved file, under a query or another id
        return Yield.CONTENT if news.anything else Yield.VIEW if is_alias else Yield.EMPTY
    if disowned:
        # Sites put a wrong canonical on real pages, and noindex on whole sections, so it takes a second sign.
        looks_agree = suspicion is Suspicion.NAMED or (suspicion is Suspicion.INSERTED and facts.noindex)
        return Yield.CONTENT if news.prose and not looks_agree else Yield.VIEW
    if news.prose if pattern.rearranges else news.anything:
        return Yield.CONTENT
    return Yield.VIEW if suspicion >= Suspicion.ADDED else Yield.EMPTY


class Memory:
    """What this run has seen. Forgetting only makes pages look new, which errs toward crawling."""

    def __init__(self) -> None:
        self._seen: set[int] = set()  # texts, pictures and bodies
        self._choices: set[int] = set()
        self._levels: dict[bytes, int] = {}  # how deep in the path each body was first seen

    def news_in(self, target: Target, pattern: Pattern, visit: Visit, facts: PageFacts) -> News:
        seen = self._seen
        if facts.blocks is None:
            return News(hash(visit.response.body.digest) not in seen, prose=False)
        sizes = [size for block, size in facts.blocks.items() if block not in seen]
        has_picture = not seen.issuperset(_pictures(target.url, pattern, facts))
        return News(bool(sizes) or has_picture, has_picture or sum(sizes) >= _PROSE_BYTES)

    def remember(self, target: Target, pattern: Pattern, visit: Visit, facts: PageFacts) -> None:
        for memory in (self._seen, self._choices):
            if len(memory) > _REMEMBERED:
                memory.clear()
        self._choices.update(_choice_keys(target.url))
        self.remember_page(target.url, pattern, visit.response.body.digest, facts)

    def remember_page(self, url: str, pattern: Pattern, digest: bytes, facts: PageFacts) -> None:
        self._seen.add(hash(digest))
        self._seen.update(facts.blocks or (), _pictures(url, pattern, facts))

    def has_tried(self, url: str) -> bool:
        """Whether each of its query's values has been seen in some combination. The next page number has not."""
        return self._choices.issuperset(_choice_keys(url))

    def is_echo(self, target: Target, visit: Visit, facts: PageFacts) -> bool:
        """The very bytes of a page higher up. A server that answers any path so makes relative links multiply."""
        if visit.rendered or not any(way.link for way, _ in facts.links):  # an application serves one shell for all
            return False
        if len(self._levels) > _LEVELS:
            self._levels.clear()
        level = target.url.count("/")
        return level > self._levels.setdefault(visit.response.body.digest, level)


def _pictures(page: str, pattern: Pattern, facts: PageFacts) -> list[int]:
    """An archive of pictures may say nothing but the date."""
    session = TOKEN.search(page)
    under = session[0] if session and page[session.end() : session.end() + 1] == "/" else ""  # relative links keep it
    return [hash(_picture(url, page, pattern, under)) for url in facts.urls(ASSET, FRAME)]


def _picture(asset: str, page: str, pattern: Pattern, session: str) -> tuple[str, ...]:
    """An asset, less what only makes it look new."""
    if pattern.trap == GROWING and asset.startswith(folder_of(page)):
        return ()
    path, _, query = url_key(asset).partition("?")
    path = path.replace(session, "") if session else path
    if not query:
        return (path,)
    # The rest of a query is a version or a nonce. So is the name of a static file, unless the page has it too.
    naming = filter(_PICTURE_NAME.match, query.split("&"))
    return path, *(pair for pair in naming if not _STATIC.search(path) or pair.partition("=")[2] in page)


def _choice_keys(url: str) -> list[int]:
    path, _, query = url.partition("?")
    return [hash((path, choice)) for choice in choices_in(query)]
