"""A crawl's figures and completeness, site by site."""

from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec import Struct

from crawler.model import Cause, Reason, State, Stop
from crawler.policy.completeness import Completeness, CrawlFacts, CrawlState, completeness_of
from crawler.store.database import Database

# A page that also says noindex is a tool of the site's, and its links lead to more of those.
BEHIND_NOFOLLOW = f"""state = 'skipped' AND rule = '{Reason.NOFOLLOW}' AND EXISTS (
    SELECT 1 FROM urls AS source JOIN copies USING (id)
    WHERE source.id = urls.referrer AND (NOT noindex OR source.depth = 0))"""
_STANDS = "NOT gone AND state != 'redirected'"
_BY_SITE = f"""SELECT site, min(id), referrer, state, rule, count(*), total(page AND {_STANDS}),
                      total(shell AND {_STANDS}), total({BEHIND_NOFOLLOW})
               FROM urls LEFT JOIN copies USING (id) WHERE state != 'absent' AND rule != '{Reason.OFF_SITE}'
               GROUP BY site, state, rule"""


class SiteStatus(Struct):
    """The site of an entry URL, with where that redirects to and the other hosts that its pages led to."""

    site: str
    pages: int
    complete: bool
    reason: str  # why it is not complete


class EntryResult(NamedTuple):
    """What became of an entry URL."""

    url: str
    unreached: str  # why it gave nothing, if so
    end: int  # the row where its redirects lead


def names_of(urls: list[str]) -> list[str]:
    from crawler.urls import site_of

    return list(dict.fromkeys(map(site_of, urls)))


def site_status(site: str, pages: int, completeness: Completeness) -> SiteStatus:
    reasons = ["it is still running"] * (completeness.state is CrawlState.RUNNING) + completeness.reasons
    return SiteStatus(site, pages, completeness.state is CrawlState.COMPLETE, "; ".join(reasons))


class _Figures:
    def __init__(self) -> None:
        self.states: Counter[str] = Counter()
        self.shortfalls: Counter[str] = Counter()
        self.pages = self.shells = self.behind_nofollow = 0
        self.entry_is_shell = False
        self.unreached: list[str] = []


def completeness_by_site(
    database: Database, sites: list[str], entries: list[EntryResult], stop: Stop | None, *, is_running: bool
) -> dict[str, tuple[int, Completeness]]:
    """The pages and the completeness of each of several sites. It reads every row."""
    figures = _figures(database, sites, entries)
    # A stop that is about some sites alone came after all the others had run to their end.
    is_about_some = stop is not None and bool(stop.sites or stop.cause is Cause.ENTRY)
    ran_to_the_end = is_about_some or bool(database.get("finished"))
    found = {}
    for site in sites:
        own = figures[site]
        facts = CrawlFacts(
            is_running,
            ran_to_the_end,
            stop.sites.get(site) if stop and is_about_some else stop,
            own.unreached,
            queued=own.states[State.QUEUED],
            failed=own.states[State.FAILED],
            set_aside=own.states[State.SET_ASIDE],
            behind_nofollow=own.behind_nofollow,
            pages=own.pages,
            shells=own.shells,
            entry_is_shell=own.entry_is_shell,
            assets_elsewhere=0,
            shortfalls=own.shortfalls,
        )
        found[site] = own.pages, completeness_of(facts)
    return found


def _figures(database: Database, sites: list[str], entries: list[EntryResult]) -> dict[str, _Figures]:
    groups = sorted(database.execute(_BY_SITE), key=lambda group: group[1])
    owners = {site: site for site in sites}
    figures: dict[str, _Figures] = defaultdict(_Figures)
    for site, _, referrer, state, rule, number, pages, shells, behind_nofollow in groups:
        if site not in owners:  # it belongs to the site that first led to it, which was met before it
            source = database.value("SELECT site FROM urls WHERE id = ?", referrer)
            owners[site] = owners.get(source, site)
        own = figures[owners[site]]
        own.states[state] += number
        own.shortfalls[rule] += number * (state == State.SAVED)
        own.pages += int(pages)
        own.shells += int(shells)
        own.behind_nofollow += int(behind_nofollow)
    for entry in entries:
        own = figures[names_of([entry.url])[0]]
        own.unreached += filter(None, [entry.unreached])
        own.entry_is_shell |= bool(own.shells and database.value("SELECT shell FROM copies WHERE id = ?", entry.end))
    return figures
