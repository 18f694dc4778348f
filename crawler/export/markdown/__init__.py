"""The main content of each page as Markdown, in a file each or all in one."""

import re
from functools import partial
from typing import NamedTuple

import msgspec

from crawler.export.markdown import index, site
from crawler.export.markdown.page import Text
from crawler.export.output import STDOUT, OutputError, digest_of, write_file
from crawler.export.source import Source, Summary
from crawler.export.tree import Draft, Drafts, free_name, write_tree
from crawler.store.folder import Record

_START = b"<!-- Exported by SiteCrawler -->\n\n"
# a.html gives a.md. Any other name is kept whole, so that a.htm and a.htm.html do not meet.
_DROPPED_ENDING = re.compile(r"(?i:(?<!\.htm)(?<!\.html)(?<!\.xhtml))\.html$")
_INDEX_DRAFT = 0  # no record has this id


class _Drafted(NamedTuple):
    draft: Draft
    stem: str
    entry: index.Entry


def export(source: Source, path: str) -> Summary:
    summary = Summary(0, "page")
    if path == STDOUT or path.lower().endswith(".md"):
        _export_file(source, path, summary)
    else:
        _export_folder(source, path, summary)
    return summary


def _export_file(source: Source, path: str, summary: Summary) -> None:
    with write_file(path, source.folder) as file:
        for number, markdown in enumerate(site.outputs(source, summary, _whole, shares_file=True)):
            file.write((b"\n---\n\n" if number else _START) + markdown)


def _whole(record: Record, text: Text) -> bytes:
    return text.whole()


def _export_folder(source: Source, path: str, summary: Summary) -> None:
    with write_tree(path, "markdown", source.folder) as tree:
        index_path, previous = tree.drafts.path(_INDEX_DRAFT), None
        with open(index_path, "w", encoding="utf-8", newline="\n") as index_file:
            for output in site.outputs(source, summary, partial(_draft, tree.drafts)):
                draft, stem, entry = msgspec.msgpack.decode(output, type=_Drafted)
                tree.add(name := free_name(source.folder, stem, ".md"), draft)
                index_file.write(index.lines_for(entry, name, previous))
                previous = entry
        try:
            tree.add(index.NAME, Draft(_INDEX_DRAFT, digest_of(index_path)))
        except OutputError:  # the folder may be shared with other crawls, and the pages matter more
            summary.notes.append(f"No index was written, as the {index.NAME} that is there is not this export's own.")


def _draft(drafts: Drafts, record: Record, text: Text) -> bytes:
    stem, entry = _DROPPED_ENDING.sub("", record.file or ""), index.Entry(text.url, text.title, text.description)
    return msgspec.msgpack.encode(_Drafted(drafts.write(record.id, text.whole()), stem, entry))
