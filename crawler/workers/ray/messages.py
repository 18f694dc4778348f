"""What the crawl and the relay say to each other, pickled. A worker is known by a number that the relay gives it."""

from typing import Any

from msgspec import Struct

from crawler.errors import CrawlerError

# To the relay.


class Join(Struct):
    address: str
    runtime_env: dict[str, Any] | None
    concurrency: int
    bundle: bytes


class StartVisit(Struct):
    """A call, whose answer is the actor's, untouched."""

    worker: int
    job: bytes


class ReadBody(Struct):
    """A call, whose answer is the next piece of the body."""

    worker: int
    spool: str
    offset: int


class Leave(Struct):
    pass


# From the relay.


class Joined(Struct):
    pass


class WorkerReady(Struct):
    worker: int
    host: str


class WorkerDied(Struct):
    worker: int
    how: str


class NodeLeftOut(Struct):
    why: str


Order = Join | StartVisit | ReadBody | Leave
News = Joined | WorkerReady | WorkerDied | NodeLeftOut | CrawlerError
