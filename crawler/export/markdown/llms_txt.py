"""llms.txt: a list of a Markdown folder's files, for language models and their tools."""

from typing import NamedTuple
from urllib.parse import quote

from crawler.markdown.syntax import label
from crawler.urls import site_of

NAME = "llms.txt"


class Listing(NamedTuple):
    url: str
    title: str
    description: str


def lines_for(listing: Listing, file: str, previous: Listing | None) -> str:
    """The first page gives the index its title and summary, and each site gets a heading."""
    title, description = label(listing.title), label(listing.description)
    lines = []
    if previous is None:
        lines += [f"# {title}", "", f"> {description}"] if description else [f"# {title}"]
    if previous is None or site_of(previous.url) != site_of(listing.url):
        lines += ["", f"## {label(site_of(listing.url))}", ""]
    is_informative = description and not (previous and previous.description == listing.description)
    lines.append(f"- [{title}]({quote(file)})" + (f": {description}" if is_informative else ""))
    return "\n".join(lines) + "\n"
