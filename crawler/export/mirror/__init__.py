"""A copy of the site that opens from disk."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import islice
from typing import NamedTuple

from crawler import limits
from crawler.export.mirror import pages, text
from crawler.export.mirror.links import Linker, Places, relative_href
from crawler.export.source import NothingToExport, Source, Summary
from crawler.export.tree import Draft, Drafts, write_tree
from crawler.model import State
from crawler.policy.admission import RULES
from crawler.read import Unreadable, reading
from crawler.read.registry import mentions_in
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records

_INDEX = "index.html"
_MOST_LISTED = 1000
_FLAGS: dict[str, str] = {rule.reason: rule.remedy for rule in RULES if rule.remedy} | {
    State.FAILED: "--retry-failed",
    State.QUEUED: "",
}


class _Copied(NamedTuple):
    name: str
    draft: Draft
    lacking: dict[str, str]  # the assets that it needs and the mirror lacks: why, by URL


class _Copier:
    def __init__(self, places: Places, drafts: Drafts) -> None:
        self._places = places
        self._drafts = drafts

    def __call__(self, folder: CrawlFolder, record: Record) -> _Copied:
        name = self._places.name_of(folder, record)
        linker = Linker(self._places, folder, name)
        try:
            with reading():
                content = _rewritten(folder, record, linker)
        except Unreadable:
            content = None
        if content is None:
            return _Copied(name, self._drafts.copy(record.id, folder.checked_path(record)), {})
        return _Copied(name, self._drafts.write(record.id, content), linker.lacking)


def _rewritten(folder: CrawlFolder, record: Record, linker: Linker) -> bytes | None:
    """None for a file that is copied as it is."""
    size = record.size or 0
    if record.is_html and size <= limits.HTML_BYTES:
        return pages.rewrite(folder, record, linker)
    if record.content_type == "text/css" and size <= limits.CSS_BYTES:
        return text.rewrite_stylesheet(folder, record, linker)
    if find := mentions_in(record.url, record.met, record.content_type or "", size):
        return text.rewrite_script(folder, record, linker, find)
    return None


def export(source: Source, path: str) -> Summary:
    places = Places(source.with_assets())
    count = 0
    lacking: Counter[str] = Counter()
    counted: set[int] = set()
    with write_tree(path, "mirror", source.folder) as tree:
        tree.add(_INDEX, tree.drafts.write(0, _index(source.folder, places)))
        records = filter(places.holds, source.every_record())
        for _, copied in map_records(_Copier(places, tree.drafts), source.folder, records):
            tree.add(copied.name, copied.draft)
            count += 1
            lacking.update(why for url, why in copied.lacking.items() if hash(url) not in counted)
            counted.update(map(hash, copied.lacking))
        if not count:
            raise NothingToExport
    return Summary(count, "file", list(_describe(lacking, source.resume_command)))


def _describe(lacking: Counter[str], resume: str) -> Iterator[str]:
    if total := lacking.total():
        yield f"The mirror lacks {total:,} asset{'s' * (total > 1)}, which its pages ask the live site for:"
    for why, number in lacking.most_common():
        remedy = f". To get them: {resume} {_FLAGS[why]}".rstrip() if why in _FLAGS else ""
        yield f"  {number:,} {why}{remedy}"


def _index(folder: CrawlFolder, places: Places) -> bytes:
    """Leads to the entry page; with several, or none that is in the mirror, it is a list."""
    starts = list({each.id: each for each in folder.entries() if each.is_html and places.holds(each)}.values())
    if not starts:
        starts = list(islice((each for each in folder.records() if each.is_html and places.holds(each)), _MOST_LISTED))
    hrefs = [relative_href("", places.name_of(folder, each)) for each in starts]
    lines = ["<!doctype html>", '<meta charset="utf-8">', "<title>Offline copy</title>"]
    if len(hrefs) == 1:
        lines.append(f'<meta http-equiv="refresh" content="0; url={hrefs[0]}">')
    lines += ["<h1>Offline copy</h1>", "<ul>"]
    for href, each in zip(hrefs, starts, strict=True):
        lines.append(f'<li><a href="{href}">{escape(each.title or each.url)}</a></li>')
    return "\n".join([*lines, "</ul>\n"]).encode()
