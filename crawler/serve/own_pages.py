"""The server's own pages: the list of pages with its search box, and what is shown in place of one that is missing."""

import json
from datetime import datetime
from importlib.resources import files
from itertools import islice
from typing import Any
from urllib.parse import urlencode

import jinja2
from aiohttp import web

from crawler.serve import policies
from crawler.serve.addresses import OURS, Addresses
from crawler.serve.asking import Asking
from crawler.serve.lacking import Lack
from crawler.serve.searching import Searching
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.versions import earlier_versions
from crawler.urls import site_of

SCRIPT = f"{OURS}page.js"
VERSIONS = f"{OURS}versions"
ONLY_READ = "A saved site can only be read."
ON_EVERY_ANSWER = {
    "Content-Security-Policy": policies.ours(),
    "Cross-Origin-Resource-Policy": "same-origin",  # the folder may hold what was behind a login
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-cache",  # another folder may be served on this port tomorrow
}

_LISTED_AT_ONCE = 1000
_SCRIPT_FILES = ("page.js", "redirecting.js", "routing.js", "offering.js")


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


_SCRIPT_TEXT = "\n".join(map(_source, _SCRIPT_FILES))
_TEMPLATE = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(_source("own.html"))


def script(addresses: Addresses) -> web.Response:
    text = f'((places) => {{\n"use strict";\n{_SCRIPT_TEXT}}})({json.dumps(addresses.places())});\n'
    return web.Response(text=text, content_type="text/javascript", headers=ON_EVERY_ANSWER)


def script_tag(*, has_import_map: bool, ignores_query: bool) -> bytes:
    """Short, since a browser looks for a page's charset only in its first kilobyte."""
    facts = ' data-has-import-map=""' * has_import_map + ' data-ignores-query=""' * ignores_query
    return f'<script src="{SCRIPT}" nonce="{policies.NONCE}"{facts}></script>'.encode()


def link_to_versions(asking: Asking, folder: CrawlFolder, record: Record) -> bytes:
    """For the end of a page, if it has earlier versions."""
    if asking.destination not in ("document", "") or not earlier_versions(folder, record):
        return b""
    style = (
        "all: initial; position: fixed; inset: auto auto 1em 1em; z-index: 2147483647; padding: .4em .8em; "
        "border-radius: .4em; background: #1c2733; color: #fff; cursor: pointer; font: 13px system-ui, sans-serif"
    )
    address = f"{asking.addresses.here}{VERSIONS}?{urlencode({'of': record.url})}"
    return f'<a href="{address}" target="_top" style="{style}">Earlier versions</a>'.encode()


class OwnPages:
    def __init__(self, folder: CrawlFolder, searching: Searching) -> None:
        self._folder = folder
        self._searching = searching

    async def front(self, asking: Asking) -> web.Response:
        query = asking.request.query
        if words := query.get("q", "").strip():
            # Another page in the browser could learn what the copy holds from the time that a search takes.
            found = {} if asking.is_from_outside else {"hits": await self._searching.hits(words)}
            return self._page(asking, 200, words=words, **found)
        after = query.get("after", "")
        pages = list(islice(lookup.pages_by_url(self._folder, after), _LISTED_AT_ONCE + 1))
        last = pages[_LISTED_AT_ONCE - 1].url if pages[_LISTED_AT_ONCE:] else ""
        return self._page(asking, 200, pages=pages[:_LISTED_AT_ONCE], last=last)

    def missing(self, asking: Asking, lack: Lack, command: str = "", status: int = 404) -> web.Response:
        record = self._folder.find(lack.url)
        versions = earlier_versions(self._folder, record) if record else []
        words = asking.typed_words if "?" in lack.url else ""
        return self._page(asking, status, lack=lack, command=command, words=words, of=lack.url, versions=versions)

    def versions(self, asking: Asking, record: Record) -> web.Response:
        return self._page(asking, 200, of=record.url, versions=earlier_versions(self._folder, record))

    def only_read(self, asking: Asking) -> web.Response:
        return self._page(asking, 405, refusal=ONLY_READ)

    def _page(self, asking: Asking, status: int, **values: Any) -> web.Response:
        addresses = asking.addresses
        values |= {"as_of": self._folder.as_of, "date": datetime.fromtimestamp}
        text = _TEMPLATE.render(values, site=site_of(addresses.home), ours=OURS, local=addresses.local)
        return web.Response(status=status, text=text, content_type="text/html", headers=ON_EVERY_ANSWER)
