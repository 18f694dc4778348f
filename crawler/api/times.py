"""Opening a crawl folder as it stood at an earlier time."""

import contextlib
from datetime import date, datetime, time
from pathlib import Path

from crawler.errors import ConfigError, CrawlerError
from crawler.store.folder import CrawlFolder
from crawler.store.versions import refresh_dates

AsOf = int | str | date | None  # the number of a refresh, or a date with or without a time


def open_as_of(path: str | Path, as_of: AsOf) -> CrawlFolder:
    """Raises CrawlerError, which says how far back the folder goes."""
    if as_of is None:
        return CrawlFolder(path)
    wanted = _parse(str(as_of).strip())
    with CrawlFolder(path) as folder:
        dates = refresh_dates(folder)
    if isinstance(wanted, int):
        refresh = wanted if wanted in dates else None
    else:
        refresh = max((number for number, began in dates.items() if began <= wanted), default=None)
    if refresh is None:
        first, last = (
            f"{number} ({datetime.fromtimestamp(dates[number]):%F %R})" for number in (min(dates), max(dates))
        )
        kept = f"only refresh {first}" if first == last else f"the refreshes from {first} to {last}"
        raise CrawlerError(f"{path} has nothing as of {as_of}. It has {kept}, where 0 is the first crawl")
    return CrawlFolder(path, as_of=refresh)


def _parse(text: str) -> int | float:
    """A number, or a moment in seconds. A date alone stands for the end of that day, in local time."""
    if text.isdecimal() and len(text) < 8:
        return int(text)
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.combine(date.fromisoformat(text), time.max).timestamp()
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.upper()).timestamp()
    raise ConfigError(f"--as-of takes the number of a refresh, or a date such as 2026-03-31, not {text!r}")
