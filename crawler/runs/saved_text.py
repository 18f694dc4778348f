"""Reading a page back from the folder, to compare an answer with."""

from crawler.errors import FolderError
from crawler.model import PageFacts
from crawler.read import Unreadable, reading, visible_text
from crawler.store.folder import CrawlFolder


def read_copy(folder: CrawlFolder, id: int) -> bytes | None:
    record = folder.by_id(id)
    try:
        return folder.html(record)[0] if record and record.file else None
    except FolderError:
        return None


def read_saved(folder: CrawlFolder, url: str, read_as: str) -> tuple[bytes, PageFacts] | None:
    record = folder.find(url)
    record = record and folder.end_of(record)
    if not (record and record.has_copy and record.digest):
        return None
    if not record.is_html:
        return record.digest, PageFacts()
    try:
        with reading():
            page = folder.document(record)
            return record.digest, PageFacts(list(page.links().items()), blocks=visible_text.text_blocks(page, read_as))
    except (Unreadable, FolderError):
        return None
