"""All that this package knows of the fields of a job and an outcome. To its other files they are opaque."""

from collections.abc import Hashable

from msgspec.structs import replace

from crawler.model import Job, Outcome, Reason


def key_of(job: Job) -> Hashable:
    """The same each time that the frontier hands this request out."""
    return job.id, job.url


def failure(reason: Reason, detail: str = "") -> Outcome:
    return Outcome(problem=reason, detail=detail)


def spool_of(outcome: Outcome) -> str:
    return outcome.spool


def with_spool(outcome: Outcome, path: str) -> Outcome:
    return replace(outcome, spool=path)


def without_items(outcome: Outcome, why: str) -> Outcome:
    """The page fails as a whole, as it does for any other error in the user's code."""
    return replace(outcome, problem=Reason.USER_CODE, detail=why, items=[], scraped=[], requests=[])


def naming_the_disk(outcome: Outcome, place: str) -> Outcome:
    """Or the user would look for a full disk under the crawl folder."""
    return replace(outcome, detail=f"{outcome.detail}, in {place}") if outcome.problem == Reason.DISK else outcome
