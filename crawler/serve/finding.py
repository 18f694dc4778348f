"""Which saved answer a request gets."""

import re
import time
from collections.abc import Iterator

from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import path_of, url_key, without_time

_MOST_COMPARED = 1000  # saved queries of one path
_CHOOSING = ("_page", "_start", "_end", "_limit", "_offset", "_sort", "_order", "_id", "_data", "_route")
_INDEX_ENDING = re.compile(r"/index\.html?$|\.html$|/$")
_VERSION = re.compile(r"[^=]*=?|(?:v|ver|version|rev|h|hash|t|ts|build)=.*", re.I).fullmatch


def find(folder: CrawlFolder, urls: list[str], *, is_navigation: bool) -> Record | None:
    """The row that answers for the first of `urls` that can be answered; or else one that says why none can."""
    known = [record for url in urls if (record := folder.find(url))]
    if answered := next(filter(_is_answered, known), None):
        # Here http and https, www and bare, are one address, so a redirect between them would never end.
        chain = folder.follow(answered)
        return next((each for each in chain if each.location not in urls or not each.redirects), chain[-1])
    if known:
        return known[0]
    alike = (record for url in urls for record in _alike(folder, url, is_navigation=is_navigation))
    return next((record for record in alike if record.has_copy), None)


def twins(folder: CrawlFolder, urls: list[str]) -> Iterator[Record]:
    """The rows of the other addresses under which a host of static files would give the same page."""
    for address in (url.partition("?")[0] for url in urls if "#" not in url):
        stem = _INDEX_ENDING.sub("", address)
        for twin in (f"{stem}/", stem, f"{stem}.html", f"{stem}/index.html"):
            if twin != address and twin.count("/") > 2 and (record := folder.find(twin)):
                yield record


def saved_twin(folder: CrawlFolder, urls: list[str]) -> str | None:
    """Its address, with the query of `urls`."""
    record = next((each for each in twins(folder, urls) if each.is_html), None)
    return record.url.partition("?")[0] + "".join(urls[0].partition("?")[1:]) if record else None


def _is_answered(record: Record) -> bool:
    return record.has_copy or record.redirects


def _alike(folder: CrawlFolder, url: str, *, is_navigation: bool) -> Iterator[Record]:
    """For a URL that the crawl never met: those that differ from it only in what does not choose the content."""
    address, wanted = url.partition("?")[0], _choices(without_time(url, time.time()))
    bare = folder.find(address)
    # A page's scripts read its query, as for a search. A static file's query is its version.
    if bare and (not wanted or is_navigation or _is_version(wanted, bare) or _is_static_page(wanted, bare)):
        yield bare
    for record in lookup.with_prefix(folder, url_key(address) + "?", _MOST_COMPARED):
        if _choices(record.url) == wanted:
            yield record


def _choices(url: str) -> list[str]:
    """By custom, a parameter whose name starts with an underscore is for caches, unless it pages or sorts."""
    pairs = filter(None, url_key(url).partition("?")[2].split("&"))
    return sorted(pair for pair in pairs if not pair.startswith("_") or pair.startswith(_CHOOSING))


def _is_static_page(query: list[str], bare: Record) -> bool:
    """A router fetches a page with its link's query, such as the words to highlight. A number may choose a part."""
    is_file = bare.is_page and not {"etag", "last-modified"}.isdisjoint(bare.headers)
    return is_file and not any(pair.partition("=")[2].isdecimal() for pair in query)


def _is_version(query: list[str], bare: Record) -> bool:
    """JSON may be a file, or come from a program to which `?page=2` matters."""
    if path_of(bare.url).endswith(".json"):
        return all(map(_VERSION, query))
    return path_of(bare.url).endswith((".js", ".mjs", ".css", ".wasm", ".woff", ".woff2", ".svg"))
