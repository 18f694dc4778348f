"""Which provisional answers are asked for again. Those of one fingerprint are a group, and a large one is sampled."""

from math import isqrt
from typing import TypeVar

T = TypeVar("T")

_ASKED_IN_FULL = 32
FEWEST_ERRORS_SAMPLED = 39  # the smallest group of which `of_errors` leaves one out


def of_errors(group: list[T]) -> list[T]:
    """For errors and redirects. A false 404 looks just like the true ones around it, so most are asked for."""
    return _spread(group, _ASKED_IN_FULL + isqrt(len(group)))


def of_duplicates(group: list[T], least: int) -> list[T]:
    """Pages that say the same are most likely all true or all false."""
    return _spread(group, min(least + len(group) // 8, _ASKED_IN_FULL + isqrt(len(group))))


def _spread(group: list[T], count: int) -> list[T]:
    """Evenly from the first to the last, so that the sample meets any long spell of false answers."""
    if len(group) <= count:
        return group
    return [group[number * (len(group) - 1) // max(1, count - 1)] for number in range(count)]
