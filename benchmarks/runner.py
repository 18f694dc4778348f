"""Runs one row's jobs in turn, and checks that each did the whole job."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.measure import Usage, measure
from benchmarks.pages import ITEMS_PER_PAGE
from benchmarks.rows import Job, Row, few, most
from benchmarks.server import Tally
from benchmarks.sites import Site, serving
from benchmarks.workspace import ENVIRONMENTS, folder, install, python_of, say

PROGRAMS = Path(__file__).resolve().parent / "programs"
SLOW = 30  # seconds: a peer that takes longer runs once
_SHARE_WITH_TEXT = 0.95  # a few pages, such as a search form, have no text to write


@dataclass(frozen=True)
class Run:
    usage: Usage
    tally: Tally
    problems: list[str]


@contextmanager
def staged(row: Row, scale: float, parent: Path) -> Iterator[tuple[Site, Path]]:
    """Serve the row's site, and give a scratch folder that holds its entry URLs and the spider."""
    with tempfile.TemporaryDirectory(prefix="crawler-benchmarks-", dir=parent) as name:
        scratch = Path(name).resolve()
        if row.site is None:
            yield Site([""], 0, Tally), scratch
            return
        with serving(row.site, scratch, scale) as site:
            (scratch / "urls.txt").write_text("\n".join(site.urls) + "\n")
            spider = (PROGRAMS / "spider.py").read_text()
            (scratch / "spider.py").write_text(spider.replace("from scrapy import", "from crawler import"))
            yield site, scratch


def placeholders(row: Row, site: Site, scratch: Path) -> dict[str, object]:
    return {
        "python": sys.executable,
        "crawler": Path(sys.executable).with_name("crawler"),
        **{environment: python_of(environment) for environment in ENVIRONMENTS},
        "programs": PROGRAMS,
        "spider": scratch / "spider.py",
        "urls_file": scratch / "urls.txt",
        "url": site.urls[0],
        "host_folder": urlsplit(site.urls[0]).netloc.replace(":", "_"),
        "ca_file": site.ca_file,
        "concurrency": row.concurrency,
        "few_pages": few(site.pages),
        "most_pages": most(site.pages),
        "all_pages": site.pages,
        "more_pages": few(site.pages) + 20,
    }


def command_of(job: Job, row: Row, site: Site, scratch: Path) -> list[str]:
    return [word.format_map(placeholders(row, site, scratch)) for word in job.command.split()]


def run_row(name: str, row: Row, rounds: int, scale: float, disk: Path) -> dict[Job, list[Run]]:
    for environment in ENVIRONMENTS:
        if any(f"{{{environment}}}" in job.command for job in row.jobs):
            install(environment)
    results: dict[Job, list[Run]] = {job: [] for job in row.jobs}
    with staged(row, scale, disk) as (site, scratch):
        # Interleaved, so that a machine that warms up or gets busy treats every crawler alike.
        for _ in range(1 if row.once else rounds):
            failed = set()
            for job, runs in results.items():
                if runs and job.tool != "crawler" and runs[0].usage.wall > SLOW:
                    continue
                cwd = scratch / "runs" / (job.after or job.name).replace(" ", "_")
                cwd.mkdir(parents=True, exist_ok=True)
                log = folder("logs") / f"{name}.{job.name.replace(' ', '_')}.log"
                run = _run(job, command_of(job, row, site, scratch), site, cwd, log, row.limit)
                if job.after in failed:
                    run.problems.append("its crawl failed")
                if run.problems:
                    failed.add(job.name)
                runs.append(run)
                trouble = f"; {', '.join(run.problems)}; see {log}" if run.problems else ""
                say(f"{name}: {job.name}: {run.usage.wall:.2f} s{trouble}")
            shutil.rmtree(scratch / "runs", ignore_errors=True)
    return results


def _run(job: Job, command: list[str], site: Site, cwd: Path, log: Path, limit: float) -> Run:
    if not shutil.which(command[0]):
        log.write_text(f"Not found: {shlex.join(command)}\n")
        return Run(Usage(0, 0, 0, 0, 127), Tally(), ["not installed"])
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    if job.leaves == "items":
        (cwd / job.path).unlink(missing_ok=True)  # or `extract` would pass on its crawl's items
    os.sync()  # on a real disk, no job pays for the writes of the one before it
    usage = measure(command, cwd, env | {"START_URL": site.urls[0]}, log, limit)
    tally = site.take_tally()
    problems = []
    if usage.exit_code not in job.exits:
        problems.append(f"stopped at {limit:g} s" if usage.exit_code is None else f"exit {usage.exit_code}")
    if job.fetches and tally.pages < job.fetches(site.pages):
        problems.append(f"got {tally.pages:,} of {job.fetches(site.pages):,} pages")
    elif lack := _lacking(job, cwd / job.path, site.pages):
        problems.append(lack)
    if job.prints not in log.read_text(errors="replace"):
        problems.append(f"printed no {job.prints}")
    return Run(usage, tally, problems)


def _lacking(job: Job, path: Path, pages: int) -> str | None:
    """Say what is missing from the files that a job left."""
    if job.leaves == "nothing":
        return None
    if not path.exists() or not (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        return f"left no {job.path}"
    if job.leaves == "pages":
        saved = sum(".html" in name for _, _, names in os.walk(path) for name in names)
        return f"saved {saved:,} of {pages:,} pages" if saved < pages else None
    if job.leaves == "markdown":
        written = sum(1 for _ in path.rglob("*.md"))
        return f"wrote {written:,} of {pages:,} pages" if written < _SHARE_WITH_TEXT * pages else None
    if job.leaves == "items":
        items, wanted = path.read_bytes().count(b"\n"), pages * ITEMS_PER_PAGE
        return f"{items:,} items, not {wanted:,}" if items != wanted else None
    return None
