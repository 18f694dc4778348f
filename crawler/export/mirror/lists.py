"""The mirror's list of pages. A site's own menus may need scripts to open, so they may not lead everywhere."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import islice

from crawler.export.mirror.links import Places, relative_href
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record

_INDEX = "index.html"
_MOST_ENTRIES = 50
_PAGES_IN_A_FILE = 2000
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<style>
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif }
ul { padding: 0; list-style: none }
li { margin: .7rem 0; overflow-wrap: anywhere }
small { display: block; opacity: .7 }
</style>
<title>Offline copy</title>
<h1>Offline copy</h1>"""


def files(folder: CrawlFolder, places: Places) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each. The first has the entry pages, and links to the others."""

    def listed() -> Iterator[Record]:
        return filter(places.holds, lookup.pages_by_url(folder))

    def items(records: Iterable[Record]) -> list[str]:
        return ["<ul>", *(_item(relative_href("", places.name_of(folder, each)), each) for each in records), "</ul>"]

    entries = {each.id: each for each in folder.entries() if each.is_html and places.holds(each)}
    top = ["<h2>Start here</h2>", *items(islice(entries.values(), _MOST_ENTRIES))] if entries else []
    later = [record.url for record in islice(listed(), _PAGES_IN_A_FILE, None, _PAGES_IN_A_FILE)]
    names = [f"index-{number}.html" for number in range(2, len(later) + 2)]
    top += ["<h2>All pages</h2>"]
    top += [f'<p><a href="{name}">From {escape(url)} on</a></p>' for name, url in zip(names, later, strict=True)]
    records = listed()
    for name in [_INDEX, *names]:
        lines = [_HEAD, *(top if name == _INDEX else ()), *items(islice(records, _PAGES_IN_A_FILE)), ""]
        yield name, "\n".join(lines).encode()


def _item(href: str, record: Record) -> str:
    title, url = escape(record.title or record.url), escape(record.url)
    return f'<li><a href="{href}" dir="auto">{title}</a> <small>{url}</small></li>'
