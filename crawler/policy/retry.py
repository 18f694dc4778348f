"""Which answers are worth asking for again, and when."""

from http import HTTPStatus
from random import Random

from crawler.model import NO_SERVER, Call, Reason, Response
from crawler.urls import range_of

_PASSING = (NO_SERVER - {Reason.TLS}) | {Reason.DROPPED, Reason.CUT_OFF, Reason.BAD_RESPONSE, Reason.DOUBTED}
_NEVER_SENT = NO_SERVER - {Reason.TIMED_OUT}
_IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})  # RFC 9110, section 9.2.2
DISGUISES = (200, 403)  # the statuses that limiters use in place of 429


def status_line(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"{status} (unknown status)"


def trouble_of(response: Response) -> str:
    """What is wrong with it, in words."""
    if response.problem == Reason.DOUBTED and response.detail:
        return response.detail
    return response.problem or status_line(response.status)


def is_refusal(response: Response) -> bool:
    """Whether it is taken to say that we ask too fast."""
    return response.status in DISGUISES if response.problem == Reason.DOUBTED else response.status == 429


def may_be_crowded_out(response: Response) -> bool:
    """Whether it is what a server does with a request beyond the number that it takes at a time."""
    return response.problem in (Reason.DROPPED, Reason.REFUSED) or (response.status == 503 and not response.problem)


def is_idempotent(call: Call | None) -> bool:
    """Whether sending it twice does no more than sending it once."""
    return call is None or call.method in _IDEMPOTENT


def may_have_acted(response: Response) -> bool:
    """False only if the request never left, or the site said that it was turned away."""
    if response.status:
        return not (400 <= response.status < 500 or response.status == 503)
    return response.problem not in _NEVER_SENT


def has_body_to_save(status: int, call: Call | None = None) -> bool:
    """To a GET, 202 says "ask again later". To a POST it is the answer. So is 206 to a request for a range."""
    if status == 206:
        return bool(range_of(call))
    if status == 202:
        return not is_idempotent(call)
    return 200 <= status < 300 and status not in (204, 205)


def may_pass(response: Response, call: Call | None = None) -> bool:
    """Whether asking again could end better."""
    if response.problem:
        return response.problem in _PASSING
    if response.status in (202, 206):
        return not has_body_to_save(response.status, call)
    return response.status >= 500 or response.status in (408, 429)


def backoff(attempts: int, dice: Random) -> float:
    """Seconds before the next try. The jitter keeps URLs that failed together from returning together."""
    return min(2.0 ** (attempts - 1), 60) * dice.uniform(0.75, 1.25)
