"""A redirect's target is queued work like any other, so it meets scope, robots.txt and the seen set."""

from msgspec.structs import replace

from crawler.frontier.graph import Graph
from crawler.model import Call, Reason, Response, State, Target
from crawler.read import referrers
from crawler.store.rows import Row, Rows
from crawler.urls import origin_of, request_key


class Redirects:
    def __init__(self, rows: Rows, graph: Graph) -> None:
        self._rows = rows
        self._graph = graph

    def is_futile(self, source: Target, response: Response) -> bool:
        """Going round a loop again can end differently only with a new cookie, or by another spelling of the URL."""
        loop = self._loop(source, response)
        if not loop or response.cookies or loop[0].url != response.location:
            return False
        return not any(row.rule == Reason.COOKIE_REDIRECT for row in loop[:-1])

    def follow(self, source: Target, response: Response) -> None:
        if loop := self._loop(source, response):
            id = loop[0].id
            self._rows.set_hop(id, response.location, source.hops + 1)
            self._graph.requeue(id)
        else:
            call = _call_after(source, response)
            hop = Target(0, response.location, source.depth, source.roles, source.hops + 1, source.in_doubt, call)
            id = self._graph.add(replace(hop, referrer=source.referrer), source.id).id
        if withheld := source.withheld | referrers.of_headers(response.headers):
            self._graph.withhold([id], withheld)
        self._rows.set_redirect(source.id, id)

    def _loop(self, source: Target, response: Response) -> list[Row]:
        """The rows from where `source` redirects to, back to `source`, if their redirects lead there."""
        start = self._rows.find(request_key(response.location, _call_after(source, response)))
        ids = self._rows.chain(start.id) if start else []
        if source.id not in ids:
            return []
        loop = [self._rows.get(id) for id in ids[: ids.index(source.id) + 1]]
        return loop if all(row.state == State.REDIRECTED for row in loop[:-1]) else []


class LeftToTheSpider(Redirects):
    """For a spider that is shown each redirect, and asks for its target itself."""

    def is_futile(self, source: Target, response: Response) -> bool:
        return False

    def follow(self, source: Target, response: Response) -> None:
        self._rows.set_redirect(source.id, None)


def _call_after(source: Target, response: Response) -> Call | None:
    call = source.call
    if call is None:
        return None
    if call.repeat or call.method not in ("GET", "HEAD"):
        # A form has changed something, so where it leads is asked for again, though that was seen before.
        call = replace(call, repeat=str(source.id))
    if call.method not in ("GET", "HEAD") and response.status not in (307, 308):
        headers = {name: value for name, value in call.headers.items() if name != "Content-Type"}
        call = replace(call, method="GET", body=b"", headers=headers)
    here = origin_of(source.url)
    if origin_of(response.location) not in (here, here.replace("http:", "https:", 1)):
        headers = {name: value for name, value in call.headers.items() if name == "Content-Type"}
        call = replace(call, headers=headers)
    return call
