"""The mirror's own pages: index.html, which leads in, and the list of all pages, which needs no menu of the site's."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import islice

from crawler.export.mirror.links import Places, relative_href
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record

INDEX = "index.html"
ALL_PAGES = "all-pages.html"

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
</style>"""


def files(folder: CrawlFolder, places: Places) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each."""

    def listed() -> Iterator[Record]:
        return filter(places.holds, lookup.pages_by_url(folder))

    def page(title: str, top: str, records: Iterable[Record]) -> bytes:
        items = (_item(relative_href("", places.name_of(folder, each)), each) for each in records)
        return "\n".join(
            [_HEAD, f"<title>{title}</title>", f"<h1>{title}</h1>", top, "<ul>", *items, "</ul>\n"]
        ).encode()

    starts = list({each.id: each for each in folder.entries() if each.is_html and places.holds(each)}.values())
    starts = starts or list(islice(listed(), _PAGES_IN_A_FILE))
    top = f'<p><a href="{ALL_PAGES}">All pages</a></p>'
    if len(starts) == 1:
        top += f'<meta http-equiv="refresh" content="0; url={relative_href("", places.name_of(folder, starts[0]))}">'
    yield INDEX, page("Offline copy", top, starts)

    firsts = [record.url for record in islice(listed(), 0, None, _PAGES_IN_A_FILE)]
    names = [ALL_PAGES, *(f"all-pages-{number + 1}.html" for number in range(1, len(firsts)))]
    parts = (f'<li><a href="{name}">From {escape(first)}</a></li>' for name, first in zip(names, firsts, strict=False))
    top, records = f"<ol>{''.join(parts)}</ol>" if len(names) > 1 else "", listed()
    for name in names:
        yield name, page("All pages", top if name == ALL_PAGES else "", islice(records, _PAGES_IN_A_FILE))


def _item(href: str, record: Record) -> str:
    title, url = escape(record.title or record.url), escape(record.url)
    return f'<li><a href="{href}" dir="auto">{title}</a> <small>{url}</small></li>'
