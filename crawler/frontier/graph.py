"""The seen set: every URL met, how it was met, and its depth by the fewest clicks.

Answers arrive in any order, so a URL may be met first by a long path. When a shorter one turns up, the new
depth spreads along the saved links, and whatever had been too deep is queued.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from crawler.frontier.budget import PAST_MAX_PAGES, PageBudget
from crawler.frontier.schedule import Schedule
from crawler.model import UNLINKED, Call, Job, Outcome, Reason, Result, Role, State
from crawler.policy.scope import Scope
from crawler.policy.tokens import lacks_token
from crawler.store.rows import Row, Rows
from crawler.urls import is_plain_get, request_key, site_of, url_key

_CACHED = 30_000
_REVIVABLE = (State.SKIPPED, State.ABSENT)
# Decided when the URL's turn came, or by its answer: meeting it again changes nothing.
_SETTLED = (Reason.ROBOTS, Reason.MAX_FILE_SIZE, Reason.STREAM, Reason.PRIVATE_ADDRESS)

Known = tuple[int, int, int]  # id, depth, roles


class Graph:
    def __init__(self, rows: Rows, scope: Scope, schedule: Schedule, budget: PageBudget) -> None:
        self._budget = budget
        self._rows = rows
        self._scope = scope
        self._schedule = schedule
        self._once_more: set[int] = set()
        self._recent: dict[str, Known] = {}

    def add_links(self, job: Job, outcome: Outcome) -> None:
        targets: list[int] = []
        # Marked links come first, so that the same URLs are never queued as plain links.
        for role, urls in sorted(outcome.links.items(), reverse=True):
            depth = _depth_from(job, role)
            ids = self._add_all(urls, role, depth, job)
            if role & (Role.LINK | Role.MARKS):
                targets += ids
            elif role & Role.EMBEDDED:
                targets += [-id for id in ids]
        asked: set[int] = set()
        for url, call, role in outcome.requests:
            id = self._add_all([url], role, job.depth + 1, job, call)[0]
            # In a refresh, a list may hand new values to the callback of a page that has not changed itself.
            if job.validators is not None and id not in asked and self._rows.change_call(id, job.id, call):
                self.requeue(id)
            asked.add(id)
        targets += asked
        if targets or job.validators is not None:
            self._rows.set_links(job.id, targets)

    def _add_all(self, urls: list[str], role: int, depth: int, source: Job, call: Call | None = None) -> list[int]:
        recent = self._recent if call is None or is_plain_get(call) else {}  # the cache knows only URLs
        if len(recent) > _CACHED:
            recent.clear()
        ids = []
        for url in urls:
            known = recent.get(url)
            if known is None or known[1] > depth or role & ~known[2]:
                known = recent[url] = self.add(Job(0, url, depth, role, barren=source.barren, call=call), source.id)
            ids.append(known[0])
        return ids

    def unknown(self, urls: Iterable[str], depth: int) -> Iterator[str]:
        """Those of `urls` that links at `depth` would add to the queue."""
        for url in urls:
            new = url not in self._recent and not self._rows.find(url_key(url))
            if new and not self._scope.refusal(url, Role.LINK, depth):
                yield url

    def add_entries(self, entries: Iterable[tuple[str, Call | None]]) -> None:
        for url, call in entries:
            self.add(Job(0, url, 0, Role.ENTRY, call=call), None)

    def add(self, job: Job, referrer: int | None) -> Known:
        key = request_key(job.url, job.call)
        if row := self._rows.find(key):
            return self._improve(row, job.roles, job.depth, referrer)
        site = site_of(job.url)
        refusal = self._refusal(job.url, job.roles, job.depth, redirected=job.hops > 0)
        job.id = self._rows.add(key, site, job, referrer, refusal)
        if refusal is None:
            self._schedule.offer(job, site)
        return job.id, job.depth, job.roles

    def _refusal(self, url: str, roles: int, depth: int, *, redirected: bool = False) -> Result | None:
        refusal = self._scope.refusal(url, roles, depth, redirected=redirected)
        if refusal is None and self._budget.spent and not roles & Role.EMBEDDED:
            refusal = PAST_MAX_PAGES
        return unless_guessed(roles, refusal) if refusal else None

    def _improve(self, first: Row, roles: int, depth: int, referrer: int | None) -> Known:
        known = (first.id, min(first.depth, depth), first.roles | roles)
        pending = deque([(first, roles, depth, referrer)])
        while pending:
            row, roles, depth, referrer = pending.popleft()
            row = row if row is first else self._rows.get(row.id)  # it may have improved while it waited
            roles, depth = row.roles | roles, min(row.depth, depth)
            if (roles, depth) == (row.roles, row.depth):
                continue
            self._rows.improve(row.id, roles, depth, referrer)
            self._reconsider(row, roles, depth)
            if depth < row.depth or row.state == State.REDIRECTED:
                passed_on = roles if row.state == State.REDIRECTED else 0
                for target in self._rows.links(row.id):
                    next_row = self._rows.get(abs(target))
                    next_depth = depth + (target > 0)
                    if next_depth < next_row.depth or passed_on & ~next_row.roles:
                        pending.append((next_row, passed_on, next_depth, row.id))
        return known

    def _reconsider(self, row: Row, roles: int, depth: int) -> None:
        schedule = self._schedule
        if held := schedule.held.get(row.id):
            held.roles, held.depth = roles, depth
            site = schedule.site(site_of(row.url))
            if depth < row.depth and row.id in site.waiting:
                schedule.put(site, held)
        elif row.state == State.QUEUED:
            if depth < row.depth:
                schedule.offer(self._rows.job(row.id), site_of(row.url))
        elif row.state in _REVIVABLE and row.reason not in _SETTLED:
            self._judge_again(row, roles, depth)

    def release(self, job: Job) -> None:
        """The job's result is in the database."""
        self._schedule.held.pop(job.id, None)
        if job.id in self._once_more:
            self._once_more.remove(job.id)
            self.requeue(job.id)

    def requeue(self, id: int) -> None:
        """Fetch it again, as its row now stands; if it is on its way already, once that is over."""
        if id in self._schedule.held:
            self._once_more.add(id)
            return
        self._rows.requeue(id)
        job = self._rows.job(id)
        self._schedule.offer(job, site_of(job.url))

    def review(self, *, settings_changed: bool) -> Iterator[None]:
        """Judge again what was skipped, as the scope has changed; new settings also prune the queue.

        Yields after each row, so that the caller can spread a million of them over the crawl.
        """
        more = (State.SET_ASIDE, State.QUEUED, State.ABSENT) if settings_changed else ()
        for id in self._rows.ids_to_review(State.SKIPPED, *more):
            yield
            row = self._rows.get(id)
            if row.state == State.QUEUED:
                if id not in self._schedule.held and (refusal := self._scope.refusal(row.url, row.roles, row.depth)):
                    self._rows.set_state(id, unless_guessed(row.roles, refusal))
            elif row.state == State.SET_ASIDE:
                if self._scope.released(row.url):
                    self._judge_again(row, row.roles, row.depth)
            elif row.referrer and lacks_token(row.url) and self._scope.actions.is_released(row.url):
                self._rows.forget(id)
                self._rows.drop_validators(row.referrer)
                self.requeue(row.referrer)
            elif row.state in _REVIVABLE and row.reason and (settings_changed or row.reason not in _SETTLED):
                self._judge_again(row, row.roles, row.depth)

    def revive_pages(self) -> Iterator[None]:
        """Queue again what was past max_pages, but not far more than there is room for now."""
        room = 0 if self._budget.spent else 2 * self._budget.left + 1000
        for id in self._rows.ids_past_max_pages() if room else ():
            yield
            if self._budget.spent or room <= 0:
                return
            if (row := self._rows.get(id)).state == State.SKIPPED:
                room -= self._judge_again(row, row.roles, row.depth)

    def _judge_again(self, row: Row, roles: int, depth: int) -> bool:
        """True if it is queued now."""
        if (refusal := self._refusal(row.url, roles, depth)) is None:
            self.requeue(row.id)
        elif (refusal.state, refusal.reason) != (row.state, row.reason):
            self._rows.set_state(row.id, refusal)
        return refusal is None


def unless_guessed(roles: int, result: Result) -> Result:
    """A guess that came to nothing is no error of the site's."""
    if roles != Role.GUESS:
        return result
    return Result(State.ABSENT, result.reason if result.state == State.SKIPPED else "")


def _depth_from(source: Job, role: int) -> int:
    if role & (Role.LINK | Role.MARKS):
        return source.depth + 1
    if role & Role.EMBEDDED:
        return source.depth
    if role == Role.NOFOLLOW:
        return 2 * UNLINKED
    # A sitemap's contents have a depth only if the sitemap is the entry, or is listed by one that is.
    if source.depth == 0 and not source.roles & Role.GUESS:
        return 0 if role == Role.SITEMAP else 1
    return UNLINKED
