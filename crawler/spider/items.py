"""What counts as an item, and its JSON."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import msgspec

from crawler.spider.mistakes import Mistake


class DropItem(Exception):
    """Raised in a pipeline, to leave an item out."""


def _unknown(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    for plain in (str, int, float):
        if isinstance(value, plain):
            return plain(value)
    hint = "; call .get() or .getall() on it" if "Selector" in type(value).__name__ else ""
    raise TypeError(f"it holds a {type(value).__name__}{hint}")


_encode = msgspec.json.Encoder(enc_hook=_unknown).encode


def check(item: Any, expected: str) -> None:
    if isinstance(item, dict):
        return
    if not dataclasses.is_dataclass(item) or isinstance(item, type):
        raise Mistake(f"{expected}, not {'None' if item is None else type(item).__name__}")
    # Without slots, `item.prise = 1` is no error to Python, and the value would be lost.
    fields = {field.name for field in dataclasses.fields(item)}
    for name in getattr(item, "__dict__", ()):
        if name not in fields and not name.startswith("_") and not hasattr(type(item), name):
            raise Mistake(f"{type(item).__name__} has no field {name!r}")


def encode(item: Any) -> bytes:
    try:
        return _encode(item)
    except (TypeError, ValueError, RecursionError) as error:
        raise Mistake(f"the item cannot be written as JSON: {error}") from None
