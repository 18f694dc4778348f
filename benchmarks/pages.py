"""The pages of a generated site, as pure functions of their number."""

import json
import random
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, count, islice

ITEMS_PER_PAGE = 3
CROSS_LINK_STRIDES = (7919, 104729, 1299709)  # for more links than these, each is raised to a power
LETTERS = b"bcdfghjklm"  # for digits, so that no URL spells a word or looks like a date
SPELL, UNSPELL = bytes.maketrans(b"0123456789", LETTERS), bytes.maketrans(LETTERS, b"0123456789")

DOCUMENT = (
    b'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>Page %d</title>'
    b'<link rel="stylesheet" href="/style.css"></head>\n<body>%b</body></html>\n'
)
CONTENT = b"<nav><ul>%b</ul></nav>\n<main><h1>Page %d</h1>\n%b%b</main>"
LINK = b'<li><a href="%b">Page %d</a></li>'
ITEM = b'<div class="item"><h2>%b</h2><span class="price">%d.99</span></div>\n'
EDITED = b"<p>The word of this edition is %b.</p></main>"
SHELL = b'<div id="app"></div><script src="/app.js"></script>'
# The address is computed, so only a crawler that runs scripts asks for a shell's content.
LOADER = b"""const script = document.createElement('script');
script.src = location.pathname.replace(/html$/, 'js');
document.head.append(script);
"""
ASSETS = {
    b"/style.css": (b"text/css", b"body { font: 16px/1.5 sans-serif; max-width: 50em }\n"),
    b"/app.js": (b"text/javascript", LOADER),
}


@dataclass(frozen=True)
class Spec:
    """A generated site. Each field is also a flag of `python -m benchmarks.server`."""

    pages: int = 2000  # over all hosts
    size: int = 8000  # bytes a page, roughly
    shape: str = "tree"  # with cross links; or "chain"
    urls: str = "paths"  # or "patterns", where each has a query parameter that no other has
    fanout: int = 10
    menu: int = 0  # links that every page has beside the one home, as a site's navigation does
    cross_links: int = 3  # of a page's own, to pages anywhere in the tree
    latency: float = 0.0  # seconds
    rate: float = 0.0  # requests a second; 0 is no limit
    burst: int = 20
    crawl_delay: float = 0.0
    hosts: int = 1
    shell_every: int = 0  # one page in so many is empty until its script has run
    edit_every: int = 0  # one page in so many has a sentence that differs from one command to the next

    @property
    def pages_per_host(self) -> int:
        return max(1, self.pages // self.hosts)


class Pages:
    """Cuts each page's text from one prepared corpus, so a page costs microseconds at any size."""

    STARTS = 4001

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.count = spec.pages_per_host
        powers = (stride**power for power in count(1) for stride in CROSS_LINK_STRIDES)
        self.strides = [stride % self.count for stride in islice(powers, spec.cross_links)]
        rng = random.Random(0)
        syllables = [consonant + vowel for consonant in "bdfghklmnprstv" for vowel in "aeiou"]
        self.words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))).encode() for _ in range(5000)]
        templates = [
            b"<p>%b <em>%b</em> %b, <code>%b</code>.</p>\n",
            b'<section class="note"><h3>%b</h3><p>%b %b %b.</p></section>\n',
            b"<ul><li>%b</li><li>%b</li><li>%b <strong>%b</strong></li></ul>\n",
            b"<table><tr><th>%b</th><td>%b</td></tr><tr><th>%b</th><td>%b</td></tr></table>\n",
            b'<p class="text">%b &amp; %b \xe2\x80\x94 %b <span class="term">%b</span>.</p>\n',
        ]
        blocks = [
            rng.choice(templates) % tuple(b" ".join(rng.choices(self.words, k=5)) for _ in range(4))
            for _ in range(self.STARTS + spec.size // 100)
        ]
        self.corpus = b"".join(blocks)
        self.offsets = [0, *accumulate(map(len, blocks))]

    def path_of(self, number: int) -> bytes:
        if not number:
            return b"/index.html"
        if self.spec.urls == "patterns":
            word = (b"%d" % number).translate(SPELL)
            return b"/p/%b?key-%b=value" % (word, word)
        return b"/docs/%d/page-%d.html" % (number // 1000, number)

    def number_of(self, path: bytes) -> int | None:
        if path == b"/index.html":
            return 0
        digits = path.rpartition(b"-")[2].removesuffix(b".html")
        if self.spec.urls == "patterns":
            digits = digits.removesuffix(b"=value").translate(UNSPELL)
        return int(digits) if digits.isdigit() and path == self.path_of(int(digits)) else None

    def is_shell(self, number: int) -> bool:
        return self.spec.shell_every > 0 and number % self.spec.shell_every == 1

    def html(self, number: int, edition: int = 0) -> bytes:
        content = SHELL if self.is_shell(number) else self._content(number)
        if self.spec.edit_every and number % self.spec.edit_every == 0:
            content = content.replace(b"</main>", EDITED % self.words[edition])
        return DOCUMENT % (number, content)

    def script(self, number: int) -> bytes:
        content = json.dumps(self._content(number).decode())
        return f"document.getElementById('app').innerHTML = {content};".encode()

    def _links(self, number: int) -> list[int]:
        if self.spec.shape == "chain":
            return [number + 1] if number + 1 < self.count else []
        first = number * self.spec.fanout + 1
        children = range(first, min(first + self.spec.fanout, self.count))
        return [
            *range(1 + self.spec.menu),
            *children,
            *[(number + 1) * stride % self.count for stride in self.strides],
        ]

    def _content(self, number: int) -> bytes:
        links = b"".join([LINK % (self.path_of(target), target) for target in self._links(number)])
        items = b"".join(
            [ITEM % (self.words[(number + i) % len(self.words)], number + i) for i in range(ITEMS_PER_PAGE)]
        )
        room = self.spec.size - len(DOCUMENT) - len(CONTENT) - len(links) - len(items)
        start = self.offsets[number * 613 % self.STARTS]
        end = self.offsets[bisect_left(self.offsets, start + room - 100)]
        return CONTENT % (links, number, items, self.corpus[start : max(start, end)])
