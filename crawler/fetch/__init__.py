"""Getting one response. Library exceptions stop here: a failure is a Response with a problem."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from crawler.model import Reason, Request, Response

Fetch = Callable[[Request], Awaitable[Response]]


class Client(Protocol):
    async def fetch(self, request: Request) -> Response: ...

    async def fetch_small(self, request: Request) -> Response:
        """For robots.txt: it follows redirects."""

    async def close(self) -> None: ...


class Problem(Exception):
    """Ends a fetch from deep inside it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
