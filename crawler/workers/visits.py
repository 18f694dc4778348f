"""All that the pool and its transports know of the fields of a request and a visit."""

from collections.abc import Hashable

from msgspec.structs import replace

from crawler.model import Reason, Request, Response, Visit


def key_of(request: Request) -> Hashable:
    """The same each time that the frontier hands this request out."""
    return request.id, request.url


def failure(reason: Reason, detail: str = "") -> Visit:
    return Visit(Response(problem=reason, detail=detail))


def spool_of(visit: Visit) -> str:
    return visit.response.body.spool


def with_spool(visit: Visit, path: str) -> Visit:
    return replace(visit, response=replace(visit.response, body=replace(visit.response.body, spool=path)))


def without_items(visit: Visit, why: str) -> Visit:
    """The page fails as a whole, as it does for any other error in the user's code."""
    return Visit(replace(visit.response, problem=Reason.USER_CODE, detail=why))


def naming_the_disk(visit: Visit, place: str) -> Visit:
    """Or the user would look for a full disk under the crawl folder."""
    response = visit.response
    return failure(Reason.DISK, f"{response.detail}, in {place}") if response.problem == Reason.DISK else visit
