"""What a link check found, with the fields of its JSON."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from crawler.api.inspection import error_about
from crawler.model import Reason
from crawler.report.findings import Finding, LinkCheck, Redirects
from crawler.report.listed import ListCheck
from crawler.report.verdicts import Health
from crawler.store.folder import CrawlFolder, Status
from crawler.store.lookup import OUTSIDE
from crawler.wording import count, plainly

Verdict = Literal["good", "broken", "could_not_tell", "not_checked"]

_VERDICTS: dict[Health, Verdict] = {
    Health.GOOD: "good",
    Health.BROKEN: "broken",
    Health.UNSURE: "could_not_tell",
    Health.UNCHECKED: "not_checked",
}
_HINTS: dict[str, str] = dict.fromkeys(OUTSIDE, " (--external-links checks these)")
_HINTS[Reason.VIEW] = " (a crawl with --views fetches these)"


class Place(Struct, omit_defaults=True):
    """A link, with the page or file that holds it."""

    url: str
    kind: str
    text: str
    times: int = 1  # that the page has it with this text


class LinkFinding(Struct):
    url: str
    reason: str
    status: int | None
    redirects_to: str | None
    in_baseline: bool
    found_on: list[Place]
    new: bool = False  # since the refresh before

    @property
    def pages(self) -> int:
        return len({place.url for place in self.found_on})


class FixedLink(Struct):
    """It was broken before the latest refresh."""

    url: str
    reason: str
    pages: int  # that linked to it


class Hop(Struct):
    url: str
    status: int | None


class ListedUrl(Struct):
    url: str
    hops: list[Hop]  # those that redirected
    final_url: str
    final_status: int | None
    verdict: Verdict
    reason: str | None


class CheckHead(Struct):
    """All of a CheckResult but its lists."""

    site: str
    crawl: str | None  # its state, if a crawl was checked
    missing: list[str]
    error: str | None  # why the check could see nothing, or was cut short
    pages: int
    unreadable: int
    not_checked: dict[str, int]


class CheckResult(CheckHead):
    broken: list[LinkFinding]
    could_not_tell: list[LinkFinding]
    urls: list[ListedUrl]  # of a list, in its order
    fixed: list[FixedLink] = []
    redirected: list[LinkFinding] = []  # permanently, if those were asked for


class OpenCheck:
    """Its findings are read one at a time, since a site may have millions, for as long as its Inspection lasts."""

    def __init__(
        self,
        check: LinkCheck,
        error: str,
        folder: CrawlFolder | None = None,
        status: Status | None = None,
        coverage: Sequence[str] = (),
    ) -> None:
        state, missing = (status.state, status.missing) if status else (None, [])
        self.head = CheckHead(
            check.site, state, missing, error or None, check.pages, check.unreadable, dict(check.unchecked)
        )
        self.coverage = coverage  # lines that say what the crawl lacks, and what to do
        self.has_baseline = check.options.baseline is not None
        self.is_compared = check.fixed is not None  # with the folder as it was before its latest refresh
        self.lists_redirects = check.options.redirects is not Redirects.NONE
        self.is_of_a_list = isinstance(check, ListCheck)
        self.broken_count, self.unsure_count = check.count(Health.BROKEN), check.count(Health.UNSURE)
        self.failing_count = check.count_failing() if self.has_baseline else self.broken_count
        number, noun = (check.asked, "URL") if isinstance(check, ListCheck) else (check.pages, "page")
        self.checked = count(number, noun) if number else ""  # in words; empty if nothing was
        self.file_of = check.file_of
        self._check = check
        self._folder = folder

    def broken(self, *, in_baseline: bool | None = None) -> Iterator[LinkFinding]:
        wanted = (each for each in self._check.findings(Health.BROKEN) if in_baseline in (None, each.in_baseline))
        return map(self._with_places, wanted)

    def could_not_tell(self) -> Iterator[LinkFinding]:
        return map(self._with_places, self._check.findings(Health.UNSURE))

    def redirected(self) -> Iterator[LinkFinding]:
        return map(self._with_places, self._check.findings(Health.MOVED))

    def fixed(self) -> list[FixedLink]:
        return [FixedLink(each.fault.url, each.fault.verdict.reason, each.held_by) for each in self._check.fixed or ()]

    def _with_places(self, finding: Finding) -> LinkFinding:
        url, verdict, status, redirects_to = finding.fault
        places = [Place(*holder) for holder in self._check.holders(finding)]
        return LinkFinding(url, verdict.reason, status, redirects_to, finding.in_baseline, places, finding.is_new)

    def urls(self) -> Iterator[ListedUrl]:
        for url, hops, end, (health, reason) in self._check.trips() if isinstance(self._check, ListCheck) else ():
            yield ListedUrl(url, [Hop(*hop) for hop in hops], end.url, end.status, _VERDICTS[health], reason or None)

    def summary(self) -> Iterator[str]:
        check = self._check
        for reason, number in check.unchecked.most_common():
            yield f"{number:>9,}  not checked: {plainly(reason)}{_HINTS.get(reason, '')}"
        if check.shells:
            yield f"{check.shells:>9,}  showed nothing without scripts (a crawl with --render auto runs them)"
        if check.unreadable:
            yield f"{check.unreadable:>9,}  cannot be read"
        if self.lists_redirects:
            yield f"{check.count(Health.MOVED):>9,}  redirected permanently"
        yield from self.coverage
        if check.fixed or check.count_new():
            yield f"Since the refresh before: {len(check.fixed or ()):,} fixed, {check.count_new():,} new."
        new = f", {self.failing_count:,} of them not in the baseline" if self.has_baseline and self.broken_count else ""
        doubt = f"; could not tell for {self.unsure_count:,}" if self.unsure_count else ""
        yield f"Checked {self.checked}: {count(self.broken_count, 'broken link')}{new}{doubt}."

    def raise_if_inconclusive(self) -> None:
        """A check that could see nothing must not pass. What it did find broken stands, unless files are damaged."""
        if self.head.error and (self._check.damaged or not (self.failing_count and self.checked)):
            raise error_about(self._folder, f"could not check the site: {self.head.error}")

    def result(self) -> CheckResult:
        self.raise_if_inconclusive()
        broken, unsure = list(self.broken()), list(self.could_not_tell())
        return CheckResult(
            **asdict(self.head),
            broken=broken,
            could_not_tell=unsure,
            urls=list(self.urls()),
            fixed=self.fixed(),
            redirected=list(self.redirected()),
        )
