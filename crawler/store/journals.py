"""Keeps the databases of a folder from someone else from reaching outside it."""

import os
from pathlib import Path

from crawler.errors import FolderError

_MAGIC = bytes.fromhex("d9d505f920a163d7")


def refuse_planted_journal(database: Path) -> None:
    """Call before SQLite opens a file of the folder.

    A rollback journal that ends with the magic number names a super-journal, which SQLite deletes wherever it lies.
    Only a transaction over several databases writes one, and the crawler makes none.
    """
    journal = Path(f"{database}-journal")
    try:
        if not journal.is_file():
            return
        with journal.open("rb") as file:
            file.seek(-len(_MAGIC), os.SEEK_END)
            end = file.read()
    except OSError:  # it is too short or has just gone, or SQLite cannot read it either
        return
    if end == _MAGIC:
        raise FolderError(f"{journal} was not written by a crawler, and could make SQLite delete a file. Remove it")
