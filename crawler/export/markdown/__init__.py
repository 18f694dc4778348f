"""The main content of each page as Markdown, in a file each or all in one."""

import re
from urllib.parse import quote

from crawler.export.markdown.inline import label
from crawler.export.markdown.page import Text
from crawler.export.markdown.site import catalogue_of
from crawler.export.output import STDOUT, OutputError, digest_of, write_file
from crawler.export.source import Source, Summary
from crawler.export.tree import Draft, free_name, write_tree
from crawler.urls import site_of

_START = b"<!-- Exported by SiteCrawler -->\n\n"
# a.html gives a.md. Any other name is kept whole, so that a.htm and a.htm.html do not meet.
_DROPPED_ENDING = re.compile(r"(?i:(?<!\.htm)(?<!\.html)(?<!\.xhtml))\.html$")
_INDEX = "llms.txt"
_INDEX_DRAFT = 0  # no record has this id


def export(source: Source, path: str) -> Summary:
    summary = Summary(0, "page")
    if path == STDOUT or path.lower().endswith(".md"):
        _export_file(source, path, summary)
    else:
        _export_folder(source, path, summary)
    return summary


def _export_file(source: Source, path: str, summary: Summary) -> None:
    with write_file(path, lambda head: head.startswith(_START)) as file, catalogue_of(source, summary) as catalogue:
        for number, page in enumerate(catalogue.pages()):
            file.write((b"\n---\n\n" if number else _START) + page.text.whole())


def _export_folder(source: Source, path: str, summary: Summary) -> None:
    with write_tree(path, "markdown", source.folder) as tree, catalogue_of(source, summary) as catalogue:
        index_path, previous = tree.drafts.path(_INDEX_DRAFT), None
        with open(index_path, "w", encoding="utf-8", newline="\n") as index:
            for id, file, text in catalogue.pages():
                name = free_name(source.folder, _DROPPED_ENDING.sub("", file), ".md")
                tree.add(name, tree.drafts.write(id, text.whole()))
                index.write(_index_lines(text, name, previous))
                previous = text
        try:
            tree.add(_INDEX, Draft(_INDEX_DRAFT, digest_of(index_path)))
        except OutputError:  # the folder may be shared with other crawls, and the pages matter more
            summary.notes.append(f"No index was written, as the {_INDEX} that is there is not this export's own.")


def _index_lines(text: Text, name: str, previous: Text | None) -> str:
    """The first page gives the index its title and summary, and each site gets a heading."""
    lines = []
    if previous is None:
        lines += [f"# {label(text.title)}"] + (["", f"> {label(text.description)}"] if text.description else [])
    if previous is None or site_of(previous.url) != site_of(text.url):
        lines += ["", f"## {label(site_of(text.url))}", ""]
    is_informative = text.description and not (previous and previous.description == text.description)
    lines.append(f"- [{label(text.title)}]({quote(name)})" + (f": {label(text.description)}" if is_informative else ""))
    return "\n".join(lines) + "\n"
