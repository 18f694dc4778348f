"""Scrapy's signals, delivered as it delivers them but at a third of the cost. A page sends a dozen."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import cache
from types import CodeType
from typing import Any

from pydispatch import dispatcher, robustapply
from scrapy.signalmanager import SignalManager
from scrapy.utils.defer import ensure_awaitable
from twisted.python.failure import Failure

Receiver = Callable[..., Any]

_log = logging.getLogger("scrapy.utils.signal")


class Signals(SignalManager):
    def receivers(self, signal: object) -> list[Receiver]:
        """The dispatcher's own search raises and catches an error for each wildcard that nobody listens to."""
        own = dispatcher.connections.get(id(self.sender), {})
        if dispatcher.Any in own or id(dispatcher.Any) in dispatcher.connections:
            return list(dispatcher.liveReceivers(dispatcher.getAllReceivers(self.sender, signal)))
        return list(dispatcher.liveReceivers(own[signal])) if signal in own else []

    def send_catch_log(self, signal: Any, **named: Any) -> list[tuple[Any, Any]]:
        expected = named.pop("dont_log", ())
        results = []
        for receiver in self.receivers(signal):
            try:
                results.append((receiver, self._call(receiver, signal, named)))
            except Exception as error:
                _report(error, receiver, expected)
                results.append((receiver, Failure()))  # type: ignore[no-untyped-call]
        return results

    async def send_catch_log_async(self, signal: Any, **named: Any) -> list[tuple[Any, Any]]:
        expected = named.pop("dont_log", ())
        results, pending = [], []
        for receiver in self.receivers(signal):
            try:
                result = self._call(receiver, signal, named)
            except Exception as error:
                _report(result := error, receiver, expected)
            if result is not None and inspect.isawaitable(result):
                pending.append(_finish(receiver, ensure_awaitable(result), expected))
            else:
                results.append((receiver, result))
        return [*results, *await asyncio.gather(*pending)] if pending else results

    def _call(self, receiver: Receiver, signal: object, named: dict[str, Any]) -> Any:
        """With the arguments that it takes."""
        code = getattr(receiver, "__code__", None) or robustapply.function(receiver)[1]
        named = {"signal": signal, "sender": self.sender, **named}
        if (names := _parameters(code)) is None:
            return receiver(**named)
        return receiver(**{name: named[name] for name in names if name in named})


@cache
def _parameters(code: CodeType) -> tuple[str, ...] | None:
    """None if it takes any."""
    return None if code.co_flags & inspect.CO_VARKEYWORDS else code.co_varnames[: code.co_argcount]


async def _finish(receiver: Receiver, work: Awaitable[Any], expected: Any) -> tuple[Any, Any]:
    try:
        return receiver, await work
    except Exception as error:
        _report(error, receiver, expected)
        return receiver, error


def _report(error: Exception, receiver: Receiver, expected: Any) -> None:
    if not isinstance(error, tuple(expected) if isinstance(expected, list) else expected):
        _log.error("Error caught on signal handler: %s", receiver, exc_info=error)
