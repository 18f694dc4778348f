"""From a call's arguments to checked settings."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from crawler.config import Given, check

FilePath = str | os.PathLike[str]
Urls = str | Iterable[str]

# `check` and `audit` keep no folder and extract nothing.
NOT_FOR_INSPECTING = frozenset({"output", "urls_file", "spider", "spider_args", "scrapy_settings", "extract"})


def given_to(call: str, keywords: Mapping[str, Any], urls: Iterable[Urls] = ()) -> Given:
    """`call` is the name that errors give. Keywords win over the file that `config` names."""
    settings = dict(keywords)
    config = settings.pop("config", None)
    if urls:
        several = (each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in urls)
        settings["urls"] = [str(url) for each in several for url in each]
    given = check(settings, call)
    if not config:
        return given
    from crawler.config.files import over_config, read_config

    return over_config(read_config(os.fspath(config)), given)


def text_of_path(path: FilePath | None) -> str | None:
    return None if path is None else os.path.expanduser(path)
