"""Checking a folder's files against the digests that its database holds."""

import os
from collections.abc import Iterator

from msgspec import Struct

from crawler.errors import FolderError
from crawler.store.bits import from_bits
from crawler.store.database import NAME
from crawler.store.files import PAGES, RENDERED
from crawler.store.folder import CrawlFolder, Record, as_shown


class Damage(Struct):
    url: str
    file: str  # within the folder
    problem: str


def check_files(folder: CrawlFolder) -> Iterator[Damage | None]:
    """For each saved file, what is wrong with it, or None. Raises FolderError if the database itself is damaged."""
    if (finding := folder.database.value("PRAGMA quick_check(1)")) != "ok":
        raise FolderError(f"{folder.path / NAME} is damaged: {finding}")
    for record in folder.select("file IS NOT NULL"):
        yield _damage_to(folder, record, PAGES)
        if record.rendered:
            yield _damage_to(folder, record, RENDERED)
    query = "SELECT url, roles, file FROM copies JOIN urls USING (id) WHERE damaged AND NOT gone AND location IS NULL"
    for url, roles, file in folder.database.execute(query):
        yield Damage(as_shown(url, from_bits(roles)), f"{PAGES}/{file}", "a run has yet to fetch it again")


def _damage_to(folder: CrawlFolder, record: Record, tree: str) -> Damage | None:
    file = f"{tree}/{record.file}"
    try:
        if tree == RENDERED:
            folder.html(record)
        else:
            folder.checked_path(record)
    except FolderError:
        is_there = os.path.lexists(folder.path / file)
        return Damage(record.url, file, "it is not what the site served" if is_there else "it is missing")
    return None
