"""What an answer means for its URL, and when to ask again."""

import random
from http import HTTPStatus

from crawler.model import NO_SERVER, Job, Outcome, Reason, Result, State

_PASSING = (NO_SERVER - {Reason.TLS}) | {Reason.DROPPED, Reason.CUT_OFF, Reason.BAD_RESPONSE}
_SKIPS = {Reason.MAX_FILE_SIZE, Reason.STREAM, Reason.PRIVATE_ADDRESS}
_SAVED = Result(State.SAVED)


def status_line(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"{status} (unknown status)"


def has_body_to_save(status: int) -> bool:
    return 200 <= status < 300 and status not in (202, 204, 205, 206)


def may_pass(outcome: Outcome) -> bool:
    """Whether asking again could end better."""
    if outcome.problem:
        return outcome.problem in _PASSING
    return outcome.status >= 500 or outcome.status in (202, 206, 408, 429)


def conclude(job: Job, outcome: Outcome) -> Result:
    """The URL's state, if this answer is its last."""
    status = outcome.status
    if outcome.problem:
        state = State.SKIPPED if outcome.problem in _SKIPS else State.FAILED
        return Result(state, outcome.problem, outcome.detail)
    if has_body_to_save(status) or (status == 304 and job.validators):
        return _SAVED
    if status in (204, 205, 304):
        return Result(State.EMPTY, status_line(status))
    if status == 206:
        return Result(State.FAILED, Reason.CUT_OFF, "206 Partial Content, which was not asked for")
    if 300 <= status < 400:
        if outcome.location:
            return Result(State.REDIRECTED)
        return Result(State.FAILED, Reason.BAD_REDIRECT, f"{status_line(status)} with no usable Location")
    if status in (404, 410) and job.validators is not None:
        return Result(State.GONE, status_line(status))
    return Result(State.FAILED if may_pass(outcome) or status < 200 else State.ERROR, status_line(status))


def backoff(attempts: int) -> float:
    """Seconds before the next try. The jitter keeps URLs that failed together from returning together."""
    return min(2.0 ** (attempts - 1), 60) * random.uniform(0.75, 1.25)
