"""What a command says when it meets a saved file that is damaged."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from crawler.cli.summary import resume_command
from crawler.errors import DamagedFile
from crawler.store.folder import CrawlFolder


def repair_advice(folder: CrawlFolder) -> str:
    return f"To fetch every damaged file again: {resume_command(folder)} --repair"


@contextlib.contextmanager
def advising_repair(path: str | Path) -> Iterator[None]:
    """For work that is all or nothing."""
    try:
        yield
    except DamagedFile as error:
        with CrawlFolder(path) as folder:
            error.add_note(f"Nothing was replaced. {repair_advice(folder)}")
        raise
