"""The Ray actor that makes visits. Its failures are return values: Ray would write an exception to its logs."""

import asyncio
import contextlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import aiofiles
from filelock import FileLock

from crawler import limits
from crawler.errors import CrawlerError
from crawler.model import Job, Outcome, Reason
from crawler.runners.ray_parcel import Parcel, unpack
from crawler.spider.mistakes import Mistake, fail
from crawler.version import __version__
from crawler.visit import Visitor

Answer = Outcome | CrawlerError

_LINGER_SECONDS = 0.01  # how long a finished visit waits for the rest of its batch
_REPLY_BYTES = 8 * limits.MB
_PIECE_BYTES = 4 * limits.MB
_PREFIX = "crawler-ray-worker-"


class Worker:
    def __init__(self) -> None:
        self._batches: dict[int, dict[asyncio.Task[Answer], int]] = {}  # visits not yet reported, with their places
        self._cleanup = contextlib.AsyncExitStack()

    async def start(self, version: str, parcel: bytes) -> str:
        """Gives what is wrong, if anything is."""
        if version != __version__:
            return f"it has version {__version__} of the crawler, and this machine has {version}"
        try:
            unpickled: Parcel = pickle.loads(parcel)
            self._visitor = Visitor(unpack(unpickled, self._claim_folder()))
        except (Exception, SystemExit) as error:
            await self.close()
            return str(error) if isinstance(error, CrawlerError) else f"{type(error).__name__}: {error}"
        self._cleanup.push_async_callback(self._visitor.close)
        return ""

    async def visit(self, batch: int, jobs: bytes) -> bytes:
        """Begin a batch, and give its first answers."""
        visits = (asyncio.create_task(self._answer(job)) for job in pickle.loads(jobs))
        self._batches[batch] = {visit: place for place, visit in enumerate(visits)}
        return await self.more(batch)

    async def more(self, batch: int) -> bytes:
        """At least one more of the batch's answers, by place."""
        visits = self._batches[batch]
        _, unfinished = await asyncio.wait(visits, return_when=asyncio.FIRST_COMPLETED)
        if unfinished:
            await asyncio.wait(unfinished, timeout=_LINGER_SECONDS)
        answers, size = {}, 0
        for visit in [visit for visit in visits if visit.done()]:
            answers[visits.pop(visit)] = answer = visit.result()
            if isinstance(answer, Outcome) and (size := size + len(answer.body) + len(answer.rendered)) > _REPLY_BYTES:
                break
        if not visits:
            del self._batches[batch]
        return _pickled(answers)

    async def read(self, spool: str, offset: int) -> bytes:
        """The next piece of a big body. At its end, the file is removed."""
        async with aiofiles.open(spool, "rb") as file:
            await file.seek(offset)
            piece = await file.read(_PIECE_BYTES)
        if not piece:
            os.unlink(spool)
        return piece

    async def close(self) -> None:
        visits = [visit for batch in self._batches.values() for visit in batch]
        for visit in visits:
            visit.cancel()
        await asyncio.gather(*visits, return_exceptions=True)
        await self._cleanup.aclose()

    async def _answer(self, job: Job) -> Answer:
        try:
            outcome = await self._visitor.visit(job)
        except CrawlerError as error:
            return error
        except Exception as error:
            return Outcome(problem=Reason.INTERNAL, detail=f"{type(error).__name__} in a Ray worker")
        if outcome.problem == Reason.DISK:
            outcome.detail += ", in a Ray worker's temporary folder"
        return outcome

    def _claim_folder(self) -> Path:
        """A killed worker cannot remove its folder, so the next one on that machine does."""
        temporary = Path(tempfile.gettempdir())
        for stale in temporary.glob(f"{_PREFIX}*.files"):
            with contextlib.suppress(OSError), _lock_of(stale):  # a live worker's lock times out
                _remove(stale)
        folder = temporary / f"{_PREFIX}{os.urandom(8).hex()}.files"
        self._cleanup.enter_context(_lock_of(folder))
        folder.mkdir(0o700)
        self._cleanup.callback(_remove, folder)
        return folder


def _pickled(answers: dict[int, Answer]) -> bytes:
    """Items on their way to pipelines may be of the user's own classes, and may hold anything."""
    from ray import cloudpickle

    dumps: Callable[[object], bytes] = cloudpickle.dumps
    with contextlib.suppress(Exception):
        return dumps(answers)
    for answer in answers.values():
        if isinstance(answer, Outcome):
            try:
                dumps(answer.scraped)
            except Exception as error:
                fail(answer, Mistake(f"an item cannot be sent to the pipelines: {error}"))
    return dumps(answers)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=0, thread_local=False)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
