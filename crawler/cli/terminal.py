"""Writing to a terminal, where a site's text must stay text."""

import os
import re
import sys
from typing import TextIO

from crawler import controls

_CONTROL = re.compile(f"{controls.CONTROL.pattern}|[\t\r]")


def harmless(text: str) -> str:
    """With control characters, and those that reverse the text around them, written out as escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    """Progress and errors go to stderr. A crawl does not stop because nobody reads them any more."""
    try:
        print(harmless(text), file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def guard_stdout() -> None:
    """Whatever is printed from now on stays text, and JSON keeps its meaning. A pipe, too, may end at a terminal."""
    write = sys.stdout.write
    sys.stdout.write = lambda text: write(controls.escaped(text))  # type: ignore[method-assign]


def silence(stream: TextIO) -> None:
    """Or Python would try once more to flush it, at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show_log(*, verbose: bool, quiet: bool) -> None:
    """What a spider logs."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(self.format(record))

    logger = logging.getLogger("crawler")
    logger.handlers, logger.propagate = [Handler()], False
    logger.setLevel(logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO)


def show(text: str) -> None:
    """Results go to stdout."""
    print(harmless(text))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(number: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if number < 1000 or unit == "GB":
            break
        number /= 1000
    return f"{number:,.0f} B" if unit == "B" else f"{number:,.1f} {unit}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
