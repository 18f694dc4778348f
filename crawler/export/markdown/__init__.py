"""The main content of each page as Markdown, in a file each or all in one."""

import hashlib
import re
from collections.abc import Iterator

from crawler.export.markdown.convert import to_markdown
from crawler.export.output import STDOUT, write_file
from crawler.export.parallel import map_records
from crawler.export.source import NothingToExport, Source, Summary
from crawler.export.tree import free_name, write_tree
from crawler.read import OverLimit
from crawler.store.folder import CrawlFolder, Record

_START = b"<!-- Exported by SiteCrawler -->\n\n"
# a.html gives a.md. Any other name is kept whole, so that a.htm and a.htm.html do not meet.
_DROPPED_ENDING = re.compile(r"(?i:(?<!\.htm)(?<!\.html)(?<!\.xhtml))\.html$")


def export(source: Source, path: str) -> Summary:
    summary = Summary(0, "page")
    pages = _distinct_pages(source, summary)
    if path == STDOUT or path.lower().endswith(".md"):
        with write_file(path, lambda head: head.startswith(_START)) as file:
            for number, (_, markdown) in enumerate(pages):
                file.write((b"\n---\n\n" if number else _START) + markdown)
    else:
        with write_tree(path, "markdown", source.folder) as tree:
            for record, markdown in pages:
                name = free_name(source.folder, _DROPPED_ENDING.sub("", record.file or ""), ".md")
                tree.add(name, tree.drafts.write(record.id, markdown))
    return summary


def _distinct_pages(source: Source, summary: Summary) -> Iterator[tuple[Record, bytes]]:
    seen: set[bytes] = set()
    duplicates = 0
    for record, page in map_records(_convert, source.folder, (each for each in source.records() if each.is_html)):
        if isinstance(page, str):
            summary.notes.append(f"Left out {record.url}: {page}.")
            continue
        markdown, digests = page
        if seen.isdisjoint(digests):
            summary.count += 1
            yield record, markdown
        else:
            duplicates += 1
        seen.update(digests)
    if not summary.count:
        raise NothingToExport
    if duplicates:
        summary.notes.append(f"Duplicate pages left out: {duplicates:,}.")


def _convert(folder: CrawlFolder, record: Record) -> tuple[bytes, list[bytes]] | str:
    """A page's Markdown and the digests that a duplicate would share one of, or why it has none."""
    try:
        heading, content = to_markdown(folder.document(record))
    except OverLimit as error:
        return str(error)
    digests = [hashlib.sha1((content.replace(f"{record.url}#", "#") or heading).encode()).digest()]
    if record.digest and not record.rendered:  # in another folder, the same bytes give other links
        digests.append(record.digest)
    return f"# {heading}\n\nSource: <{record.url}>\n\n{content}".rstrip().encode() + b"\n", digests
