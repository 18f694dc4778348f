"""Which items differ. One that is the same, wherever it was found, has not changed; the rest are paired by page."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from crawler.report.diff import at_one_origin
from crawler.store import lookup
from crawler.store.folder import CrawlFolder
from crawler.urls import origin_of

Item = dict[str, Any]
Items = Callable[[], Iterable[tuple[str, str]]]  # gives each as JSON, after the URL of its page

_MOST_CANDIDATES = 100  # for one item's earlier self; pairing takes quadratic time


class ItemDifference(Struct):
    url: str
    change: str  # new, changed or gone
    before: Item | None
    after: Item | None

    def lines(self) -> Iterator[str]:
        for sign, item in (("-", self.before), ("+", self.after)):
            if item is not None:
                yield f"{sign}{json.dumps(_timeless(item), ensure_ascii=False)}"


def since_refresh(folder: CrawlFolder) -> Iterator[ItemDifference]:
    if refresh := folder.database.get("refresh"):
        now = partial(lookup.items_with_urls, folder)
        yield from _compare(partial(now, before_refresh=refresh), now)


def between(one: CrawlFolder, other: CrawlFolder) -> Iterator[ItemDifference]:
    """The sites of their first entries count as one site."""
    here, there = origin_of(one.home_url()), origin_of(other.home_url())

    def items_of(folder: CrawlFolder) -> Iterator[tuple[str, str]]:
        for url, text in lookup.items_with_urls(folder):
            yield at_one_origin(url, here, there), at_one_origin(text, here, there)

    return _compare(partial(items_of, one), partial(items_of, other))


def _compare(before: Items, after: Items) -> Iterator[ItemDifference]:
    surplus = Counter(_digest(text) for _, text in before())
    arrived = list(_beyond(after(), surplus))
    left: dict[str, list[Item]] = defaultdict(list)
    for url, text in before() if +surplus else ():
        if surplus[digest := _digest(text)] > 0:
            surplus[digest] -= 1
            left[url].append(json.loads(text))
    for url, item in arrived:
        earlier = _take_likest(left[url], item)
        yield ItemDifference(url, "new" if earlier is None else "changed", earlier, item)
    for url, items in left.items():
        yield from (ItemDifference(url, "gone", item, None) for item in items)


def _beyond(items: Iterable[tuple[str, str]], known: Counter[bytes]) -> Iterator[tuple[str, Item]]:
    """Those that are not `known`. The others are struck off there."""
    for url, text in items:
        if known[digest := _digest(text)] > 0:
            known[digest] -= 1
        else:
            yield url, json.loads(text)


def _take_likest(candidates: list[Item], item: Item) -> Item | None:
    """Among several, it must share a value."""
    fields = [(name, value) for name, value in _timeless(item).items() if name != "url"]
    shared = [sum(each.get(name) == value for name, value in fields) for each in candidates[:_MOST_CANDIDATES]]
    return candidates.pop(shared.index(max(shared))) if len(shared) == 1 or any(shared) else None


def _timeless(item: Item) -> Item:
    return {name: value for name, value in item.items() if name != "fetched_at"}


def _digest(text: str) -> bytes:
    return hashlib.sha1(json.dumps(_timeless(json.loads(text)), sort_keys=True).encode()).digest()
