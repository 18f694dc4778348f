"""What `check` and `audit` share: their settings, a crawl's display, and results that outlive a closed pipe."""

import contextlib
import json
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from crawler.api.given import NOT_FOR_INSPECTING
from crawler.cli import flags, terminal
from crawler.cli.bar import track
from crawler.config import DEFINITIONS

if TYPE_CHECKING:
    from crawler.api.inspection import Inspection
    from crawler.api.running import Run

_LINES_ON_A_SCREEN = 5


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_verbosity(parser)
    flags.add_settings(parser, without=NOT_FOR_INSPECTING)


@contextlib.contextmanager
def inspection_for(arguments: Namespace) -> Iterator["Inspection"]:
    from crawler.api.inspection import Inspection
    from crawler.api.observing import Observer
    from crawler.tuning import keep_freed_memory

    def attend(run: "Run") -> None:
        from crawler.cli import running

        if stopped_by := running.attend(run, arguments, streaming=False):
            inspection.close()
            os._exit(128 + stopped_by)  # a DNS lookup that hangs in a thread must not hold up the stop

    keep_freed_memory()
    given = flags.given_settings(arguments)
    typed = [key for key in DEFINITIONS if vars(arguments).get(key) is not None]
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    say = (lambda text: None) if arguments.quiet else terminal.say
    with Inspection(given, typed, Observer(say, track), attend) as inspection:
        yield inspection


def most_listed(arguments: Namespace) -> int | None:
    """Of one finding's pages, or of one kind's findings."""
    return _LINES_ON_A_SCREEN if sys.stdout.isatty() and not arguments.all else None


def show_all(lines: Iterable[str]) -> None:
    try:
        for line in lines:
            terminal.show(line)
        sys.stdout.flush()
    except BrokenPipeError:  # `check | head` keeps its exit code
        terminal.silence(sys.stdout)


def json_lines(head: dict[str, Any], lists: Mapping[str, Iterable[Any]]) -> Iterator[str]:
    """One object: the values of `head`, and then `lists`, which are read as they are written."""
    yield "{"
    yield from (f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items())
    for left, (key, entries) in zip(reversed(range(len(lists))), lists.items(), strict=True):
        yield f"  {json.dumps(key)}: ["
        yield from _with_commas(f"    {json.dumps(entry)}" for entry in entries)
        yield "  ]," if left else "  ]"
    yield "}"


def _with_commas(lines: Iterable[str]) -> Iterator[str]:
    previous = None
    for line in lines:
        if previous is not None:
            yield f"{previous},"
        previous = line
    if previous is not None:
        yield previous
