"""Carrying out what `policy.doubt` says of each host's answers: holding them, probing, and taking results back."""

from collections.abc import Callable, Hashable
from functools import partial

from msgspec.structs import replace

from crawler import limits
from crawler.fetch.body import content_of, discard
from crawler.frontier.graph import Graph
from crawler.frontier.hosts import Hosts
from crawler.frontier.schedule import Host, Schedule, Ticket
from crawler.model import Purpose, Reason, Response, Target, Visit
from crawler.policy.admission import Admission
from crawler.policy.doubt import GAP, Answer, Ask, Believe, HostDoubts, Step
from crawler.policy.retry import status_line
from crawler.read import Unreadable, reading, visible_text
from crawler.read.html import Document
from crawler.store.rows import Rows
from crawler.urls import site_of

_MOST_HELD_BYTES = 32 * limits.MB
_CANDIDATES = 20  # for a probe; the first may be forms that were posted


class Doubts:
    def __init__(
        self,
        rows: Rows,
        schedule: Schedule,
        graph: Graph,
        hosts: Hosts,
        admission: Admission,
        believe: Callable[[Ticket, Visit], None],
    ) -> None:
        self._rows = rows
        self._schedule = schedule
        self._graph = graph
        self._hosts = hosts
        self._admission = admission
        self._believe = believe
        self._by_host: dict[Host, HostDoubts] = {}
        self._holding: dict[Host, int] = {}  # bytes
        self._unproven: list[int] = []
        self._last_saved = rows.last_saved(GAP)

    def _of(self, host: Host) -> HostDoubts:
        if (doubts := self._by_host.get(host)) is None:
            saved_page = partial(self._rows.a_saved_page, host.state.name)
            doubts = self._by_host[host] = HostDoubts(_wording_of, saved_page, partial(self._unmet_page, host))
            for target in self._last_saved:
                if site_of(target.url) == host.state.name and target.id not in self._schedule.held:
                    doubts.recall(target)
        return doubts

    def _unmet_page(self, host: Host) -> Target | None:
        """How it was met is forgotten, so its URL alone must show that it is no action."""
        pages = filter(self._admission.may_be_asked_twice, self._rows.unmet_pages(host.state.name, _CANDIDATES))
        return next((page for page in pages if not self._admission.actions.of_url(page.url)), None)

    def as_failure(self, ticket: Ticket, visit: Visit) -> Response | None:
        """The response with a problem, if it is one that the host has been found to give falsely."""
        return _doubted(visit) if self._of(ticket.host).is_false(ticket.target, visit, ticket.started_at) else None

    def consider(self, ticket: Ticket, visit: Visit, now: float) -> None:
        """For a URL's last answer. It is believed now or later, or else the URL is asked for again."""
        steps = None
        if not visit.response.problem and self._admission.may_be_asked_twice(ticket.target):
            steps = self._of(ticket.host).observe(Answer(ticket.target, visit, ticket.started_at, ticket))
        if steps is None:
            self._believe(ticket, visit)
            return
        self._do(ticket.host, steps, now)
        if sum(self._holding.values()) > _MOST_HELD_BYTES:
            self.settle_all(now)

    def is_awaiting(self, ticket: Ticket) -> bool:
        return self._of(ticket.host).is_awaiting(ticket.target.url)

    def probed(self, ticket: Ticket, visit: Visit, now: float) -> None:
        answer = Answer(ticket.target, visit, ticket.started_at, ticket)
        self._do(ticket.host, self._of(ticket.host).probed(answer, now), now)

    def settle_host(self, host: Host, now: float) -> None:
        """Nothing more is being asked of it."""
        if host in self._by_host and not host.stop:
            self._do(host, self._by_host[host].settle_all(is_chain=host.backlog().is_chain), now)

    def settle_all(self, now: float) -> None:
        for host in list(self._by_host):
            self.settle_host(host, now)

    def _do(self, host: Host, steps: list[Step], now: float) -> None:
        for step in steps:
            if isinstance(step, Believe):
                for answer in step.answers:
                    self._believe(answer.ticket, answer.visit)
            elif isinstance(step, Ask):
                target = replace(step.target, id=0, copy=None)
                self._schedule.put_urgent(Ticket(target, host, purpose=Purpose.PROBE))
            else:
                self._ask_again(step.held, step.recorded, now)
        self._note_what_is_held(host)

    def _ask_again(self, held: list[Answer], recorded: list[int], now: float) -> None:
        for id in recorded:
            self._graph.take_back(id)
        for answer in held:
            discard(answer.visit.response.body)
            if not self._hosts.will_retry(answer.ticket, _doubted(answer.visit), now):
                self._schedule.put(answer.ticket)  # its answer came before it could be known for a failure

    def _note_what_is_held(self, host: Host) -> None:
        """A kill drops the answers that are held. The first of their run is recorded already, so it is noted."""
        doubts = self._by_host[host]
        if doubts.held_bytes or doubts.unproven:
            self._holding[host] = doubts.held_bytes
        else:
            self._holding.pop(host, None)
        unproven = [id for each in self._holding for id in self._by_host[each].unproven]
        if unproven != self._unproven:
            self._unproven = unproven
            self._rows.database.set("unproven", unproven)


def _doubted(visit: Visit) -> Response:
    response = visit.response
    if response.location:
        what = f"a redirect to {response.location.partition('?')[0]}"
    elif visit.facts:
        what = f'the page "{visit.facts.title[:60]}"' if visit.facts.title else "one and the same body"
    else:
        what = status_line(response.status)
    return replace(response, problem=Reason.DOUBTED, detail=f"{what} for many URLs")


def _wording_of(target: Target, visit: Visit) -> Hashable:
    response = visit.response
    try:
        with reading():
            if visit.rendered:
                return visible_text.wording(Document(target.url, visit.rendered.decode()))
            content_type = response.headers.get("content-type", "")
            return visible_text.wording(Document.from_bytes(target.url, content_of(response.body), content_type))
    except Unreadable:
        return response.body.digest
