"""Train the forest that finds main content, on the tuning half of WCXB's development split. Needs lightgbm."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy

from benchmarks import wcxb
from crawler.read.content import forest
from crawler.read.content.evidence import PARTS, Evidence
from crawler.read.content.outline import Outline
from crawler.read.html import Document

# Chosen by cross-validation within the tuning half. Larger trees did no better, and take longer to ask.
TREES = 400
SETTINGS = {
    "objective": "cross_entropy",
    "learning_rate": 0.07,
    "num_leaves": 12,
    "min_data_in_leaf": 150,
    "feature_fraction": 0.3,
    "lambda_l2": 30,
    "max_bin": 31,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
CREDIT = "Trained on half of the development split of WCXB, by Murrough Foley (CC BY 4.0)."


class Reference:
    """Says how much of each text, taken in the page's order, is in the page's reference text."""

    def __init__(self, text: str) -> None:
        words = wcxb.words(text)
        self.length = len(words)
        self._text = f" {' '.join(words)} "
        self._lines = {tuple(wcxb.words(line)) for line in text.splitlines()}
        self._triples = set(zip(words, words[1:], words[2:], strict=False))
        self._met: Counter[str] = Counter()

    def share_of(self, words: list[str]) -> float:
        phrase = f" {' '.join(words)} "
        if len(words) > 3:
            triples = list(zip(words, words[1:], words[2:], strict=False))
            share = sum(triple in self._triples for triple in triples) / len(triples)
        elif tuple(words) in self._lines:
            share = 1
        else:  # a word or two may be there by chance
            share = (0, 0.3, 0.6, 0.8)[len(words)] * (phrase in self._text)
        self._met[phrase] += 1
        is_spare_copy = share and self._met[phrase] > 1 and self._met[phrase] > self._text.count(phrase)
        return share / 10 if is_spare_copy else share


def examples(page: wcxb.Page) -> Iterator[tuple[list[float], float, float]]:
    """For each box with text: its measures, the share of it that is content, and its weight."""
    document = Document("http://example.com/", page.html().decode(errors="replace"))
    reference, rows = Reference(page.reference), []
    for box, parts in Evidence(document, Outline(document.tree.body)):
        runs = [wcxb.words(text) for text in box.texts]
        widths = map(len, PARTS.values())
        values = [value for part, width in zip(parts, widths, strict=True) for value in forest.values_of(part, width)]
        rows.append((values, sum(len(run) * reference.share_of(run) for run in runs), sum(map(len, runs))))
    # Where most of the reference is not on the page, the labels would teach that content is not content.
    if reference.length and sum(right for _, right, _ in rows) > 0.4 * reference.length:
        for values, right, length in rows:
            if length:  # each page counts about the same, as it does in the score
                yield values, right / length, (length / (reference.length + 50)) ** 0.85


def as_lists(node: dict) -> forest.Tree:
    if "leaf_value" in node:
        return round(node["leaf_value"] * forest.UNIT)
    measure, threshold = forest.MEASURES[node["split_feature"]], round(node["threshold"], 6)
    return [measure, threshold, as_lists(node["left_child"]), as_lists(node["right_child"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wcxb", type=Path, help="a checkout of WCXB")
    pages = [page for page in wcxb.load(parser.parse_args().wcxb) if page.is_for_tuning]
    values, labels, weights = map(numpy.array, zip(*(row for page in pages for row in examples(page)), strict=True))
    model = lightgbm.train(SETTINGS, lightgbm.Dataset(values, labels, weight=weights / weights.mean()), TREES)
    trees = [as_lists(tree["tree_structure"]) for tree in model.dump_model()["tree_info"]]
    lines = ",\n".join(json.dumps(tree, separators=(",", ":")) for tree in trees)
    target = Path(forest.__file__).with_suffix(".json")
    target.write_text(f'{{"credit": "{CREDIT}",\n"trees": [\n{lines}\n]}}\n')
    print(f"Wrote {target}, from {len(labels):,} boxes of {len(pages):,} pages.")


if __name__ == "__main__":
    main()
