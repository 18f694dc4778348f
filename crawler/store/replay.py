"""Saved pages and their links, in the shape that they had while the crawl ran."""

from collections.abc import Iterator

from crawler.model import Job, Outcome, Role, State
from crawler.store.folder import CrawlFolder, Record
from crawler.store.rows import Rows


def is_page(record: Record) -> bool:
    return record.is_html and record.roles != Role.ASSET


def replayed(record: Record, folder: CrawlFolder | None = None) -> tuple[Job, Outcome]:
    """The body is read only if `folder` is given."""
    job = Job(record.id, record.url, record.depth or 0, record.roles, call=record.call)
    outcome = Outcome(
        record.saved_status or 200,
        headers=record.headers,
        content_type=record.content_type or "",
        title=record.title or "",
    )
    if folder and record.rendered:
        outcome.rendered = folder.html(record)[0]
    elif folder:
        outcome.body = folder.body(record)
    return job, outcome


def targets(folder: CrawlFolder, record: Record) -> Iterator[Record]:
    """What a record led to."""
    return filter(None, (folder.by_id(abs(id)) for id in Rows(folder.database).links(record.id)))


def landing(folder: CrawlFolder, record: Record) -> Record:
    """Where its redirects ended. Unlike `CrawlFolder.follow`, this keeps track of a POST."""
    passed = {record.id}
    while record.state == State.REDIRECTED and (target := next(targets(folder, record), None)):
        if target.id in passed:
            break
        passed.add((record := target).id)
    return record
