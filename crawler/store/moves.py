"""The legal moves of a row of `urls`, and the one function that makes them.

A row begins as queued, or as refused. Handing it out is no move, so a kill leaves nothing to clean up. A row that
moves back into the queue, or out of sight, is no longer provisional: a trigger in derived.sql sees to that.
"""

from enum import Enum, auto
from functools import lru_cache
from typing import Any

from crawler.model import Decision, State
from crawler.store.sql import Tables


class Move(Enum):
    ANSWER = auto()  # its answer is recorded
    WAIT = auto()  # it stays queued, and is not handed out: its answer is held, or must not be asked for again
    REFUSE = auto()  # a rule keeps it from being requested
    QUEUE = auto()  # it is to be asked for, or asked for again
    FORGET = auto()  # it is as if it had not been met; a good copy may stay in sight as a cache
    BLAME = auto()  # a spider's code failed on its answer
    RETIRE = auto()  # nothing leads to it any more


_ANY = frozenset(State)
_REFUSED = frozenset({State.SKIPPED, State.SET_ASIDE, State.FAILED, State.ABSENT})
_ANSWERED = frozenset({State.SAVED, State.EMPTY, State.REDIRECTED, State.ERROR, State.GONE})

# From which states, and to which. A Scrapy spider may forget a request while its answer is on the way.
LEGAL: dict[Move, tuple[frozenset[State], frozenset[State]]] = {
    Move.ANSWER: (frozenset({State.QUEUED, State.ABSENT}), _ANSWERED | _REFUSED - {State.SET_ASIDE}),
    Move.WAIT: (frozenset({State.QUEUED}), frozenset({State.QUEUED})),
    Move.REFUSE: (_REFUSED | {State.QUEUED}, _REFUSED),
    Move.QUEUE: (_ANY, frozenset({State.QUEUED})),
    Move.FORGET: (_ANY, frozenset({State.ABSENT, State.SAVED})),
    Move.BLAME: (_ANY, frozenset({State.FAILED})),
    Move.RETIRE: (_ANSWERED | {State.FAILED, State.ABSENT}, frozenset({State.GONE})),
}

QUEUED = Decision(State.QUEUED)
ABSENT = Decision(State.ABSENT)


class IllegalMove(AssertionError):
    """A fault of ours. It stops the run before the folder can hold what no rule explains."""


def move(database: Tables, kind: Move, to: Decision, rows: int | str, *parameters: Any, **columns: Any) -> None:
    """`rows` is an id, or a condition that has `parameters`. Each row is also given these `columns`."""
    is_one = isinstance(rows, int)
    query = _query(kind, to.state, "id = ?" if isinstance(rows, int) else rows, *columns)
    values = (to.state, to.rule, to.reason, to.detail, *columns.values(), *((rows,) if is_one else parameters))
    if not database.execute(query, values).rowcount and is_one:
        state = database.value("SELECT state FROM urls WHERE id = ?", rows)
        raise IllegalMove(f"row {rows} is {state}, and cannot make the move {kind.name}")


def restore(database: Tables, rows: str) -> None:
    """For an undo: the query `rows` gives the whole table as it once stood, which is as legal as it was then."""
    database.execute("DELETE FROM urls")
    database.execute("DELETE FROM tally")  # its triggers count each row anew
    database.execute(f"INSERT INTO urls {rows}")


@lru_cache(maxsize=256)
def _query(kind: Move, to: State, condition: str, *columns: str) -> str:
    sources, ends = LEGAL[kind]
    if to not in ends:
        raise IllegalMove(f"the move {kind.name} does not lead to {to}")
    changes = ", ".join(f"{name} = ?" for name in ("state", "rule", "reason", "detail", *columns))
    guard = " OR ".join(f"+state = '{state}'" for state in sorted(sources)) if sources is not _ANY else "1"
    return f"UPDATE urls SET {changes} WHERE ({condition}) AND ({guard})"
