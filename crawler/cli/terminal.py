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


def show_json(result: object) -> None:
    """A result of the library's. What is not ASCII is escaped, so it is right whatever the locale."""
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(result), indent=2))
