"""Boosted decision trees that say how likely a box's text is to be content. `benchmarks/train_forest.py` makes them.

Walking hundreds of trees for each box would be slow in Python, so all are walked at once. Each leaf is one bit of a
long int. A measure's value rules out the leaves on the far side of each question about it, and once every measure has
done so, exactly one leaf of each tree is left. The leaves hold whole numbers, so every machine gets the same sum.
"""

import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from importlib.resources import files
from operator import and_, getitem
from typing import Any

from crawler.read.content.evidence import PARTS, Part

UNIT = 128  # a leaf holds its share of the log-odds, times this
MEASURES = [f"{part}.{measure}" for part, measures in PARTS.items() for measure in measures]
Tree = Any  # a leaf's value, or [measure, threshold, the tree for values up to the threshold, the tree for the rest]


class Forest:
    def __init__(self, trees: list[Tree]) -> None:
        self._leaves: list[int] = []
        # By measure and threshold: the leaves that need a value up to it, and those that need a greater one.
        self._questions: dict[str, dict[float, tuple[int, int]]] = defaultdict(dict)
        for tree in trees:
            self._add(tree)
        self._all = (1 << len(self._leaves)) - 1
        least = min(self._leaves)
        self._base = least * len(trees)
        # For each binary digit, the leaves whose value has it: counting bits then adds up the values.
        self._digits = [
            sum(1 << leaf for leaf, value in enumerate(self._leaves) if (value - least) >> digit & 1)
            for digit in range((max(self._leaves) - least).bit_length())
        ]
        tables = [[self._table(f"{part}.{measure}") for measure in measures] for part, measures in PARTS.items()]
        self._thresholds = [[thresholds for thresholds, _ in part] for part in tables]
        self._possible = [[possible for _, possible in part] for part in tables]
        self._cached_leaves_for = lru_cache(maxsize=4096)(self._leaves_for)

    def probability(self, parts: Sequence[Part]) -> float:
        reached = reduce(and_, map(self._cached_leaves_for, range(len(parts)), parts))
        total = self._base + sum((reached & leaves).bit_count() << digit for digit, leaves in enumerate(self._digits))
        return 1 / (1 + math.exp(-total / UNIT))

    def _leaves_for(self, number: int, part: Part) -> int:
        thresholds = self._thresholds[number]
        steps = map(bisect_left, thresholds, values_of(part, len(thresholds)))
        return reduce(and_, map(getitem, self._possible[number], steps))

    def _add(self, tree: Tree) -> int:
        """Gives the tree's leaves."""
        if isinstance(tree, int):
            self._leaves.append(tree)
            return 1 << (len(self._leaves) - 1)
        measure, threshold, low_tree, high_tree = tree
        low, high = self._add(low_tree), self._add(high_tree)
        earlier_low, earlier_high = self._questions[measure].get(threshold, (0, 0))
        self._questions[measure][threshold] = (low | earlier_low, high | earlier_high)
        return low | high

    def _table(self, measure: str) -> tuple[list[float], list[int]]:
        """A measure's thresholds, and the leaves that stay possible when its value is above none of them, one..."""
        questions = self._questions[measure]
        thresholds = sorted(questions)
        possible = [self._all] * (len(thresholds) + 1)
        for number, threshold in enumerate(thresholds):
            low, high = questions[threshold]
            possible = [leaves & ~(high if above <= number else low) for above, leaves in enumerate(possible)]
        return thresholds, possible


def values_of(part: Part, width: int) -> Sequence[float]:
    return [part >> bit & 1 for bit in range(width)] if isinstance(part, int) else part


@cache
def trained() -> Forest:
    return Forest(json.loads(files(__package__).joinpath("forest.json").read_bytes())["trees"])
