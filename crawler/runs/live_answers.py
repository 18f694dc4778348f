"""Answering a spider's questions in a crawl: from the folder if this run has the answer, or else by the frontier.

A row stores only digests of its request. The request itself is put back on its way to the pool, for as long as the
spider waits for it, so a row that nobody waits for is never sent.
"""

import asyncio
import contextlib
from typing import NamedTuple

from msgspec.structs import replace

from crawler.errors import CrawlerError, DamagedFile
from crawler.fetch.body import content_of
from crawler.model import (
    Body,
    Call,
    Cause,
    Decision,
    Purpose,
    Reason,
    Request,
    Response,
    Settled,
    State,
    Stop,
    Target,
    Visit,
)
from crawler.policy.decide import UNCHANGED
from crawler.runs.engine import Engine
from crawler.runs.new_items import Closing, NewItems
from crawler.runs.saved_answers import SavedAnswers, with_cookies
from crawler.runs.scraping import saved_visit
from crawler.spider.answers import Answer, Question, Refused, Unanswered
from crawler.store.answers import AnswerLog
from crawler.store.folder import CrawlFolder
from crawler.urls import origin_of, request_key, site_of

_LOOK_SECONDS = 0.1
_MOST_ENTRIES = 100  # that the folder lists as such
_UNWANTED = Response(problem=Reason.INTERNAL, detail="nobody waits for it")
_NOT_ASKED = Decision(State.ABSENT)
_MISLED = Stop(Cause.WRONG, "the spider was given an answer that later proved false, and must be run over the true one")
_NO_PAGE = Stop(Cause.ENTRY, "none of the spider's requests got a page")
_NO_REQUEST = Stop(Cause.ENTRY, "the spider sent no request; check its start_urls or start(), and its allowed_domains")


class _Wait(NamedTuple):
    question: Question
    visit: asyncio.Future[Visit]


