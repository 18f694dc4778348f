"""Bytes to links. Nothing here does I/O."""

import contextlib
from collections.abc import Iterator

from crawler.errors import CrawlerError


class Unreadable(Exception):
    """One document cannot be read; the message says why."""


class OverLimit(Unreadable):
    """The document is past one of `crawler.limits`."""


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Whatever a library raises over one document becomes Unreadable, so that it costs that document alone."""
    try:
        yield
    except (Unreadable, CrawlerError, OSError):
        raise
    except Exception as error:
        raise Unreadable(repr(error)[:200]) from error
