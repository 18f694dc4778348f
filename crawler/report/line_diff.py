"""A unified diff in about linear time. difflib alone takes quadratic time or worse, as on a table of changed prices.

Lines that each text has only once are paired first, as in a patience diff. difflib is given only what lies between
them, and of that only a short stretch at a time.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

_STRETCH = 100  # lines
_CONTEXT = 1


def unified(before: list[str], after: list[str]) -> str:
    lines = []
    for group in _Matcher(before, after).get_grouped_opcodes(_CONTEXT):
        first, last = group[0], group[-1]
        lines.append(f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@")
        for kind, start, end, new_start, new_end in group:
            lines += [(" " if kind == "equal" else "-") + line for line in before[start:end]]
            lines += [] if kind == "equal" else ["+" + line for line in after[new_start:new_end]]
    return "\n".join(["--- before", "+++ after", *lines]) if lines else ""


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


class _Matcher(SequenceMatcher[str]):
    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__()
        self._before, self._after = before, after

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for old, new in _pairs(self._before, self._after):
            if blocks and (last := blocks[-1]).a + last.size == old and last.b + last.size == new:
                blocks[-1] = Match(last.a, last.b, last.size + 1)
            else:
                blocks.append(Match(old, new, 1))
        return [*blocks, Match(len(self._before), len(self._after), 0)]


def _pairs(before: list[str], after: list[str]) -> Iterator[tuple[int, int]]:
    """The place of each unchanged line in both texts."""
    old = new = 0
    for old_end, new_end in [*_anchors(before, after), (len(before), len(after))]:
        while old < old_end and new < new_end:
            if before[old] == after[new]:
                yield old, new
                old, new = old + 1, new + 1
                continue
            one, other = before[old : min(old + _STRETCH, old_end)], after[new : min(new + _STRETCH, new_end)]
            blocks = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()[:-1]
            yield from ((old + a + step, new + b + step) for a, b, size in blocks for step in range(size))
            # The next stretch begins after the last match, if that is far enough on.
            a, b, size = blocks[-1] if blocks else (0, 0, 0)
            is_far = max(a, b) + size > _STRETCH // 2
            old, new = (old + a + size, new + b + size) if is_far else (old + len(one), new + len(other))
        if old_end < len(before):
            yield old_end, new_end
        old, new = old_end + 1, new_end + 1


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The most lines that each text has once, and that come in the same order in both."""
    old_counts, new_counts = Counter(before), Counter(after)
    places = {line: place for place, line in enumerate(after) if new_counts[line] == old_counts[line] == 1}
    ends: list[int] = []  # for each length, the earliest place in `after` at which such a run can end
    earlier: dict[int, tuple[int, int]] = {}  # for such a place: the line's in `before`, and the one ahead of it
    for old, line in enumerate(before):
        if (new := places.get(line)) is not None:
            length = bisect_left(ends, new)
            earlier[new] = old, ends[length - 1] if length else -1
            ends[length : length + 1] = [new]
    found, new = [], ends[-1] if ends else -1
    while new >= 0:
        found.append((earlier[new][0], new))
        new = earlier[new][1]
    return found[::-1]
