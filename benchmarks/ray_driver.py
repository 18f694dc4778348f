"""How many pages a second the driver of a Ray crawl can commit: python -m benchmarks.ray_driver

On one machine the workers and the server take CPU from the driver, so the rate seen is a floor. The ceiling is
the rate at which the driver would fill one core, with workers to spare: pages over its own CPU time. A short
crawl's time is subtracted from a long one's, which leaves out the start and the end.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing

from crawler.store.folder import CrawlFolder
from tests.support import ray_sandbox

SHORT = 1000  # pages


def crawl(url: str, pages: int, flags: list[str], disk: str) -> tuple[float, float]:
    """Wall and CPU seconds of the driver, its threads and its relay included."""
    with tempfile.TemporaryDirectory(dir=disk) as folder:
        command = [sys.executable, "-m", "crawler", "crawl", url, "-q", "-o", folder, "--max-pages", str(pages), *flags]
        began = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
        wall = time.monotonic() - began
        if status:
            sys.exit("The crawl failed.")
        with CrawlFolder(folder) as crawled:
            saved = sum(record.is_html for record in crawled.records())
        if saved != pages:
            sys.exit(f"The crawl saved {saved:,} pages of {pages:,}.")
    return wall, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ray_driver", description=__doc__)
    parser.add_argument("--pages", type=int, default=30_000)
    parser.add_argument("--size", type=int, default=8000, help="bytes a page")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[8, 64, 256])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--disk", default="/dev/shm", help="where the crawl folders go")
    options = parser.parse_args()
    if not ray_sandbox.is_inside():
        ray_sandbox.run(sys.executable, "-m", "benchmarks.ray_driver", *sys.argv[1:])

    with ExitStack() as stack:
        cluster = stack.enter_context(closing(ray_sandbox.Cluster(head_cpus=1)))
        cluster.add_node(1)
        site = ["--pages", str(SHORT + options.pages), "--size", str(options.size)]
        server = subprocess.Popen([sys.executable, "-m", "benchmarks.server", *site], stdout=subprocess.PIPE, text=True)
        stack.enter_context(server)
        stack.callback(server.kill)
        url = server.stdout.readline().strip()
        print(f"Two workers, {options.pages:,} pages of {options.size:,} bytes, medians of {options.runs} runs.\n")
        print("| Concurrency | Pages/s seen | Driver CPU, ms/page | Ceiling, pages/s |\n|---|---|---|---|")
        for concurrency in options.concurrency:
            flags = ["--ray", cluster.address, "--concurrency", str(concurrency)]
            walls, cpus = [], []
            for _ in range(options.runs):
                short, long = (crawl(url, SHORT + more, flags, options.disk) for more in (0, options.pages))
                walls.append((long[0] - short[0]) / options.pages)
                cpus.append((long[1] - short[1]) / options.pages)
            wall, cpu = statistics.median(walls), statistics.median(cpus)
            print(f"| {concurrency} | {1 / wall:,.0f} | {cpu * 1000:.3f} | {1 / cpu:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
