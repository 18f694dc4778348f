"""llms.txt: a list of a Markdown folder's files, for language models and their tools."""

from typing import NamedTuple
from urllib.parse import quote

from crawler.markdown.syntax import label
from crawler.urls import site_of

NAME = "llms.txt"


class Entry(NamedTuple):
    url: str
    title: str
    description: str


def lines_for(entry: Entry, file: str, previous: Entry | None) -> str:
    """The first page gives the index its title and summary, and each site gets a heading."""
    title, description = label(entry.title), label(entry.description)
    lines = []
    if previous is None:
        lines += [f"# {title}", "", f"> {description}"] if description else [f"# {title}"]
    if previous is None or site_of(previous.url) != site_of(entry.url):
        lines += ["", f"## {label(site_of(entry.url))}", ""]
    is_informative = description and not (previous and previous.description == entry.description)
    lines.append(f"- [{title}]({quote(file)})" + (f": {description}" if is_informative else ""))
    return "\n".join(lines) + "\n"
