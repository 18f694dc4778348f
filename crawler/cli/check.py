import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

from crawler.cli import inspecting, terminal
from crawler.cli.bar import track
from crawler.cli.inspecting import Inspection
from crawler.errors import ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.cli.findings import Result
    from crawler.report.findings import Options
    from crawler.runs.plan import Plan
    from crawler.store.folder import CrawlFolder


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR|URL|-i FILE [--format FORMAT] [--baseline FILE] [--external-links] [settings]"
    add = parser.add_argument
    add("target", metavar="DIR|URL", nargs="?", help="a crawl folder, a folder of built files, or a URL to crawl")
    add("-i", "--urls-file", dest="list", metavar="FILE", help="check just these URLs, one to a line; - is stdin")
    add("--base-url", metavar="URL", help="where a folder of built files will be served")
    add("--format", choices=("text", "json", "junit", "github"), help="how to print the findings (default: text)")
    add("--json", action="store_true", help="the same as --format json")
    add("--baseline", metavar="FILE", help="an earlier --json, whose findings do not fail the check")
    add("--external-links", action="store_true", help="also ask other sites about the links to them")
    add("--anchors", action=BooleanOptionalAction, default=True, help="check that each #anchor exists")
    add("--all", action="store_true", help="list every page that holds a link, even on a terminal")
    inspecting.add_arguments(parser)


def run(arguments: Namespace) -> int:
    from crawler.cli import findings
    from crawler.report.baseline import Baseline
    from crawler.report.findings import Options

    is_built = _is_built(arguments.target)
    _refuse_contradictions(arguments, is_built=is_built)
    baseline = None if arguments.baseline is None else Baseline.read(arguments.baseline)
    with Inspection(arguments) as inspection:
        options = Options(arguments.anchors, inspection.given.get("exclude", ()), baseline)
        perform = _check_built if is_built else _check_list if arguments.list else _check_crawl
        result = perform(inspection, options)
        form = "json" if arguments.json else arguments.format or "text"
        inspecting.show_all(findings.written_as(form, result, inspection.most_listed))
        if result.checked:
            inspection.say("\n".join(findings.summary(result)))
        failing = result.check.count_failing()
    if result.failure and (result.check.damaged or not (failing and result.checked)):
        raise CrawlerError(f"could not check the site: {result.failure}")
    return 3 if failing else 0


def _is_built(target: str | None) -> bool:
    from pathlib import Path

    from crawler.store.lock import has_crawl

    return target is not None and os.path.isdir(target) and not has_crawl(Path(target))


def _refuse_contradictions(arguments: Namespace, *, is_built: bool) -> None:
    if bool(arguments.target) == bool(arguments.list):
        raise ConfigError("give one thing to check: a folder, a URL, or -i FILE")
    if arguments.json and arguments.format not in (None, "json"):
        raise ConfigError(f"--json and --format {arguments.format} cannot both be printed")
    if arguments.base_url is not None and not is_built:
        raise ConfigError(f"--base-url is for a folder of built files, and {arguments.target or 'a list'} is not one")
    if arguments.list and arguments.external_links:
        raise ConfigError("--external-links has no effect on a list: each of its URLs is asked for, on any site")


def _check_crawl(inspection: Inspection, options: "Options") -> "Result":
    from crawler.cli.findings import Result
    from crawler.report.check import check_links

    folder, external = inspection.open_target(usable=_usable_settings(inspection)), None
    if inspection.arguments.external_links:
        from crawler.runs.external_links import plan_probe

        plan = plan_probe(folder, inspection.given)
        external = _ask_other_sites(inspection, plan) if plan else None
    check = inspection.enter_context(check_links(folder, track, options, external))
    afresh = inspecting.is_url(inspection.arguments.target)
    status = folder.status(running=False if afresh else None)
    failure = check.blindness() or (status.stopped_because if afresh else "")
    if check.damaged:
        failure = inspecting.damage_in(folder, check.damaged)
    return Result(check, failure, status.state, status.missing, list(inspection.coverage(folder)))


def _check_built(inspection: Inspection, options: "Options") -> "Result":
    from crawler.cli.findings import Result
    from crawler.report.built import check_built

    def ask(urls: list[str]) -> "CrawlFolder":
        from crawler.runs.external_links import plan_probe_from

        return _ask_other_sites(inspection, plan_probe_from(base_url, urls, inspection.given))

    arguments = inspection.arguments
    inspection.refuse_settings("a folder of built files", but=_usable_settings(inspection))
    base_url = None if arguments.base_url is None else _as_folder_url(arguments.base_url)
    checking = check_built(arguments.target, base_url, track, options, ask if arguments.external_links else None)
    check = inspection.enter_context(checking)
    return Result(check, check.blindness())


def _check_list(inspection: Inspection, options: "Options") -> "Result":
    from crawler.cli.findings import Result
    from crawler.report.listed import check_list
    from crawler.runs.external_links import plan_list

    name = inspection.arguments.list
    plan, urls = plan_list(inspection.given | {"urls_file": "/dev/stdin" if name == "-" else name})
    answers = inspection.crawl(plan) if plan else None
    check = inspection.enter_context(check_list(name, urls, answers, options))
    return Result(check, check.blindness() or check.cut_short())


def _usable_settings(inspection: Inspection) -> tuple[str, ...]:
    """Where nothing of the site itself is fetched."""
    if not inspection.arguments.external_links:
        return ("exclude",)
    from crawler.runs.external_links import SETTINGS

    return SETTINGS


def _ask_other_sites(inspection: Inspection, plan: "Plan") -> "CrawlFolder":
    inspection.say(f"Asking other sites about {terminal.count(len(plan.entries), 'URL')}.")
    return inspection.crawl(plan)


def _as_folder_url(typed: str) -> str:
    from crawler.urls import parse_typed

    if typed.startswith("/") and not typed.startswith("//"):
        raise ConfigError(f"--base-url must be a whole URL, as in https://example.com{typed}")
    try:
        return parse_typed(typed, "https")[0].partition("?")[0].rstrip("/") + "/"
    except ValueError as error:
        raise ConfigError(f"--base-url {error}") from None
