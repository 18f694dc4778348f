"""Bytes to links. Nothing here does I/O."""

from crawler.errors import CrawlerError


class Unreadable(Exception):
    """One document cannot be read; the message says why."""


class OverLimit(Unreadable):
    """The document is past one of `crawler.limits`."""


class reading:
    """Whatever a library raises over one document becomes Unreadable, so that it costs that document alone."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, Unreadable | CrawlerError | OSError):
            raise Unreadable(repr(error)[:200]) from error
