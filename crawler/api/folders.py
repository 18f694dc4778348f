"""A crawl folder, as the library shows it. Each job's code is imported when it is first asked for."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from crawler.api.export_formats import CHUNK_SIZE, Format
from crawler.api.given import FilePath, given_to, text_of_path
from crawler.api.keywords import Keywords
from crawler.store.database import format_of
from crawler.store.folder import CrawlFolder, Status

if TYPE_CHECKING:
    from crawler.api.audits import AuditResult
    from crawler.api.changes import Changes, Diff
    from crawler.api.check_results import CheckResult
    from crawler.api.damage import Verification
    from crawler.api.exports import ExportResult
    from crawler.api.failures import FailedUrl
    from crawler.api.pages import Page
    from crawler.api.times import AsOf
    from crawler.index.reading import Reading
    from crawler.index.search import Hit
    from crawler.markdown.chunks import Chunk


class SelectorKeywords(TypedDict, total=False):
    """For one call, in place of those that the folder remembers."""

    content: str | None
    drop: str | Sequence[str]


class Folder:
    """Nothing is held open between calls. Each loop sees the folder as it was when the loop began."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser().absolute()
        format_of(self.path)

    def __repr__(self) -> str:
        return f"Folder({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    # What it holds

    @property
    def status(self) -> Status:
        with CrawlFolder(self.path) as folder:
            return folder.status()

    @property
    def failures(self) -> "list[FailedUrl]":
        """The URLs that could not be had."""
        from crawler.api.failures import failures_in

        with CrawlFolder(self.path) as folder:
            return list(failures_in(folder))

    def pages(self) -> "Iterator[Page]":
        """The saved HTML pages, and whatever else a spider asked for."""
        from crawler.api.pages import saved_pages

        with CrawlFolder(self.path) as folder:
            yield from saved_pages(folder)

    def items(self) -> Iterator[dict[str, Any]]:
        with CrawlFolder(self.path) as folder:
            yield from map(json.loads, folder.item_texts())

    def why(self, url: str) -> str:
        """What happened to a URL, and how the crawl came to it, in words."""
        from crawler.api.reports import why

        return why(self.path, url)

    # Its text

    def read(self, url: str, *, as_of: "AsOf" = None, **selectors: Unpack[SelectorKeywords]) -> "Reading":
        """A saved page or document as Markdown, or one section if `url` has an anchor. Raises CrawlerError."""
        from crawler.api.reading import read_saved

        return read_saved(self.path, url, given_to("read()", selectors), as_of)

    def search(self, query: str, limit: int = 10) -> "list[Hit]":
        """Sections of pages and documents, best first. `read` takes each one's URL."""
        from crawler.api.reading import search

        return search(self.path, query, limit)

    def chunks(
        self,
        size: int = CHUNK_SIZE,
        *,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        **selectors: Unpack[SelectorKeywords],
    ) -> "Iterator[Chunk]":
        """The text of all pages and documents, in pieces that are fit to embed."""
        from crawler.api.reading import chunks

        return chunks(self.path, given_to("chunks()", {"include": include, "exclude": exclude, **selectors}), size)

    # What changed

    def changes(self) -> "Changes":
        """The URLs that the latest refresh found new, changed, gone or moved."""
        from crawler.api.changes import changes_in

        with CrawlFolder(self.path) as folder:
            return changes_in(folder)

    def diff(self, other: "FilePath | Folder | None" = None, *, as_of: "AsOf" = None) -> "Diff":
        """The text and the items that the latest refresh changed, or in which an `other` crawl differs."""
        from crawler.api.changes import open_diff

        other_path = other.path if isinstance(other, Folder) else text_of_path(other)
        with open_diff(self.path, other_path, as_of=as_of) as differences:
            return differences.whole()

    def undo(self) -> dict[str, int]:
        """Take back the last refresh. Gives how many changes of each kind were undone."""
        from crawler.api.changes import undo

        return undo(self.path)

    # What is made from it

    def export(
        self,
        output: FilePath,
        format: Format | None = None,
        *,
        items: bool = False,
        chunk_size: int | None = None,
        as_of: "AsOf" = None,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        **selectors: Unpack[SelectorKeywords],
    ) -> "ExportResult":
        """Write a file or a folder, as `crawler export` does. With no `format`, the name of `output` chooses."""
        from crawler.api.exports import export

        given = given_to("export()", {"output": output, "include": include, "exclude": exclude, **selectors})
        return export(self.path, given, format, items=items, chunk_size=chunk_size, as_of=as_of)

    def report(self, output: FilePath | None = None) -> Path:
        """Write the HTML report, by default into the folder, and give its path."""
        from crawler.api.reports import write_report

        return Path(write_report(self.path, text_of_path(output)))

    def serve(self, port: int = 0, *, as_of: "AsOf" = None) -> AbstractAsyncContextManager[str]:
        """For `async with`: serves the saved site on this machine, and gives the address of its entry page."""
        from crawler.api.serving import serving

        return serving(self.path, port, as_of=as_of)

    # What is wrong with it

    def check(
        self,
        *,
        baseline: FilePath | None = None,
        external_links: bool = False,
        anchors: bool = True,
        redirects: bool = False,
        **settings: Unpack[Keywords],
    ) -> "CheckResult":
        """Its broken links. Raises CrawlerError if the check could see nothing."""
        from crawler.api.checks import check

        return check(
            self.path,
            baseline=baseline,
            external_links=external_links,
            anchors=anchors,
            redirects=redirects,
            **settings,
        )

    def audit(self, *, exclude: str | Sequence[str] = ()) -> "AuditResult":
        """What its pages lack. Raises CrawlerError if no page could be judged."""
        from crawler.api.audits import audit

        return audit(self.path, exclude=exclude)

    def verify(self) -> "Verification":
        """Check every saved file against its digest, with no network."""
        from crawler.api.damage import verify

        return verify(self.path)


def open_folder(path: FilePath) -> Folder:
    """Read a crawl, finished or not. Raises FolderError."""
    return Folder(path)
