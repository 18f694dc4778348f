"""Turning the pages of one loop into Markdown."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from crawler.markdown.text import Selectors, Text
from crawler.store.folder import CrawlFolder
from crawler.urls import site_of

if TYPE_CHECKING:
    from crawler.read.content.template import Template


class PageTexts:
    """It holds nothing open, since a page may be read after its loop, or in another thread or process."""

    def __init__(self, settings: Mapping[str, Any], folder: Path | None = None, *, had_login: bool) -> None:
        """`settings` are those that a folder keeps. The `folder` of saved pages shows what their site repeats."""
        self._selectors = Selectors(settings.get("content"), tuple(settings.get("drop", ())))
        self._folder = folder
        self._had_login = had_login
        self._templates: dict[str, Template | None] = {}

    def text_of(self, url: str, body: bytes, content_type: str, kind: str) -> Text:
        """Raises Unreadable."""
        from crawler.markdown.reading import text_of

        site = site_of(url)
        if self._folder and not kind and site not in self._templates:
            self._templates[site] = _template_of(self._folder, site)
        template = self._templates.get(site)
        return text_of(url, body, content_type, kind, self._selectors, template, had_login=self._had_login)[0]


def _template_of(path: Path, site: str) -> "Template | None":
    from crawler.index.templates import Templates
    from crawler.read.content.template import Template
    from crawler.store.text_index import IndexFile

    with CrawlFolder(path) as folder, contextlib.closing(IndexFile(path)) as file:
        encoded = file.healing(lambda: Templates(folder, file)[site])
    return msgspec.msgpack.decode(encoded, type=Template) if encoded else None
