"""The Ray actor that makes tasks. Its failures are return values: Ray would write an exception to its logs."""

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
from msgspec.structs import replace
from ray import cloudpickle

from crawler import limits
from crawler.errors import CrawlerError
from crawler.model import Reason, Visit
from crawler.version import __version__
from crawler.workers.calls import answer
from crawler.workers.pool import failure
from crawler.workers.ray.bundle import Bundle, unpack
from crawler.workers.visit import Visitor

_LINGER_SECONDS = 0.01  # how long a finished visit waits for the rest of its batch
_REPLY_BYTES = 8 * limits.MB
_PIECE_BYTES = 4 * limits.MB
_PREFIX = "crawler-ray-worker-"

# Items on their way to pipelines may be of the user's own classes, and may hold anything.
_dumps: Callable[[object], bytes] = cloudpickle.dumps


class WorkerActor:
    def __init__(self) -> None:
        self._batches: dict[int, dict[asyncio.Task[bytes], int]] = {}  # visits not yet reported, with their numbers
        self._cleanup = contextlib.AsyncExitStack()

    async def start(self, version: str, bundle: bytes) -> str:
        """Gives what is wrong, if anything is."""
        if version != __version__:
            return f"it has version {__version__} of the crawler, and this machine has {version}"
        try:
            unpickled: Bundle = pickle.loads(bundle)
            self._visitor = Visitor(unpack(unpickled, self._claim_folder()))
        except (Exception, SystemExit) as error:
            await self.close()
            return str(error) if isinstance(error, CrawlerError) else f"{type(error).__name__}: {error}"
        self._cleanup.push_async_callback(self._visitor.close)
        return ""

    async def visit(self, batch: int, requests: dict[int, bytes]) -> dict[int, bytes]:
        """Begin a batch, and give its first answers. Requests and answers are pickled, and go by the call's number."""
        self._batches[batch] = {
            asyncio.create_task(self._answer(request)): number for number, request in requests.items()
        }
        return await self.more(batch)

    async def more(self, batch: int) -> dict[int, bytes]:
        """At least one more of the batch's answers."""
        tasks = self._batches[batch]
        _, unfinished = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if unfinished:
            await asyncio.wait(unfinished, timeout=_LINGER_SECONDS)
        answers, size = {}, 0
        for visit in [visit for visit in tasks if visit.done()]:
            answers[tasks.pop(visit)] = visit.result()
            size += len(visit.result())
            if size > _REPLY_BYTES:
                break
        if not tasks:
            del self._batches[batch]
        return answers

    async def read(self, spool: str, offset: int) -> bytes:
        """The next piece of a big body. At its end, the file is removed."""
        async with aiofiles.open(spool, "rb") as file:
            await file.seek(offset)
            piece = await file.read(_PIECE_BYTES)
        if not piece:
            os.unlink(spool)
        return piece

    async def close(self) -> None:
        tasks = [visit for batch in self._batches.values() for visit in batch]
        for visit in tasks:
            visit.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._cleanup.aclose()

    async def _answer(self, request: bytes) -> bytes:
        given = await answer(self._visitor, pickle.loads(request))
        if isinstance(given, Exception):
            return pickle.dumps(given)
        if given.response.problem == Reason.DISK:  # or the user would look for a full disk under the crawl folder
            given = failure(Reason.DISK, f"{given.response.detail}, in a Ray worker's temporary folder")
        try:
            return _dumps(given)
        except Exception as error:  # the page fails as a whole, as it does for any other error in the user's code
            why = f"an item cannot be sent to the pipelines: {error}"
            return _dumps(Visit(replace(given.response, problem=Reason.USER_CODE, detail=why)))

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


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=0, thread_local=False)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
