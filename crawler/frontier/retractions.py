"""Retracting an answer that proved false, and then what only it led to.

The row is queued again at once. The rows that it led to are noted in the folder as loose, and are judged when the
crawl has nothing else to do, since the true answer may well lead to them too.
"""

import heapq
from collections.abc import Callable, Collection

from crawler.frontier.graph import Graph
from crawler.frontier.schedule import Schedule, Then
from crawler.model import UNLINKED, Depth, State
from crawler.policy.budget import PageBudget
from crawler.store.provisional import Provisional
from crawler.store.rows import Row, Rows
from crawler.store.saver import UNSAVED_ANSWERS

_LOOSE = "loose"  # in the meta table


class Retractions:
    def __init__(
        self,
        rows: Rows,
        provisional: Provisional,
        graph: Graph,
        schedule: Schedule,
        budget: PageBudget,
        withdraw: Callable[[int], bool],
    ) -> None:
        """`withdraw` removes a row's copy, and says whether that had counted toward max_pages."""
        self._rows = rows
        self._provisional = provisional
        self._graph = graph
        self._schedule = schedule
        self._budget = budget
        self._withdraw = withdraw

    def retract_all(self, fingerprint: int, *, spared: Collection[int] = ()) -> None:
        ids = (id for id in self._provisional.rows_with(fingerprint) if id not in spared)
        self.retract([id for id in ids if not self._is_true_entry(id, fingerprint)])

    def _is_true_entry(self, id: int, fingerprint: int) -> bool:
        """A site that has gone wrong may give its home page for every URL."""
        if not self._rows.get(id).roles.entry or self._provisional.has(id):
            return False
        pages = (self._rows.target(step)[0] for step in self._rows.leads(id) if step > 0)
        return any(page.copy and page.copy.fingerprint != fingerprint for page in pages)

    def retract(self, ids: list[int]) -> None:
        loose: list[int] = []
        pending = ids[::-1]
        while pending:
            led_to = self._retract(self._rows.get(pending.pop()))
            loose += (row.id for row in led_to)
            pending += (row.id for row in led_to if row.hops)  # the same answer, a step further on
        self._loosen(loose)

    def resume(self) -> None:
        """The last run may have committed the links of an answer, and then lost the answer."""
        rows = self._rows
        for id in rows.database.get(UNSAVED_ANSWERS, []):
            self.loosen_links_of(id)
            if rows.target(id)[0].copy is None:
                rows.set_links(id, [])
        rows.database.set(UNSAVED_ANSWERS, [])

    def lose_copy(self, id: int) -> None:
        """Its file is damaged. An answer that awaited a second look now has nothing to be compared with."""
        if self._provisional.has(id):
            self.retract([id])
        self._rows.distrust_copy(id)
        self._graph.requeue(id)

    def loosen_links_of(self, id: int) -> None:
        """Its next answer may no longer lead where the last did."""
        self._loosen([row.id for row in self._reached_from(id)])

    def _loosen(self, ids: list[int]) -> None:
        if ids:
            database = self._rows.database
            database.set(_LOOSE, sorted({*database.get(_LOOSE, []), *ids}))

    def _retract(self, row: Row) -> list[Row]:
        """Gives the rows to which it was the way."""
        rows, id = self._rows, row.id
        if ticket := self._schedule.tickets.get(id):
            if ticket.is_answered:
                ticket.then = Then.RETRACT
                self._provisional.add(id)  # in case the run ends first
            return []
        if not row.is_held and (row.state in (State.QUEUED, State.SKIPPED) or not row.roles.is_any):
            return []
        led_to, is_new = [], rows.history.is_new(id)
        if row.is_held:
            self._provisional.note(id, None)
            self._budget.give_back(id, row.url)
        elif is_new or (row.state != State.SAVED and self._provisional.has(id)):
            led_to = self._reached_from(id)
            if is_new:
                self._unsave(id)
            rows.unanswer(id)
        else:  # its copy stays until the next answer has been compared with it
            self._provisional.note(id, None)
            rows.drop_validators(id)
        self._graph.requeue(id)
        return led_to

    def ask_again(self, id: int) -> bool:
        """For a page that has since given another answer. False if none of its answers is recorded yet."""
        if is_saved := self._rows.get(id).state == State.SAVED:
            self._graph.requeue(id)
        return is_saved

    def _reached_from(self, id: int) -> list[Row]:
        return [row for step in self._rows.leads(id) if (row := self._rows.get(abs(step))).referrer == id != row.id]

    def _unsave(self, id: int) -> None:
        if self._withdraw(id):
            self._budget.refund(self._rows.get(id).url)

    def tidy(self) -> None:
        """Give each loose row, and all beyond it, its true depth; and forget those that nothing leads to."""
        rows = self._rows
        if not (noted := rows.database.get(_LOOSE)):
            return
        pending = [row for row in map(rows.get, noted) if row.roles.is_any and not self._is_led_to_by_referrer(row)]
        loose: dict[int, Row] = {}
        while pending:
            if (row := pending.pop()).id not in loose:
                loose[row.id] = row
                pending += self._reached_from(row.id)
        for id, (depth, referrer) in self._shortest_ways(loose).items():
            if depth < UNLINKED or not self._is_known_otherwise(loose[id]) or loose[id].roles.listed:
                rows.set_way(id, depth, referrer)
            del loose[id]
        for id in loose:
            self._unsave(id)
            self._graph.forget(id)
        self._graph.depths_have_risen()
        if any(row.roles.listed for row in loose.values()):  # as the row that redirected to it was, or in truth?
            for id in rows.sitemaps():
                rows.drop_validators(id)
                self._graph.requeue(id)
        rows.database.set(_LOOSE, [])

    def _is_led_to_by_referrer(self, row: Row) -> bool:
        if row.referrer is None:
            return True
        leads, depth = self._rows.leads(row.referrer), self._rows.get(row.referrer).depth
        return (row.id in leads and row.depth == depth + 1) or (-row.id in leads and row.depth == depth)

    def _is_known_otherwise(self, row: Row) -> bool:
        is_named = row.roles.listed or row.roles.sitemap or row.roles.entry or row.roles.guess
        history = self._rows.history
        return (is_named and not row.hops) or not (history.is_newly_met(row.id) or history.was_forgotten(row.id))

    def _shortest_ways(self, loose: dict[int, Row]) -> dict[int, tuple[Depth, int]]:
        """The depth and the referrer of each row that is still a part of the crawl."""
        ways = [(UNLINKED, id, row.referrer or 0) for id, row in loose.items() if self._is_known_otherwise(row)]
        for source, depth, leads in self._rows.all_leads() if loose else ():
            if source not in loose:
                ways += ((depth + (step > 0), abs(step), source) for step in leads if abs(step) in loose)
        heapq.heapify(ways)
        found: dict[int, tuple[Depth, int]] = {}
        while ways:
            depth, id, source = heapq.heappop(ways)
            if id not in found:
                found[id] = depth, source
                for step in self._rows.leads(id):
                    if abs(step) in loose:
                        heapq.heappush(ways, (depth + (step > 0), abs(step), id))
        return found
