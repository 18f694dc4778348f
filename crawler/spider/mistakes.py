"""Telling users what went wrong in their own code, and where."""

import asyncio
import contextlib
import inspect
import os
import re
import sysconfig
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from crawler.errors import ConfigError, CrawlerError
from crawler.model import Reason, Response

# sys.exit() in a callback, or a task of its own that was cancelled, must not take a worker with it.
USER_ERRORS = (Exception, SystemExit, asyncio.CancelledError)

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))
_PLUMBING = re.compile(r"^<frozen |\.(pyx|pxi)$|contextlib\.py$")
_LONGEST = 500


class Mistake(Exception):
    """Something that user code gave us cannot be used. The message says what to write instead."""

    place = ""  # for when the user's code is no longer on the stack


@contextlib.contextmanager
def blaming(culprit: Any) -> Iterator[None]:
    """Lay a Mistake at the door of a function, or of the line where a generator stands."""
    try:
        yield
    except Mistake as mistake:
        mistake.place = mistake.place or place_of(culprit)
        raise


def place_of(culprit: Any) -> str:
    if frame := getattr(culprit, "gi_frame", None) or getattr(culprit, "ag_frame", None):
        inner = getattr(culprit, "gi_yieldfrom", None)
        return (inner and place_of(inner)) or _place(frame.f_code.co_filename, frame.f_lineno)
    code = getattr(inspect.unwrap(culprit), "__code__", None)
    return _place(code.co_filename, code.co_firstlineno) if code else ""


def _place(file: str, line: int | None) -> str:
    if file.startswith(_PACKAGE):
        return ""
    return f"{file.removeprefix(os.getcwd() + os.sep)}, line {line}"


def describe(error: BaseException) -> str:
    """One line, which begins with the innermost place that is the user's own."""
    if isinstance(error, SyntaxError) and os.path.isfile(error.filename or ""):
        return f"{_place(error.filename or '', error.lineno)}: SyntaxError: {error.msg}"
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    outside = [each for each in places if not each[0].startswith(_PACKAGE) and not _PLUMBING.search(each[0])]
    own = [each for each in outside if not each[0].startswith(_LIBRARIES)]
    place = _place(*own[-1]) if own else ""
    if isinstance(error, Mistake):
        place, text = place or error.place, str(error)
    else:
        text = traceback.format_exception_only(error)[0]
        place = place or (_place(*outside[0]) if outside else "")  # an installed spider
    text = " ".join(text[:_LONGEST].split()).encode(errors="backslashreplace").decode()
    return f"{place}: {text}" if place else text


def failed(response: Response, error: BaseException) -> Response:
    """The page fails as a whole: nothing that it yielded before the error counts."""
    if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
        raise error  # the crawl itself is stopping
    return replace(response, problem=Reason.USER_CODE, detail=describe(error))


@contextlib.contextmanager
def stopping_with(kind: type[CrawlerError]) -> Iterator[None]:
    """For user code that belongs to no page, so that its error ends the command."""
    try:
        yield
    except CrawlerError:
        raise
    except (Exception, SystemExit) as error:
        raise kind(describe(error)) from error


def check_arguments(spider: type, arguments: Mapping[str, str]) -> None:
    try:
        inspect.signature(spider).bind(**arguments)
    except TypeError as error:
        raise ConfigError(f"{spider.__name__}: {error}; its arguments are given as -a NAME=VALUE") from None


async def awaited(value: Any) -> Any:
    """User functions may be plain or async."""
    return await value if inspect.isawaitable(value) else value