class LiveAnswers(SavedAnswers):
    def __init__(self, folder: CrawlFolder, log: AnswerLog, engine: Engine, new_items: NewItems) -> None:
        super().__init__(folder, log)
        self._wake = engine.wake
        self._frontier = frontier = engine.frontier
        self._visit = engine.visit
        self._new_items = new_items
        self._waits: dict[int, _Wait] = {}
        self._cookies: dict[int, list[tuple[str, str]]] = {}  # of the latest try, by row
        self._headers: dict[str, dict[str, str]] = {}  # of each origin's latest GET
        self._mistakes: dict[int, str] = {}
        self._entries: list[str] = []
        self._has_a_page = self._was_misled = self._has_gaps = self._is_replaying = False
        frontier.on_refusal = self._refused
        for id in self._rows.ids_still_wanted():  # the spider will ask, if it still wants them
            frontier.schedule.recall(id)
            frontier.graph.forget(id)

    # The spider's side

    async def answer(self, question: Question) -> Answer:
        if question.delay and not self._is_replaying:
            await asyncio.sleep(question.delay)
        call, id, record = self._find(question)
        if not question.source and len(self._entries) < _MOST_ENTRIES:
            self._entries.append(request_key(question.url, call))
            self._folder.database.set("entries", self._entries)
        if question.call.method == "GET":
            self._headers[origin_of(question.url)] = question.call.headers
        if record and record.rule == Reason.ANSWER_LOST:
            self._has_gaps = True
            raise Unanswered
        visit = None
        if record and record.call == call:
            with contextlib.suppress(DamagedFile):  # fetching it finds that too, and mends it
                visit = self._visit_of(record)
        self._is_replaying = visit is not None
        if not visit:
            if question.turn and question.roles.named:  # an action is refused without a request
                await question.turn()
                if not (id or call.repeat):  # the same request may have taken the row meanwhile
                    call, id, _ = self._find(question)
            if id:  # or the frontier would take it for one that it has dealt with
                self._frontier.graph.forget(id)
            target = Target(0, question.url, question.depth, question.roles, call=call)
            self._note_asked(id := self._frontier.graph.add(target, question.source or None).id)
        if question.is_redirect:
            self._rows.set_redirect(question.source, id)
        visit = visit or await self._fetch(id, question)
        self.answered += 1
        self._has_a_page |= 0 < visit.response.status < 400
        return Answer(id, visit)

    async def _fetch(self, id: int, question: Question) -> Visit:
        schedule = self._frontier.schedule
        if id not in schedule.tickets and (row := self._rows.get(id)).state != State.QUEUED:
            raise Refused(row.rule)
        if schedule.host(site_of(question.url)).stop:
            self._has_gaps = True
            raise Unanswered
        self._waits[id] = wait = _Wait(question, asyncio.get_running_loop().create_future())
        self._wake()
        try:
            return await wait.visit
        finally:
            self._waits.pop(id, None)

    def blame(self, id: int, mistake: str) -> None:
        if not id:  # no page can fail for it
            raise CrawlerError(mistake)
        self._mistakes.setdefault(id, mistake)

    def are_items_sound(self, closed_early: str) -> bool:
        self._new_items.note_closing(Closing(closed_early, self._kept))
        return not (self._has_gaps or self._lack()) and self._new_items.are_sound(self._mistakes)

    # The engine's side

    async def visit(self, request: Request) -> Visit:
        """Cookies are the spider's own business, so the crawl's jar is not shown them."""
        if wait := self._waits.get(request.id):
            request = replace(request, call=wait.question.call, referrer="")
        elif request.id:
            return Visit(_UNWANTED)
        elif request.purpose is Purpose.SECOND_LOOK:
            request = replace(request, call=Call(headers=self._headers.get(origin_of(request.url), {})))
        visit = await self._visit(request)
        if not (visit.response.cookies or request.id in self._cookies):
            return visit
        if request.id:
            self._cookies[request.id] = visit.response.cookies
        return with_cookies(visit, Response())

    async def after_decision(self, settled: Settled) -> Settled:
        target, visit, decision = settled
        response = replace(visit.response, cookies=self._cookies.pop(target.id, []))
        if visit.response is _UNWANTED or target.id not in self._waits:  # the frontier queued it by itself
            if target.id in self._waits:
                self._frontier.graph.requeue(target.id)
            elif self._was_asked(target.id):
                self._was_misled = True
            return Settled(target, visit, _NOT_ASKED)
        if response.body.spool:
            response = replace(response, body=Body(content_of(response.body)))
        if decision.state is not State.SAVED:
            self._log.put(target.id, response)
        else:
            self._log.put(target.id, Response(cookies=response.cookies) if response.cookies else None)
        if decision is not UNCHANGED:
            self._end_wait(target.id, Visit(response, rendered=visit.rendered))
        elif saved := saved_visit(self._folder, self._frontier.graph, target.id):
            timed = replace(saved, response=replace(saved.response, latency=response.latency))  # for AutoThrottle
            self._end_wait(target.id, with_cookies(timed, response))
            return Settled(target, replace(visit, response=replace(saved.response, status=304)), decision)
        return settled

    def _refused(self, id: int, refusal: Decision) -> None:
        self._end_wait(id, Refused(refusal.reason))

    def _end_wait(self, id: int, outcome: Visit | Exception) -> None:
        wait = self._waits.pop(id, None)
        if wait is None or wait.visit.done():
            return
        if isinstance(outcome, Exception):
            wait.visit.set_exception(outcome)
        else:
            wait.visit.set_result(outcome)

    async def watch(self) -> None:
        """While the spider runs, the engine never counts itself idle. This does what it would then have done."""
        frontier, schedule = self._frontier, self._frontier.schedule
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            for id, wait in list(self._waits.items()):
                if schedule.host(site_of(wait.question.url)).stop:
                    self._has_gaps = True
                    self._end_wait(id, Unanswered())
            if not (schedule.in_flight or frontier.has_settled) and schedule.wake_at() is None:
                frontier.find_more(is_the_end=False)
            self._wake()

    def finish(self) -> Stop | None:
        """Once every page is saved. Gives what keeps the run from counting as finished."""
        for id, mistake in self._mistakes.items():
            self._rows.blame(id, mistake)
        return self._lack()

    def _lack(self) -> Stop | None:
        if self._was_misled:
            return _MISLED
        if self._has_a_page:
            return None
        return _NO_PAGE if self._entries else None if self._rows.has_items() else _NO_REQUEST
