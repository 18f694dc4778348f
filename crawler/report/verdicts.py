"""What the answer for a URL says about the links to it."""

from enum import Enum, auto
from typing import NamedTuple

from crawler.model import Reason, State
from crawler.store.folder import Record


class Health(Enum):
    GOOD = auto()
    BROKEN = auto()
    UNSURE = auto()  # asked for, but a person with a browser may well fare better
    MOVED = auto()  # it works, by way of a redirect
    UNCHECKED = auto()


class Verdict(NamedTuple):
    health: Health
    reason: str = ""


# These refuse this client, or refuse for now.
_INCONCLUSIVE = frozenset({401, 402, 403, 405, 406, 407, 408, 418, 421, 423, 425, 429, 451})
_DEAD_ENDS = (Reason.DNS, Reason.REFUSED, Reason.BAD_REDIRECT)
_ANSWERED_WELL = (Reason.MAX_FILE_SIZE, Reason.STREAM)


def judge(end: Record, *, external: bool = False, listed: bool = False) -> Verdict:
    """For the last record of a chain of redirects.

    An `external` URL is on another site, and a `listed` one in the user's own list. The user asked to have it checked.
    """
    was_asked_for = external or listed
    if end.state in (State.SAVED, State.EMPTY) or end.rule in _ANSWERED_WELL:
        return Verdict(Health.GOOD)
    if end.state == State.REDIRECTED:
        return Verdict(Health.BROKEN, f"{Reason.BAD_REDIRECT} (redirect loop)")
    if end.state in (State.QUEUED, State.SKIPPED, State.SET_ASIDE):
        reason = end.reason or ("no answer before the check ended" if was_asked_for else "still queued")
        return Verdict(Health.UNSURE if was_asked_for and end.rule != Reason.EXCLUDED else Health.UNCHECKED, reason)
    status = end.status or 0 if end.rule == Reason.STATUS else 0
    # Another site's gateway may be down for a moment, or may turn crawlers away. One's own is a fault to hear of.
    highest = 501 if external else 599
    broken = end.rule in _DEAD_ENDS or (400 <= status <= highest and status not in _INCONCLUSIVE)
    return Verdict(Health.BROKEN if broken else Health.UNSURE, end.cause)
