"""Carrying out what `policy.views` says of each pattern: leaving its URLs out, sampling them, and taking them back.

A URL that must wait is skipped at its turn like any other, so waiting takes no memory and survives a kill. When
the crawl has nothing else to do, `sample` queues again as many as each ledger asks for.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice

from crawler.frontier.graph import Graph
from crawler.model import LINK, UNLINKED, Decision, PageFacts, Reason, State, Target, Visit
from crawler.policy import patterns
from crawler.policy.admission import Admission
from crawler.policy.patterns import CHAIN, FILTERS, LONGEST_EMPTY_CHAIN, Pattern, Suspicion
from crawler.policy.views import (
    Ledger,
    Memory,
    Yield,
    is_judged,
    judge,
    links_to_namesake,
    names_a_download,
    refusal_without_sample,
    set_aside,
)
from crawler.store.ledgers import Ledgers
from crawler.store.rows import Rows
from crawler.urls import matches, path_of, url_key

# Gives the digest of a saved URL's body, and its text as it would read at the second URL.
ReadSaved = Callable[[str, str], tuple[bytes, PageFacts] | None]

_DEEP = 50  # from here on every page is examined
_PROVEN = 50  # finds, after which it is not worth a page's parse to doubt the next
_STEPS_CREDITED = 3
_PATTERNS_AT_ONCE = 2000


class Views:
    def __init__(self, rows: Rows, graph: Graph, admission: Admission, read_saved: ReadSaved) -> None:
        settings = admission.settings
        self._rows = rows
        self._graph = graph
        self._admission = admission
        self._read_saved = read_saved
        self._concurrency = settings.most_to_one_site
        self._wants_views = settings.views
        self._named_by_rules = [rule["url"] for rule in settings.extract if rule["url"]]
        self._ledgers = Ledgers(rows)
        self._patterns = lru_cache(maxsize=2048)(partial(patterns.pattern_of, is_known=self._is_known))
        self._memory = Memory()
        self._samples: set[int] = set()  # until their last try: one refused at a retry would be sampled anew
        self._credited: set[int] = set()
        self._all_is_noindex = bool(rows.database.get("entry_noindex"))  # as on a staging site
        self._disowned_in_vain = 0  # plain pages in a row that were content all the same

    def _pattern_of(self, target: Target) -> Pattern | None:
        return self._patterns(target.url, target.referrer)

    def _is_known(self, url: str) -> bool:
        row = self._rows.find(url_key(url))
        return row is not None and (
            row.state not in (State.SKIPPED, State.ABSENT, State.ERROR) or row.rule == Reason.VIEW
        )

    def _ledger_of(self, url: str, pattern: Pattern | None) -> Ledger | None:
        """A plain folder has none until one of its pages disowns itself."""
        if pattern:
            return self._ledgers.open(pattern)
        return self._ledgers.find(patterns.of_folder(url).text) if self._ledgers.has_folders else None

    # Before the request

    def wants_text(self, target: Target) -> bool | None:
        """Reading a page's text costs as much as parsing it. None: only if the page disowns itself."""
        if not is_judged(target):
            return False
        is_deep = target.depth > _DEEP and (target.depth < UNLINKED or not target.met.listed)
        if "?" in target.url or is_deep or target.stale_pages:
            return True
        if pattern := self._pattern_of(target):
            return None if pattern.suspicion is Suspicion.INSERTED else True
        return None if self._disowned_in_vain < _PROVEN else False

    def refusal(self, target: Target) -> Decision | None:
        if not is_judged(target) or target.met.entry or target.id in self._samples:
            return None
        pattern = self._pattern_of(target)
        refusal = refusal_without_sample(target, pattern)
        if refusal is None and (ledger := self._ledger_of(target.url, pattern)):
            refusal = self._refusal_by(ledger, target, pattern)
        return None if refusal is None or self._admission.is_released(target.url) else refusal

    def _refusal_by(self, ledger: Ledger, target: Target, pattern: Pattern | None) -> Decision | None:
        trap = pattern.trap if pattern else CHAIN
        may_be_view = self._may_be_view(target)
        if may_be_view and ledger.holds_back_views:
            refusal = Decision(State.SKIPPED, Reason.VIEW, ledger.pattern)
        elif may_be_view and ledger.views == ledger.empties:  # it is on its way to that
            return None
        elif ledger.is_exhausted and target.stale_pages and (trap != FILTERS or self._memory.has_tried(target.url)):
            refusal = set_aside(ledger.pattern, trap)  # never what a page with something to say links to
        else:
            return None
        if not ledger.is_due:
            ledger.is_due = True
            self._ledgers.save(ledger)
        return refusal

    def _may_be_view(self, target: Target) -> bool:
        url, met = target.url, target.met
        is_wanted = met.entry or met.listed or any(matches(piece, url) for piece in self._named_by_rules)
        return not (is_wanted or self._wants_views or names_a_download(url))

    # After the answer

    def observe(self, target: Target, visit: Visit) -> int:
        """Learn from a new copy, and give the `stale_pages` count that its links inherit."""
        self._samples.discard(target.id)
        facts = visit.facts or PageFacts()
        if target.met.entry and facts.noindex:
            self._all_is_noindex = True
            self._rows.database.set("entry_noindex", True)
        if self._memory.is_echo(target, visit, facts):
            return target.stale_pages + LONGEST_EMPTY_CHAIN // 2  # so two in a row end the chain
        if not is_judged(target):
            return 0
        pattern, disowned = self._pattern_of(target), self._is_disowned(target, facts)
        if disowned and not pattern:
            self._ledgers.has_folders = True
        ledger = self._ledger_of(target.url, pattern or (patterns.of_folder(target.url) if disowned else None))
        if ledger is None and facts.blocks is None and not target.stale_pages:
            return int(links_to_namesake(target.url, facts))
        if not pattern and facts.blocks is not None and (facts.noindex or facts.canonical):
            self._disowned_in_vain += 1
        found = self._judge(target, pattern or patterns.of_folder(target.url), visit, disowned=disowned)
        if ledger:
            self._note(ledger, target, found)
        if found is Yield.CONTENT:
            self._credit_the_way_to(target)
            return 0
        if found is Yield.VIEW:
            self._disowned_in_vain = 0
        return 1 if self._leads_elsewhere(target, facts) else target.stale_pages + 1

    def observe_other(self, target: Target, visit: Visit, decision: Decision) -> None:
        """A redirect or an error. Under a plain URL those are the site's own business, and each is reported."""
        self._samples.discard(target.id)
        pattern = self._pattern_of(target) if is_judged(target) else None
        if pattern is None or not (pattern.suspicion or "?" in target.url):
            return
        if decision.state is State.REDIRECTED:
            is_view = bool(pattern.suspicion) or self._is_known(visit.response.location)
            self._note(self._ledgers.open(pattern), target, Yield.VIEW if is_view else Yield.CONTENT)
        elif decision.state in (State.ERROR, State.EMPTY) and pattern.suspicion:
            self._note(self._ledgers.open(pattern), target, Yield.VIEW)

    def _is_disowned(self, target: Target, facts: PageFacts) -> bool:
        if facts.noindex and not self._all_is_noindex:
            return True
        is_home = facts.canonical and path_of(facts.canonical) == "/" and "?" not in facts.canonical
        return bool(facts.canonical) and not is_home and self._is_known(facts.canonical)

    def _judge(self, target: Target, pattern: Pattern, visit: Visit, *, disowned: bool) -> Yield:
        memory, facts = self._memory, visit.facts or PageFacts()
        if facts.blocks is None and visit.response.content_type.endswith(("html", "html+xml")):
            disowned = False  # there is no text to set against it
        found = judge(pattern, visit, memory.news_in(target, pattern, visit, facts), disowned=disowned)
        if found is Yield.CONTENT and pattern.suspicion and self._ledgers.open(pattern).finds < _PROVEN:
            # The page that it may be a view of was plain, so its text was never read.
            for url in {target.url.partition("?")[0], target.referrer}:
                if saved := url and self._read_saved(url, target.url):
                    memory.remember_page(target.url, pattern, *saved)
            found = judge(pattern, visit, memory.news_in(target, pattern, visit, facts), disowned=disowned)
        memory.remember(target, pattern, visit, facts)
        return found

    def _note(self, ledger: Ledger, target: Target, found: Yield) -> None:
        ledger.is_due |= found is Yield.CONTENT and ledger.empties > 0
        ledger.note(found)
        self._ledgers.save(ledger)
        if found is Yield.VIEW and not (target.met.entry or target.met.listed):
            self._ledgers.mark_view(target.id, ledger.pattern)

    def _credit_the_way_to(self, target: Target) -> None:
        """Content that only fruitless pages led to is a find for each of those."""
        for _ in range(_STEPS_CREDITED):
            source = self._rows.source_of(target.id) if target.stale_pages else None
            if source is None or source.id in self._credited:
                return
            target = source
            if len(self._credited) > _PATTERNS_AT_ONCE:
                self._credited.clear()
            self._credited.add(source.id)
            if ledger := self._ledger_of(source.url, self._pattern_of(source)):
                self._note(ledger, target, Yield.CONTENT)

    def _leads_elsewhere(self, page: Target, facts: PageFacts) -> bool:
        """Whether it has a new link that is not just the next of its kind. Only a long chain needs to know."""
        if page.stale_pages < _DEEP:
            return False
        new_links = self._graph.unknown(facts.urls(LINK), page.depth + 1)
        return any(not (patterns.trap_of(url) or patterns.differ_in_numbers_only(url, page.url)) for url in new_links)

    # When all else is fetched

    def sample(self) -> None:
        """Queue what the first few ledgers ask for. Of two patterns with one text, the one met first is the content."""
        queued = 0
        while not queued and (due := self._ledgers.due(_PATTERNS_AT_ONCE)):
            for ledger in filter(None, map(self._ledgers.find, due)):
                ledger.is_due = False
                queued += self._take_back(ledger, Reason.VIEW, ledger.holds_back_views and ledger.view_samples)
                queued += self._take_back(ledger, Reason.TRAP, ledger.is_exhausted and ledger.trap_samples)
                self._ledgers.save(ledger, always=True)
                if queued >= max(self._concurrency, len(due) // 4):
                    return

    def _take_back(self, ledger: Ledger, rule: Reason, samples_of: Callable[[int], int] | bool) -> int:
        """All that `rule` left out; or samples, spread evenly, as a section's stubs tend to stand together."""
        left_out = self._ledgers.count_left_out(ledger, rule)
        wanted = min(left_out, samples_of(left_out)) if callable(samples_of) else left_out
        if wanted <= 0:
            return 0
        step = left_out // wanted
        for id in islice(self._ledgers.left_out(ledger, rule), step // 2, step * wanted, step):
            if samples_of:
                self._samples.add(id)
                ledger.is_due = True
            self._graph.requeue(id)
        return wanted
