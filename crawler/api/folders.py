"""A crawl folder, its pages and its items, as the library shows them."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from crawler.model import Request, Visit
from crawler.spider.response import Response
from crawler.store.database import format_of
from crawler.store.folder import CrawlFolder, Status
from crawler.store.items import item_texts_of
from crawler.store.replay import request_of, visit_of


class Page(Response):
    """A Response, with what the crawl made of it."""

    title: str
    _item_texts: Sequence[str | bytes]

    @classmethod
    def made_of(cls, request: Request, visit: Visit, item_texts: Sequence[str | bytes]) -> Self:
        page = cls.of(request, visit)
        page.title, page._item_texts = visit.facts.title if visit.facts else "", item_texts
        return page

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        return [json.loads(text) for text in self._item_texts]


class Folder:
    """Nothing is held open between calls. Each loop sees the folder as it was when the loop began."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        format_of(self.path)

    def __repr__(self) -> str:
        return f"Folder({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    @property
    def status(self) -> Status:
        with CrawlFolder(self.path) as folder:
            return folder.status()

    def pages(self) -> Iterator[Page]:
        """The saved HTML pages, and whatever else a spider asked for."""
        with CrawlFolder(self.path) as folder:
            for record in folder.records():
                if record.is_page or (record.has_copy and record.raw_call):
                    yield Page.made_of(request_of(record), visit_of(folder, record), item_texts_of(folder, record))

    def items(self) -> Iterator[dict[str, Any]]:
        with CrawlFolder(self.path) as folder:
            yield from map(json.loads, folder.item_texts())


def open_folder(path: str | os.PathLike[str]) -> Folder:
    """Read a crawl, finished or not. Raises FolderError."""
    return Folder(path)
