import contextlib
import os
import re
import signal
import sys
import tempfile
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

from crawler.cli import flags, terminal
from crawler.config import DEFINITIONS, Given
from crawler.config.settings import flag_of
from crawler.errors import ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.runs.plan import Plan
    from crawler.store.folder import CrawlFolder

_NOT_FOR_A_CHECK = ("output", "urls_file", "spider", "spider_args", "extract")
_PAGES_ON_A_SCREEN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR|URL [--json] [--external-links] [-c FILE] [settings]"
    add = parser.add_argument
    add("target", metavar="DIR|URL", help="a crawl folder; or a URL with its scheme, which is crawled afresh")
    add("--json", action="store_true", help="print JSON")
    add("--external-links", action="store_true", help="also ask other sites about the links to them")
    add("--anchors", action=BooleanOptionalAction, default=True, help="check that each #anchor exists")
    add("--all", action="store_true", help="list every page that holds a link, even on a terminal")
    flags.add_verbosity(parser)
    flags.add_settings(parser, without=_NOT_FOR_A_CHECK)


def run(arguments: Namespace) -> int:
    given = {key: value for key, value in flags.given_settings(arguments).items() if key not in _NOT_FOR_A_CHECK}
    from crawler.cli import findings
    from crawler.cli.bar import track
    from crawler.cli.damage import repair_advice
    from crawler.report.check import check_links
    from crawler.report.verdicts import Health

    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # so that temporary folders go
    afresh = bool(re.match(r"[a-z][a-z0-9+.-]*://", arguments.target, re.I))
    with contextlib.ExitStack() as stack:
        folder = _crawl_afresh(stack, given, arguments) if afresh else _open(stack, arguments)
        external = _ask_other_sites(stack, folder, given, arguments) if arguments.external_links else None
        check = stack.enter_context(
            check_links(folder, track, external=external, anchors=arguments.anchors, exclude=given.get("exclude", ()))
        )
        status, broken = folder.status(running=False if afresh else None), check.count(Health.BROKEN)
        failure = check.blindness() or (status.stopped_because if afresh else "")
        if check.damaged:
            failure = f"it has {terminal.count(check.damaged, 'damaged file')}. {repair_advice(folder)}"
        try:
            if arguments.json:
                sys.stdout.writelines(findings.as_json(check, status, failure))
            else:
                most = _PAGES_ON_A_SCREEN if sys.stdout.isatty() and not arguments.all else None
                for line in findings.as_text(check, most):
                    terminal.show(line)
            sys.stdout.flush()
        except BrokenPipeError:  # `check | head` keeps its exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if check.pages and not arguments.quiet:
            terminal.say("\n".join(findings.summary(check, status)))
    if failure and (check.damaged or not (broken and check.pages)):
        raise CrawlerError(f"could not check the site: {failure}")
    return 3 if broken else 0


def _open(stack: contextlib.ExitStack, arguments: Namespace) -> "CrawlFolder":
    from crawler.store.folder import CrawlFolder

    if typed := [key for key in DEFINITIONS if vars(arguments).get(key) is not None and key != "exclude"]:
        from crawler.runs.external_links import SETTINGS

        if idle := [key for key in typed if key not in SETTINGS or not arguments.external_links]:
            raise ConfigError(f"{flag_of(idle[0])} has no effect on a folder that is already crawled")
    try:
        return stack.enter_context(CrawlFolder(arguments.target))
    except CrawlerError as error:
        if not os.path.exists(arguments.target):
            error.add_note("To check a live site, give its URL with the scheme, as in https://example.com/")
        raise


def _crawl_afresh(stack: contextlib.ExitStack, given: Given, arguments: Namespace) -> "CrawlFolder":
    from crawler.runs.plan import make_plan

    output = stack.enter_context(tempfile.TemporaryDirectory(prefix="crawler-"))
    return _crawl(stack, make_plan(given | {"urls": [arguments.target], "output": output}), arguments)


def _ask_other_sites(
    stack: contextlib.ExitStack, folder: "CrawlFolder", given: Given, arguments: Namespace
) -> "CrawlFolder | None":
    from crawler.runs.external_links import plan_probe

    plan = plan_probe(folder, given)
    if plan and not arguments.quiet:
        terminal.say(f"Asking other sites about {terminal.count(len(plan.entries), 'URL')}.")
    return _crawl(stack, plan, arguments) if plan else None


def _crawl(stack: contextlib.ExitStack, plan: "Plan", arguments: Namespace) -> "CrawlFolder":
    from crawler.cli.running import attend
    from crawler.runs.build import Mode, open_crawl

    crawl = stack.enter_context(open_crawl(plan, Mode.CRAWL, (lambda text: None) if arguments.quiet else terminal.say))
    if stopped_by := attend(crawl, arguments, streaming=False):
        stack.close()
        os._exit(128 + stopped_by)  # a DNS lookup that hangs in a thread must not hold up the stop
    return crawl.folder
