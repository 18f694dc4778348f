"""Getting one response. Library exceptions stop here: a failure is a Response with a problem."""

from collections.abc import Awaitable, Callable

from crawler.model import Reason, Request, Response

Fetch = Callable[[Request], Awaitable[Response]]


class Problem(Exception):
    """Ends a fetch from deep inside it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
