"""Which answers are worth asking for again, and when."""

import random
from http import HTTPStatus

from crawler.model import NO_SERVER, Reason, Response

_PASSING = (NO_SERVER - {Reason.TLS}) | {Reason.DROPPED, Reason.CUT_OFF, Reason.BAD_RESPONSE, Reason.DOUBTED}


def status_line(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"{status} (unknown status)"


def trouble_of(response: Response) -> str:
    """What is wrong with it, in words."""
    return response.problem or status_line(response.status)


def has_body_to_save(status: int) -> bool:
    return 200 <= status < 300 and status not in (202, 204, 205, 206)


def may_pass(response: Response) -> bool:
    """Whether asking again could end better."""
    if response.problem:
        return response.problem in _PASSING
    return response.status >= 500 or response.status in (202, 206, 408, 429)


def backoff(attempts: int) -> float:
    """Seconds before the next try. The jitter keeps URLs that failed together from returning together."""
    return min(2.0 ** (attempts - 1), 60) * random.uniform(0.75, 1.25)
