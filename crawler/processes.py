"""Starting worker processes from any program."""

import sys
import threading
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

_starting = threading.Lock()


class _Process(SpawnProcess):
    def start(self) -> None:
        # A spawned process first runs the program's main file again, unless there seems to be none. A script that
        # uses the library, and has no `if __name__ == "__main__"`, would crawl once more in each worker.
        with _starting:
            main = sys.modules["__main__"]
            stand_in = ModuleType("__main__")
            vars(stand_in).update(vars(main), __spec__=None, __file__=None)
            sys.modules["__main__"] = stand_in
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Process


# Not forked: an SQLite connection must not cross a fork. What such a process runs must be in a module of ours.
SPAWN = _Context()
