"""Running a crawl from the command line: signals, display and exit code."""

import asyncio
import os
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from crawler.api.running import SECRET_NAME, Mode, Run, line_about, open_run, plan_run
from crawler.cli import terminal
from crawler.cli.progress import Progress, wants_live
from crawler.config import Given
from crawler.config.settings import flag_of
from crawler.errors import CrawlerError
from crawler.model import Settled, State
from crawler.tuning import fast_loop, tune_process

if TYPE_CHECKING:
    from crawler.api.changes import Changes

__all__ = ["Mode", "run_crawl"]


def run_crawl(given: Given, mode: Mode, arguments: Namespace) -> int:
    terminal.show_log(verbose=arguments.verbose, quiet=arguments.quiet)
    say = (lambda text: None) if arguments.quiet else terminal.say
    with open_run(plan_run(given, mode, arguments.items_file), mode, say, may_fork=True) as run:
        if mode is Mode.CRAWL and (hint := run.prefix_hint()):
            say(hint)
        if resume := run.resume_command(arguments.config, arguments.config_keys):
            resume = " ".join([resume, *_flags_to_repeat(arguments)])
        try:
            stopped_by = attend(run, arguments, streaming=not run.is_kept)
        except CrawlerError as error:
            if resume:
                error.add_note(f"Nothing is lost. Once that is put right, continue with: {resume}")
            raise
        status = run.status()
        if arguments.items_file:
            say(run.write_items(arguments.items_file))
        if not stopped_by and (changes := run.changes()):
            say(_list_changes(run, changes, as_json=getattr(arguments, "json", False)))
        code = 0 if run.is_out_of_time else {"complete": 0, "incomplete": 3}.get(status.state, 1)
        if not arguments.quiet:
            say("\n".join(run.describe(status, resume)))
        elif code == 1 and not stopped_by:
            terminal.say(f"crawler: {status.stopped_because}")
    if stopped_by:
        sys.stdout.flush()
        os._exit(128 + stopped_by)  # a DNS lookup that hangs in a thread must not hold up the stop
    return code


def attend(run: Run, arguments: Namespace, *, streaming: bool) -> int:
    """Run the crawl with its display, and give the number of the signal that stopped it, or 0."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    tune_process()
    stopped_by = fast_loop().run_until_complete(_attend(run, arguments, streaming))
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
    for key in ("chromium", "ray"):
        if value := getattr(arguments, key):
            yield f"{flag_of(key)} {shlex.quote(value)}"
    if arguments.items_file:
        yield f"-O {shlex.quote(arguments.items_file)}"


async def _attend(run: Run, arguments: Namespace, streaming: bool) -> int:
    async def report(settled: Settled) -> None:
        if streaming and settled.decision.state == State.SAVED and settled.is_page:
            await loop.run_in_executor(printer, _print_url, settled.target.url)
        if arguments.verbose and settled.decision.state != State.ABSENT:
            terminal.say(line_about(settled))

    loop = asyncio.get_running_loop()
    printer = ThreadPoolExecutor(1)  # a reader that stalls must not block the loop, which hears the signals
    running = asyncio.create_task(run.to_the_end(report if streaming or arguments.verbose else None))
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
        tasks.append(asyncio.create_task(Progress(run).run(live=wants_live(results_on_stdout=streaming))))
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


def _list_changes(run: Run, changes: "Changes", *, as_json: bool) -> str:
    """Print them, and give a line that counts them."""
    by_kind = asdict(changes)
    if as_json:
        terminal.show_json(changes)
    else:
        for kind in sorted(by_kind, reverse=True):
            for url in by_kind[kind]:
                print(f"{kind:8}{url}" + (f" -> {to}" if kind == "moved" and (to := run.moved_to(url)) else ""))
    sys.stdout.flush()
    return "Changes: " + ", ".join(f"{len(urls):,} {kind}" for kind, urls in by_kind.items()) + "."
