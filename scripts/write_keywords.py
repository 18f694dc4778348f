"""Write crawler/api/keywords.py from the settings. Run it after adding or changing one.

A type checker runs no code, so it cannot work a call's keywords out from config/settings.py by itself.
"""

from dataclasses import fields
from pathlib import Path

from crawler.config import DEFINITIONS, Settings

TARGET = Path(__file__).parents[1] / "crawler/api/keywords.py"
_HEAD = '''"""The settings as keywords, for type checkers. Do not edit it: scripts/write_keywords.py writes it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict


class Keywords(TypedDict, total=False):
    config: str | os.PathLike[str] | None
'''
# What may be written for a setting, by what it holds once it is checked.
_WRITTEN_AS = {
    "list[str]": "str | Sequence[str]",
    "dict[str, str]": "Mapping[str, str | Mapping[str, str]]",  # a value may be {"env": NAME}
    "dict[str, Any] | None": "Mapping[str, Any] | None",
    "list[dict[str, Any]]": "Sequence[Mapping[str, Any]]",
}
_ALSO_WRITTEN_AS = {
    "TIME": "str",
    "SIZE": "str",
    "FILE": "os.PathLike[str]",
    "DIR": "os.PathLike[str]",
    "USER:PASSWORD": "Mapping[str, str]",
}


def keyword_type(name: str, annotation: object) -> str:
    held = annotation.__name__ if isinstance(annotation, type) else str(annotation).replace("typing.", "")
    if held in _WRITTEN_AS or held == "Any":
        return _WRITTEN_AS.get(held, held)
    definition, kinds = DEFINITIONS[name], held.split(" | ")
    if also := _ALSO_WRITTEN_AS.get(definition.metavar):
        kinds.insert(1, also)
    if "str" not in kinds and isinstance(definition.default, str):  # a word for no limit
        kinds.insert(1, f'Literal["{definition.default}"]')
    return " | ".join(kinds)


def source() -> str:
    return _HEAD + "".join(f"    {each.name}: {keyword_type(each.name, each.type)}\n" for each in fields(Settings))


if __name__ == "__main__":
    TARGET.write_text(source())
