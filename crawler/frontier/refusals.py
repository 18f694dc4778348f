"""Reading an answer as far as `policy.limiters` needs it, to tell a limiter's refusal from a page."""

import sys

from crawler.fetch.body import content_of
from crawler.frontier.graph import Graph
from crawler.frontier.schedule import Ticket
from crawler.model import HTML_TYPES, Response, Visit
from crawler.policy.doubt import LONGEST_NOTICE
from crawler.policy.limiters import Text
from crawler.read import Unreadable, reading, visible_text
from crawler.read.html import Document
from crawler.read.rate_limits import says_to_wait


def unmasked(ticket: Ticket, visit: Visit, graph: Graph) -> Visit:
    """The visit as it is, or with a problem if it is a refusal that has the status of a page."""
    response, limiter = visit.response, ticket.host.limiter
    asks_to_wait, text = says_to_wait(response.headers), None
    if asks_to_wait and visit.facts and "retry-after" not in response.headers and not limiter.always_asks:
        text = _text_of(ticket.target.url, response)
    visit = limiter.unmasked(ticket.target, ticket.purpose, visit, asks_to_wait=asks_to_wait, text=text)
    while limiter.mistaken:
        graph.take_back(limiter.mistaken.pop())
    return visit


def _text_of(url: str, response: Response) -> Text:
    body, kind = response.body, response.content_type
    if body.size > LONGEST_NOTICE or not (kind in HTML_TYPES or kind.endswith(("json", "/plain", "/xml"))):
        return Text(url, sys.maxsize)  # no limiter refuses with a picture or a book
    if kind in HTML_TYPES:
        try:
            with reading():
                page = Document.from_bytes(url, content_of(body), response.headers.get("content-type", ""))
                return Text(visible_text.wording(page), sum(map(len, visible_text.visible_runs(page))))
        except Unreadable:
            pass
    return Text(body.digest, body.size)
