"""Try many seeds, or replay one."""

import argparse
import gc
import hashlib
import os
import shutil
import sys
import tempfile
import time
import traceback
from multiprocessing import Pool
from pathlib import Path

from simulator.story import play

_RAM_DISK = "/dev/shm" if os.path.isdir("/dev/shm") else None


def attempt(seed):
    folder = Path(tempfile.mkdtemp(prefix="simulator-", dir=_RAM_DISK))
    try:
        return play(seed, folder / "out")
    finally:
        shutil.rmtree(folder)


def fault_of(seed):
    fault = attempt(seed)[1]
    return fault and f"seed {seed}: {type(fault).__name__}: {str(fault)[:200]}"


def replay(seed):
    log, fault = attempt(seed)
    for at, text in log:
        print(f"{at:10.3f}  {text}")
    if fault:
        traceback.print_exception(fault, limit=-1 if type(fault) is AssertionError else None)
    return bool(fault)


def try_many(seeds, processes):
    began, failures = time.monotonic(), 0
    gc.freeze()
    gc.set_threshold(50_000)
    with Pool(processes) as pool:
        for fault in filter(None, pool.imap(fault_of, seeds, 20)):
            failures += 1
            print(fault, flush=True)
    print(f"{len(seeds) - failures} of {len(seeds)} seeds are right, in {time.monotonic() - began:.0f} s")
    return bool(failures)


def main():
    parser = argparse.ArgumentParser("scripts/simulate", description=__doc__)
    parser.add_argument("seed", type=int, nargs="?", default=0, help="the one to replay, or the first to try")
    parser.add_argument("--seeds", type=int, help="how many to try")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    given = parser.parse_args()
    hashlib.scrypt = _quick(hashlib.scrypt)
    return try_many(range(given.seed, given.seed + given.seeds), given.processes) if given.seeds else replay(given.seed)


def _quick(scrypt):
    """A login's identity is hashed slowly on purpose, which would take longer than the whole story."""
    return lambda secret, **options: scrypt(secret, **options | {"n": 2})


if __name__ == "__main__":
    sys.exit(main())
