"""The main content of each page and document as Markdown, in a file each or all in one."""

import hashlib
import posixpath
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote

from crawler.export.markdown import llms_txt
from crawler.export.markdown.site import Site, open_site
from crawler.export.output import STDOUT, OutputError, digest_of, write_file
from crawler.export.source import Source, Summary
from crawler.export.tree import Draft, write_tree
from crawler.markdown.syntax import label, relinked, with_note_prefix
from crawler.markdown.text import Text

_START = b"<!-- Exported by SiteCrawler -->\n\n"
_INDEX_DRAFT = 0  # no record has this id


def export(source: Source, path: str) -> Summary:
    summary = Summary(0, "page")
    if path == STDOUT or path.lower().endswith(".md"):
        _export_file(source, path, summary)
    else:
        _export_folder(source, path, summary)
    return summary


def _whole(text: Text, markdown: str) -> bytes:
    return f"# {label(text.title)}\n\nSource: <{text.url}>\n\n{markdown}".rstrip().encode() + b"\n"


def _export_file(source: Source, path: str, summary: Summary) -> None:
    with write_file(path, source.folder) as file, open_site(source, summary) as site:
        for number, page in enumerate(site.catalogue.kept()):
            text = site.text(page)
            markdown = with_note_prefix(text.markdown, f"{hashlib.sha1(text.url.encode()).hexdigest()[:8]}-")
            file.write((b"\n---\n\n" if number else _START) + _whole(text, markdown))


def _export_folder(source: Source, path: str, summary: Summary) -> None:
    with write_tree(path, "markdown", source.folder) as tree, open_site(source, summary) as site:
        index_path, previous, links_from = tree.drafts.path(_INDEX_DRAFT), None, _links(site)
        with open(index_path, "w", encoding="utf-8", newline="\n") as index_file:
            for page in site.catalogue.kept():
                text, name = site.text(page), page.name
                markdown = relinked(text.markdown, links_from(posixpath.dirname(name)), quotes_links=text.quotes_links)
                tree.write(name, page.id, _whole(text, markdown))
                listing = llms_txt.Listing(text.url, text.title, text.description)
                index_file.write(llms_txt.lines_for(listing, name, previous))
                previous = listing
        try:
            tree.add(llms_txt.NAME, Draft(_INDEX_DRAFT, digest_of(index_path)))
        except OutputError:  # the folder may be shared with other crawls, and the pages matter more
            summary.notes.append(
                f"No index was written, as the {llms_txt.NAME} that is there is not this export's own."
            )


def _links(site: Site) -> Callable[[str], Callable[[str], str]]:
    """For the files of one folder: from a link's URL to the path of that page's file, or to the URL if it has none."""
    name_for = lru_cache(maxsize=8192)(site.catalogue.name_for)

    @lru_cache(maxsize=16)
    def links_from(folder: str) -> Callable[[str], str]:
        @lru_cache(maxsize=4096)
        def address(url: str) -> str:
            name = name_for(url.replace("\\", ""))
            return quote(_relative(name, folder)) if name else url

        return address

    return links_from


def _relative(name: str, folder: str) -> str:
    ups = ""
    while folder and not name.startswith(f"{folder}/"):
        folder, ups = posixpath.dirname(folder), f"../{ups}"
    return ups + name.removeprefix(f"{folder}/")
