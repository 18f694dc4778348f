"""Which edits to a page are its own, and which are edits to its site's template.

An edit is the template's if most of the site has it, on most kinds of page, as with a new site title or a banner.
So is a sidebar, or a value in the queries of links, that changes on most of a page's siblings. The same new status on
every issue is neither.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from crawler.read.changes import PAIR, Shown, without_values
from crawler.read.content import siblings
from crawler.read.content.siblings import FEWEST_PAGES, MOST, Sibling
from crawler.read.content.trimmings import USUAL

_DIGITS = re.compile(r"\d+")
_LAST_LINES = 3  # of a page, where a server says how long it took

Edit = tuple[str, ...]  # what kind of edit it is, and then its words


class Versions(NamedTuple):
    before: Shown
    after: Shown


class TemplateEdits(NamedTuple):
    edits: set[Edit]
    beside: set[str] | None  # the names of parts; None for all, if the site has too few pages to tell
    trimmings: set[str]
    renewed: set[str]  # the names in links' queries that get new values on each visit


def learn(pages: Sequence[tuple[int, bool, Versions]]) -> TemplateEdits:
    """From a sample of a site's pages, changed or not, each with its family and whether it was chosen at random."""
    edits = [Sibling(family, is_random, set(_edits(*each))) for family, is_random, each in pages]
    beside = [Sibling(family, is_random, set(_changed_beside(*each))) for family, is_random, each in pages]
    trimmed = [Sibling(family, is_random, {*old.trimmings, *new.trimmings}) for family, is_random, (old, new) in pages]
    renewed = [Sibling(family, is_random, _renewed(*each)) for family, is_random, each in pages]
    spread, half = siblings.count_families(edits), len(siblings.families(edits)) / 2
    return TemplateEdits(
        {edit for edit in siblings.on_most_pages(edits) if spread[edit] > half},
        siblings.on_most_pages(beside) | siblings.in_one_family(beside, MOST) if len(pages) >= FEWEST_PAGES else None,
        siblings.in_one_family(trimmed, USUAL),
        siblings.on_most_pages(renewed) | siblings.in_one_family(renewed, MOST),
    )


def own_lines(template: TemplateEdits, before: Shown, after: Shown) -> tuple[list[str], list[str]]:
    """The lines of both versions, which differ only by the page's own edits."""
    if template.renewed:
        level = partial(without_values, is_left_out=lambda name, _: name in template.renewed)
        before, after = before.reworded(level), after.reworded(level)
    old = [after.title if _title_edit(before, after) in template.edits else before.title]
    new = [after.title]
    old += _without(template, "removed", before, after)
    new += _without(template, "added", after, before)
    changed_beside = [] if template.beside is None else sorted(set(_changed_beside(before, after)) - template.beside)
    for lines, page in (old, before), (new, after):
        lines += (line for name, part in page.trimmings.items() if name not in template.trimmings for line in part)
        lines += (line for name in changed_beside for line in page.beside.get(name, ()))
    return old, new


def _without(template: TemplateEdits, kind: str, page: Shown, other: Shown) -> Sequence[str]:
    """A page that has nothing else keeps its template."""
    edited = {line for line, edit in _line_edits(kind, page, other) if edit in template.edits}
    return [line for line in page.content if line not in edited] or page.content


def _edits(before: Shown, after: Shown) -> Iterator[Edit]:
    if before.title != after.title:
        yield _title_edit(before, after)
    yield from (edit for _, edit in _line_edits("removed", before, after))
    yield from (edit for _, edit in _line_edits("added", after, before))


def _line_edits(kind: str, page: Shown, other: Shown) -> Iterator[tuple[str, Edit]]:
    """The lines that only `page` has. One that it has several times is a value in a list, and no template."""
    others, ending = set(other.content), () if page.marks_main else page.content[-_LAST_LINES:]
    for line, count in Counter(page.content).items():
        if count == 1 and line not in others:
            yield line, (kind, line)
            if line in ending and sum(word.isalpha() for word in line.split()) > 1:
                yield line, (f"{kind} clock", _DIGITS.sub("", line))


def _title_edit(before: Shown, after: Shown) -> Edit:
    """The words that are replaced, and those that replace them."""
    old, new = before.title.split(), after.title.split()
    start = _count_alike(old, new)
    end = _count_alike(reversed(old[start:]), reversed(new[start:]))
    return "title", " ".join(old[start : len(old) - end]), " ".join(new[start : len(new) - end])


def _count_alike(one: Iterable[str], other: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _changed_beside(before: Shown, after: Shown) -> Iterator[str]:
    return (name for name in before.beside | after.beside if before.beside.get(name) != after.beside.get(name))


def _renewed(before: Shown, after: Shown) -> set[str]:
    """The names in queries of which no value is left."""
    old, new = _values_by_name(before), _values_by_name(after)
    return {name for name in old.keys() & new.keys() if old[name].isdisjoint(new[name])}


def _values_by_name(page: Shown) -> dict[str, set[str]]:
    values = defaultdict(set)
    for name, value in PAIR.findall("\n".join(page.content)):
        values[name].add(value)
    return values
