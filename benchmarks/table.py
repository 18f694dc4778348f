"""Turns runs into a Markdown table of medians and ratios."""

from statistics import median

from benchmarks.rows import Job
from benchmarks.runner import Run

COLUMNS = ("Row", "Command", "Runs", "Pages", "Wall s", "Ratio", "CPU s", "Peak MB", "ms/page", "CPU ms/page")
HEADER = f"| {' | '.join(COLUMNS)} | Notes |\n|---|---|{'--:|' * (len(COLUMNS) - 2)}---|"


def lines(name: str, results: dict[Job, list[Run]]) -> list[str]:
    # A job that fell short in any run has no time here, so it is on neither side of a ratio.
    walls = {
        job.name: median(run.usage.wall for run in runs)
        for job, runs in results.items()
        if not any(run.problems for run in runs)
    }
    first = next(iter(results))
    baseline = walls.get(first.name)
    table = []
    for job, runs in results.items():
        wall = median(run.usage.wall for run in runs)
        cpu = median(run.usage.cpu for run in runs)
        pages = min(run.tally.pages for run in runs)
        complete = job.name in walls
        notes = _notes(job, runs, walls)
        if job.shows == "CPU ratio" and complete and baseline:
            notes.append(f"{cpu / median(run.usage.cpu for run in results[first]):.1f} times the CPU")
        cells = (
            name,
            job.name,
            str(len(runs)),
            f"{pages:,}" if job.fetches else "",
            f"{wall:.2f}" if complete else f"({wall:.2f})",
            f"{wall / baseline:.2f}" if complete and baseline else "",
            f"{cpu:.2f}",
            f"{median(run.usage.memory for run in runs) / 1e6:.0f}",
            *(f"{seconds / pages * 1000:.3f}" if complete and pages else "" for seconds in (wall, cpu)),
            "; ".join(notes),
        )
        table.append(f"| {' | '.join(cells)} |")
    return table


def _notes(job: Job, runs: list[Run], walls: dict[str, float]) -> list[str]:
    notes = []
    if failed := [run for run in runs if run.problems]:
        notes.append(f"**MISS** in {len(failed)} of {len(runs)}: {', '.join(failed[0].problems)}")
    if job.name in walls and job.beyond in walls:
        notes.append(f"{walls[job.name] - walls[job.beyond]:.2f} s beyond {job.beyond}")
    if job.shows == "refused":
        notes.append(f"{median(run.tally.refused / max(1, run.tally.requests) for run in runs):.1%} refused")
    if job.shows == "requests":
        notes.append(f"{median(run.tally.requests for run in runs):,.0f} requests")
    if job.shows == "bodies":
        notes.append(f"{max(run.tally.bodies for run in runs):,} page bodies sent")
    if job.shows == "first request" and not failed:
        waits = [run.tally.first_page_at - run.usage.started_at for run in runs if run.tally.first_page_at]
        notes.append(f"first page requested after {median(waits):.2f} s")
    return notes
