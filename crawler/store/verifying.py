"""Checking a folder's files against the digests that its database holds."""

import os
from collections.abc import Iterator

from msgspec import Struct

from crawler.errors import FolderError
from crawler.store import previous
from crawler.store.bits import from_bits
from crawler.store.database import NAME
from crawler.store.files import PAGES, RENDERED, Files
from crawler.store.folder import CrawlFolder, Record, as_shown


class Damage(Struct):
    url: str
    file: str  # within the folder
    problem: str
    as_of: int | None = None  # for an earlier version, the first refresh after which the folder had it


def check_files(folder: CrawlFolder) -> Iterator[Damage | None]:
    """For each saved file, what is wrong with it, or None. Raises FolderError if the database itself is damaged."""
    if (finding := folder.database.value("PRAGMA quick_check(1)")) != "ok":
        raise FolderError(f"{folder.path / NAME} is damaged: {finding}")
    for record in folder.select("file IS NOT NULL"):
        yield _damage_to(folder, record, PAGES)
        if record.rendered:
            yield _damage_to(folder, record, RENDERED)
    query = "SELECT url, roles, file FROM copies JOIN urls USING (id) WHERE damaged AND NOT gone AND location IS NULL"
    for url, bits, file in folder.database.execute(query):
        yield Damage(as_shown(url, from_bits(bits)), f"{PAGES}/{file}", "a run has yet to fetch it again")
    if len(folder.refreshes) > 1:
        yield from _check_history(folder)


def _check_history(folder: CrawlFolder) -> Iterator[Damage | None]:
    """Each file that only earlier times need."""
    files, database = Files(folder.path), folder.database
    for tree, column in (PAGES, "digest"), (RENDERED, "rendered_digest"):
        query = f"""SELECT old.{column}, old.file, url, roles, min(since) FROM past_copies AS old JOIN urls USING (id)
                    WHERE old.{column} IS NOT NULL AND NOT old.damaged AND NOT EXISTS (
                        SELECT 1 FROM copies WHERE id = old.id AND {column} = old.{column})
                    GROUP BY old.{column}, id"""
        for digest, name, url, bits, since in database.execute(query):
            kept = previous.locate(database, files, digest, name, tree)
            if files.digest(*kept) == digest:
                yield None
                continue
            is_there = kept[1] == previous.PREVIOUS
            problem = "it is not what the site served" if is_there else "it is missing"
            file = f"{previous.PREVIOUS}/{kept[0] if is_there else previous.name_for(digest)}"
            yield Damage(as_shown(url, from_bits(bits)), file, problem, max(since, folder.refreshes.start))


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
