"""Score `search` on a manual by the manual's own index, beside Pagefind if it and Node are on the PATH.

The manual is a folder of HTML made by Sphinx or DocBook. It may name other hosts, so this runs itself in a network
namespace that has only loopback.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

import crawler
from benchmarks.markdown import isolate

QUERIES = 300  # of each kind
FIRST = 3  # hits
NOT_SEARCHED = ("genindex", "py-modindex", "bookindex", "_sources", "_modules")
PAGEFIND_CLIENT = Path(__file__).with_name("programs") / "pagefind.mjs"

Search = Callable[[list[str]], list[list[list[str]]]]  # for each query, the links that each of its first hits offers


def index_entries(manual: Path) -> Iterator[tuple[str, str]]:
    """Each term, after the terms above it, with a link that the index gives for it."""
    index = next(
        path for name in ("genindex-all", "genindex", "bookindex") if (path := manual / f"{name}.html").exists()
    )
    tree = LexborHTMLParser(index.read_bytes())
    for link in tree.css(".genindextable li > a, dt > a.indexterm"):
        href, terms, entry = link.attrs["href"], [], link.parent
        while entry is not None:
            term = entry.prev if entry.tag == "dd" else entry
            if term is not None and term.tag in ("li", "dt"):
                terms.insert(0, _own_text(term))
            entry = entry.parent
        is_dotted = re.fullmatch(r"\w+(\.\w+)+", anchor := href.partition("#")[2])
        yield ".".join(anchor.split(".")[-2:]) if is_dotted else " ".join(terms), href


def _own_text(entry: LexborNode) -> str:
    return (entry.first_child.text() if entry.first_child else "").strip(", \n")


def queries_of(manual: Path) -> dict[str, list[tuple[str, set[str]]]]:
    answers: dict[str, dict[str, set[str]]] = {"Names": defaultdict(set), "Concepts": defaultdict(set)}
    for term, href in index_entries(manual):
        if name := re.match(r"[A-Za-z]\w*[._]\w+", term):
            answers["Names"][name[0]].add(href)
        elif re.fullmatch(r"[A-Za-z][a-z ,-]{3,}", term):
            answers["Concepts"][term].add(href)
    dice = random.Random(7)
    return {kind: dice.sample(sorted(each.items()), min(QUERIES, len(each))) for kind, each in answers.items()}


def our_search(manual: Path, work: Path) -> Search:
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=manual)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}/"
        folder = crawler.run(root + "index.html", output=work / "crawl", assets=False, exclude=NOT_SEARCHED)
        server.shutdown()
    return lambda queries: [[[hit.url.removeprefix(root)] for hit in folder.search(each, FIRST)] for each in queries]


def pagefind_search(work: Path) -> Search:
    """On the pages that the crawl saved. A hit of Pagefind's is a page, and offers all its sections that match."""
    site = next((work / "crawl/pages").iterdir())
    subprocess.run(["pagefind", "--site", site, "--output-path", work / "pagefind", "--silent"], check=True)
    shutil.copy(work / "pagefind/pagefind.js", work / "pagefind/pagefind.mjs")

    def search(queries: list[str]) -> list[list[list[str]]]:
        command = ["node", PAGEFIND_CLIENT, work / "pagefind", str(FIRST)]
        return json.loads(subprocess.run(command, input=json.dumps(queries).encode(), stdout=-1, check=True).stdout)

    return search


def share(queries: list[tuple[str, set[str]]], found: list[list[list[str]]], part: Callable[[str], str]) -> str:
    right = (
        not set(map(part, links)).isdisjoint(part(link) for hit in hits for link in hit)
        for (_, links), hits in zip(queries, found, strict=True)
    )
    return f"{sum(right) / len(queries):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manual", type=Path, help="the folder that holds its index.html")
    manual = parser.parse_args().manual
    isolate(__spec__.name)
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as work:
        searches = {"crawler": our_search(manual, Path(work))}
        if shutil.which("pagefind") and shutil.which("node"):
            searches["Pagefind"] = pagefind_search(Path(work))
        print("| Queries | Count | Search | Right page | The index's very anchor |\n|---|--:|---|--:|--:|")
        for kind, queries in queries_of(manual).items():
            for name, search in searches.items():
                found = search([query for query, _ in queries])
                shares = (share(queries, found, part) for part in (lambda link: link.partition("#")[0], str))
                print(f"| {kind} | {len(queries)} | {name} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
