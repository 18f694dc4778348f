"""The development split of WCXB, the Web Content Extraction Benchmark by Murrough Foley (CC BY 4.0)."""

import gzip
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Page:
    id: str
    kind: str  # article, forum, product...
    is_for_tuning: bool  # all the pages of a site are in the same half
    reference: str
    file: Path

    def html(self) -> bytes:
        return gzip.decompress(self.file.read_bytes())


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def load(folder: Path) -> list[Page]:
    """Only `dev` is ever read."""
    pages = [_page(path) for path in sorted(folder.glob("dev/ground-truth/*.json"))]
    if not pages:
        raise SystemExit(f"{folder} has no dev/ground-truth: name a checkout of WCXB.")
    return pages


def _page(path: Path) -> Page:
    entry = json.loads(path.read_bytes())
    kind = entry["_internal"]["page_type"]["primary"].replace("category", "collection")
    site = (urlsplit(entry.get("url") or "").hostname or path.stem).removeprefix("www.")
    reference = entry["ground_truth"].get("main_content") or ""
    file = path.parent.parent / "html" / f"{path.stem}.html.gz"
    return Page(path.stem, kind, zlib.crc32(site.encode()) % 2 == 0, reference, file)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def score(text: str, reference: str) -> Score:
    """By WCXB's definition: words are counted, and their order is not."""
    found, wanted = Counter(words(text)), Counter(words(reference))
    if not (shared := (found & wanted).total()):
        return Score(*[float(not found and not wanted)] * 3)
    return Score(shared / found.total(), shared / wanted.total(), 2 * shared / (found.total() + wanted.total()))
