"""Mapping a function over a folder's records, on several cores when the work repays starting them."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from functools import partial
from itertools import chain, islice, takewhile
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any, Protocol, TypeVar

from crawler.errors import CrawlerError
from crawler.interrupts import interrupts_held_back
from crawler.limits import MB
from crawler.processes import SPAWN
from crawler.store.database import translating_errors
from crawler.tuning import spare_descriptors, tune_process, usable_cores


class Folder(Protocol):
    """A CrawlFolder, or any other that is opened by its path alone. One with an `as_of` is opened with that too."""

    path: Path

    def __init__(self, path: Path) -> None: ...


class Stored(Protocol):
    """A Record, or whatever else names a file of the folder."""

    @property
    def size(self) -> int | None: ...
    @property
    def is_html(self) -> bool: ...


F = TypeVar("F", bound=Folder)
R = TypeVar("R", bound=Stored)
T = TypeVar("T")
Work = Callable[[F, R], T]

BATCH_RECORDS = 200
BATCH_BYTES = 1 * MB
SMALL_WORK = 8  # batches
_MOST_WORKERS = 3  # each holds a parsed page, which is many times the size of its file
_POOL_DESCRIPTORS = 32  # its pipes, with room to spare
_BATCHES_AHEAD = 3  # for each worker; while they have so many to do, this process does the next itself
_MOST_WAITING = 12  # batches, done or not, whose turn has not come

_worker: tuple[Work[Any, Any, Any], Folder, Event]  # set in a worker process only


def map_records(work: Work[F, R, T], folder: F, records: Iterable[R]) -> Iterator[tuple[R, T]]:
    """Each record with `work(folder, record)`, in order, reading only a little ahead.

    `work` and its results must pickle: use a module's function, a partial of one, or a callable object.
    This process does its share. Each other gets one copy of `work`, which may so keep a cache, and opens the folder
    for itself.
    """
    batches = _batches(records)
    first = list(islice(batches, SMALL_WORK + 1))
    workers = min(usable_cores() - 1, _MOST_WORKERS) if spare_descriptors() > _POOL_DESCRIPTORS else 0
    if len(first) <= SMALL_WORK or not workers:
        for batch in chain(first, batches):
            yield from ((record, work(folder, record)) for record in batch)
        return
    with interrupts_held_back():
        ending = SPAWN.Event()
        time = {"as_of": as_of} if (as_of := getattr(folder, "as_of", None)) is not None else {}
        setup = pickle.dumps(work), partial(type(folder), folder.path, **time), ending  # before it has been used here
        pool = ProcessPoolExecutor(workers, SPAWN, _start_worker, setup)
    waiting: deque[tuple[list[R], Future[list[T]]]] = deque()
    try:
        for batch in chain(first, batches):
            are_all_busy = sum(not results.done() for _, results in waiting) >= workers * _BATCHES_AHEAD
            if are_all_busy or _is_large(batch[0]):  # only one process is to grow to hold large pages
                waiting.append((batch, _finished(_apply(work, folder, batch))))
            else:
                with interrupts_held_back():  # a worker may be started here
                    waiting.append((batch, pool.submit(_run_batch, batch)))
            while waiting and (waiting[0][1].done() or len(waiting) >= _MOST_WAITING):
                yield from _results(*waiting.popleft())
        while waiting:
            yield from _results(*waiting.popleft())
    except BrokenExecutor:
        raise CrawlerError("a worker process died. Is the machine out of memory?") from None
    finally:
        ending.set()
        pool.shutdown(cancel_futures=True)


def _finished(result: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(result)
    return future


def _results(batch: list[R], results: Future[list[T]]) -> Iterator[tuple[R, T]]:
    return zip(batch, results.result(), strict=True)


def _batches(records: Iterable[R]) -> Iterator[list[R]]:
    batch: list[R] = []
    size = 0
    for record in records:
        if batch and _is_large(record):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += record.size or 0
        if len(batch) >= BATCH_RECORDS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_large(record: Stored) -> bool:
    return record.is_html and (record.size or 0) >= BATCH_BYTES


def _apply(work: Work[F, R, T], folder: F, batch: Iterable[R]) -> list[T]:
    return [work(folder, record) for record in batch]


def _start_worker(pickled_work: bytes, open_folder: Callable[[], Folder], ending: Event) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _worker = pickle.loads(pickled_work), open_folder(), ending
    tune_process()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(batch: list[Any]) -> list[Any]:
    work, folder, ending = _worker
    with translating_errors(folder.path):
        return _apply(work, folder, takewhile(lambda _: not ending.is_set(), batch))
