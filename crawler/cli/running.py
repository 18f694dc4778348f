"""Running a crawl from the command line: signals, display and exit code."""

import asyncio
import json
import os
import shlex
import signal
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from crawler.cli import items_file, summary, terminal
from crawler.cli.progress import Progress, wants_live
from crawler.config import Given
from crawler.errors import CrawlerError
from crawler.model import Cause, Settled, State
from crawler.policy.tokens import without_tokens
from crawler.runs.build import Crawl, Mode, open_crawl
from crawler.runs.plan import SECRET_NAME, make_plan
from crawler.store.database import translating_errors
from crawler.tuning import fast_loop, tune_process
from crawler.urls import folder_of, path_of
from crawler.workers import fork_ahead

__all__ = ["Mode", "run_crawl"]


def run_crawl(given: Given, mode: Mode, arguments: Namespace) -> int:
    terminal.show_log(verbose=arguments.verbose, quiet=arguments.quiet)
    items_file.check_before_planning(given, arguments.items_file)
    plan = make_plan(given, existing=mode is not Mode.CRAWL, command="refresh" if mode is Mode.REFRESH else "resume")
    items_file.check(plan, arguments.items_file)
    fork_ahead(plan.settings)
    say = (lambda text: None) if arguments.quiet else terminal.say
    began = time.monotonic()
    with open_crawl(plan, mode, say) as crawl:
        if mode is Mode.CRAWL and (hint := _prefix_hint(crawl)):
            say(hint)
        resume = summary.resume_command(crawl.folder, arguments.config, arguments.config_keys) if plan.folder else None
        if resume:
            resume = " ".join([resume, *_flags_to_repeat(arguments)])
        try:
            stopped_by = attend(crawl, arguments, streaming=plan.folder is None)
        except CrawlerError as error:
            if resume:
                error.add_note(f"Nothing is lost. Once that is put right, continue with: {resume}")
            raise
        status = crawl.folder.status(running=False)
        if arguments.items_file:
            say(items_file.write(crawl.folder, arguments.items_file))
        if crawl.refreshing and not stopped_by:
            say(_list_changes(crawl, as_json=getattr(arguments, "json", False)))
        is_out_of_time = (stop := crawl.folder.stop) is not None and stop.cause is Cause.OUT_OF_TIME
        code = 0 if is_out_of_time else {"complete": 0, "incomplete": 3}.get(status.state, 1)
        took = f" in {terminal.duration(time.monotonic() - began)}"
        if not arguments.quiet:
            say("\n".join(summary.describe(crawl.folder, status, resume, took=took)))
        elif code == 1 and not stopped_by:
            terminal.say(f"crawler: {status.stopped_because}")
    if stopped_by:
        sys.stdout.flush()
        os._exit(128 + stopped_by)  # a DNS lookup that hangs in a thread must not hold up the stop
    return code


def attend(crawl: Crawl, arguments: Namespace, *, streaming: bool) -> int:
    """Run the crawl with its display, and give the number of the signal that stopped it, or 0."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with translating_errors(crawl.folder.path):
        stopped_by = _in_a_fast_loop(_attend(crawl, arguments, streaming))
    if not stopped_by:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return stopped_by


def _flags_to_repeat(arguments: Namespace) -> Iterator[str]:
    """Those that a folder does not remember, and that are meant for the whole run."""
    for pair in arguments.scrapy_settings or ():
        name, _, value = pair.partition("=")
        is_secret = SECRET_NAME.search(name) or "@" in value  # as in a database's address
        yield f"-s {shlex.quote(f'{name}=VALUE' if is_secret else pair)}"
    if arguments.items_file:
        yield f"-O {shlex.quote(arguments.items_file)}"


def _prefix_hint(crawl: Crawl) -> str:
    settings = crawl.plan.settings
    entry = settings.urls[0]
    deep = path_of(entry).count("/") > 1 and len(settings.urls) == 1
    if deep and "scope" not in crawl.plan.kept and not settings.spider and not settings.include:
        return f"Crawling the whole host. For only {folder_of(entry)}, add --scope prefix."
    return ""


def _in_a_fast_loop(work: Coroutine[Any, Any, int]) -> int:
    tune_process()
    return fast_loop().run_until_complete(work)


async def _attend(crawl: Crawl, arguments: Namespace, streaming: bool) -> int:
    async def report(settled: Settled) -> None:
        url, response, decision = settled.target.url, settled.visit.response, settled.decision
        if streaming and decision.state == State.SAVED and settled.is_page:
            await loop.run_in_executor(printer, _print_url, url)
        if arguments.verbose and decision.state != State.ABSENT:
            url, location = (without_tokens(each) for each in (url, response.location))
            terminal.say(f"{response.status or '---'} {decision.state:10} {url} {location or decision.reason}".rstrip())

    loop = asyncio.get_running_loop()
    printer = ThreadPoolExecutor(1)  # a reader that stalls must not block the loop, which hears the signals
    running = asyncio.create_task(crawl.run(report if streaming or arguments.verbose else None))
    signals: list[int] = []

    def stop(number: int, _frame: object) -> None:
        if not signals:
            loop.call_soon_threadsafe(running.cancel)
        elif number == signal.SIGINT and not running.done():
            terminal.say("Still stopping; press Ctrl-C once more to quit at once. That is safe too.")
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signals.append(number)

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    tasks = [running]
    if not arguments.quiet:
        tasks.append(asyncio.create_task(Progress(crawl).run(live=wants_live(results_on_stdout=streaming))))
    await asyncio.wait([running])
    for task in tasks[1:]:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    if not running.cancelled():
        running.result()
    return signals[0] if signals else 0


def _print_url(url: str) -> None:
    line = f"{url}\n".encode()
    try:
        while line:
            line = line[os.write(sys.stdout.fileno(), line) :]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlerError(f"cannot write to stdout: {error.strerror}") from None


def _list_changes(crawl: Crawl, *, as_json: bool) -> str:
    """Print them, and give a line that counts them."""
    changes: dict[str, list[str]] = {"new": [], "changed": [], "gone": [], "moved": []}
    numbers: Counter[str] = Counter()
    for record in crawl.folder.changes():
        kind = record.change or ""
        numbers[kind] += 1
        if as_json:
            changes[kind].append(record.url)
        else:
            print(f"{kind:8}{record.url}" + (f" -> {record.location}" if record.redirects else ""))
    if as_json:
        print(json.dumps(changes, indent=2))
    sys.stdout.flush()
    return "Changes: " + ", ".join(f"{numbers[kind]:,} {kind}" for kind in changes) + "."
