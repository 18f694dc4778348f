"""What a reader may ask of a folder's history: when it was refreshed, and when a page was other than it is."""

from typing import NamedTuple

from crawler.store.folder import CrawlFolder, Record


class Version(NamedTuple):
    refresh: int  # the last after which the page stood so
    date: float  # of that refresh
    then: str  # what the next refresh found: changed, gone or moved


def refresh_dates(folder: CrawlFolder) -> dict[int, float]:
    """When each refresh began that the folder can show."""
    if len(folder.refreshes) > 1:
        return dict(folder.database.execute("SELECT number, began_at FROM refreshes"))
    return {folder.refresh: folder.database.value("SELECT coalesce(min(fetched_at), 0) FROM urls")}


def earlier_versions(folder: CrawlFolder, record: Record) -> list[Version]:
    """The latest first. Those that differ only in their markup count as one."""
    if folder.refresh - 1 not in folder.refreshes:
        return []
    query = """SELECT number, began_at, change FROM refreshes JOIN (
                   SELECT since, min(until, ?2 - 1) AS until, change FROM past_urls WHERE id = ?1
                   UNION ALL SELECT ?2, ?2, change FROM urls WHERE id = ?1)
               ON number + 1 BETWEEN since AND until WHERE change != 'new' ORDER BY number DESC"""
    return list(map(Version._make, folder.database.execute(query, (record.id, folder.refresh))))
