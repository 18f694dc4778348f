"""How a caller follows a job while it runs. The commands show all of it, and the library nothing."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Observer(NamedTuple):
    notify: Callable[[str], None] = lambda text: None  # is given sentences for a person
    # Passes things through a progress bar, given their number and a label.
    track: Callable[[Iterable[Any], int, str], Iterable[Any]] = lambda things, total, label: things


UNOBSERVED = Observer()
