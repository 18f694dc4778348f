"""What the answer for a URL says about the links to it."""

from enum import Enum, auto
from typing import NamedTuple

from crawler.model import Reason, State
from crawler.store.folder import Record


class Health(Enum):
    GOOD = auto()
    BROKEN = auto()
    UNSURE = auto()  # asked for, but a person with a browser may well fare better
    UNCHECKED = auto()


class Verdict(NamedTuple):
    health: Health
    reason: str = ""


# These refuse this client, or refuse for now.
_INCONCLUSIVE = frozenset({401, 402, 403, 405, 406, 407, 408, 418, 421, 423, 425, 429, 451})
_DEAD_ENDS = (Reason.DNS, Reason.REFUSED, Reason.BAD_REDIRECT)
_ANSWERED_WELL = (Reason.MAX_FILE_SIZE, Reason.STREAM)


def judge(end: Record, *, external: bool = False) -> Verdict:
    """For the last record of a chain of redirects. An `external` URL is one that the user asked to have checked."""
    if end.state in (State.SAVED, State.EMPTY) or end.rule in _ANSWERED_WELL:
        return Verdict(Health.GOOD)
    if end.state == State.REDIRECTED:
        return Verdict(Health.BROKEN, f"{Reason.BAD_REDIRECT} (redirect loop)")
    if end.state in (State.QUEUED, State.SKIPPED, State.SET_ASIDE):
        reason = end.reason or ("no answer before the check ended" if external else "still queued")
        return Verdict(Health.UNSURE if external and end.rule != Reason.EXCLUDED else Health.UNCHECKED, reason)
    status = end.status or 0 if end.rule == Reason.STATUS else 0
    broken = end.rule in _DEAD_ENDS or (400 <= status <= 501 and status not in _INCONCLUSIVE)
    return Verdict(Health.BROKEN if broken else Health.UNSURE, end.cause)
