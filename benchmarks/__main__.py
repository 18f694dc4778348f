"""Run crawler and its peers side by side on loopback sites, and print a Markdown table."""

import argparse
import compileall
import os
import platform
import shlex
import signal
import sys
from dataclasses import replace
from pathlib import Path

import crawler
from benchmarks import table
from benchmarks.rows import ROWS, TOOLS, Row
from benchmarks.runner import command_of, run_row, staged
from benchmarks.sites import WebPages, is_isolated
from benchmarks.workspace import say


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all")
    add("--list", action="store_true", help="list the rows")
    add("--runs", type=int, default=3, metavar="N", help="runs of each command (default: 3)")
    add("--only", type=lambda text: text.split(","), default=TOOLS, help=f"some of {','.join(TOOLS)}")
    add("--disk", type=Path, default=Path("/dev/shm"), metavar="DIR", help="for output (default: /dev/shm)")
    add("--scale", type=float, default=1.0, help="multiplies the page count of generated sites")
    add("--web-pages", type=Path, metavar="DIR", help="real pages, as .html or .html.gz files, for the row `web`")
    add("--serve", metavar="ROW", choices=ROWS, help="only serve this row's site, until Ctrl-C")
    options = parser.parse_args()
    for kind, given, known in ("row", options.rows, ROWS), ("tool", options.only, TOOLS):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"no {kind} named {unknown[0]!r}; choose from {', '.join(known)}")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    if not options.disk.is_dir():
        parser.error(f"--disk: {options.disk} is not a folder")
    wanted = [options.serve] if options.serve else options.rows
    if not options.web_pages and any(isinstance(ROWS[name].site, WebPages) for name in wanted):
        parser.error("that row needs --web-pages DIR")
    return options


def chosen_rows(options: argparse.Namespace) -> dict[str, Row]:
    """Those of real pages are left out unless their folder is named."""
    rows = {}
    for name in [options.serve] if options.serve else options.rows or ROWS:
        row = replace(ROWS[name], jobs=tuple(job for job in ROWS[name].jobs if job.tool in options.only))
        if not isinstance(row.site, WebPages):
            rows[name] = row
        elif options.web_pages:
            rows[name] = replace(row, site=WebPages(options.web_pages.resolve()))
    return rows


def serve(row: Row, scale: float, disk: Path) -> None:
    if row.site is None:
        raise SystemExit("That row has no site.")
    with staged(row, scale, disk) as (site, scratch):
        print(site.urls[0], flush=True)
        say(f"{site.pages:,} pages. The row's commands, with START_URL={site.urls[0]} in the environment:")
        for job in row.jobs:
            say(f"  {shlex.join(command_of(job, row, site, scratch))}")
        if is_isolated(row.site):
            say(f"It has a network of its own. Put this before a command: nsenter --net=/proc/{os.getpid()}/ns/net")
        signal.pause()


def compare(options: argparse.Namespace) -> int:
    """Print the table row by row, so an interrupted run keeps its results. Return 1 if crawler missed."""
    print(
        f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"output in {options.disk}, scale {options.scale:g}. Ratios are to each row's first command."
    )
    print(f"\n{table.HEADER}", flush=True)
    compileall.compile_dir(Path(crawler.__file__).parent, quiet=1)  # as an install does, and has for the peers
    missed = False
    for name, row in chosen_rows(options).items():
        if row.jobs:
            results = run_row(name, row, options.runs, options.scale, options.disk)
            print(*table.lines(name, results), sep="\n", flush=True)
            missed |= any(run.problems for job in results if job.tool == "crawler" for run in results[job])
    return int(missed)


def main() -> int:
    options = parse_arguments()
    # Unwind on either signal, so that servers and crawlers are stopped and their output is removed.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    if options.list:
        for name, row in ROWS.items():
            print(f"{name:19} {row.title} ({', '.join(dict.fromkeys(job.tool for job in row.jobs))})")
    elif options.serve:
        serve(chosen_rows(options)[options.serve], options.scale, options.disk)
    else:
        return compare(options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
