"""Score the Markdown export on WCXB's development split, beside trafilatura if it is installed.

The pages name hosts all over the web, so this runs itself in a network namespace that has only loopback.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from benchmarks import wcxb

PORT = 8000
CRAWLER = [sys.executable, "-m", "crawler"]
ADDRESS = re.compile(r"^Source: <http://([\d.]+):\d+/>$", re.M)


class Run(NamedTuple):
    name: str
    texts: dict[str, str]  # by page id
    seconds: float


def isolate(module: str) -> None:
    """Start `module` again in a network namespace of its own."""
    if not os.environ.get("WCXB_ISOLATED"):
        command = ["unshare", "--map-root-user", "--net", sys.executable, "-m", module, *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"WCXB_ISOLATED": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def crawl(hosts: dict[str, wcxb.Page], folder: Path) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = hosts.get(self.headers["Host"].partition(":")[0]) if self.path == "/" else None
            body = page.html() if page else b""
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 512
    with ThreadingHTTPServer(("", PORT), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://{host}:{PORT}/" for host in hosts]
        flags = ["-o", str(folder), "--max-depth", "0", "--no-assets", "-q"]
        subprocess.run([*CRAWLER, "crawl", *urls, *flags], timeout=900, check=False)
        server.shutdown()


def run_crawler(pages: list[wcxb.Page], work: Path) -> Run:
    """Each page is on a site of its own, so the export can learn nothing from the others."""
    hosts = {f"127.1.{number // 250}.{number % 250 + 1}": page for number, page in enumerate(pages)}
    crawl(hosts, work / "crawl")
    started = time.perf_counter()
    subprocess.run([*CRAWLER, "export", work / "crawl", "--format", "markdown", "-o", work / "md"], check=True)
    seconds = time.perf_counter() - started
    texts = {}
    reader = MarkdownIt().enable(["table", "strikethrough"])
    for file in (work / "md").glob("*/**/*.md"):
        markdown = file.read_text("utf-8")
        html = reader.render(ADDRESS.sub("", markdown, count=1)).replace("<br>", " ")
        texts[hosts[ADDRESS.findall(markdown)[0]].id] = LexborHTMLParser(html).text()
    return Run("crawler", texts, seconds)


def run_trafilatura(pages: list[wcxb.Page]) -> Run:
    import trafilatura

    texts, seconds = {}, 0.0
    for page in pages:
        html = page.html().decode(errors="replace")
        started = time.perf_counter()
        texts[page.id] = trafilatura.extract(html) or ""
        seconds += time.perf_counter() - started
    return Run(f"trafilatura {version('trafilatura')}", texts, seconds)


def print_table(pages: list[wcxb.Page], runs: list[Run]) -> None:
    held_out = [page for page in pages if not page.is_for_tuning]
    groups = {"All": pages, "Tuning half": [page for page in pages if page.is_for_tuning], "Held-out half": held_out}
    for kind in sorted({page.kind for page in pages}):
        groups[f"{kind}, all"] = [page for page in pages if page.kind == kind]
        groups[f"{kind}, held out"] = [page for page in held_out if page.kind == kind]
    scores = [{page.id: wcxb.score(run.texts.get(page.id, ""), page.reference) for page in pages} for run in runs]
    print("| Pages | Count |" + "".join(f" {run.name}: F1 | Precision | Recall |" for run in runs))
    print("|---|--:|" + "--:|" * 3 * len(runs))
    for name, group in groups.items():
        if group:
            measures = ("f1", "precision", "recall")
            means = (fmean(getattr(of[page.id], measure) for page in group) for of in scores for measure in measures)
            print(f"| {name} | {len(group):,} |" + "".join(f" {mean:.3f} |" for mean in means))
    print()
    for run in runs:
        print(f"{run.name}: {len(pages) / run.seconds:.0f} pages a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wcxb", type=Path, help="a checkout of WCXB")
    parser.add_argument("--cores", type=int, default=1, help="how many the export may use (default: 1, as the peer)")
    arguments = parser.parse_args()
    pages = wcxb.load(arguments.wcxb)
    isolate(__spec__.name)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    with tempfile.TemporaryDirectory() as work:
        runs = [run_crawler(pages, Path(work))]
    if find_spec("trafilatura"):
        runs.append(run_trafilatura(pages))
    print_table(pages, runs)


if __name__ == "__main__":
    main()
