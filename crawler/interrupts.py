"""Ctrl-C, for commands and for the processes that they start."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

EXIT_CODE = 130


@contextlib.contextmanager
def exiting_on_interrupt() -> Iterator[None]:
    """For a process of our own: Ctrl-C unwinds the block, and exits with no traceback. A second one kills."""
    interrupted = False

    def interrupt(_number: int, _frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if logging := sys.modules.get("logging"):  # not imported for this, which would slow every start
            logging.disable()  # asyncio would report each task that is cut short
        raise KeyboardInterrupt

    def on_unraisable(event: Any) -> None:
        if isinstance(event.exc_value, KeyboardInterrupt):  # it struck in a finaliser, which Python would go on from
            os._exit(EXIT_CODE)
        if not interrupted:
            sys.__unraisablehook__(event)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell's background job ignores it
        signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = on_unraisable
    try:
        yield
    except BaseException as error:
        if interrupted or isinstance(error, KeyboardInterrupt):  # a library may have made another error of it
            sys.exit(EXIT_CODE)
        raise
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:  # nothing would catch it while Python shuts down
            signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def interrupts_held_back() -> Iterator[None]:
    """Ctrl-C takes effect after the block. A process that is started in it never hears one."""
    with contextlib.ExitStack() as stack:
        handler = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is threading.main_thread() and callable(handler):
            # The mask is for this thread alone, and Python runs the handler here whichever thread got the signal.
            heard: list[int] = []
            stack.callback(lambda: signal.raise_signal(signal.SIGINT) if heard else None)
            stack.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, lambda number, _frame: heard.append(number))
        if hasattr(signal, "pthread_sigmask"):  # which a child inherits
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
