"""News: what a page shows that no earlier page did, in any order or markup.

Each run of one to three words is remembered. A word is news if no known run covers it, and its page's URL does not
hold it. So a list in another order, an old revision and a page in another skin have none.
"""

import mmap
import re
import zlib
from collections.abc import Iterable
from urllib.parse import unquote_plus

_CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORDS = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+").findall
_IS_NUMBER_OR_ID = re.compile(r"\d+[a-z]{0,2}|(?=.*\d)(?:[\da-f]+|\w{13,})").fullmatch
_FIGURES = re.compile(r"(?<![\w.,:/-])-?\d++(?:[.,]\d++)?+(?!\w|[.:/-]\d)").findall  # and no dates, times or ids
_HAS_DIGIT = re.compile(r"\d").search
_DAYS_IN_A_ROW = 4  # any week has so many in one month
_WEEKS = 53

_RUN = 3
_BITS = 1 << 27  # 16 MB, of which the system hands out only what is touched
_MOST_RUNS = _BITS // 16  # beyond this, too many new runs would pass for known ones
_MOST_EXACT = 200_000


def words_of(text: str) -> list[str]:
    """In lower case, without numbers and ids. Each Chinese, Japanese or Korean character is one."""
    return [word for word in _WORDS(text.lower()) if word.isalpha() or not _IS_NUMBER_OR_ID(word)]


def figures_of(blocks: list[str], url: str) -> list[float]:
    """A page's numbers, less those that number a calendar's days and weeks or repeat the URL."""
    own = {float(number) + step for number in re.findall(r"\d+", url.split("/", 3)[3]) for step in (-1, 0, 1)}
    figures = [float(each.replace(",", ".")) for each in _FIGURES(" ".join(filter(_HAS_DIGIT, blocks)))]
    found = set(figures)
    is_calendar = any(found.issuperset(range(first, first + _DAYS_IN_A_ROW)) for first in range(1, 29))
    return [each for each in figures if each not in own and not (is_calendar and 0 < each <= _WEEKS)]


def is_mostly_figures(blocks: list[str], figures: list[float]) -> bool:
    return len(figures) > sum(map(str.isalpha, " ".join(blocks).split()))


class Memory:
    """What the pages read so far have shown. When it is full it forgets, which errs toward fetching."""

    def __init__(self) -> None:
        self._runs = mmap.mmap(-1, _BITS // 8)  # a bit for each hash
        self._count = 0
        self._exact: set[int] = set()  # whole blocks, digests and sets of figures

    def learn_text(self, blocks: Iterable[str], url: str) -> int:
        """Gives how many of its words were news."""
        if self._count > _MOST_RUNS:
            self._runs, self._count, self._exact = mmap.mmap(-1, _BITS // 8), 0, set()
        own = set(words_of(unquote_plus(url.split("/", 3)[3])))
        return sum(self._learn_block(words_of(block), own) for block in blocks if self.learn(block))

    def _learn_block(self, words: list[str], own: set[str]) -> int:
        codes = [zlib.crc32(word.encode(errors="replace")) for word in words]
        news, covered_until = 0, 0
        longest = min(_RUN, len(words))
        known = self._learn_runs(codes, longest) if words else []
        for place, word in enumerate(words):
            if place < len(known) and known[place]:
                covered_until = place + longest
            news += place >= covered_until and word not in own
        for length in range(1, longest):
            self._learn_runs(codes, length)
        return news

    def _learn_runs(self, codes: list[int], length: int) -> list[bool]:
        """Whether each run was known. The hash of a tuple of integers is the same in every process."""
        runs, known = self._runs, []
        for run in zip(*(codes[start:] for start in range(length)), strict=False):
            place, bit = divmod(hash(run) % _BITS, 8)
            known.append(bool(runs[place] >> bit & 1))
            runs[place] |= 1 << bit
        self._count += known.count(False)
        return known

    def learn_figures(self, figures: list[float]) -> bool:
        """Whether at least two differ from those of each earlier page. One alone may be a counter or a stopwatch."""
        hashes = [hash((figure,)) ** 2 for figure in figures]
        total = sum(hashes)
        are_new = [self.learn(total - left_out) for left_out in set(hashes)]
        return len(figures) > 1 and all(are_new)

    def learn(self, thing: str | bytes | int) -> bool:
        """Whether it is new."""
        if len(self._exact) > _MOST_EXACT:
            self._exact.clear()
        size = len(self._exact)
        self._exact.add(hash(thing))
        return len(self._exact) > size
