"""A crawl by URL pattern: where its requests went, and what it left out."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from crawler.model import Reason, State
from crawler.policy.shapes import rough_pattern
from crawler.store.evidence import Evidence
from crawler.store.folder import CrawlFolder
from crawler.store.rows import UNSAVED, Rows
from crawler.wording import count

MOST_COUNTED = 20_000  # URLs, so that a large crawl's status takes no longer


@dataclass(slots=True)
class Requests:
    """The URLs of one pattern that were asked for, and what they brought."""

    pattern: str
    urls: int = 0
    pages: int = 0
    files: int = 0
    views: int = 0

    @property
    def brought(self) -> str:
        rest = self.urls - self.pages - self.files - self.views
        kinds = {"page": self.pages, "other file": self.files, "view": self.views}
        parts = [count(number, kind) for kind, number in kinds.items() if number]
        return ", ".join(parts + [f"{rest:,} with nothing to save"] * bool(rest))


class LeftOut(NamedTuple):
    """The URLs of one pattern that were taken for views."""

    pattern: str
    number: int
    sampled: int
    finds: int  # the samples that showed something new


def requests_by_pattern(folder: CrawlFolder) -> list[Requests]:
    """Of the URLs that were met last. Largest first."""
    query = """SELECT url, view_of IS NOT NULL, page FROM urls LEFT JOIN copies USING (id)
               WHERE fetched_at IS NOT NULL AND state != 'absent' ORDER BY id DESC LIMIT ?"""
    found: dict[str, Requests] = {}
    for url, is_view, is_page in folder.database.execute(query, (MOST_COUNTED,)):
        pattern = rough_pattern(url)
        requests = found.get(pattern) or found.setdefault(pattern, Requests(pattern))
        requests.urls += 1
        if is_page is not None:
            requests.views += is_view
            requests.pages += is_page and not is_view
            requests.files += not (is_page or is_view)
    return sorted(found.values(), key=lambda each: (-each.urls, each.pattern))


def views_left_out(folder: CrawlFolder) -> list[LeftOut]:
    """Largest first."""
    execute = folder.database.execute
    query = "SELECT pattern, sum(fetched), sum(finds) FROM link_groups GROUP BY pattern"
    samples = {pattern: (fetched, finds) for pattern, fetched, finds in execute(query)}
    query = f"""SELECT detail, count(*) FROM urls WHERE {UNSAVED} AND state = 'skipped' AND rule = ?
                GROUP BY detail ORDER BY 2 DESC, 1"""
    return [
        LeftOut(pattern, number, *(samples.get(pattern) or (_sampled_with_no_group(folder, pattern), 0)))
        for pattern, number in execute(query, (Reason.VIEW,)).fetchall()
    ]


def _sampled_with_no_group(folder: CrawlFolder, pattern: str) -> int:
    """By an earlier release; or else it is a picture that only counts visits."""
    views = folder.database.value("SELECT count(*) FROM urls WHERE view_of = ?", pattern)
    return views or len(Evidence(Rows(folder.database)).answers_at(pattern.removesuffix("?*"), -1))


def sections_skipped(folder: CrawlFolder, reason: Reason) -> Counter[str]:
    """How many URLs the rule left out in each first folder of which the crawl has saved nothing."""
    query = f"SELECT url FROM urls WHERE {UNSAVED} AND state = ? AND rule = ? LIMIT ?"
    urls = [url for (url,) in folder.database.execute(query, (State.SKIPPED, reason, MOST_COUNTED))]
    urls += (record.url for record in islice(folder.skipped_links("rule = ?", reason), MOST_COUNTED))
    sections = Counter("/".join(url.partition("?")[0].split("/")[:4]) for url in urls)
    rows = Rows(folder.database)
    # Where a section's own front page says nofollow, that one is saved.
    return Counter({each: number for each, number in sections.items() if len(rows.saved_like(each, 2)) < 2})
