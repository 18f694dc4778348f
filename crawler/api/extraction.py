"""Making items from a folder's saved pages."""

from pathlib import Path

from crawler.api.damage import advising_repair
from crawler.config import Given
from crawler.runs import extraction
from crawler.runs.saved_crawl import Extracted
from crawler.store.items import ITEMS_FILE

__all__ = ["ITEMS_FILE", "items_of_page", "replace_items"]


async def replace_items(path: Path, given: Given) -> Extracted:
    with advising_repair(path):
        return await extraction.replace_items(path, given)


async def items_of_page(path: Path, given: Given, url: str) -> list[bytes]:
    """Each as JSON. It changes nothing."""
    with advising_repair(path):
        return await extraction.items_of_page(path, given, url)
