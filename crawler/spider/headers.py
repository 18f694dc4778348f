"""HTTP headers as user code sees them."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


class Headers(MutableMapping[str, str]):
    """Names in any letter case. Names and values are text; bytes are taken as Latin-1."""

    def __init__(self, headers: Mapping[Any, Any] | None = None) -> None:
        self._values = {_text(name).lower(): _text(value) for name, value in headers.items()} if headers else {}

    def __getitem__(self, name: str) -> str:
        return self._values[_text(name).lower()]

    def __setitem__(self, name: str, value: str) -> None:
        self._values[_text(name).lower()] = _text(value)

    def __delitem__(self, name: str) -> None:
        del self._values[_text(name).lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Headers({self._values})"
