"""Checking the links of a crawl, a live site, a folder of built files or a list."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

from crawler.api.check_results import CheckResult, OpenCheck
from crawler.api.damage import damage_in
from crawler.api.given import FilePath, given_to, text_of_path
from crawler.api.inspection import Inspection, coverage, is_url
from crawler.api.keywords import Keywords
from crawler.errors import ConfigError
from crawler.report.baseline import Baseline
from crawler.report.findings import Options, Redirects
from crawler.store.folder import CrawlFolder
from crawler.store.lock import has_crawl
from crawler.urls import over_http, parse_typed
from crawler.wording import count

if TYPE_CHECKING:
    from crawler.runs.plan import Plan


class Question(NamedTuple):
    """What to check, which is either `target` or `urls_file`, and how."""

    target: str | None
    urls_file: str | None
    base_url: str | None
    baseline: str | None
    external_links: bool
    anchors: bool
    redirects: bool = False


def check(
    target: FilePath | None = None,
    *,
    base_url: str | None = None,
    baseline: FilePath | None = None,
    external_links: bool = False,
    anchors: bool = True,
    redirects: bool = False,
    **settings: Unpack[Keywords],
) -> CheckResult:
    """The broken links of a crawl folder, a folder of built files, a URL or `urls_file`, as `crawler check` finds them.

    Raises CrawlerError if the check could see nothing.
    """
    subject = text_of_path(target), text_of_path(settings.pop("urls_file", None)), base_url
    with Inspection(given_to("check()", settings), settings.keys() - {"config"}) as inspection:
        question = Question(*subject, text_of_path(baseline), external_links, anchors, redirects)
        return open_check(inspection, question).result()


def open_check(inspection: Inspection, question: Question) -> OpenCheck:
    target = question.target
    is_built = target is not None and os.path.isdir(target) and not has_crawl(Path(target))
    _refuse_contradictions(question, is_built=is_built)
    baseline = None if question.baseline is None else Baseline.read(question.baseline)
    redirects = Redirects.PERMANENT if question.redirects else Redirects.NONE
    options = Options(question.anchors, inspection.given.get("exclude", ()), baseline, redirects)
    if not target:
        return _check_list(inspection, question.urls_file or "", options)
    return (_check_built if is_built else _check_crawl)(inspection, target, question, options)


def _refuse_contradictions(question: Question, *, is_built: bool) -> None:
    if bool(question.target) == bool(question.urls_file):
        raise ConfigError("give one thing to check: a folder, a URL, or -i FILE")
    if question.base_url is not None and not is_built:
        raise ConfigError(f"--base-url is for a folder of built files, and {question.target or 'a list'} is not one")
    if question.redirects and (is_built or question.urls_file):
        why = "built files give no answers" if is_built else "the check of a list shows every hop"
        raise ConfigError(f"--redirects is for a crawl folder or a live site: {why}")
    if question.urls_file and question.external_links:
        raise ConfigError("--external-links has no effect on a list: each of its URLs is asked for, on any site")


def _check_crawl(inspection: Inspection, target: str, question: Question, options: Options) -> OpenCheck:
    from crawler.report.check import check_links

    folder, external = inspection.open_target(target, usable=_usable_settings(question)), None
    if question.external_links:
        from crawler.runs.external_links import plan_probe

        plan = plan_probe(folder, inspection.given)
        external = _ask_other_sites(inspection, plan) if plan else None
    check = inspection.enter_context(check_links(folder, inspection.observer.track, options, external))
    afresh = is_url(target)
    status = folder.status(running=False if afresh else None)
    error = check.blindness() or (status.stopped_because if afresh else "")
    if check.damaged:
        error = damage_in(folder, check.damaged)
    return OpenCheck(check, error, folder, status, list(coverage(folder, is_kept=not afresh)))


def _check_built(inspection: Inspection, target: str, question: Question, options: Options) -> OpenCheck:
    from crawler.report.built import check_built

    def ask(urls: list[str]) -> CrawlFolder:
        from crawler.runs.external_links import plan_probe_from

        return _ask_other_sites(inspection, plan_probe_from(base_url, urls, inspection.given))

    inspection.refuse_settings("a folder of built files", but=_usable_settings(question))
    base_url = None if question.base_url is None else _as_folder_url(question.base_url)
    checking = check_built(
        target, base_url, inspection.observer.track, options, ask if question.external_links else None
    )
    check = inspection.enter_context(checking)
    return OpenCheck(check, check.blindness())


def _check_list(inspection: Inspection, name: str, options: Options) -> OpenCheck:
    from crawler.report.listed import check_list
    from crawler.runs.external_links import plan_list

    plan, urls = plan_list(inspection.given | {"urls_file": "/dev/stdin" if name == "-" else name})
    answers = inspection.crawl(plan) if plan else None
    if plan and answers:
        plain = {url for url in plan.https_is_guessed if urls[url] and not answers.find(url)}
        urls = {over_http(url) if url in plain else url: was_asked for url, was_asked in urls.items()}
    check = inspection.enter_context(check_list(name, urls, answers, options))
    return OpenCheck(check, check.blindness() or check.cut_short())


def _usable_settings(question: Question) -> tuple[str, ...]:
    """Where nothing of the site itself is fetched."""
    if not question.external_links:
        return ("exclude",)
    from crawler.runs.external_links import SETTINGS

    return SETTINGS


def _ask_other_sites(inspection: Inspection, plan: "Plan") -> CrawlFolder:
    inspection.observer.notify(f"Asking other sites about {count(len(plan.entries), 'URL')}.")
    return inspection.crawl(plan)


def _as_folder_url(typed: str) -> str:
    if typed.startswith("/") and not typed.startswith("//"):
        raise ConfigError(f"--base-url must be a whole URL, as in https://example.com{typed}")
    try:
        return parse_typed(typed, "https")[0].partition("?")[0].rstrip("/") + "/"
    except ValueError as error:
        raise ConfigError(f"--base-url {error}") from None
