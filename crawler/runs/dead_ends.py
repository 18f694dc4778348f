"""A last step of a refresh: a URL that gives an error, and that nothing leads to any more, is no fault of the site."""

import contextlib

from crawler.errors import FolderError
from crawler.model import Decision, Reason, State
from crawler.read import Unreadable
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.moves import Move, move
from crawler.store.rows import Rows
from crawler.urls import url_key


def drop_unlinked_errors(folder: CrawlFolder, rows: Rows) -> None:
    """With the redirects that only led to them."""
    states = (State.ERROR, State.FAILED, State.REDIRECTED)
    records = [record for state in states for record in folder.in_state(state)]
    dead = {each.id: each for each in records if _may_be_dropped(each) and _is_error(folder.end_of(each))}
    if not dead:
        return
    listed = _listed(folder) if any(each.roles.listed for each in dead.values()) else set()
    linked = [id for id, each in dead.items() if each.roles.listed and (listed is None or url_key(each.url) in listed)]
    led_to_by_the_gone: set[int] = set()
    for source, _, steps in rows.all_leads():
        if source not in dead and (targets := dead.keys() & map(abs, steps)):
            if (record := folder.by_id(source)) and (record.has_copy or record.redirects):
                linked += targets
            else:
                led_to_by_the_gone |= targets
    kept = {id for start in set(linked) for id in rows.chain(start)}
    for id in dead.keys() - kept:
        if id in led_to_by_the_gone:  # that page may come back unchanged, so its link stays in the table
            move(rows.database, Move.RETIRE, Decision(State.GONE, Reason.UNLISTED), id)
        else:
            rows.forget(id)


def _may_be_dropped(record: Record) -> bool:
    """The user and robots.txt name URLs too, and a copy is never dropped."""
    roles = record.roles
    return not (record.file or roles.entry or roles.also or roles.sitemap or roles.guess)


def _is_error(end: Record) -> bool:
    return end.state in (State.ERROR, State.FAILED, State.REDIRECTED)  # the last is a loop


def _listed(folder: CrawlFolder) -> set[str] | None:
    """The keys that the sitemaps list; None if one cannot be read."""
    from crawler.export.links import listed_in, may_be_sitemap  # slow to load

    with contextlib.suppress(FolderError, OSError, Unreadable):
        return {
            url_key(url) for each in filter(may_be_sitemap, lookup.copies(folder)) for url in listed_in(folder, each)
        }
    return None
