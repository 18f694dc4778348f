"""What a worker on another machine needs from this one: the setup, and the files and variables that it names."""

import functools
import io
import os
import pickle
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crawler import limits
from crawler.errors import ConfigError
from crawler.visit import VisitSetup

_CODE_BYTES = 50 * limits.MB
_CACHED = type(functools.cache(print))
_LOCKS: dict[type, Callable[[], object]] = {type(make()): make for make in (threading.Lock, threading.RLock)}


@dataclass(frozen=True, repr=False)
class Bundle:
    setup: bytes  # pickled: it cannot be read until the code is in place
    code: dict[str, bytes]  # by relative path
    authorities: bytes  # the content of ca_file
    proxy_variables: dict[str, str]


def pack(setup: VisitSetup) -> Bundle:
    settings = replace(setup.settings, login=None)  # the driver logs in, so the form's secrets stay here
    try:
        pickled = _pickled(replace(setup, settings=settings))
    except Exception as error:
        raise ConfigError(
            f"the spider cannot be sent to Ray's workers: {error}. Open files and connections in a "
            "pipeline or a callback, and not before"
        ) from None
    return Bundle(
        pickled,
        _code_of(type(settings.spider)) if settings.spider else {},
        Path(settings.ca_file).read_bytes() if settings.ca_file and not settings.insecure else b"",
        _proxy_variables(),
    )


def unpack(bundle: Bundle, folder: Path) -> VisitSetup:
    """Make this process, which must be the crawl's own, stand in for the driver."""
    for name, source in bundle.code.items():
        path = folder / "code" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)
    sys.path.insert(0, str(folder / "code"))
    for name in _proxy_variables():
        del os.environ[name]
    os.environ.update(bundle.proxy_variables)
    authorities = folder / "authorities.pem"
    authorities.write_bytes(bundle.authorities)
    setup: VisitSetup = _Unpickler(io.BytesIO(bundle.setup)).load()
    chromium = setup.settings.chromium
    settings = replace(
        setup.settings,
        ca_file=str(authorities) if bundle.authorities else None,
        chromium=chromium if chromium and os.path.isfile(chromium) else None,
    )
    return replace(setup, settings=settings, spool_folder=str(folder))


def _pickled(setup: VisitSetup) -> bytes:
    """cloudpickle sends a spider file's code by value, with all that the code names."""
    from ray.cloudpickle import CloudPickler

    pipelines = getattr(setup.settings.spider, "pipelines", None)

    class Pickler(CloudPickler):
        def persistent_id(self, value: object) -> str | None:
            """Pipelines stay here, with whatever they hold open."""
            return "a pipeline on the driver" if pipelines and value is pipelines else None

        def reducer_override(self, value: Any) -> Any:
            """Locks and caches mean nothing to another process, so each worker gets new ones."""
            if type(value) in _LOCKS:
                return _LOCKS[type(value)], ()
            if type(value) is _CACHED and (value.__module__ == "__main__" or value.__module__ not in sys.modules):
                return _cached, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)  # type: ignore[no-untyped-call]

    Pickler(file := io.BytesIO()).dump(setup)  # type: ignore[no-untyped-call]
    return file.getvalue()


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, id: str) -> list[str]:
        return [id]  # a worker asks only whether there are any pipelines


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _proxy_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}


def _code_of(spider: type) -> dict[str, bytes]:
    """For a spider that a program imported or defined, as pickle sends only the names of imported modules.

    Its Python files and no others: the folder may hold crawls and secrets too.
    """
    root = _import_root(spider)
    if root is None:
        return {}
    code, size = {}, 0
    for path in filter(Path.is_file, {*_modules_in(root), *_imported_from(root)}):
        size += path.stat().st_size
        if size > _CODE_BYTES:
            raise ConfigError(
                f"{root} holds over {_CODE_BYTES // limits.MB} MB of Python files, too much to send to Ray's "
                "workers; give the spider a folder of its own"
            )
        code[path.relative_to(root).as_posix()] = path.read_bytes()
    return code


def _import_root(spider: type) -> Path | None:
    """The folder from which the spider's module is imported; None if it never was, or is installed."""
    module = sys.modules.get(spider.__module__)
    if not (file := getattr(module, "__file__", None)):
        return None
    path = Path(os.path.abspath(file))
    if any(path.is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")):
        return None
    package = getattr(module, "__package__", None)
    return path.parents[package.count(".") + 1 if package else 0]


def _modules_in(folder: Path) -> Iterator[Path]:
    """Whether imported yet or not: a callback may import one."""
    yield from folder.glob("*.py")
    for marker in folder.glob("*/__init__.py"):
        yield from marker.parent.rglob("*.py")


def _imported_from(root: Path) -> Iterator[Path]:
    """A package without an __init__.py is known only by its having been imported."""
    for name in list(sys.modules):
        path = root / f"{name.replace('.', '/')}.py"
        if "." in name and path.is_file():
            yield path
