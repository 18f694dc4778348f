"""A redirect's target is queued work like any other, so it meets scope, robots.txt and the seen set."""

import msgspec

from crawler import limits
from crawler.frontier.graph import Graph
from crawler.model import Call, Job, Outcome, Reason, Result, State
from crawler.store.rows import Row, Rows
from crawler.urls import origin_of, request_key

_SETS_COOKIE = "sets a cookie"


def follow(job: Job, outcome: Outcome, rows: Rows, graph: Graph) -> tuple[Result, int | None]:
    """The redirect's own result, and the id of a row to ask for again once that is recorded."""
    if job.hops >= limits.REDIRECTS:
        return Result(State.FAILED, Reason.BAD_REDIRECT, f"more than {limits.REDIRECTS} redirects"), None
    result = Result(State.REDIRECTED, "", _SETS_COOKIE if outcome.cookies else "")
    call = _call_after(job, outcome)
    target = rows.find(request_key(outcome.location, call))
    if target and (loop := _way_back(target, job, rows)) is not None:
        # Asking again can end differently only with a new cookie, or under another spelling of the URL.
        if outcome.cookies or target.url != outcome.location or any(row.detail == _SETS_COOKIE for row in loop):
            rows.set_hop(target.id, outcome.location, job.hops + 1)
            return result, target.id
        return Result(State.FAILED, Reason.BAD_REDIRECT, "redirect loop"), None
    hop = Job(0, outcome.location, job.depth, job.roles, hops=job.hops + 1, barren=job.barren, call=call)
    rows.set_links(job.id, [-graph.add(hop, job.id)[0]])
    return result, None


def _way_back(start: Row, job: Job, rows: Rows) -> list[Row] | None:
    """The redirects that lead from `start` to `job`, if any do."""
    chain: list[Row] = []
    row: Row | None = start
    while row and len(chain) <= limits.REDIRECTS:
        if row.id == job.id:
            return chain
        if row.state != State.REDIRECTED:
            break
        chain.append(row)
        row = rows.find(request_key(row.location or "", None))
    return None


def _call_after(job: Job, outcome: Outcome) -> Call | None:
    call = job.call
    if call is None:
        return None
    if call.method not in ("GET", "HEAD") and outcome.status not in (307, 308):
        headers = {name: value for name, value in call.headers.items() if name != "Content-Type"}
        call = msgspec.structs.replace(call, method="GET", body=b"", headers=headers)
    here = origin_of(job.url)
    if origin_of(outcome.location) not in (here, here.replace("http:", "https:", 1)):
        headers = {name: value for name, value in call.headers.items() if name == "Content-Type"}
        call = msgspec.structs.replace(call, headers=headers)
    return call
