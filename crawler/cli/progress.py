"""Progress while a crawl runs: a live line on a terminal, a plain one now and then in a pipe."""

import asyncio
import os
import stat
import sys
import time
from collections import deque
from typing import TYPE_CHECKING

from crawler.api.running import Run
from crawler.cli import terminal
from crawler.wording import duration, size

if TYPE_CHECKING:
    from rich.live import Live

_PLAIN_SECONDS = 5
_RATE_SECONDS = 5


class Progress:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._samples: deque[tuple[float, int]] = deque()

    async def run(self, *, live: bool) -> None:
        """Until cancelled."""
        await asyncio.sleep(0.05)
        self._measure()
        if live:
            await self._run_live()
        said_at, said_wait = time.monotonic(), ""
        while True:
            await asyncio.sleep(0.5)
            figures, _, wait = self._measure()
            is_news = bool(wait) and not said_wait and time.monotonic() - said_at >= 1
            if is_news or time.monotonic() - said_at >= _PLAIN_SECONDS:
                terminal.say(", ".join(figures) + (f" [{wait}]" if wait else ""))
                said_at, said_wait = time.monotonic(), wait

    async def _run_live(self) -> None:
        await asyncio.sleep(0.2)
        from rich.console import Console
        from rich.live import Live

        with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as display:
            while True:
                self._draw(display)
                await asyncio.sleep(0.2)

    def _draw(self, display: "Live") -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        figures, share, wait = self._measure()
        line = Text(" · ".join(figures))
        line.highlight_regex(r"\d[\d,.]*", "bold")
        line.highlight_regex(r"[1-9][\d,]* failed", "red")
        bar = ProgressBar(total=1, completed=share, width=min(display.console.width, 80))
        waiting = [Text(terminal.harmless(wait), "yellow")] if wait else []
        display.update(Group(line, *waiting, bar), refresh=True)

    def _measure(self) -> tuple[list[str], float, str]:
        """The figures, the share that is done, and what is being waited for."""
        now, (done, queued, failed, saved_bytes, depth, waiting) = time.monotonic(), self._run.figures()
        if self._samples and done < self._samples[-1][1]:  # a refresh has queued them all again
            self._samples.clear()
        self._samples.append((now, done))
        while now - self._samples[0][0] > _RATE_SECONDS:
            self._samples.popleft()
        then, done_then = self._samples[0]
        rate = (done - done_then) / (now - then) if now > then else 0
        figures = [f"{done:,} done", f"{queued:,} queued", f"{failed:,} failed"]
        figures += [f"{rate:,.{int(rate < 10)}f} pages/s", size(saved_bytes), f"depth {depth}"]
        if rate and queued:
            figures.append(f"{duration(queued / rate)}+ left")
        return figures, done / max(1, done + queued), waiting


def wants_live(*, results_on_stdout: bool) -> bool:
    """Not if the results, or what a pipe's reader makes of them, may reach the same terminal."""
    return sys.stderr.isatty() and (not results_on_stdout or stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode))
