"""Where visits run. A Visitor is itself a runner: the one that runs them here."""

from typing import Protocol

from crawler.model import Job, Outcome


class Runner(Protocol):
    async def visit(self, job: Job) -> Outcome: ...

    async def close(self) -> None: ...
