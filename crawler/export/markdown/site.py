"""The pages and documents of a crawl that are worth reading, each once, in reading order."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from crawler.errors import DamagedFile
from crawler.export.source import NothingToExport, Source, Summary
from crawler.export.tree import free_name
from crawler.index.converting import has_text
from crawler.index.texts import Texts, decode, selectors_of
from crawler.markdown import tag_lists
from crawler.markdown.kinds import kind_of
from crawler.markdown.text import Relations, Text
from crawler.store.folder import CrawlFolder, Record
from crawler.store.scratch.catalogue import DUPLICATE, TAG_LIST, Catalogue, Placed
from crawler.store.temporary import scratch_database
from crawler.store.text_index import TextInfo

# a.html gives a.md. Any other name is kept whole, so that a.htm and a.htm.html do not meet.
_DROPPED_ENDING = re.compile(r"(?i:(?<!\.htm)(?<!\.html)(?<!\.xhtml))\.html$")


class Site(NamedTuple):
    catalogue: Catalogue
    texts: Texts

    def text(self, page: Placed) -> Text:
        if text := self.texts.text_by_key(page.text_key):
            return text
        record = self.texts.folder.by_id(page.id)
        assert record is not None
        return self.texts.text(record)


@contextlib.contextmanager
def open_site(source: Source, summary: Summary) -> Iterator[Site]:
    """Counts the pages in `summary`, and notes what was left out."""
    selectors = selectors_of(source.folder, source.given)
    with Texts(source.folder, selectors) as texts, contextlib.ExitStack() as stack:

        def update() -> Catalogue:
            catalogue = Catalogue(stack.enter_context(scratch_database()), tag_lists.is_named_as_one)
            notes = _fill(catalogue, source, texts)
            if not (source.include or source.exclude) and selectors == selectors_of(source.folder, {}):
                texts.prune()
            summary.notes += notes
            return catalogue

        catalogue = texts.file.healing(update)
        _add_aliases(catalogue, source, texts, summary)
        counts = catalogue.arrange()
        summary.count = counts.get(None, 0)
        if not summary.count:
            error = NothingToExport()
            for note in summary.notes:
                error.add_note(note)
            raise error
        for reason, name in (DUPLICATE, "Duplicate pages"), (TAG_LIST, "Tag lists"):
            if reason in counts:
                summary.notes.append(f"{name} left out: {counts[reason]:,}.")
        yield Site(catalogue, texts)


def _give_up(error: DamagedFile) -> NoReturn:
    raise error


def _page_in_place_of(record: Record, source: Source, texts: Texts) -> Record | None:
    page = texts.page_made_from(record) if not record.page and has_text(record) else None
    return page if page and source.wants(page.url) else None


def _fill(catalogue: Catalogue, source: Source, texts: Texts) -> list[str]:
    """Brings the index up to date on the way. Gives the notes, in the order of the crawl."""
    left_out: dict[int, str] = {}
    unmatched, example = 0, (math.inf, "")

    def add(record: Record, info: TextInfo) -> None:
        nonlocal unmatched, example
        if info.problem:
            left_out[record.id] = f"Left out {record.url}: {info.problem}."
            return
        catalogue.add(record, _name_of(source.folder, record), info.key, relations := decode(info.relations, Relations))
        if relations.lacks_content:
            unmatched, example = unmatched + 1, min(example, (record.id, record.url))

    texts.update((each for each in source.records() if not _page_in_place_of(each, source, texts)), _give_up, add)
    notes = [left_out[id] for id in sorted(left_out)]
    if unmatched:
        notes.append(f"Pages with no match for `content`, where the crawler chose: {unmatched:,}, such as {example[1]}")
    return notes


def _add_aliases(catalogue: Catalogue, source: Source, texts: Texts, summary: Summary) -> None:
    """The URLs whose text another page has, so that a link to one leads to that page's file."""
    folder, sources = source.folder, 0
    for record in folder.select("location IS NOT NULL OR (file IS NOT NULL AND NOT page)"):
        if record.redirects:
            catalogue.add_redirect(record.url, folder.end_of(record))
        elif source.wants(record.url) and (page := _page_in_place_of(record, source, texts)):
            catalogue.add_redirect(record.url, page)
            sources += 1
    if sources:
        summary.notes.append(f"Text files left out, as they are the sources of pages: {sources:,}.")


def _name_of(folder: CrawlFolder, record: Record) -> str:
    """A Markdown file keeps its name. a.pdf gives a.pdf.md, and so a page that was saved as a.pdf.html must not."""
    file = record.file or ""
    if not record.is_html:
        return file if file.endswith(".md") else free_name(folder, file, ".md")
    stem = _DROPPED_ENDING.sub("", file)
    return free_name(folder, file if kind_of("", stem) else stem, ".md")
