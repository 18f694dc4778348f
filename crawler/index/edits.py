"""A page's own edits, told from those to its site's template by a sample of the folder's pages."""

import contextlib
from collections.abc import Callable
from functools import partial

from crawler.errors import DamagedFile
from crawler.index.samples import Samples
from crawler.read import Unreadable, edits
from crawler.read.changes import shown_in
from crawler.read.edits import TemplateEdits, Versions
from crawler.store import privacy
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import site_of


class Edits:
    def __init__(self, folder: CrawlFolder, versions_of: Callable[[Record], Versions | None]) -> None:
        """`versions_of` is given a page of `folder`, and gives None if there is nothing to compare it with."""
        self._samples, self._versions_of = Samples(folder), versions_of
        self._templates: dict[str, TemplateEdits] = {}

    @classmethod
    def of_refresh(cls, folder: CrawlFolder) -> "Edits":
        return cls(folder, partial(_around_refresh, folder, privacy.had_login(folder)))

    def own_lines(self, record: Record) -> tuple[list[str], list[str]] | None:
        """Before and after. They are equal if only the template was edited. Raises Unreadable or DamagedFile."""
        if (versions := self._versions_of(record)) is None:
            return None
        if (site := site_of(record.url)) not in self._templates:
            self._templates[site] = self._learn(site)
        return edits.own_lines(self._templates[site], *versions)

    def _learn(self, site: str) -> TemplateEdits:
        pages = []
        for family, is_random, record in self._samples.of(site):
            with contextlib.suppress(Unreadable, DamagedFile):
                if versions := self._versions_of(record):
                    pages.append((family, is_random, versions))
        return edits.learn(pages)


def _around_refresh(folder: CrawlFolder, had_login: bool, record: Record) -> Versions | None:
    if record.change == "new":
        return None
    after = shown_in(record.url, *folder.html(record), had_login=had_login)
    body, content_type = folder.earlier_html(record)
    if not content_type and not body:
        return None if record.change else Versions(after, after)
    return Versions(shown_in(record.url, body, content_type, had_login=had_login), after)
