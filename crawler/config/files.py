"""The files that a user writes: their text, and a config's settings."""

import os
import re
import tomllib
from pathlib import Path

from w3lib.encoding import html_to_unicode

from crawler.config.settings import Given, check, merge
from crawler.config.values import SPIDER_NAME
from crawler.errors import ConfigError

_ENTRY_KEYS = {"urls", "urls_file"}
_PATH_KEYS = ("urls_file", "output", "cookies", "ca_file", "spider", "chromium")


def read_text(path: str) -> str:
    try:
        return html_to_unicode(None, Path(path).read_bytes())[1]
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None


def read_config(path: str) -> Given:
    try:
        raw = tomllib.loads("\n".join(re.split(r"\r\n?", read_text(path))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    for key, value in raw.items():
        is_path = key.lower().replace("-", "_") in _PATH_KEYS and isinstance(value, str)
        if is_path and value.lower() not in ("", "-", "none"):
            # Relative to the config, so that it means the same wherever the command is typed.
            beside = os.path.join(os.path.dirname(path), os.path.expanduser(value))
            is_a_name = key.lower() == "spider" and SPIDER_NAME.fullmatch(value) and not os.path.isfile(beside)
            raw[key] = value if is_a_name else beside
    return check(raw, path)


def over_config(config: Given, given: Given) -> Given:
    """What was typed beats the file, and typed entry URLs replace all of the file's."""
    if given.keys() & _ENTRY_KEYS:
        config = {key: value for key, value in config.items() if key not in _ENTRY_KEYS}
    return merge(config, given)
