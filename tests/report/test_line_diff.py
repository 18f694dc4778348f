import difflib
import random
import re

import pytest

from crawler.report import line_diff
from crawler.report.line_diff import unified


def patched(before, diff):
    after, at = [], 0
    for line in diff.split("\n")[2:]:
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            after, at = after + before[at:start], start
            continue
        if line[0] != "+":
            assert before[at] == line[1:]
            at += 1
        if line[0] != "-":
            after.append(line[1:])
    return after + before[at:]


@pytest.mark.parametrize("kinds", [2, 30, 10_000])
def test_a_diff_leads_from_one_text_to_the_other(kinds):
    chance = random.Random(kinds)
    for _ in range(30):
        before = [str(chance.randrange(kinds)) for _ in range(chance.randrange(300))]
        after = before.copy()
        for _ in range(chance.randrange(6)):
            at, new = chance.randrange(300), [str(chance.randrange(kinds)) for _ in range(chance.choice([0, 1, 150]))]
            after[at : at + chance.choice([0, 1, 120])] = new
        assert patched(before, unified(before, after)) == after


@pytest.mark.parametrize(("before", "after"), [("abcdefg", "abXdefgh"), ("", "ab"), ("ab", ""), ("ab", "ab")])
def test_it_is_written_as_difflib_writes_it(before, after):
    expected = difflib.unified_diff(list(before), list(after), "before", "after", n=1, lineterm="")
    assert unified(list(before), list(after)) == "\n".join(expected)


@pytest.mark.parametrize("name", ["Item {}", "Item"])
def test_a_long_table_shows_only_its_changed_prices_and_is_compared_in_short_stretches(name, monkeypatch):
    compared = []

    def matcher(junk, one, other, autojunk):
        compared.append(len(one) * len(other))
        return difflib.SequenceMatcher(junk, one, other, autojunk)

    monkeypatch.setattr(line_diff, "SequenceMatcher", matcher)
    before, after = ([line for n in range(1000) for line in (name.format(n), f"{n}.{cents}")] for cents in (10, 20))
    diff = unified(before, after)
    assert diff.count("\n Item") == 1000 and patched(before, diff) == after
    assert 0 < sum(compared) < 200 * len(before)
