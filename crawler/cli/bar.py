"""A progress bar for long work on a crawl folder."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 0.5  # short work shows no bar, and does not pay for importing rich
_REDRAW_SECONDS = 0.1


def track(iterable: Iterable[T], total: int, label: str) -> Iterator[T]:
    """`iterable` as it is, with a bar on stderr if that is a terminal and the work lasts."""
    return _with_bar(iter(iterable), total, label) if sys.stderr.isatty() else iter(iterable)


def _with_bar(items: Iterator[T], total: int, label: str) -> Iterator[T]:
    draw_at, done = time.monotonic() + _QUIET_SECONDS, 0
    for item in items:
        yield item
        done += 1
        if time.monotonic() >= draw_at:
            break
    else:
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total, completed=done)
        for item in items:
            yield item
            done += 1
            if time.monotonic() >= draw_at:
                bar.update(task, completed=done, refresh=True)
                draw_at = time.monotonic() + _REDRAW_SECONDS
