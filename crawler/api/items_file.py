"""-O FILE: the items, written outside the folder when a run is over."""

import os
import shlex

from crawler.config import Given
from crawler.errors import ConfigError
from crawler.runs.plan import Plan
from crawler.store.folder import CrawlFolder
from crawler.wording import count


def check_before_planning(given: Given, path: str | None) -> None:
    """The export's code is loaded only if a file's name is in play."""
    folder = given.get("output") or ""
    if not path and ("." not in folder or os.path.isdir(folder)):
        return
    from crawler.export.items import kind_of

    if folder != "-" and kind_of(folder) and not os.path.isdir(folder):
        raise ConfigError(f"-o names the crawl's folder. To write the items to that file: -O {shlex.quote(folder)}")
    if path and not kind_of(path):
        raise ConfigError("-O writes JSON Lines, JSON or CSV: end the name in .jsonl, .json or .csv")


def check(plan: Plan, path: str | None) -> None:
    if path and not plan.scrapes:
        raise ConfigError("-O writes items, and this crawl makes none: give --spider, or a config with [[extract]]")
    if path and not plan.folder:
        raise ConfigError("-O takes the items from the folder, so it cannot go with -o -")


def write(folder: CrawlFolder, path: str) -> str:
    """Gives a line that says what was done. A file of an earlier run is not replaced by a part of the items."""
    from crawler.export.items import export
    from crawler.export.source import Source

    is_whole = folder.database.get("finished") and not folder.has_earlier_items
    if not is_whole and os.path.exists(path):
        return f"Left {path} as it was."
    return f"Wrote {count(export(Source(folder), path, replaces_any=True).count, 'item')} to {path}."
