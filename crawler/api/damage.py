"""Saved files that are damaged: finding them, and what to say when one is met."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from crawler.api.commands import resume_command
from crawler.api.observing import UNOBSERVED, Observer
from crawler.errors import DamagedFile
from crawler.store.folder import CrawlFolder
from crawler.store.verifying import Damage, check_files
from crawler.wording import count

_ONLY_A_BACKUP = "An earlier version cannot be fetched again, but its file can be put back from a backup."


class Verification(Struct):
    files: int  # that were checked
    damaged: list[Damage]


def verify(path: str | Path, observer: Observer = UNOBSERVED) -> Verification:
    """Check the database, and every saved file against its digest. It changes nothing."""
    result = Verification(0, [])
    with CrawlFolder(path) as folder:
        for damage in observer.track(check_files(folder), folder.status().files, "Verifying"):
            result.files += 1
            result.damaged += [damage] if damage else []
        if any(each.as_of is None for each in result.damaged):
            observer.notify(repair_advice(folder))
        if any(each.as_of is not None for each in result.damaged):
            observer.notify(_ONLY_A_BACKUP)
    return result


def damage_in(folder: CrawlFolder, files: int) -> str:
    return f"it has {count(files, 'damaged file')}. {repair_advice(folder)}"


def repair_advice(folder: CrawlFolder) -> str:
    return f"To fetch every damaged file again: {resume_command(folder)} --repair"


@contextlib.contextmanager
def advising_repair(path: str | Path, *, is_earlier: bool = False) -> Iterator[None]:
    """For work that is all or nothing."""
    try:
        yield
    except DamagedFile as error:
        with CrawlFolder(path) as folder:
            error.add_note(f"Nothing was replaced. {_ONLY_A_BACKUP if is_earlier else repair_advice(folder)}")
        raise
