"""The seen set: every URL met, how it was met, and its depth by the fewest clicks.

Answers arrive in any order, so a URL may be met first by a long path. When a shorter one turns up, the new
depth spreads along the saved links, and whatever had been too deep is queued.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from crawler.frontier.late_pages import LatePages
from crawler.frontier.schedule import Schedule, Then
from crawler.frontier.sieve import Sieve
from crawler.model import (
    ENTRY,
    FETCHED,
    LINK,
    PAGE_LIMITS,
    UNLINKED,
    Call,
    Decision,
    Depth,
    Followup,
    Links,
    PageFacts,
    Reason,
    Roles,
    State,
    Target,
    Visit,
)
from crawler.policy.admission import Admission, is_revivable
from crawler.policy.robots import Robots
from crawler.policy.tokens import lacks_token
from crawler.policy.views import waits
from crawler.read import referrers
from crawler.store import skipped_links
from crawler.store.bits import from_bits
from crawler.store.rows import Row, Rows
from crawler.store.skipped_links import SkippedLinks
from crawler.urls import is_plain_get, request_key, site_of, url_key

_CACHED = 30_000
_REFUSED = (State.SKIPPED, State.ABSENT)


class Known(Struct, frozen=True, gc=False):
    id: int
    depth: Depth
    roles: Roles


class Graph:
    def __init__(
        self,
        rows: Rows,
        admission: Admission,
        schedule: Schedule,
        known_robots: Callable[[str], Robots | None],
    ) -> None:
        self.late_pages = LatePages(rows, admission.budget)
        self._sieve = Sieve(admission, known_robots)
        self._rows = rows
        self._admission = admission
        self._schedule = schedule
        self._recent: dict[str, Known] = {}
        self._renewed: set[int] = set()

    # Meeting URLs

    def add_entries(self, entries: Iterable[tuple[str, Call | None]]) -> None:
        for url, call in entries:
            self.add(Target(0, url, 0, ENTRY, call=call), None)

    def add_links(self, source: Target, visit: Visit, in_doubt: bool = False) -> None:
        """Meet all the URLs that a visit leads to. With `in_doubt`, they may have to wait for evidence.

        In the `links` table, an id is negative where following it is no click, as for an asset.
        """
        facts = visit.facts or PageFacts()
        skipped = SkippedLinks([], in_doubt, facts.withheld)
        if by_header := referrers.of_headers(visit.response.headers):
            skipped.withheld = {referrers.WHOLE_PAGE: by_header} | facts.withheld
        targets = self._meet(source, facts.links, skipped)
        if visit.harvest:
            asked = [(each.url, self._add_asked(each, source, in_doubt)) for each in visit.harvest.requests]
            self._withhold(asked, skipped.withheld)
            targets += dict.fromkeys(id for _, id in asked)
        if targets or source.copy:
            self._rows.set_links(source.id, targets)
        if skipped.groups or source.copy:
            skipped_links.save(self._rows.database, source.id, skipped)

    def _meet(self, source: Target, links: Links, skipped: SkippedLinks) -> list[int]:
        """Gives the ids for the `links` table of those that have rows, and adds the rest to `skipped`."""
        targets: list[int] = []
        for way, urls in _marked_first(links):
            like = Target(0, "", _depth_from(source, way), way, 0, skipped.in_doubt, referrer=source.url)
            urls = self._add_the_new(urls, like, source.id, skipped)
            ids = self._add_all(urls, like, source.id)
            self._withhold(zip(urls, ids, strict=True), skipped.withheld)
            if way.embedded:
                targets += [-id for id in ids]
            elif not (way.listed or way.sitemap):
                targets += ids
            if way.fetched and source.copy:
                self._renew(ids)
        return targets

    def _withhold(self, met: Iterable[tuple[str, int]], withheld: dict[str, int]) -> None:
        """What Referrer Policy keeps from the request for each (URL, id)."""
        if not withheld:
            return
        by_kind, otherwise = defaultdict(list), withheld.get(referrers.WHOLE_PAGE, 0)
        for url, id in met:
            by_kind[withheld.get(url, otherwise)].append(id)
        for kind in by_kind.keys() - {0}:
            self.withhold(by_kind[kind], kind)

    def withhold(self, ids: list[int], withheld: int) -> None:
        self._rows.withhold(ids, withheld)
        for ticket in filter(None, map(self._schedule.tickets.get, ids)):
            ticket.target = replace(ticket.target, withheld=ticket.target.withheld | withheld)

    def _renew(self, ids: list[int]) -> None:
        """A page was rendered again, and its worker holds the data that it got this time."""
        for row in map(self._rows.get, set(ids) - self._renewed):
            if row.roles == FETCHED and row.state != State.QUEUED:
                self.requeue(row.id)
        self._renewed.update(ids)

    def _add_the_new(self, urls: list[str], like: Target, referrer: int, skipped: SkippedLinks) -> list[str]:
        """Gives those of `urls` that are to have rows, and adds the rest to `skipped`. Many rows are made at once."""
        recent = self._recent
        if not (strangers := [url for url in urls if url not in recent]):
            return urls
        refusals, staying = self._sieve.split(strangers, like)
        if staying:
            skipped.groups += staying
            urls = [url for url in urls if url in recent or url in refusals]
        by_key: dict[str, str] = {}
        for url in refusals:
            by_key.setdefault(url_key(url), url)
        alike: dict[tuple[str, Decision | None], dict[str, str]] = defaultdict(dict)
        ways = self._rows.ways_of(by_key) if by_key else {}
        for key, url in by_key.items():
            if key in ways:
                recent[url] = Known(*ways[key])
            else:
                alike[site_of(url), refusals[url]][key] = url
        for (site, refusal), new in alike.items():
            for id, url in zip(self._insert(new, site, like, referrer, refusal), new.values(), strict=True):
                recent[url] = Known(id, like.depth, like.roles)
        return urls

    def _add_all(self, urls: list[str], like: Target, referrer: int) -> list[int]:
        """The ids of `urls`, whose rows take on the roles of `like`, and its depth if that is lower."""
        recent, depth, way, ids = self._recent, like.depth, like.roles, []
        is_link = way == LINK
        for url in urls:
            known = recent.get(url)
            if known is None or known.depth > depth or not (known.roles.link if is_link else known.roles.includes(way)):
                known = recent[url] = self.add(replace(like, url=url), referrer)
            ids.append(known.id)
        if len(recent) > _CACHED:
            recent.clear()
        return ids

    def _add_asked(self, request: Followup, source: Target, in_doubt: bool) -> int:
        url, call, way = request.url, request.call, request.roles
        target = Target(0, url, _depth_from(source, way), way, 0, in_doubt, call, referrer=source.url)
        if not is_plain_get(call) or call.repeat:  # the cache goes by URLs alone
            return self.add(target, source.id).id
        return self._add_all([url], target, source.id)[0]

    def _insert(
        self, urls: dict[str, str], site: str, like: Target, referrer: int | None, refusal: Decision | None
    ) -> range:
        """`urls` are by key."""
        ids = self._rows.add(urls, site, like, referrer, refusal)
        for id, url in zip(ids, urls.values(), strict=True) if refusal is None else ():
            self._schedule.offer(replace(like, id=id, url=url), site)
        return ids

    def add(self, target: Target, referrer: int | None) -> Known:
        """Meet one URL: make its row, or else add to the roles and lower the depth of the row that it has."""
        key = request_key(target.url, target.call)
        row = self._rows.find(key)
        if row and (row.roles.is_any or row.id in self._schedule.tickets):
            self._improve(row, target.roles, target.depth, referrer)
            return Known(row.id, min(row.depth, target.depth), row.roles | target.roles)
        refusal = self._admission.refusal(target)
        if row:
            self._rows.meet_again(row.id, target, referrer, refusal)
            if refusal is None:
                self._offer(row.id)
            return Known(row.id, target.depth, target.roles)
        (id,) = self._insert({key: target.url}, site_of(target.url), target, referrer, refusal)
        return Known(id, target.depth, target.roles)

    def unknown(self, urls: Iterable[str], depth: Depth) -> Iterator[str]:
        """Those of `urls` that links at `depth` would add to the queue."""
        for url in urls:
            is_new = url not in self._recent and not self._rows.find(url_key(url))
            if is_new and not self._admission.refusal(Target(0, url, depth, LINK)):
                yield url

    def _improve(self, first: Row, roles: Roles, depth: Depth, referrer: int | None) -> None:
        """Give a row more roles or a lower depth, and pass that on along its links and redirects."""
        pending: deque[tuple[Row | int, Roles, Depth, int | None]] = deque([(first, roles, depth, referrer)])
        while pending:
            row, roles, depth, referrer = pending.popleft()
            row = row if isinstance(row, Row) else self._rows.get(row)  # only now, as it may have improved meanwhile
            better = row._replace(roles=row.roles | roles, depth=min(row.depth, depth))
            if better == row or not better.roles.is_any:  # an old link must not bring back what is forgotten
                continue
            self._rows.improve(better, referrer)
            if row.state == State.SAVED:
                self.late_pages.consider(better)
            if better.roles != row.roles or not _still_lacks_evidence(better):
                self._reconsider(better, is_nearer=better.depth < row.depth)
            if row.state == State.REDIRECTED:
                passed_on, steps = better.roles, self._rows.leads(row.id)
            elif better.depth < row.depth:
                passed_on, steps = Roles(), self._rows.shortcuts(row.id, better.depth)
            else:
                continue
            pending += ((abs(step), passed_on, better.depth + (step > 0), row.id) for step in steps)

    def _reconsider(self, row: Row, *, is_nearer: bool) -> None:
        if ticket := self._schedule.tickets.get(row.id):
            ticket.target = replace(ticket.target, roles=row.roles, depth=row.depth)
            if is_nearer and row.id in ticket.host.waiting:
                self._schedule.put(ticket)
        elif row.state == State.QUEUED:
            if is_nearer and not row.is_held:
                self._offer(row.id)
        elif row.state in _REFUSED and is_revivable(row.rule):
            self._judge_again(row)

    # Asking again

    def requeue(self, id: int) -> None:
        """Fetch it again, as its row now stands; if it is on its way already, once that is over."""
        if ticket := self._schedule.tickets.get(id):
            ticket.then = ticket.then or Then.REQUEUE
        else:
            self._rows.requeue(id)
            if self._rows.get(id).roles.is_any:
                self._offer(id)

    def _offer(self, id: int) -> None:
        target, attempts = self._rows.target(id)
        self._schedule.offer(target, site_of(target.url), attempts)

    def forget(self, id: int) -> None:
        self._rows.forget(id)
        self._recent.clear()

    def depths_have_risen(self) -> None:
        self._recent.clear()

    def forget_all(self) -> None:
        """For a run from the start. Nothing may have been handed out yet."""
        self._rows.forget_all()
        self._recent.clear()
        self._schedule.clear()
        self._admission.budget.start_over()

    # Judging again

    def review(self, *, settings_changed: bool) -> Iterator[None]:
        """Judge again what was skipped, as the scope has changed; new settings also prune the queue.

        Yields after each row, so that the caller can spread a million of them over the crawl.
        """
        admission = self._admission
        more = (State.SET_ASIDE, State.FAILED, State.QUEUED, State.ABSENT) if settings_changed else ()
        need_tokens: set[int] = set()
        for id in self._rows.ids_to_review(State.SKIPPED, *more):
            yield
            row = self._rows.get(id)
            if row.state == State.QUEUED:
                refusal = None if id in self._schedule.tickets else admission.refusal(self._rows.target(id)[0])
                if refusal:
                    self._rows.refuse(id, refusal)
            elif row.state in (State.SET_ASIDE, State.FAILED):
                refusal = admission.refusal(Target(row.id, row.url, row.depth, row.roles))
                if refusal and refusal.rule not in PAGE_LIMITS:  # it is not wanted now, and so not missing
                    self._rows.refuse(id, refusal)
                elif row.state == State.SET_ASIDE and admission.is_released(row.url):
                    self._judge_again(row)
            elif row.rule == Reason.ACTION and lacks_token(row.url):
                if admission.actions.is_released(row.url):
                    need_tokens.add(id)
            elif row.state in _REFUSED and row.rule and (settings_changed or is_revivable(row.rule)):
                self._judge_again(row)
        self._find_tokens_again(need_tokens)
        yield from self._review_skipped_links()

    def _review_skipped_links(self) -> Iterator[None]:
        rows = self._rows
        self.rules_have_changed()
        for page, _, before in skipped_links.of_all_pages(rows.database):
            links, skipped = [(from_bits(each.roles), each.urls) for each in before.groups], replace(before, groups=[])
            if steps := self._meet(rows.target(page)[0], links, skipped):
                rows.add_links(page, steps)
            if skipped != before:
                skipped_links.save(rows.database, page, skipped)
            yield

    def rules_have_changed(self) -> None:
        """The scope has, or a robots.txt. What was refused before is for `review`."""
        self._sieve.forget()

    def _find_tokens_again(self, ids: set[int]) -> None:
        """These actions were stored without their tokens, so the pages that hold them must be read once more."""
        for source in self._rows.sources_of(ids):
            self._rows.drop_validators(source)
            self.requeue(source)
        for id in ids:
            self.forget(id)

    def revive_pages(self) -> Iterator[None]:
        """Queue again what was past a limit of pages, but not far more than there is room for now."""
        self.late_pages.revive()
        budget = self._admission.budget
        room = 0 if budget.in_all.is_spent else 2 * budget.in_all.left + 1000
        for id in self._rows.ids_past_max_pages(budget.spent_sites) if room else ():
            yield
            if budget.in_all.is_spent or room <= 0:
                return
            if (row := self._rows.get(id)).state == State.SKIPPED:
                room -= self._judge_again(row)

    def _judge_again(self, row: Row) -> bool:
        """True if it is queued now."""
        refusal = self._admission.refusal(Target(row.id, row.url, row.depth, row.roles))
        if refusal is None:
            self.requeue(row.id)
        elif (refusal.state, refusal.rule) != (row.state, row.rule):
            self._rows.refuse(row.id, refusal)
        return refusal is None


def _still_lacks_evidence(row: Row) -> bool:
    """For a row that has come nearer, as all of a site's views do when a link to its sitemap's pages turns up."""
    is_undecided = row.rule in (Reason.UNSAMPLED, Reason.VIEW)
    return is_undecided and waits(Target(row.id, row.url, row.depth, row.roles, in_doubt=True))


def _marked_first(links: Links) -> Links:
    """So that a URL whose mark binds is never queued as a plain link; and parts before pages, for their depth."""
    return sorted(links, key=lambda each: (not each[0].signs, each[0].link)) if len(links) > 1 else links


def _depth_from(source: Target, way: Roles) -> Depth:
    if way.embedded:
        return source.depth
    if not (way.listed or way.sitemap):
        return source.depth + 1
    # A sitemap's contents have a depth only if the sitemap is the entry, or is listed by one that is.
    if source.depth == 0 and not source.roles.guess:
        return 0 if way.sitemap else 1
    return UNLINKED
