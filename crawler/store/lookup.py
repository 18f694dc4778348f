"""The queries that exports, reports and the server need beyond those of CrawlFolder."""

import json
from collections.abc import Iterator
from itertools import chain, islice

from crawler.model import FRAME, Reason, State
from crawler.policy.actions import Actions
from crawler.store import past, skipped_links
from crawler.store.bits import from_bits, to_bits
from crawler.store.folder import CrawlFolder, Record, as_shown
from crawler.store.history import earlier_items, shown_items
from crawler.store.names import fold
from crawler.store.rows import UNSAVED, Rows
from crawler.urls import url_key

_CURRENT_COPY = "file IS NOT NULL AND NOT gone AND state != 'redirected'"  # Record.has_copy
ON_OTHER_HOSTS = (Reason.OFF_SITE, Reason.OFF_SITE_ASSET)
OUTSIDE = (*ON_OTHER_HOSTS, Reason.OUTSIDE_PREFIX)
_LAST = "\x7f"  # sorts after any character of a key


def last_id(folder: CrawlFolder) -> int:
    return int(folder.database.value("SELECT coalesce(max(id), 0) FROM urls"))


def version(folder: CrawlFolder) -> int:
    """It changes whenever a run commits."""
    return int(folder.database.value("PRAGMA data_version"))


def url_of(folder: CrawlFolder, id: int | None) -> str | None:
    """As its record has it."""
    found = folder.database.execute("SELECT url, roles FROM urls WHERE id = ?", (id,)).fetchone()
    return as_shown(found[0], from_bits(found[1])) if found else None


def parts_of(folder: CrawlFolder, id: int, *, with_skipped: bool = False) -> list[int]:
    """What a URL leads to without a click: its assets and frames, or where it redirects."""
    return [-step for step in _steps(folder, id, with_skipped) if step < 0]


def _steps(folder: CrawlFolder, id: int, with_skipped: bool) -> list[int]:
    """As `Rows.leads`."""
    steps = Rows(folder.database).leads(id)
    for group in skipped_links.of_page(folder.database, id).groups if with_skipped else ():
        sign = -1 if from_bits(group.roles).embedded else 1
        steps += (sign * record.id for url in group.urls if (record := folder.by_key(url_key(url))))
    return steps


def with_prefix(folder: CrawlFolder, prefix: str, most: int) -> Iterator[Record]:
    """The first records whose keys start so."""
    return islice(folder.select("key >= ? AND key < ?", prefix, prefix + _LAST, order="key"), most)


def saved_origins(folder: CrawlFolder) -> dict[str, bool]:
    """Each origin that the folder has a file of, and whether a page shows one of those in a frame."""
    query = """SELECT substr(url, 1, instr(substr(url, 9), '/') + 7), max(roles & ? > 0)
               FROM copies CROSS JOIN urls USING (id) GROUP BY 1"""
    return {origin: bool(is_framed) for origin, is_framed in folder.database.execute(query, (to_bits(FRAME),))}


def pages_by_url(folder: CrawlFolder, after: str = "") -> Iterator[Record]:
    """The pages that a reader would look for in a list, from the one that follows the URL `after`."""
    records = folder.select("key > ? AND page", after and url_key(after), order="key")
    return (record for record in records if record.is_content and record.is_get)


def is_name_taken(folder: CrawlFolder, name: str) -> bool:
    """Whether a file or folder under pages/ has this name, on any file system."""
    return bool(folder.database.value("SELECT 1 FROM names WHERE folded = ?", fold(name)))


def items_with_urls(folder: CrawlFolder, *, before_refresh: int = 0) -> Iterator[tuple[str, str]]:
    """Those of `CrawlFolder.item_texts`, or those that a refresh began with, each after the URL of its page."""
    is_kept = before_refresh - 1 in past.span(folder.database)
    items = earlier_items(before_refresh) if is_kept else shown_items(folder.database)
    url = "coalesce((SELECT url FROM urls WHERE id = page), '')"
    return folder.database.execute(f"SELECT {url}, json FROM {items} ORDER BY page, position")


def unsaved(folder: CrawlFolder) -> Iterator[Record]:
    return chain(folder.select("state != 'saved'"), folder.skipped_links())


def copies(folder: CrawlFolder) -> Iterator[Record]:
    return folder.select(_CURRENT_COPY)


def is_external(record: Record) -> bool:
    return record.state == State.SKIPPED and record.rule in OUTSIDE


def external_urls(folder: CrawlFolder) -> list[str]:
    """Those that were skipped only because they lie outside the site, and are no actions."""
    actions = Actions(folder.settings.get("release", []), signed_in=False)  # no login goes to another site
    skipped = chain(folder.select(f"{UNSAVED} AND state = 'skipped'"), folder.skipped_links())
    urls = (record.url for record in skipped if is_external(record))
    return [url for url in urls if actions.is_released(url) or not actions.of_url(url)]


def targets(folder: CrawlFolder, source: Record, *, with_skipped: bool = False) -> set[int]:
    """The ids of what `source` leads to."""
    return set(map(abs, _steps(folder, source.id, with_skipped)))


def sources(folder: CrawlFolder, target: Record) -> Iterator[Record]:
    """Whatever links or redirects to `target`. The text search spares parsing most of the arrays."""
    skipping = list(skipped_links.pages_with(folder.database, url_key(target.url_as_met)))
    holders = """SELECT source FROM leads WHERE instr(targets, CAST(?1 AS TEXT))
                 AND EXISTS (SELECT 1 FROM json_each(targets) WHERE abs(value) = ?1)
                 UNION SELECT value FROM json_each(?2)"""
    condition = f"urls.id IN ({holders}) AND (state = 'redirected' OR ({_CURRENT_COPY}))"
    return folder.select(condition, target.id, json.dumps(skipping))


def robots_files(folder: CrawlFolder) -> list[tuple[str, str]]:
    """Each (origin, text)."""
    return folder.database.execute("SELECT origin, text FROM robots WHERE text != ''").fetchall()


def redirects(folder: CrawlFolder) -> Iterator[list[Record]]:
    """Each chain of redirects from its start, with the record at its end."""
    is_later_hop = "SELECT 1 FROM urls AS source WHERE source.id = urls.referrer AND source.state = 'redirected'"
    return map(folder.follow, folder.select(f"state = 'redirected' AND NOT EXISTS ({is_later_hop})"))
